#include "analysis/stack_summary.h"

#define MAX_ORIGINS 3	 /* the innermost frame of this many makers... */
#define CALLED_ORIGINS 2 /* ...and for this many of them, also the frame that it calls */
#define MIN_STEPS 4	 /* a shorter sketch is filled up to this */

struct sketcher {
	const struct model *model;
	const struct methods *methods;
	struct sketch sketch;
	stack_id last; /* the node of the latest step */
	uint32_t origins[MAX_ORIGINS];
	uint32_t origin_count;
};

static method_id method_id_at(const struct sketcher *sketcher, stack_id node)
{
	return sketcher->methods->of_frame[model_stack(sketcher->model, node)->frame];
}

static const struct method *method_at(const struct sketcher *sketcher, stack_id node)
{
	return methods_get(sketcher->methods, method_id_at(sketcher, node));
}

static stack_id caller_of(const struct sketcher *sketcher, stack_id node)
{
	do
		node = model_stack(sketcher->model, node)->parent;
	while (method_at(sketcher, node)->hidden);
	return node;
}

static void add_step(struct sketcher *sketcher, stack_id node)
{
	struct sketch *sketch = &sketcher->sketch;
	if (!node || node == sketcher->last || sketch->step_count == SKETCH_MAX_STEPS)
		return;
	const struct model *model = sketcher->model;
	int32_t line = model_frame(model, model_stack(model, node)->frame)->line;
	sketch->steps[sketch->step_count++] = (struct sketch_step){
		.method = method_id_at(sketcher, node),
		.line = method_at(sketcher, node)->origin && line > 0 ? line : 0,
		.after_gap = sketcher->last && caller_of(sketcher, sketcher->last) != node,
	};
	sketcher->last = node;
}

/* Whether this is an origin not met before, with room for it. */
static bool admit_origin(struct sketcher *sketcher, uint32_t origin)
{
	if (!origin || sketcher->origin_count == MAX_ORIGINS)
		return false;
	for (uint32_t i = 0; i < sketcher->origin_count; i++)
		if (sketcher->origins[i] == origin)
			return false;
	sketcher->origins[sketcher->origin_count++] = origin;
	return true;
}

/* Returns the root. */
static stack_id add_crossings(struct sketcher *sketcher, stack_id leaf)
{
	bool in_java = false;
	stack_id callee = 0;
	for (stack_id node = leaf; node; callee = node, node = caller_of(sketcher, node)) {
		const struct method *method = method_at(sketcher, node);
		bool crossing = admit_origin(sketcher, method->origin);
		if (crossing && sketcher->origin_count <= CALLED_ORIGINS)
			add_step(sketcher, callee);
		if (crossing || node == leaf || (method->kind == FRAME_JAVA && !in_java))
			add_step(sketcher, node);
		in_java |= method->kind == FRAME_JAVA;
	}
	return callee;
}

struct sketch sketch_of(const struct model *model, const struct methods *methods, stack_id stack)
{
	struct sketcher sketcher = {.model = model, .methods = methods};
	stack_id root = add_crossings(&sketcher, stack);

	/* Where few makers were met, the steps to spare go to the nearest callers. */
	while (sketcher.sketch.step_count < MIN_STEPS && caller_of(&sketcher, sketcher.last))
		add_step(&sketcher, caller_of(&sketcher, sketcher.last));

	enum frame_kind kind = method_at(&sketcher, root)->kind;
	if (kind == FRAME_BROKEN || kind == FRAME_TRUNCATED)
		add_step(&sketcher, root);
	return sketcher.sketch;
}
