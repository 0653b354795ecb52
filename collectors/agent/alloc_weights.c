#include "collectors/agent/alloc_weights.h"

#include <math.h>
#include <sys/param.h>

#include "core/model/samples.h"

/* With fewer samples a thread is scaled together with others, and fewer in all are not scaled. */
#define GROUP_MIN_SAMPLES 30

/* A sample represents at most this many more times its weight. The rest belongs to no sample. */
#define MAX_ADDED_FACTOR 3

/* The sampler's probability is never exactly 1, nor exactly 0 for an object of any size. */
#define LEAST_PART 0.02

/* A smaller object than this part of a TLAB is never allocated outside one. */
#define SMALL_OBJECT_SHARE (1.0 / 64)

/* A difference between samples and counts within so many standard errors is noise. */
#define NOISE_ERRORS 2

/* In a simulation of the sampler, a share's error is almost always below this part of what moved.
 */
#define ERROR_PER_MOVED 0.5

enum place {
	INSIDE,
	OUTSIDE,
	PLACE_COUNT,
};

/* The first groups are for the threads with few samples. */
enum {
	GROUP_OLD_THREADS,
	GROUP_NEW_THREADS,
	SHARED_GROUP_COUNT,
};

struct thread_row {
	uint32_t tid;
	uint32_t group; /* TABLE_NONE after its count has come */
};

struct group {
	uint32_t joined; /* the group that it is scaled with, or TABLE_NONE if it has no count */
	uint32_t samples;
	bool is_new;
	double own_bytes; /* of its thread */
	double unseen;	  /* the most that one of its samples represents besides its object */
	double counted[PLACE_COUNT];
	double unplaced; /* counted, in a thread whose places are not known */

	/* Sums over the samples that were counted. */
	double sampled[PLACE_COUNT], similar[PLACE_COUNT], may_be_outside, squares;

	double added[PLACE_COUNT]; /* the result: for each unit of `similar` */
};

struct weighted_sample {
	uint32_t group;
	uint8_t place;
	bool is_counted, may_be_outside;
	float size, agent_weight, weight;

	/* How much of what the sampler missed in each place is like this object. */
	float similar[PLACE_COUNT];
};

void alloc_weights_init(struct alloc_weights *weights)
{
	*weights = (struct alloc_weights){
		.threads = table_of(sizeof(struct thread_row), sizeof(uint32_t), SAMPLES_MAX_ROWS),
		.groups = table_of(sizeof(struct group), 0, SAMPLES_MAX_ROWS),
		.samples = table_of(sizeof(struct weighted_sample), 0, SAMPLES_MAX_ROWS),
	};
}

void alloc_weights_deinit(struct alloc_weights *weights)
{
	table_deinit(&weights->threads);
	table_deinit(&weights->groups);
	table_deinit(&weights->samples);
}

static bool add_shared_groups(struct alloc_weights *weights)
{
	for (uint32_t i = weights->groups.count; i < SHARED_GROUP_COUNT; i++)
		if (table_append(&weights->groups, &(struct group){.joined = i}) == TABLE_NONE)
			return false;
	return true;
}

static uint32_t group_of_thread(struct alloc_weights *weights, uint32_t tid)
{
	struct thread_row *thread =
		table_row(&weights->threads,
			  table_intern(&weights->threads, &(struct thread_row){tid, TABLE_NONE}));
	if (thread && thread->group == TABLE_NONE && add_shared_groups(weights))
		thread->group =
			table_append(&weights->groups, &(struct group){.joined = TABLE_NONE});
	return thread ? thread->group : TABLE_NONE;
}

static void weigh(struct weighted_sample *sample, const struct protocol_allocation *allocation)
{
	double size = MAX(allocation->size, 1), interval = MAX(allocation->interval, 1);
	double tlab = allocation->tlab_bytes;

	/* After a disturbance, about a whole TLAB's chance of a sample falls to this object. */
	double extra = allocation->placement == PLACED_AFTER_DISTURBANCE ? tlab : 0;
	double probability = -expm1(-(size + extra) / interval);
	double weight = sample->agent_weight * -expm1(-size / interval) / probability;
	sample->size = (float)size;
	sample->weight = (float)weight;

	/*
	 * An object that was certain to be sampled represents no others. The larger an object, the
	 * more often its like did not fit in a TLAB; what was missed inside one is small.
	 */
	double represented = weight * MAX(1 - probability, LEAST_PART);
	double part_of_tlab = tlab > 0 ? MIN(size / tlab, 1) : 0;
	sample->place = allocation->placement == PLACED_OUTSIDE ? OUTSIDE : INSIDE;
	sample->may_be_outside = sample->place == OUTSIDE || part_of_tlab > SMALL_OBJECT_SHARE;
	if (sample->place == INSIDE)
		sample->similar[INSIDE] = (float)(represented * MAX(1 - part_of_tlab, LEAST_PART));
	if (sample->may_be_outside)
		sample->similar[OUTSIDE] =
			(float)(represented * (sample->place == OUTSIDE ? 1 : part_of_tlab));
}

uint32_t alloc_weights_add_sample(struct alloc_weights *weights, uint32_t tid, int64_t weight,
				  const struct protocol_allocation *allocation)
{
	struct weighted_sample sample = {.group = group_of_thread(weights, tid),
					 .is_counted = allocation->is_counted,
					 .agent_weight = (float)MAX(weight, 1)};
	struct group *group = table_row(&weights->groups, sample.group);
	if (!group)
		return TABLE_NONE;
	group->samples += sample.is_counted;
	weigh(&sample, allocation);
	return table_append(&weights->samples, &sample);
}

void alloc_weights_add_count(struct alloc_weights *weights, const struct record_allocated *count)
{
	struct thread_row *thread =
		table_row(&weights->threads, table_find(&weights->threads, &count->tid));
	if (!add_shared_groups(weights))
		return;
	uint32_t joined = count->is_new ? GROUP_NEW_THREADS : GROUP_OLD_THREADS;
	struct group *own = thread ? table_row(&weights->groups, thread->group) : NULL;
	if (own) {
		own->joined = joined = own->samples >= GROUP_MIN_SAMPLES ? thread->group : joined;
		own->is_new = count->is_new;
		own->own_bytes = (double)MAX(count->bytes, 1);
		thread->group = TABLE_NONE;
	}
	struct group *group = table_row(&weights->groups, joined);
	double bytes = (double)MAX(count->bytes, 0);
	if (count->placed_bytes <= 0) {
		group->unplaced += bytes;
		return;
	}
	double outside = (double)MAX(count->outside_bytes, 0) / (double)count->placed_bytes;
	group->counted[OUTSIDE] += bytes * MIN(outside, 1);
	group->counted[INSIDE] += bytes * (1 - MIN(outside, 1));
}

static struct group *joined_group(const struct alloc_weights *weights,
				  const struct weighted_sample *sample)
{
	const struct group *own = table_row(&weights->groups, sample->group);
	return table_row(&weights->groups, own->joined);
}

static void sum_sample(struct group *group, const struct weighted_sample *sample, bool is_shared)
{
	group->samples += is_shared;
	group->sampled[sample->place] += sample->weight;
	group->may_be_outside += sample->may_be_outside ? sample->weight : 0;
	group->squares += (double)sample->weight * sample->weight;
	for (enum place place = 0; place < PLACE_COUNT; place++)
		group->similar[place] += sample->similar[place];
}

/* Sets `added` so that the samples match the counts. Returns the bytes that were missed or extra.
 */
static double scale_group(struct group *group)
{
	double placed = group->counted[INSIDE] + group->counted[OUTSIDE];
	double counted = placed + group->unplaced;
	double sampled = group->sampled[INSIDE] + group->sampled[OUTSIDE];
	const double *parts = placed > 0 ? group->counted : group->sampled;
	double outside = counted * parts[OUTSIDE] / MAX(parts[INSIDE] + parts[OUTSIDE], 1);

	double missed[PLACE_COUNT];
	missed[OUTSIDE] = outside - group->sampled[OUTSIDE];
	double moved = fabs(missed[OUTSIDE]) + fabs(counted - sampled - missed[OUTSIDE]);
	moved = MAX(moved - NOISE_ERRORS * sqrt(group->squares), 0);
	if (group->samples < GROUP_MIN_SAMPLES)
		return moved;
	missed[OUTSIDE] = MAX(MIN(missed[OUTSIDE], group->may_be_outside * MAX_ADDED_FACTOR),
			      -group->similar[OUTSIDE]);
	missed[INSIDE] =
		MIN(counted - sampled - missed[OUTSIDE], group->sampled[INSIDE] * MAX_ADDED_FACTOR);
	for (enum place place = 0; place < PLACE_COUNT; place++)
		if (group->similar[place] > 0)
			group->added[place] = missed[place] / group->similar[place];
	return moved;
}

static double final_weight(const struct alloc_weights *weights,
			   const struct weighted_sample *sample)
{
	const struct group *group = joined_group(weights, sample);
	double weight = sample->weight;
	for (enum place place = 0; group && place < PLACE_COUNT; place++)
		weight += sample->similar[place] * group->added[place];
	return MAX(weight, sample->weight * LEAST_PART);
}

double alloc_weights_finish(struct alloc_weights *weights)
{
	const struct weighted_sample *sample;
	struct group *group;
	for (uint32_t i = 0; (sample = table_row(&weights->samples, i)); i++)
		if (sample->is_counted && (group = joined_group(weights, sample)))
			sum_sample(group, sample, group->joined < SHARED_GROUP_COUNT);
	double doubtful = 0, unseen = 0, total = 0;
	for (uint32_t i = 0; (group = table_row(&weights->groups, i)); i++) {
		double moved = group->joined == i ? scale_group(group) : 0;
		doubtful +=
			i == GROUP_NEW_THREADS && group->samples >= GROUP_MIN_SAMPLES ? 0 : moved;
	}

	/* New threads may all be sampled at the same points, and miss what lies between. */
	for (uint32_t i = 0; (sample = table_row(&weights->samples, i)); i++) {
		struct group *own = table_row(&weights->groups, sample->group);
		double weight = final_weight(weights, sample);
		total += weight;
		if (own->joined == TABLE_NONE)
			doubtful += sample->agent_weight - sample->weight;
		else if (own->is_new)
			own->unseen =
				MAX(own->unseen, weight * (1 - sample->size / own->own_bytes));
	}
	for (uint32_t i = 0; (group = table_row(&weights->groups, i)); i++)
		unseen += group->unseen;

	/* A small profile's noise hides any bias. */
	if (weights->samples.count < GROUP_MIN_SAMPLES)
		return 0;
	return MIN((doubtful * ERROR_PER_MOVED + unseen) / MAX(total, 1), 1);
}

double alloc_weights_factor(const struct alloc_weights *weights, uint32_t row)
{
	const struct weighted_sample *sample = table_row(&weights->samples, row);
	return sample ? final_weight(weights, sample) / sample->agent_weight : 1;
}
