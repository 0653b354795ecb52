/*
 * Counts a heap's objects exactly by class, and chooses those that stand for the others. A sample
 * has the weight of all objects of its class since the previous one, so the weights add up to the
 * exact totals. Objects that hold a resource outside the heap are sampled the same way by kind.
 */
#ifndef JDIAG_HEAP_SAMPLER_H
#define JDIAG_HEAP_SAMPLER_H

#include "heap/resources.h"
#include "heap/subgraph.h"

struct heap_sample {
	vertex_id vertex;
	uint32_t group; /* a heap_class_id or an enum resource_kind */
	uint64_t bytes;
	double objects; /* for a class, an estimate that sampler_finish makes add up */
};

/* A class, or a kind of resource. */
struct sample_group {
	uint64_t objects, bytes;
	uint64_t unsampled_bytes;
	uint64_t threshold; /* of unsampled bytes; for a resource, of `objects` */
	double sampled_objects;
	uint32_t last_sample; /* an index plus 1 */
};

struct sampler {
	uint64_t expected_bytes;
	uint64_t largest_interval; /* in bytes, between two samples of a class */
	uint64_t random;
	struct table classes; /* struct sample_group */
	struct sample_group resources[RESOURCE_KIND_COUNT];
	struct table samples, resource_samples; /* struct heap_sample */
};

void sampler_init(struct sampler *sampler, uint64_t expected_bytes);
void sampler_deinit(struct sampler *sampler);

/* NULL for lack of memory. */
struct sample_group *sampler_add_class(struct sampler *sampler, heap_class_id class);

/* Counts an object. Returns true if sampler_take must follow. */
static inline bool sampler_count(struct sampler *sampler, heap_class_id class, uint64_t bytes)
{
	struct sample_group *group = class < sampler->classes.count
					     ? (struct sample_group *)sampler->classes.rows + class
					     : sampler_add_class(sampler, class);
	if (!group)
		return false;
	group->objects++;
	group->bytes += bytes;
	group->unsampled_bytes += bytes;
	return group->unsampled_bytes >= group->threshold;
}

/* `seen_bytes` is the size of all objects so far. */
void sampler_take(struct sampler *sampler, heap_class_id class, uint64_t bytes, vertex_id vertex,
		  uint64_t seen_bytes);

/* The same pair for a resource. */
bool sampler_count_resource(struct sampler *sampler, enum resource_kind resource, uint64_t bytes);
void sampler_take_resource(struct sampler *sampler, enum resource_kind resource, vertex_id vertex);

/* Gives what came after each group's last sample to that sample. */
void sampler_finish(struct sampler *sampler);

#endif
