#include "jvmti-agent/shared/emit.h"

#include "jvmti-agent/shared/os.h"

int64_t agent_time_ns(const struct agent_session *session)
{
	int64_t origin_ns = session->origin_ns;
	return origin_ns ? os_now_ns() - origin_ns : 0;
}

uint64_t agent_random(struct agent_session *session, uint64_t bound)
{
	/* A hashed counter: it needs no lock, and is uniform enough for sampling. */
	uint64_t count = atomic_fetch_add(&session->random, UINT64_C(0x9e3779b97f4a7c15));
	return agent_multiply_and_fold(count, count ^ UINT64_C(0xd1342543de82ef95)) % bound;
}

bool emit_sample(struct agent_session *session, const struct record_sample *sample,
		 const void *frames, const char *subject, const void *stack)
{
	const struct record_part parts[] = {
		{sample, sizeof *sample},
		{frames, sample->frame_count * sizeof(struct protocol_frame)},
		{subject, sample->subject_bytes},
		{stack, sample->stack_bytes},
	};
	if (ring_write(&session->ring, RECORD_SAMPLE, parts, 4))
		return true;
	for (int event = 0; event < EVENT_COUNT; event++)
		if (sample->events & EVENT_BIT(event))
			session->lost[event]++;
	return false;
}

bool emit_marker(struct agent_session *session, enum record_type type, int64_t time_ns,
		 uint64_t key)
{
	struct record_marker marker = {.time_ns = time_ns, .key = key};
	return ring_write(&session->ring, type, &(struct record_part){&marker, sizeof marker}, 1);
}

void emit_name_request(struct agent_session *session, struct thread_slot *slot, int64_t time_ns)
{
	int64_t none = NO_TIME;
	if (!atomic_compare_exchange_strong(&slot->name_request_ns, &none, time_ns))
		return;
	slot_flag_for_worker(&session->threads, slot);

	/* If the thread is renamed for each task, the name must be read before the next task. */
	if (slot->name_changes)
		os_flag_set(&session->worker_wakeup);
}
