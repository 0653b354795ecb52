#include "core/model/stack_budget.h"

#include <sys/param.h>

#include "core/model/model.h"

#define RECENT_MAX_ROWS (1U << 18)
#define MAX_FRAMES_ABOVE_JAVA 64

/* A stack is frequent once it has this many observations, and this part of all observations. */
#define FREQUENT_MIN_OBSERVATIONS 8
#define FREQUENT_PARTS 8192

/* From here on, the table has space only for each frame as a leaf, and for roots. */
#define LEAVES_ONLY_NODES (STACKS_MAX_ROWS - 2 * FRAMES_MAX_ROWS)

/* What a new stack keeps. */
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

struct repeats {
	stack_id stack;
	uint32_t count;
};

struct request {
	stack_id root;
	const frame_id *frames;
	size_t count;
	uint64_t observations;
	bool is_of_dump;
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
		.extra_nodes = STACK_BUDGET_NODES / 4,
		.frames = FRAMES_MAX_ROWS / 4 * 3,
		.repeats = table_of(sizeof(struct repeats), sizeof(stack_id), RECENT_MAX_ROWS),
		.recent = table_of(sizeof(struct recent_stack), sizeof(uint64_t), RECENT_MAX_ROWS)};
}

void stack_budget_deinit(struct stack_budget *budget)
{
	table_deinit(&budget->recent);
	table_deinit(&budget->repeats);
}

void stack_budget_lift(struct stack_budget *budget)
{
	budget->nodes = STACKS_MAX_ROWS;
	budget->frames = FRAMES_MAX_ROWS;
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
	struct table *nodes = &model->stacks;
	while (count) {
		stack = model_push_frame(model, stack, frames[--count]);

		/* The newest node has no callee yet, so the rest needs no search. */
		for (;
		     count && stack == nodes->count && stack < nodes->capacity && frames[count - 1];
		     stack++)
			((struct stack_node *)nodes->rows)[nodes->count++] =
				(struct stack_node){stack, frames[--count]};
	}
	return stack;
}

uint32_t model_budgeted_nodes(const struct model *model)
{
	const struct stack_budget *budget = &model->stack_budget;
	return model->stacks.count - budget->frequent_nodes - budget->dump_nodes;
}

static bool has_space_for(const struct model *model, size_t count)
{
	return model->stacks.count + count <= LEAVES_ONLY_NODES;
}

bool model_has_budget_for(const struct model *model, size_t count)
{
	return !count || (model_budgeted_nodes(model) + count <= model->stack_budget.nodes &&
			  has_space_for(model, count));
}

/* Returns 0 if the reserve is used up. */
static stack_id push_from_reserve(struct model *model, uint32_t *taken, const frame_id *frames,
				  struct partial_stack known)
{
	if (*taken + known.left > model->stack_budget.extra_nodes ||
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
	uint64_t budget = model->stack_budget.nodes, used = model_budgeted_nodes(model);
	uint64_t index = (used - MIN(used, budget)) / MAX(model->stack_budget.extra_nodes, 1);
	return index < COUNT_OF(steps) && has_space_for(model, 0) ? &steps[index] : NULL;
}

/* A stack that was shortened before can have a FRAME_OMITTED among the frames that go now. */
static int32_t count_removed(const struct model *model, const frame_id *frames, size_t count)
{
	int64_t removed = (int64_t)count - 1;
	for (size_t i = 0; i < count; i++)
		if (model_frame(model, frames[i])->kind == FRAME_OMITTED)
			removed += MAX(model_frame(model, frames[i])->line, 0);
	return (int32_t)MAX(MIN(removed, STACK_MAX_DEPTH), 0);
}

/* Native and kernel frames above the first Java frame are kept in addition. */
static size_t count_top_frames(const struct model *model, const struct step *step,
			       const struct request *request)
{
	if (!step)
		return 1;
	for (size_t i = 0; i < MIN(request->count, MAX_FRAMES_ABOVE_JAVA); i++)
		if (model_frame(model, request->frames[i])->kind == FRAME_JAVA)
			return i + step->top_frames;
	return step->top_frames;
}

static stack_id push_shortened(struct model *model, const struct request *request,
			       const struct step *step, size_t top)
{
	const frame_id *frames = request->frames;
	struct partial_stack from = {0, request->count};
	if (step)
		from = follow_known(model, request->root, frames, request->count,
				    step->known_callers);
	size_t callers = step ? step->new_callers : 0;
	struct frame omitted = {.kind = FRAME_OMITTED};
	if (request->is_of_dump)
		omitted.line = count_removed(model, frames + top, from.left - callers - top);

	stack_id stack = push_frames(model, from.stack, frames + from.left - callers, callers);
	stack = model_push_frame(model, stack, model_intern_frame(model, &omitted));
	return push_frames(model, stack, frames, top);
}

static struct recent_stack *find_recent(struct stack_budget *budget, const struct request *request)
{
	if (budget->recent.count == RECENT_MAX_ROWS)
		table_deinit(&budget->recent);
	uint64_t hash = table_hash(request->frames, request->count * sizeof *request->frames);
	struct recent_stack row = {.hash = hash + 2 * (uint64_t)request->root +
					   request->is_of_dump};
	return table_row(&budget->recent, table_intern(&budget->recent, &row));
}

static uint64_t add_within_range(uint64_t sum, uint64_t more)
{
	return sum + MIN(more, UINT64_MAX - sum);
}

void model_observe_shortened_stack(struct model *model, stack_id shortened)
{
	struct stack_budget *budget = &model->stack_budget;
	if (budget->repeats.count == RECENT_MAX_ROWS)
		table_deinit(&budget->repeats);
	struct repeats *repeats = table_row(
		&budget->repeats, table_intern(&budget->repeats, &(struct repeats){shortened, 0}));
	if (repeats)
		repeats->count++;
	budget->shortened++;
}

static uint32_t take_repeats(struct stack_budget *budget, stack_id shortened)
{
	struct repeats *repeats =
		table_row(&budget->repeats, table_find(&budget->repeats, &shortened));
	uint32_t count = repeats ? repeats->count : 0;
	if (repeats)
		repeats->count = 0;
	return count;
}

static bool is_frequent(const struct stack_budget *budget, const struct recent_stack *recent)
{
	return recent->observations >=
	       MAX(FREQUENT_MIN_OBSERVATIONS, budget->observations / FREQUENT_PARTS);
}

/* A leaf alone, or a few native or kernel frames for a stack that is in the table already. */
static bool is_only_a_top(const struct model *model, const struct request *request)
{
	if (!model_stack(model, request->root)->parent)
		return !request->root && request->count == 1;
	return request->count <= MAX_FRAMES_ABOVE_JAVA && has_space_for(model, request->count);
}

static stack_id intern(struct model *model, const struct request *request)
{
	struct stack_budget *budget = &model->stack_budget;
	const frame_id *frames = request->frames;
	budget->observations = add_within_range(budget->observations, request->observations);
	struct partial_stack known =
		follow_known(model, request->root, frames, request->count, request->count);
	if (model_has_budget_for(model, known.left))
		return push_frames(model, known.stack, frames, known.left);

	struct recent_stack alone = {0}, *recent = find_recent(budget, request);
	recent = recent ? recent : &alone;
	recent->observations = add_within_range(recent->observations, request->observations);
	recent->observations =
		add_within_range(recent->observations, take_repeats(budget, recent->stack));

	/* Two dumps give a thread the same stack_id if it has not moved. */
	stack_id whole = 0;
	if (request->is_of_dump && !recent->stack)
		whole = push_from_reserve(model, &budget->dump_nodes, frames, known);
	else if (!request->is_of_dump && is_frequent(budget, recent))
		whole = push_from_reserve(model, &budget->frequent_nodes, frames, known);
	if (whole)
		return whole;

	if (!recent->stack) {
		const struct step *step = current_step(model);
		size_t top = count_top_frames(model, step, request);
		if (step ? known.left <= step->new_callers + top + 1
			 : is_only_a_top(model, request))
			return push_frames(model, known.stack, frames, known.left);
		recent->stack = push_shortened(model, request, step, top);
	}
	budget->shortened++;
	return recent->stack;
}

stack_id model_intern_counted_stack(struct model *model, stack_id root, const frame_id *frames,
				    size_t count, uint64_t observations)
{
	return intern(model, &(struct request){root, frames, count, observations, false});
}

stack_id model_intern_stack(struct model *model, stack_id root, const frame_id *frames,
			    size_t count)
{
	return model_intern_counted_stack(model, root, frames, count, 1);
}

stack_id model_intern_dump_stack(struct model *model, stack_id root, const frame_id *frames,
				 size_t count)
{
	return intern(model, &(struct request){root, frames, count, 0, true});
}
