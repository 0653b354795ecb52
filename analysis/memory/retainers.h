/*
 * The retainers of a capture: the places in the retention tree where memory accumulates. The search
 * follows a path down while a few children hold most of it, and stops at the field that has the
 * many elements. No retainer of a list lies below another. It is a pure function of the model,
 * which it borrows.
 */
#ifndef JDIAG_ANALYSIS_MEMORY_RETAINERS_H
#define JDIAG_ANALYSIS_MEMORY_RETAINERS_H

#include "analysis/memory/retention_tree.h"

#define RETAINERS_MAX 20 /* in a list; each has at least 1% of what the list measures */
#define AUTO_RETAINERS __attribute__((cleanup(retainers_deinit)))

struct retainer {
	uint32_t node; /* in the tree */
	stack_id path; /* retention_names.h prints it */

	/* What there are many of: the elements of its collection, or its own objects. */
	string_id element_class; /* 0 if not known */
	int64_t element_count;	 /* 0 if not known */

	/* All that it keeps. For a resource: the size outside the heap, and the number. */
	int64_t bytes;
	int64_t objects;
	double share; /* of the list's total bytes, or of its objects if it has no bytes */

	/* Since the first walk. All 0 unless tree.interval_ns is set. */
	int64_t growth_bytes;
	int64_t growth_objects;
	bool has_changed; /* by more than sampling can explain */

	bool is_in_lru_map; /* its elements are in a MARKER_LRU, which probably has a bound */

	/* Its last field leads to the objects, but another path keeps them too. */
	bool is_shared;
	frame_id other_field; /* the last field of that other path; 0 if not known */
};

struct retainer_list {
	struct retainer rows[RETAINERS_MAX];
	size_t count;
};

/* The heap, or one kind of resource. */
struct retainer_group {
	struct retainer total;	      /* the root of the tree */
	struct retainer_list largest; /* largest first */
	struct retainer_list growing; /* those that grew beyond the noise, fastest first */
};

struct retainers {
	struct retention_tree tree; /* it says whether there was a walk, and a second one */
	struct retainer_group heap;
	struct retainer_group resources[RESOURCE_KIND_COUNT];
};

/* Give it a view's model. A zeroed or failed one may be deinitialised. */
int retainers_init(struct retainers *retainers, const struct model *model, struct error *err);
void retainers_deinit(struct retainers *retainers);

/* Describes any node of the tree. `kind` is an enum resource_kind or RETENTION_HEAP. */
struct retainer retainer_at(const struct retention_tree *tree, uint32_t index, unsigned kind);

/* A growth between the two walks, for each second. 0 if there is only one walk. */
double retainers_rate(const struct retainers *retainers, int64_t growth);

#endif
