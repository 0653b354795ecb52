#include "heap/sampler.h"

#include <stdlib.h>
#include <sys/param.h>

#define SAMPLES_WANTED 16384
#define SAMPLES_MAX (1U << 19)
#define INTERVAL_MIN_BYTES 256

/* A resource's first objects are all sampled. Later, so many more are for each doubling. */
#define RESOURCE_SAMPLES 512
#define RESOURCE_LARGE_SHARE 256

void sampler_init(struct sampler *sampler, uint64_t expected_bytes)
{
	*sampler = (struct sampler){
		.expected_bytes = expected_bytes,
		.random = UINT64_C(0x9e3779b97f4a7c15),
		.classes = table_of(sizeof(struct sample_group), 0, HEAP_MAX_CLASSES),
		.samples = table_of(sizeof(struct heap_sample), 0, SAMPLES_MAX),
		.resource_samples = table_of(sizeof(struct heap_sample), 0, SAMPLES_MAX),
	};
}

void sampler_deinit(struct sampler *sampler)
{
	table_deinit(&sampler->classes);
	table_deinit(&sampler->samples);
	table_deinit(&sampler->resource_samples);
}

struct sample_group *sampler_add_class(struct sampler *sampler, heap_class_id class)
{
	while (sampler->classes.count <= class)
		if (table_append(&sampler->classes, &(struct sample_group){0}) == TABLE_NONE)
			return NULL;
	return table_row(&sampler->classes, class);
}

/* Between a half and one and a half of `mean`, so that no pattern in the heap has the same period.
 */
static uint64_t around(struct sampler *sampler, uint64_t mean)
{
	sampler->random = sampler->random * UINT64_C(6364136223846793005) + 1;
	return mean / 2 + (sampler->random >> 24) % (mean + 1);
}

void sampler_take(struct sampler *sampler, heap_class_id class, uint64_t bytes, vertex_id vertex,
		  uint64_t seen_bytes)
{
	struct sample_group *group = table_row(&sampler->classes, class);

	/* An expected size that is mostly garbage must not leave a small heap with few samples. */
	uint64_t heap_bytes = MAX(seen_bytes, MIN(sampler->expected_bytes, 8 * seen_bytes));
	uint64_t interval = MAX(heap_bytes / SAMPLES_WANTED, INTERVAL_MIN_BYTES);
	sampler->largest_interval = MAX(sampler->largest_interval, interval);

	/* A large array stands only for itself. */
	bool is_alone = bytes >= interval && group->last_sample;
	struct heap_sample sample = {vertex, class, is_alone ? bytes : group->unsampled_bytes, 0};
	sample.objects = (double)sample.bytes / (double)MAX(bytes, 1);
	uint32_t index = table_append(&sampler->samples, &sample);
	if (index == TABLE_NONE) {
		group->threshold = UINT64_MAX;
		return;
	}
	group->unsampled_bytes -= sample.bytes;
	group->sampled_objects += sample.objects;
	if (is_alone)
		return;
	group->last_sample = index + 1;
	group->threshold = around(sampler, MIN(interval, group->bytes / 2));
}

bool sampler_count_resource(struct sampler *sampler, enum resource_kind resource, uint64_t bytes)
{
	struct sample_group *group = &sampler->resources[resource];
	group->objects++;
	group->bytes += bytes;
	group->unsampled_bytes += bytes;
	return group->objects >= group->threshold ||
	       group->unsampled_bytes > group->bytes / RESOURCE_LARGE_SHARE;
}

void sampler_take_resource(struct sampler *sampler, enum resource_kind resource, vertex_id vertex)
{
	struct sample_group *group = &sampler->resources[resource];
	struct heap_sample sample = {vertex, resource, group->unsampled_bytes,
				     (double)group->objects - group->sampled_objects};
	uint32_t index = table_append(&sampler->resource_samples, &sample);
	if (index == TABLE_NONE)
		return;
	group->unsampled_bytes = 0;
	group->sampled_objects = (double)group->objects;
	group->last_sample = index + 1;
	group->threshold = group->objects + 1 + around(sampler, group->objects / RESOURCE_SAMPLES);
}

static void add_rest(struct sample_group *group, const struct table *samples, bool is_class)
{
	struct heap_sample *last = table_row(samples, group->last_sample - 1);
	if (!last)
		return;
	double objects = is_class ? last->objects * (double)group->unsampled_bytes /
					    (double)MAX(last->bytes, 1)
				  : (double)group->objects - group->sampled_objects;
	last->bytes += group->unsampled_bytes;
	last->objects += objects;
	group->unsampled_bytes = 0;
	group->sampled_objects += objects;
}

void sampler_finish(struct sampler *sampler)
{
	for (enum resource_kind resource = 0; resource < RESOURCE_KIND_COUNT; resource++)
		add_rest(&sampler->resources[resource], &sampler->resource_samples, false);
	struct sample_group *group;
	for (uint32_t i = 0; (group = table_row(&sampler->classes, i)); i++)
		add_rest(group, &sampler->samples, true);

	struct heap_sample *sample;
	for (uint32_t i = 0; (sample = table_row(&sampler->samples, i)); i++) {
		group = table_row(&sampler->classes, sample->group);
		sample->objects *= (double)group->objects / MAX(group->sampled_objects, 1);
	}
	for (uint32_t i = 0; (group = table_row(&sampler->classes, i)); i++)
		group->sampled_objects = (double)group->objects;
}
