/*
 * The cast of one capture: its methods, with their roles and whose they are. What is not the JDK's
 * or a known library's is the application's, unless it is plainly by another maker than the main
 * class.
 */
#ifndef JDIAG_ANALYSIS_CLASSIFY_CLASSIFIER_H
#define JDIAG_ANALYSIS_CLASSIFY_CLASSIFIER_H

#include "analysis/classify/methods.h"
#include "analysis/classify/roles.h"

enum maker {
	MAKER_NONE, /* native code, stubs, and the classes that the JVM makes for lambdas */
	MAKER_JDK,
	MAKER_LIBRARY,
	MAKER_STRANGER, /* most likely a library that jdiag does not know */
	MAKER_APPLICATION,
};

struct traits {
	uint32_t roles;
	string_id class; /* in `classes`; an anonymous class counts as the one around it */
	uint8_t maker;	 /* enum maker */
	bool is_lambda;
	bool is_client; /* its class was seen to open connections */
	bool is_helper; /* it sleeps on behalf of several callers, which are of more interest */
};

struct cast {
	const struct model *model;
	struct methods methods;
	struct strings classes;
	struct traits *traits; /* by method_id */
};

/* Borrows the model. A zeroed or failed one may be deinitialised. */
int cast_init(struct cast *cast, const struct model *model, const struct roles *roles,
	      struct error *err);
void cast_deinit(struct cast *cast);

/* These four are of the stack's innermost frame. */
static inline const struct frame *cast_frame(const struct cast *cast, stack_id stack)
{
	return model_frame(cast->model, model_stack(cast->model, stack)->frame);
}

static inline method_id cast_method(const struct cast *cast, stack_id stack)
{
	return cast->methods.of_frame[model_stack(cast->model, stack)->frame];
}

static inline const struct traits *cast_traits(const struct cast *cast, stack_id stack)
{
	return &cast->traits[cast_method(cast, stack)];
}

static inline stack_id cast_caller(const struct cast *cast, stack_id stack)
{
	return model_stack(cast->model, stack)->parent;
}

/* The nearest frame from this one outwards whose maker is at least `least`; or 0. */
stack_id cast_nearest(const struct cast *cast, stack_id stack, enum maker least);

/* Likewise, in that class. */
stack_id cast_nearest_in(const struct cast *cast, stack_id stack, string_id class);

bool cast_has_method(const struct cast *cast, stack_id stack, method_id method);

/* Whether the stack is a virtual thread's. */
bool cast_is_virtual(const struct cast *cast, stack_id stack);

/* The class of "pkg.Class$$Lambda$7/0x1" or "pkg.Class$1" is "pkg.Class"; this is its length. */
size_t cast_class_length(const char *class_name, size_t length);

#endif
