#include "collectors/agent/known_stacks.h"

#include "jvmti-agent/protocol.h"

/* In one period. jdiag cannot walk half as many in that time. */
#define STACKS_MAX (1U << 20)

struct known_stack {
	uint64_t hash;
	struct walked_stack walked;
};

void known_stacks_init(struct known_stacks *known)
{
	for (size_t i = 0; i < KNOWN_STACKS_PERIODS; i++)
		known->periods[i] =
			table_of(sizeof(struct known_stack), sizeof(uint64_t), STACKS_MAX);
}

void known_stacks_deinit(struct known_stacks *known)
{
	for (size_t i = 0; i < KNOWN_STACKS_PERIODS; i++)
		table_deinit(&known->periods[i]);
}

void known_stacks_put(struct known_stacks *known, uint64_t hash, struct walked_stack walked)
{
	struct table *period = &known->periods[hash % KNOWN_STACKS_PERIODS];
	const struct known_stack *first = table_row(period, 0);
	if (first && (first->hash ^ hash) & PROTOCOL_HASH_PERIOD_MASK)
		table_deinit(period);
	struct known_stack *row =
		table_row(period, table_intern(period, &(struct known_stack){.hash = hash}));
	if (row)
		row->walked = walked;
}

const struct walked_stack *known_stacks_get(const struct known_stacks *known, uint64_t hash)
{
	const struct table *period = &known->periods[hash % KNOWN_STACKS_PERIODS];
	const struct known_stack *row = table_row(period, table_find(period, &hash));
	return row ? &row->walked : NULL;
}
