/*
 * Classifies the methods of one capture by role and by origin. Code outside the JDK and the known
 * libraries counts as the application's, unless its package clearly has another vendor than the
 * main class.
 */
#ifndef JDIAG_ANALYSIS_CLASSIFY_CLASSIFIER_H
#define JDIAG_ANALYSIS_CLASSIFY_CLASSIFIER_H

#include "analysis/classify/methods.h"
#include "analysis/classify/roles.h"

enum code_origin {
	ORIGIN_NONE, /* native and kernel code, stubs, and the JVM's classes for lambdas */
	ORIGIN_JDK,
	ORIGIN_LIBRARY,
	ORIGIN_UNKNOWN_LIBRARY, /* most likely a library that jdiag does not know */
	ORIGIN_APPLICATION,
};

struct method_info {
	role_set roles;
	string_id class;     /* in `classes`; an anonymous class counts as its outer class */
	uint8_t code_origin; /* enum code_origin */
	bool is_lambda;
	bool is_client;	       /* its class was seen to open connections */
	bool is_sleep_wrapper; /* it sleeps for several callers, so those are the call sites */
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

/* These four describe the stack's innermost frame. */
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

/* The first frame, from this one towards the root, whose origin is `least` or higher; or 0. */
stack_id stack_nearest(const struct classifier *classifier, stack_id stack, enum code_origin least);

/* The first frame, from this one towards the root, that is in that class; or 0. */
stack_id stack_nearest_in_class(const struct classifier *classifier, stack_id stack,
				string_id class);

bool stack_has_method(const struct classifier *classifier, stack_id stack, method_id method);

/* Whether the stack is a virtual thread's. */
bool stack_is_virtual(const struct classifier *classifier, stack_id stack);

/* The length of "pkg.Class" in "pkg.Class$$Lambda$7/0x1" or in "pkg.Class$1". */
size_t outer_class_length(const char *class_name, size_t length);

#endif
