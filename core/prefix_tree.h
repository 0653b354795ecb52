/*
 * A prefix tree in two tables. `nodes` is a plain array whose rows begin with a struct prefix_key.
 * Most nodes are stored directly after their parent, where they are found with no hashing. Only the
 * others are in `branches`. Node 0 is the root.
 */
#ifndef JDIAG_CORE_PREFIX_TREE_H
#define JDIAG_CORE_PREFIX_TREE_H

#include <string.h>

#include "core/table.h"

struct prefix_key {
	uint32_t parent;
	uint32_t label;
};

struct prefix_branch {
	struct prefix_key key;
	uint32_t node;
};

/* Whether the root has a row. That is also the row of node 1. */
enum prefix_root {
	PREFIX_ROOT_WITHOUT_ROW,
	PREFIX_ROOT_IN_ROW_0,
};

static inline struct table prefix_tree_branches(uint32_t max_rows)
{
	return table_of(sizeof(struct prefix_branch), sizeof(struct prefix_key), max_rows);
}

/* Returns 0 if there is no such node. */
static inline uint32_t prefix_tree_find(const struct table *nodes, const struct table *branches,
					enum prefix_root root, struct prefix_key key)
{
	const void *next = table_row(nodes, key.parent + root);
	if (!next)
		return 0;
	if (memcmp(next, &key, sizeof key) == 0)
		return key.parent + 1;
	const struct prefix_branch *known = table_row(branches, table_find(branches, &key));
	return known ? known->node : 0;
}

/* Returns the node with this row's key, adding it if there is none; or 0 after an overflow. */
static inline uint32_t prefix_tree_intern(struct table *nodes, struct table *branches,
					  enum prefix_root root, const void *row)
{
	struct prefix_branch branch;
	memcpy(&branch.key, row, sizeof branch.key);
	branch.node = prefix_tree_find(nodes, branches, root, branch.key);
	if (branch.node || table_append(nodes, row) == TABLE_NONE)
		return branch.node;
	branch.node = nodes->count - root;
	if (branch.node != branch.key.parent + 1 && table_intern(branches, &branch) == TABLE_NONE)
		nodes->overflow++;
	return branch.node;
}

#endif
