#include "collectors/agent/allocations.h"

#include <sys/param.h>

/* The tracked objects of one stack and class. */
struct allocation_site {
	stack_id stack;
	raw_trace_id trace;
	string_id class;
	uint32_t survivors;
	double allocated_bytes, surviving_bytes;
};

struct tracked_object {
	uint64_t key;
	uint32_t site; /* a row of `sites` */
	struct sample sample;
	struct pending_sample pending;
	bool is_survivor;
};

/* Each is TABLE_NONE if there is no such row. */
struct allocation_rows {
	uint32_t weight, pending, object;
};

void allocations_init(struct samples *samples)
{
	samples->objects =
		table_of(sizeof(struct tracked_object), sizeof(uint64_t), SAMPLES_MAX_ROWS / 2);
	samples->sites =
		table_of(sizeof(struct allocation_site),
			 offsetof(struct allocation_site, survivors), SAMPLES_MAX_ROWS / 2);
	samples->allocations = table_of(sizeof(struct allocation_rows), 0, SAMPLES_MAX_ROWS);
	alloc_weights_init(&samples->alloc_weights);
}

/* Returns its row in `objects`. */
static uint32_t track_object(struct samples *samples, const struct decoded_sample *decoded)
{
	struct tracked_object object = {
		.key = decoded->record.key,
		.sample = samples_instant(samples, EVENT_LIVE, &decoded->record)};
	object.pending = samples_fill(EVENT_LIVE, decoded, &object.sample);
	object.site =
		table_intern(&samples->sites, &(struct allocation_site){.stack = decoded->stack,
									.trace = decoded->trace,
									.class = decoded->subject});
	struct allocation_site *site = table_row(&samples->sites, object.site);
	if (site)
		site->allocated_bytes += (double)object.sample.weight;
	uint32_t row = table_intern(&samples->objects, &object);
	if (row == TABLE_NONE)
		samples->session->model->profiles[PROFILE_LIVE].lost++;
	return row;
}

/* Live objects can need allocation sampling for longer than the allocation profile lasts. */
void allocations_add(struct samples *samples, const struct decoded_sample *decoded)
{
	const struct record_sample *record = &decoded->record;
	const struct profile_request *profiles = samples->session->request->profiles;
	int64_t asked_ns = profiles[PROFILE_ALLOC].duration_ns;
	struct sample sample = samples_instant(samples, EVENT_ALLOC, record);
	struct allocation_rows rows = {alloc_weights_add_sample(&samples->alloc_weights,
								record->tid, sample.weight,
								&record->allocation),
				       TABLE_NONE, TABLE_NONE};
	if (asked_ns >= profiles[PROFILE_LIVE].duration_ns || record->time_ns < asked_ns)
		rows.pending = samples_add_decoded(samples, EVENT_ALLOC, decoded, sample);
	if (record->key)
		rows.object = track_object(samples, decoded);
	table_append(&samples->allocations, &rows);
}

void allocations_add_count(struct samples *samples, struct cursor *record)
{
	struct record_allocated count;
	if (cursor_copy(record, &count, sizeof count))
		alloc_weights_add_count(&samples->alloc_weights, &count);
}

static void scale_weight(struct sample *sample, double factor)
{
	if (sample)
		sample->weight = (int64_t)MAX(
			MIN((double)sample->weight * factor, (double)(int64_t)WEIGHT_MAX), 1);
}

static void correct_allocations(struct samples *samples)
{
	double bias = alloc_weights_finish(&samples->alloc_weights);
	const struct allocation_rows *rows;
	for (uint32_t i = 0; (rows = table_row(&samples->allocations, i)); i++) {
		double factor = alloc_weights_factor(&samples->alloc_weights, rows->weight);
		struct tracked_object *object = table_row(&samples->objects, rows->object);
		scale_weight(samples_of_pending(samples, rows->pending), factor);
		scale_weight(object ? &object->sample : NULL, factor);
	}
	if (samples->allocations.count)
		model_set_number(samples->session->model, FACT_ALLOC_BIAS_PERMILLE,
				 (int64_t)(bias * 1000));
}

static void count_survivor(struct samples *samples, const struct tracked_object *object,
			   bool is_survivor)
{
	struct allocation_site *site = table_row(&samples->sites, object->site);
	if (!site || is_survivor == object->is_survivor)
		return;
	site->survivors = is_survivor ? site->survivors + 1 : site->survivors - 1;
	site->surviving_bytes +=
		(double)(is_survivor ? object->sample.weight : -object->sample.weight);
	struct surviving_site *largest = &samples->session->agent.surviving;
	if (site->surviving_bytes > site->allocated_bytes / 2 &&
	    site->surviving_bytes > largest->bytes)
		*largest = (struct surviving_site){site->survivors, site->surviving_bytes};
}

void allocations_set_survivor(struct samples *samples, uint64_t key, bool is_survivor)
{
	struct model *model = samples->session->model;
	struct tracked_object *object =
		table_row(&samples->objects, table_find(&samples->objects, &key));
	if (!object)
		return;
	count_survivor(samples, object, is_survivor);
	object->is_survivor = is_survivor;
	if (object->sample.time_ns > model_fact_number(model, FACT_LIVE_TESTED_NS, -1))
		model_set_number(model, FACT_LIVE_TESTED_NS, object->sample.time_ns);
}

void allocations_before_thinning(struct samples *samples, struct thinning *thinning)
{
	struct allocation_rows *allocation;
	for (uint32_t i = 0; (allocation = table_row(&samples->allocations, i)); i++)
		thinning_follow(thinning, &allocation->pending);
}

void allocations_complete(struct samples *samples)
{
	correct_allocations(samples);
	const struct tracked_object *object;
	for (uint32_t i = 0; (object = table_row(&samples->objects, i)); i++)
		if (object->is_survivor)
			samples_add_pending(samples, &object->sample, object->pending);
}
