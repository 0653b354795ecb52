#include "collectors/agent/cpu_time.h"

#include <sys/param.h>

#define MISSED_CPU_MAX_NS (50 * NS_PER_MS)

struct tick_remainder {
	struct sample sample;
	struct pending_sample pending;
};

void cpu_time_init(struct samples *samples)
{
	samples->tick_remainders = table_of(sizeof(struct tick_remainder), 0, THREADS_MAX_ROWS);
}

/*
 * Timer expiries that the kernel missed are normally added to the thread's next sample. At the end
 * there is no next sample, so a small remainder is added to the last one.
 */
static bool add_to_last_cpu_sample(struct samples *samples, uint32_t thread, int64_t weight)
{
	struct registered_thread *registered = table_row(&samples->thread_registry.rows, thread);
	struct sample *last =
		registered ? samples_of_pending(samples, registered->last_cpu_sample) : NULL;
	if (!last || weight <= 0 || weight > MISSED_CPU_MAX_NS - registered->added_cpu_ns)
		return false;
	last->weight += weight;
	registered->added_cpu_ns += weight;
	return true;
}

static void keep_tick_remainder(struct samples *samples, const struct decoded_sample *decoded)
{
	struct tick_remainder remainder = {
		.sample = samples_instant(samples, EVENT_CPU, &decoded->record)};
	remainder.pending = samples_fill(EVENT_CPU, decoded, &remainder.sample);
	table_append(&samples->tick_remainders, &remainder);
}

void cpu_time_add_missed_by_ticks(struct samples *samples, int64_t missed_ns)
{
	double all_ns = 1;
	struct tick_remainder *row;
	for (uint32_t i = 0; (row = table_row(&samples->tick_remainders, i)); i++)
		all_ns += (double)row->sample.weight;
	double share = MIN((double)missed_ns / all_ns, 1);
	for (uint32_t i = 0; share > 0 && (row = table_row(&samples->tick_remainders, i)); i++) {
		row->sample.weight = (int64_t)((double)row->sample.weight * share);
		if (!add_to_last_cpu_sample(samples, row->pending.registered, row->sample.weight))
			samples_add_pending(samples, &row->sample, row->pending);
	}
}

void cpu_time_add(struct samples *samples, const struct decoded_sample *decoded)
{
	if (decoded->record.is_tick_remainder) {
		keep_tick_remainder(samples, decoded);
		return;
	}
	if (decoded->record.failure == FAILURE_NOT_SAMPLED &&
	    add_to_last_cpu_sample(samples, decoded->registered, decoded->record.weight))
		return;
	struct registered_thread *registered =
		table_row(&samples->thread_registry.rows, decoded->registered);
	uint32_t added = samples_add_decoded(samples, EVENT_CPU, decoded,
					     samples_instant(samples, EVENT_CPU, &decoded->record));
	if (!registered)
		return;
	registered->last_cpu_sample = added;
	registered->added_cpu_ns = 0;
}
