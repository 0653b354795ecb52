#include "analysis/ranking/stack_summary.h"

#define MAX_VENDORS 3	      /* the innermost frame of this many vendors... */
#define VENDORS_WITH_CALLEE 2 /* ...and for this many of them, also the frame that it calls */
#define MIN_STEPS 4	      /* a shorter summary is filled up to this */

struct builder {
	const struct model *model;
	const struct methods *methods;
	struct stack_summary summary;
	stack_id last; /* the node of the latest step */
	uint32_t vendors[MAX_VENDORS];
	uint32_t vendor_count;
};

static method_id method_id_at(const struct builder *builder, stack_id node)
{
	return builder->methods->of_frame[model_stack(builder->model, node)->frame];
}

static const struct method *method_at(const struct builder *builder, stack_id node)
{
	return methods_get(builder->methods, method_id_at(builder, node));
}

static stack_id caller_of(const struct builder *builder, stack_id node)
{
	do
		node = model_stack(builder->model, node)->parent;
	while (method_at(builder, node)->hidden);
	return node;
}

static void add_step(struct builder *builder, stack_id node)
{
	struct stack_summary *summary = &builder->summary;
	if (!node || node == builder->last || summary->step_count == STACK_SUMMARY_MAX_STEPS)
		return;
	const struct model *model = builder->model;
	int32_t line = model_frame(model, model_stack(model, node)->frame)->line;
	summary->steps[summary->step_count++] = (struct stack_summary_step){
		.method = method_id_at(builder, node),
		.line = method_at(builder, node)->vendor && line > 0 ? line : 0,
		.after_gap = builder->last && caller_of(builder, builder->last) != node,
	};
	builder->last = node;
}

/* Returns whether the vendor is new and there was room for it. */
static bool add_vendor(struct builder *builder, uint32_t vendor)
{
	if (!vendor || builder->vendor_count == MAX_VENDORS)
		return false;
	for (uint32_t i = 0; i < builder->vendor_count; i++)
		if (builder->vendors[i] == vendor)
			return false;
	builder->vendors[builder->vendor_count++] = vendor;
	return true;
}

/* Returns the root. */
static stack_id add_vendor_boundaries(struct builder *builder, stack_id leaf)
{
	bool in_java = false;
	stack_id callee = 0, user_leaf = model_user_stack(builder->model, leaf);
	for (stack_id node = leaf; node; callee = node, node = caller_of(builder, node)) {
		const struct method *method = method_at(builder, node);
		bool is_boundary = add_vendor(builder, method->vendor);
		if (is_boundary && builder->vendor_count <= VENDORS_WITH_CALLEE)
			add_step(builder, callee);
		if (is_boundary || node == leaf || node == user_leaf ||
		    (method->kind == FRAME_JAVA && !in_java))
			add_step(builder, node);
		in_java |= method->kind == FRAME_JAVA;
	}
	return callee;
}

struct stack_summary stack_summary_of(const struct model *model, const struct methods *methods,
				      stack_id stack)
{
	struct builder builder = {.model = model, .methods = methods};
	stack_id root = add_vendor_boundaries(&builder, stack);

	/* If the stack has few vendors, fill the summary with the next callers. */
	while (builder.summary.step_count < MIN_STEPS && caller_of(&builder, builder.last))
		add_step(&builder, caller_of(&builder, builder.last));

	enum frame_kind kind = method_at(&builder, root)->kind;
	if (kind == FRAME_BROKEN || kind == FRAME_TRUNCATED)
		add_step(&builder, root);
	return builder.summary;
}
