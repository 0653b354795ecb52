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

/* Shortened stacks and the reserves can take one and a half times as many nodes again. */
#define STACK_BUDGET_NODES (4U << 20)

struct stack_budget {
	uint32_t nodes;		 /* for whole stacks; it may be changed at any time */
	uint32_t frequent_nodes; /* taken from the two reserves */
	uint32_t dump_nodes;
	uint64_t observations; /* of all stacks */
	uint64_t shortened;    /* how many times a shortened stack was returned */
	struct table recent;   /* the shortened stacks, by a hash of their frames */
};

void stack_budget_init(struct stack_budget *budget);
void stack_budget_deinit(struct stack_budget *budget);

/*
 * The stack of `count` frames, leaf first, that `root` calls. `root` may be 0. If the result is
 * shortened, model->stack_budget.shortened goes up, and a later call can give the whole stack.
 */
stack_id model_intern_stack(struct model *model, stack_id root, const frame_id *frames,
			    size_t count);

/* The same for a stack that was seen `observations` times, or that has that much weight. */
stack_id model_intern_counted_stack(struct model *model, stack_id root, const frame_id *frames,
				    size_t count, uint64_t observations);

/* The same for a thread of a dump. */
stack_id model_intern_dump_stack(struct model *model, stack_id root, const frame_id *frames,
				 size_t count);

/* Where the frame at `depth` of a stack that had `count` frames is in `stack`. 0 is the leaf. */
uint32_t model_shortened_depth(const struct model *model, stack_id stack, size_t count,
			       uint32_t depth);

#endif
