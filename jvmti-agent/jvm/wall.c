#include "jvmti-agent/jvm/wall.h"

#include "jvmti-agent/jvm/methods.h"
#include "jvmti-agent/jvm/wait_probes.h"
#include "jvmti-agent/jvm/wall_batch.h"
#include "jvmti-agent/jvm/wall_sample.h"
#include "jvmti-agent/shared/emit.h"
#include "jvmti-agent/shared/os.h"
#include "jvmti-agent/threads/idle_filter.h"
#include "jvmti-agent/threads/thread_table.h"

/* In all, for one round. After that, samples that do not fit are counted as lost. */
#define RING_WAIT_NS SECOND
#define FIRST_RING_WAIT_NS (5 * SECOND)

/* Notices an exit before the next scan does. Checks again because the slot may have been reused. */
static void deactivate_if_gone(struct agent_session *session, struct thread_slot *slot)
{
	pthread_mutex_lock(&session->threads.lock);
	if (os_clock_ns(os_cpu_clock_of(slot->tid)) < 0)
		thread_table_deactivate(session, slot);
	pthread_mutex_unlock(&session->threads.lock);
}

static void sample_if_changed(struct wall_batch *batch, uint32_t index)
{
	struct agent_session *session = batch->traces->session;
	struct thread_slot *slot = &session->threads.slots[index];
	int64_t before_ns = slot->wall_cpu_ns;
	int64_t cpu_ns = slot->phase == SLOT_ACTIVE ? os_clock_ns(os_cpu_clock_of(slot->tid)) : -1;
	if (cpu_ns >= 0 && cpu_ns == before_ns) {
		wall_batch_catch_up_name(batch, slot);
		return;
	}
	idle_filter_remove(session->idle_filter, index, before_ns, cpu_ns);
	if (cpu_ns >= 0) {
		wait_probes_add(session, slot, cpu_ns);
		wall_batch_add(batch, slot, cpu_ns);
	} else if (slot->phase == SLOT_ACTIVE && !session->config.uses_jvmti) {
		deactivate_if_gone(session, slot);
	}
}

bool wall_sample_round(struct agent_session *session, JNIEnv *jni)
{
	struct trace_batch traces = {.session = session,
				     .jni = jni,
				     .event = EVENT_WALL,
				     .on_stack = wall_sample_on_stack};
	struct wall_batch batch = {.traces = &traces};
	struct idle_filter *idle_filter = session->idle_filter;
	int64_t began_ns = agent_time_ns(session);
	uint64_t lost_before = session->lost[EVENT_WALL];

	/* A round can take stacks faster than they are sent. It is better late than incomplete. */
	int64_t ring_wait_ns = session->has_first_round ? RING_WAIT_NS : FIRST_RING_WAIT_NS;
	wait_probes_begin_round(session);
	idle_filter_begin_round(idle_filter, &session->threads);
	uint32_t first = 0;
	for (; first < session->threads.count && session->active & EVENT_BIT(EVENT_WALL);
	     first += IDLE_FILTER_GROUP) {
		for (uint64_t bits = ~idle_filter_unchanged(idle_filter, first); bits;
		     bits &= bits - 1) {
			if (!batch.count)
				stack_traces_wait_for_ring(session, &ring_wait_ns);
			sample_if_changed(&batch, first + (uint32_t)__builtin_ctzll(bits));
		}
		methods_resolve_pending(session, jni);
	}
	wall_batch_flush(&batch);
	stack_traces_flush(&traces);
	bool is_whole = first >= session->threads.count || session->active & EVENT_BIT(EVENT_WALL);
	emit_marker(session, RECORD_ROUND_END, agent_time_ns(session),
		    is_whole && session->lost[EVENT_WALL] == lost_before ? (uint64_t)began_ns : 0);
	return is_whole;
}

void wall_end(struct agent_session *session)
{
	idle_filter_end(session->idle_filter);
	for (uint32_t i = 0; i < session->threads.count; i++)
		wall_sample_give_up_request(session, &session->threads.slots[i]);
}
