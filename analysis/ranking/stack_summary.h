/*
 * A stack in a few frames: its leaf, its innermost Java frame, and the innermost calls from one
 * project's code into another's. This finds the application's frame behind the JDK and one or two
 * unknown libraries. Stacks that differ only in the other frames have the same summary.
 */
#ifndef JDIAG_ANALYSIS_RANKING_STACK_SUMMARY_H
#define JDIAG_ANALYSIS_RANKING_STACK_SUMMARY_H

#include "analysis/classify/methods.h"

#define STACK_SUMMARY_MAX_STEPS 8

struct stack_summary_step {
	method_id method;
	int32_t line;	    /* 0 in the JDK and in native code */
	uint32_t after_gap; /* 1 if frames between the previous step and this were left out */
};

/* Leaf first. It has no padding and unused steps are zero, so it can be a table's key. */
struct stack_summary {
	uint32_t step_count;
	struct stack_summary_step steps[STACK_SUMMARY_MAX_STEPS];
};

struct stack_summary stack_summary_of(const struct model *model, const struct methods *methods,
				      stack_id stack);

#endif
