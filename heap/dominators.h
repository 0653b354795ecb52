/* The dominator tree of a subgraph, and the best path from a root to each vertex. */
#ifndef JDIAG_HEAP_DOMINATORS_H
#define JDIAG_HEAP_DOMINATORS_H

#include "heap/subgraph.h"

struct dominator {
	vertex_id parent; /* the immediate dominator */
	uint32_t depth;
	vertex_id jump; /* a higher dominator, for finding common ones in logarithmic time */

	/* Indexes of edges to it: the last of the best path, and of the next best or TABLE_NONE. */
	uint32_t best_edge, other_edge;
	uint32_t cost;
};

struct dominators {
	struct dominator *of; /* by vertex */
	vertex_id *order;     /* each vertex comes after all that refer to it */
	uint32_t count;	      /* of `order` */
};

/* Fails for lack of memory. dominators_deinit accepts a failed or zeroed struct. */
bool dominators_init(struct dominators *dominators, const struct subgraph *subgraph,
		     const struct heap_schema *schema);
void dominators_deinit(struct dominators *dominators);

#endif
