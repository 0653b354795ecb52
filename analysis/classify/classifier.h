/*
 * The cast of one capture: its methods, with their roles and whose they are. What is not the JDK's
 * or a known library's is the application's, unless it is plainly by another maker than the main
 * class.
 */
#ifndef JDIAG_ANALYSIS_CLASSIFY_CLASSIFIER_H
#define JDIAG_ANALYSIS_CLASSIFY_CLASSIFIER_H

#include "analysis/classify/methods.h"
#include "analysis/classify/roles.h"

enum code_origin {
	ORIGIN_NONE, /* native code, stubs, and the classes that the JVM makes for lambdas */
	ORIGIN_JDK,
	ORIGIN_LIBRARY,
	ORIGIN_UNKNOWN_LIBRARY, /* most likely a library that jdiag does not know */
	ORIGIN_APPLICATION,
};

struct method_info {
	uint32_t roles;
	string_id class;     /* in `classes`; an anonymous class counts as the one around it */
	uint8_t code_origin; /* enum code_origin */
	bool is_lambda;
	bool is_client; /* its class was seen to open connections */
	bool is_helper; /* it sleeps on behalf of several callers, which are of more interest */
};

struct classifier {
	const struct model *model;
	struct methods methods;
	struct strings classes;
	struct method_info *method_info; /* by method_id */
};

/* Borrows the model. A zeroed or failed one may be deinitialised. */
int classifier_init(struct classifier *classifier, const struct model *model,
		    const struct roles *roles, struct error *err);
void classifier_deinit(struct classifier *classifier);

/* These four are of the stack's innermost frame. */
static inline const struct frame *stack_frame(const struct classifier *classifier, stack_id stack)
{
	return model_frame(classifier->model, model_stack(classifier->model, stack)->frame);
}

static inline method_id stack_method(const struct classifier *classifier, stack_id stack)
{
	return classifier->methods.of_frame[model_stack(classifier->model, stack)->frame];
}

static inline const struct method_info *stack_method_info(const struct classifier *classifier,
							  stack_id stack)
{
	return &classifier->method_info[stack_method(classifier, stack)];
}

static inline stack_id stack_caller(const struct classifier *classifier, stack_id stack)
{
	return model_stack(classifier->model, stack)->parent;
}

/* The nearest frame from this one outwards whose maker is at least `least`; or 0. */
stack_id stack_nearest(const struct classifier *classifier, stack_id stack, enum code_origin least);

/* Likewise, in that class. */
stack_id stack_nearest_in_class(const struct classifier *classifier, stack_id stack,
				string_id class);

bool stack_has_method(const struct classifier *classifier, stack_id stack, method_id method);

/* Whether the stack is a virtual thread's. */
bool stack_is_virtual(const struct classifier *classifier, stack_id stack);

/* The class of "pkg.Class$$Lambda$7/0x1" or "pkg.Class$1" is "pkg.Class"; this is its length. */
size_t outer_class_length(const char *class_name, size_t length);

#endif
