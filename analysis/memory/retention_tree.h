/*
 * The retention paths of a capture's heap walks as one tree, with the totals below each node. See
 * core/model/retention_path.h for the paths. It borrows the model.
 */
#ifndef JDIAG_ANALYSIS_MEMORY_RETENTION_TREE_H
#define JDIAG_ANALYSIS_MEMORY_RETENTION_TREE_H

#include "core/model/model.h"
#include "core/model/retention_path.h"

/* What lies beyond these limits is counted at the nearest ancestor. */
#define RETENTION_MAX_NODES (1U << 18)
#define RETENTION_MAX_DEPTH 256

/* What is added up: a kind of resource, or the heap. */
#define RETENTION_HEAP RESOURCE_KIND_COUNT

struct retained {
	int64_t bytes; /* for a resource, those outside the heap */
	int64_t objects;
};

/* Node 0 is the root, so 0 also means "none" in the links. A parent comes before its children. */
struct retention_node {
	stack_id path;
	uint32_t parent;
	uint32_t first_child; /* the one with the most bytes of heap */
	uint32_t next_sibling;
	uint32_t depth;

	/* At this node and below it, by enum resource_kind or RETENTION_HEAP. */
	struct retained now[RETENTION_HEAP + 1];
	struct retained before[RETENTION_HEAP + 1]; /* see moved_objects.h */

	/* The largest change in its bytes of heap that sampling can explain; 0 with one walk. */
	double noise_bytes;

	/*
	 * The objects of one class at this node itself: for a FRAME_ELEMENT its own class, and
	 * otherwise the class with the most bytes.
	 */
	string_id own_class;
	int64_t own_bytes;
	int64_t own_count; /* 0 if too few samples have hit them to tell */
};

struct retention_tree {
	const struct model *model;
	struct table nodes;  /* struct retention_node */
	bool has_walk;	     /* the last walk has samples of the heap */
	bool is_estimate;    /* the last walk did not see the whole heap */
	int64_t interval_ns; /* between the two walks; 0 unless there are two whole ones */
};

/* The model's profile totals must fit in 63 bits, as view_init checks. */
int retention_tree_init(struct retention_tree *tree, const struct model *model, struct error *err);
void retention_tree_deinit(struct retention_tree *tree);

/* `index` is below tree->nodes.count. */
const struct retention_node *retention_node(const struct retention_tree *tree, uint32_t index);

/* The last step of the node's path. Zeroed for the root. */
const struct frame *retention_frame(const struct retention_tree *tree, uint32_t index);

#endif
