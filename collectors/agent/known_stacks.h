/* The stacks that the agent has sent with a hash, for the later samples that have only the hash. */
#ifndef JDIAG_COLLECTORS_AGENT_KNOWN_STACKS_H
#define JDIAG_COLLECTORS_AGENT_KNOWN_STACKS_H

#include "core/model/model.h"

/* A sample can arrive after samples of the following periods. */
#define KNOWN_STACKS_PERIODS 4

/* The result of a stack walk. */
struct walked_stack {
	stack_id stack;
	bool is_broken;
	bool is_shortened;
	bool has_virtual_thread;
};

struct known_stacks {
	struct table periods[KNOWN_STACKS_PERIODS];
};

void known_stacks_init(struct known_stacks *known);
void known_stacks_deinit(struct known_stacks *known);

void known_stacks_put(struct known_stacks *known, uint64_t hash, struct walked_stack walked);

/* NULL if the hash is not known. The pointer is valid until the next put. */
const struct walked_stack *known_stacks_get(const struct known_stacks *known, uint64_t hash);

#endif
