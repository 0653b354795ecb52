#include "core/model/stack_budget.h"

#include <sys/param.h>

#include "core/model/model.h"

#define RECENT_MAX_ROWS (1U << 18)

/* A stack is frequent once it has this many observations, and this part of all observations. */
#define FREQUENT_MIN_OBSERVATIONS 8
#define FREQUENT_PARTS 8192

/* From here on, the table has space only for each frame as a leaf, and for roots. */
#define LEAVES_ONLY_NODES (STACKS_MAX_ROWS - 2 * FRAMES_MAX_ROWS)

/* What a new stack keeps. Each step, and each reserve, has a quarter of the budget. */
static const struct step {
	size_t known_callers; /* at most, of those that the model already has */
	size_t new_callers;
	size_t top_frames;
} steps[] = {{SIZE_MAX, 8, 32}, {SIZE_MAX, 4, 16}, {SIZE_MAX, 2, 8}, {2, 0, 8}};

struct recent_stack {
	uint64_t hash;
	uint64_t observations;
	stack_id stack;
};

/* A stack that is being added: `stack` calls the `left` frames that are not added yet. */
struct partial_stack {
	stack_id stack;
	size_t left;
};

void stack_budget_init(struct stack_budget *budget)
{
	*budget = (struct stack_budget){
		.nodes = STACK_BUDGET_NODES,
		.recent = table_of(sizeof(struct recent_stack), sizeof(uint64_t), RECENT_MAX_ROWS)};
}

void stack_budget_deinit(struct stack_budget *budget)
{
	table_deinit(&budget->recent);
}

static struct partial_stack follow_known(const struct model *model, stack_id root,
					 const frame_id *frames, size_t count, size_t at_most)
{
	const struct stack_node *nodes = model->stacks.rows;
	uint32_t node_count = model->stacks.count;
	for (size_t end = count - MIN(count, at_most); count > end; count--) {
		frame_id frame = frames[count - 1];
		stack_id callee = root + 1;
		if (root >= node_count || nodes[root].parent != root || nodes[root].frame != frame)
			callee = frame ? model_find_callee(model, root, frame) : root;
		if (!callee && frame)
			break;
		root = callee;
	}
	return (struct partial_stack){root, count};
}

static stack_id push_frames(struct model *model, stack_id stack, const frame_id *frames,
			    size_t count)
{
	while (count)
		stack = model_push_frame(model, stack, frames[--count]);
	return stack;
}

static uint64_t nodes_outside_reserves(const struct model *model)
{
	const struct stack_budget *budget = &model->stack_budget;
	return model->stacks.count - budget->frequent_nodes - budget->dump_nodes;
}

static bool has_space_for(const struct model *model, size_t count)
{
	return model->stacks.count + count <= LEAVES_ONLY_NODES;
}

static bool fits_budget(const struct model *model, size_t count)
{
	return !count || (nodes_outside_reserves(model) + count <= model->stack_budget.nodes &&
			  has_space_for(model, count));
}

/* Returns 0 if the reserve is used up. */
static stack_id push_from_reserve(struct model *model, uint32_t *taken, const frame_id *frames,
				  struct partial_stack known)
{
	if (*taken + known.left > model->stack_budget.nodes / 4 ||
	    !has_space_for(model, known.left))
		return 0;
	uint32_t before = model->stacks.count;
	stack_id stack = push_frames(model, known.stack, frames, known.left);
	*taken += model->stacks.count - before;
	return stack;
}

/* NULL if only the leaf can be kept. */
static const struct step *current_step(const struct model *model)
{
	uint64_t budget = model->stack_budget.nodes, used = nodes_outside_reserves(model);
	uint64_t index = (used - MIN(used, budget)) / (budget / 4 + 1);
	return index < COUNT_OF(steps) && has_space_for(model, 0) ? &steps[index] : NULL;
}

static stack_id push_shortened(struct model *model, const struct step *step, const frame_id *frames,
			       struct partial_stack from)
{
	size_t top = step ? step->top_frames : 1, callers = step ? step->new_callers : 0;
	frame_id omitted = model_intern_frame(model, &(struct frame){.kind = FRAME_OMITTED});
	stack_id stack = push_frames(model, from.stack, frames + from.left - callers, callers);
	return push_frames(model, model_push_frame(model, stack, omitted), frames, top);
}

static struct recent_stack *find_recent(struct stack_budget *budget, stack_id root,
					const frame_id *frames, size_t count)
{
	if (budget->recent.count == RECENT_MAX_ROWS)
		table_deinit(&budget->recent);
	struct recent_stack row = {.hash = table_hash(frames, count * sizeof *frames) + root};
	return table_row(&budget->recent, table_intern(&budget->recent, &row));
}

static uint64_t add_within_range(uint64_t sum, uint64_t more)
{
	return sum + MIN(more, UINT64_MAX - sum);
}

static stack_id intern_past_budget(struct model *model, stack_id root, const frame_id *frames,
				   size_t count, uint64_t observations, struct partial_stack known)
{
	struct stack_budget *budget = &model->stack_budget;
	const struct step *step = current_step(model);
	if (step ? known.left <= step->new_callers + step->top_frames + 1 : !root && count == 1)
		return push_frames(model, known.stack, frames, known.left);

	struct recent_stack alone = {0}, *recent = find_recent(budget, root, frames, count);
	recent = recent ? recent : &alone;
	recent->observations = add_within_range(recent->observations, observations);
	if (recent->observations >=
	    MAX(FREQUENT_MIN_OBSERVATIONS, budget->observations / FREQUENT_PARTS)) {
		stack_id whole = push_from_reserve(model, &budget->frequent_nodes, frames, known);
		if (whole)
			return whole;
	}

	if (!recent->stack) {
		struct partial_stack from = {0, count};
		if (step)
			from = follow_known(model, root, frames, count, step->known_callers);
		recent->stack = push_shortened(model, step, frames, from);
	}
	budget->shortened++;
	return recent->stack;
}

stack_id model_intern_counted_stack(struct model *model, stack_id root, const frame_id *frames,
				    size_t count, uint64_t observations)
{
	struct stack_budget *budget = &model->stack_budget;
	budget->observations = add_within_range(budget->observations, observations);
	struct partial_stack known = follow_known(model, root, frames, count, count);
	return fits_budget(model, known.left)
		       ? push_frames(model, known.stack, frames, known.left)
		       : intern_past_budget(model, root, frames, count, observations, known);
}

stack_id model_intern_stack(struct model *model, stack_id root, const frame_id *frames,
			    size_t count)
{
	return model_intern_counted_stack(model, root, frames, count, 1);
}

stack_id model_intern_dump_stack(struct model *model, stack_id root, const frame_id *frames,
				 size_t count)
{
	struct partial_stack known = follow_known(model, root, frames, count, count);
	if (fits_budget(model, known.left))
		return push_frames(model, known.stack, frames, known.left);
	stack_id whole = push_from_reserve(model, &model->stack_budget.dump_nodes, frames, known);
	return whole ? whole : intern_past_budget(model, root, frames, count, 1, known);
}

uint32_t model_shortened_depth(const struct model *model, stack_id stack, size_t count,
			       uint32_t depth)
{
	size_t kept = 0, omitted_at = SIZE_MAX;
	for (; stack; stack = model_stack(model, stack)->parent, kept++)
		if (omitted_at == SIZE_MAX &&
		    model_frame(model, model_stack(model, stack)->frame)->kind == FRAME_OMITTED)
			omitted_at = kept;
	if (depth <= omitted_at || kept >= count)
		return depth;
	size_t removed = count - kept;
	return (uint32_t)(depth > omitted_at + removed ? depth - removed : omitted_at);
}
