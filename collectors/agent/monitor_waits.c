#include "collectors/agent/monitor_waits.h"

#include <sys/param.h>

#define SHORT_WAITS_MAX 65536

struct lock_wait {
	uint64_t key;
	int64_t short_waits, short_ns;
	uint32_t pending; /* TABLE_NONE once it has ended */
};

void monitor_waits_init(struct samples *samples)
{
	samples->waits = table_of(sizeof(struct lock_wait), sizeof(uint64_t), SAMPLES_MAX_ROWS);
}

/* The agent reports a blocked carrier as waiting, but its virtual thread is counted separately. */
static bool is_carrier_wait(const struct decoded_sample *decoded)
{
	return !(decoded->record.key & PROTOCOL_VTHREAD_KEY_BIT) &&
	       decoded->record.failure == FAILURE_NOT_TRIED && decoded->has_virtual_thread;
}

void monitor_waits_begin(struct samples *samples, const struct decoded_sample *decoded)
{
	if (is_carrier_wait(decoded))
		return;
	const struct record_sample *record = &decoded->record;
	struct lock_wait *wait =
		table_row(&samples->waits,
			  table_intern(&samples->waits, &(struct lock_wait){.key = record->key}));
	if (!wait) {
		samples->session->model->profiles[PROFILE_LOCK].lost++;
		return;
	}
	if (record->key & PROTOCOL_VTHREAD_KEY_BIT)
		vthread_waits_note_reported(&samples->session->vthread_waits,
					    record->key & ~PROTOCOL_VTHREAD_KEY_BIT);
	int doublings = MIN(record->short_wait_doublings, PROTOCOL_SHORT_WAIT_MAX_DOUBLINGS);
	wait->short_ns = (int64_t)PROTOCOL_SHORT_WAIT_NS << doublings;
	wait->short_waits = MAX(0, MIN(record->weight, SHORT_WAITS_MAX >> doublings));
	wait->pending =
		samples_add_decoded(samples, EVENT_LOCK, decoded,
				    (struct sample){.time_ns = samples_capture_time(
							    samples, EVENT_LOCK, record->since_ns),
						    .count = 1});
}

static void end_wait(struct samples *samples, struct lock_wait *wait, int64_t time_ns)
{
	struct sample *sample = wait ? samples_of_pending(samples, wait->pending) : NULL;
	if (!sample)
		return;
	wait->pending = TABLE_NONE;
	sample->span_ns =
		MAX(0, samples_capture_time(samples, EVENT_LOCK, time_ns) - sample->time_ns);
	int64_t short_ns = MIN(sample->span_ns, wait->short_ns);
	sample->weight = wait->short_waits * short_ns + sample->span_ns - short_ns;
}

void monitor_waits_end(struct samples *samples, uint64_t key, int64_t time_ns)
{
	end_wait(samples, table_row(&samples->waits, table_find(&samples->waits, &key)), time_ns);
}

void monitor_waits_complete(struct samples *samples, int64_t end_ns)
{
	for (uint32_t i = 0; i < samples->waits.count; i++)
		end_wait(samples, table_row(&samples->waits, i), end_ns);
}

void monitor_waits_before_thinning(struct samples *samples, struct thinning *thinning)
{
	struct lock_wait *wait;
	for (uint32_t i = 0; (wait = table_row(&samples->waits, i)); i++)
		thinning_keep(thinning, &wait->pending);
}

string_id monitor_waits_class_in_dumps(struct model *model, const struct sample *wait)
{
	uint32_t tid = model_thread(model, wait->thread)->tid;
	for (uint32_t d = 0; d < model_dump_count(model); d++) {
		const struct dump *dump = model_dump(model, d);
		if (dump->time_ns < wait->time_ns || dump->time_ns > wait->time_ns + wait->span_ns)
			continue;
		for (uint32_t t = 0; t < dump->thread_count; t++) {
			const struct dump_thread *thread = model_dump_thread(model, dump, t);
			const struct dump_lock *lock =
				model_thread(model, thread->thread)->tid == tid
					? model_awaited_lock(model, thread)
					: NULL;
			if (lock && thread->state == STATE_BLOCKED)
				return lock->is_class ? model_intern(model, STRING_CLASS,
								     "java.lang.Class")
						      : lock->class_name;
		}
	}
	return 0;
}
