/*
 * Adds whole stacks to a model, within a budget of nodes. Once the budget is used up, a new stack
 * is shortened: it keeps the callers that the model already has, a few more, and its top frames.
 * One FRAME_OMITTED stands for the rest. The fuller the table, the fewer frames are kept, but the
 * leaf always is. A stack that turns out to be frequent, and a stack of a thread dump, are still
 * stored whole, each from a reserve of its own.
 *
 * No node is ever removed or renumbered, so a stack_id stays valid for as long as its model.
 */
#ifndef JDIAG_CORE_MODEL_STACK_BUDGET_H
#define JDIAG_CORE_MODEL_STACK_BUDGET_H

#include "core/model/stacks.h"

#define STACK_BUDGET_NODES (4U << 20)

/* Four steps of shorter and shorter stacks, and the two reserves. */
#define STACK_BUDGET_EXTRAS 6

/* The first three fields may be changed at any time. */
struct stack_budget {
	uint32_t nodes;	      /* for whole stacks */
	uint32_t extra_nodes; /* for each of the STACK_BUDGET_EXTRAS */
	uint32_t frames;      /* for frames with a line number */

	uint32_t frequent_nodes; /* taken from the two reserves */
	uint32_t dump_nodes;
	uint64_t observations;	/* of all stacks */
	uint64_t shortened;	/* how many times a shortened stack was returned */
	uint64_t dropped_lines; /* how many times a frame lost its line number */
	struct table recent;	/* the shortened stacks, by a hash of their frames */
	struct table repeats;	/* observations that `recent` does not have yet, by stack_id */
};

void stack_budget_init(struct stack_budget *budget);
void stack_budget_deinit(struct stack_budget *budget);

/* For reading what was within a budget when it was written. Only the tables' limits remain. */
void stack_budget_lift(struct stack_budget *budget);

/* The nodes that count against `nodes` and the four steps. */
uint32_t model_budgeted_nodes(const struct model *model);

/* Whether `count` more nodes are within the budget for whole stacks. */
bool model_has_budget_for(const struct model *model, size_t count);

/*
 * The stack of `count` frames, leaf first, that `root` calls. `root` may be 0. If the result is
 * shortened, model->stack_budget.shortened goes up, and a later call can give the whole stack.
 */
stack_id model_intern_stack(struct model *model, stack_id root, const frame_id *frames,
			    size_t count);

/* For a cache of the results: counts one more observation of a stack that was shortened. */
void model_observe_shortened_stack(struct model *model, stack_id shortened);

/* The same as model_intern_stack for a stack that was seen `observations` times, or that has that
 * much weight. */
stack_id model_intern_counted_stack(struct model *model, stack_id root, const frame_id *frames,
				    size_t count, uint64_t observations);

/*
 * The same for a thread of a dump. The depths of its locks stay those in the whole stack, so the
 * `line` of its FRAME_OMITTED is how many frames shorter the stack became.
 */
stack_id model_intern_dump_stack(struct model *model, stack_id root, const frame_id *frames,
				 size_t count);

#endif
