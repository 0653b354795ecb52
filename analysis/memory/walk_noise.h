/* How much two heap walks can differ by chance. It is a part of retention_tree.c. */
#ifndef JDIAG_ANALYSIS_MEMORY_WALK_NOISE_H
#define JDIAG_ANALYSIS_MEMORY_WALK_NOISE_H

#include "analysis/memory/retention_tree.h"

/* How many bytes one sample of the profile stands for, at most. */
double walk_sample_bytes(const struct model *model, enum profile_kind kind, int64_t heap_bytes);

/* Sets each node's `noise_bytes`. `nodes` is by stack_id. */
void walk_noise_fill(struct retention_tree *tree, const uint32_t *nodes);

/* The same for the number of a resource, of which the larger walk found `total_count`. */
double walk_noise_of_resource(int64_t total_count);

#endif
