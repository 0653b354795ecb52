#include "jvmti-agent/jvm/wall_batch.h"

#include <string.h>

#include "jvmti-agent/jvm/wall_sample.h"
#include "jvmti-agent/shared/emit.h"
#include "jvmti-agent/shared/stack_hash.h"
#include "jvmti-agent/threads/bulk_copy.h"

/* A batch stops at this size, so that its copies stay in the processor's cache. */
#define USUAL_BYTES ((size_t)64 << 10)

/*
 * Only /proc shows where a thread sleeps in native code, at ten times the cost of a sample. In each
 * round, so many threads get that in any case.
 */
#define EXACT_NATIVE_WAITS 2

/* A thread that ran for more of an interval than this may be preempted rather than asleep. */
#define SLEEPER_CPU_DIVISOR 8

/* A thread that keeps returning to one stack has its name read once in this many samples. */
#define NAME_EVERY 8

/* What add_view copies. */
struct view_fields {
	struct protocol_anchor anchor;
	uint64_t stack_base;
	int state, unused;
};

static const struct protocol_anchor *add_anchor(struct bulk_copy *copy, uintptr_t thread)
{
	const struct vm *vm = &agent.vm;
	const void *anchor =
		bulk_copy_add(copy, thread + vm->thread_last_java_pc, sizeof(uint64_t));
	bulk_copy_add(copy, thread + vm->thread_last_java_sp, sizeof(uint64_t));
	bulk_copy_add(copy, thread + vm->thread_last_java_fp, sizeof(uint64_t));
	return anchor;
}

static const struct view_fields *add_view(struct bulk_copy *copy, uintptr_t thread)
{
	const void *fields = add_anchor(copy, thread);
	bulk_copy_add(copy, thread + agent.vm.thread_stack_base, sizeof(uint64_t));
	bulk_copy_add(copy, thread + agent.vm.thread_state, 2 * sizeof(int));
	return fields;
}

static void read_views(struct wall_batch *batch)
{
	struct bulk_copy *copy = batch->traces->session->bulk_copy;
	const struct view_fields *fields[WALL_BATCH_MAX];
	size_t count = batch->count;
	for (size_t i = 0; i < count; i++)
		fields[i] = add_view(copy, batch->threads[i].slot->vm_thread);
	bulk_copy_run(copy);
	for (size_t i = 0; i < count; i++)
		batch->threads[i].view =
			(struct vm_thread_view){.state = vm_state_from(&agent.vm, fields[i]->state),
						.anchor = fields[i]->anchor,
						.stack_base = fields[i]->stack_base};
}

/* Reads the thread's state, and adds its stack to the copy. Sets `thread` if it has done that. */
static void add_stack(struct wall_batch *batch, struct batched_thread *batched)
{
	struct agent_session *session = batch->traces->session;
	JNIEnv *jni = batch->traces->jni;
	struct thread_slot *slot = batched->slot;
	uintptr_t from = vm_view_stack_start(&batched->view);
	uintptr_t bytes = vm_stack_bytes(&agent.vm, slot->tid, from, batched->view.stack_base);
	if (vm_state_is_running(batched->view.state) || !bytes ||
	    bytes + sizeof *batched->anchor_after > bulk_copy_room(session->bulk_copy))
		return;
	jthread thread = java_threads_borrow(slot);
	if (!thread)
		return;
	if (java_threads_has_detached(session, jni, slot, thread)) {
		java_threads_return(jni, slot, thread);
		return;
	}
	batched->thread = thread;
	batched->state = wall_sample_state_for(java_threads_state(jni, batched->thread));
	batched->stack = bulk_copy_add(session->bulk_copy, from, bytes);
	batched->stack_bytes = (uint32_t)bytes;
	batched->anchor_after = add_anchor(session->bulk_copy, slot->vm_thread);
}

/* Whether to assume the native frames that were last seen on top of these Java frames. */
static bool repeats_native_wait(struct wall_batch *batch, const struct batched_thread *batched,
				uint64_t hash)
{
	const struct agent_session *session = batch->traces->session;
	int64_t before_ns = batched->slot->wall_cpu_ns;
	return batch->exact_native_waits++ >= EXACT_NATIVE_WAITS &&
	       stack_hash_was_sent(session, batched->slot, hash) && before_ns != NO_TIME &&
	       batched->cpu_ns - before_ns <
		       session->config.interval[EVENT_WALL] / SLEEPER_CPU_DIVISOR &&
	       wall_sample_has_not_run(batched->slot, batched->cpu_ns);
}

static void read_name_if_due(struct wall_batch *batch, const struct batched_thread *batched,
			     uint64_t hash)
{
	struct agent_session *session = batch->traces->session;
	struct thread_slot *slot = batched->slot;
	int64_t time_ns = wall_sample_start_ns(session, slot);
	bool is_same_place = hash && hash == slot->wall_stack_hash && !slot->name_changes;
	slot->wall_time_ns = time_ns;
	slot->skipped_names = is_same_place ? (uint8_t)((slot->skipped_names + 1) % NAME_EVERY) : 0;
	if (!slot->skipped_names)
		java_threads_read_name(session, batch->traces->jni, slot, batched->thread, time_ns);
}

/* A thread's Java frames do not change while it is outside Java code. */
static bool send_stack(struct wall_batch *batch, const struct batched_thread *batched)
{
	struct agent_session *session = batch->traces->session;
	bool is_native = batched->state == PROTOCOL_RUNNABLE;
	struct record_sample sample = {
		.time_ns = agent_time_ns(session),
		.anchor = batched->view.anchor,
		.stack_address = vm_view_stack_start(&batched->view),
		.stack_bytes = batched->stack_bytes,
		.events = EVENT_BIT(EVENT_WALL),
		.state = (uint8_t)(is_native ? PROTOCOL_NATIVE_WAIT : batched->state),
		.failure = FAILURE_NOT_TRIED,
	};
	if (memcmp(batched->anchor_after, &sample.anchor, sizeof sample.anchor) != 0)
		return false;
	sample.stack_hash = stack_hash_of(session, &sample, batched->stack);
	if (is_native && !repeats_native_wait(batch, batched, sample.stack_hash))
		return false;
	read_name_if_due(batch, batched, sample.stack_hash);
	wall_sample_emit(session, batched->slot, &sample, NULL, batched->stack, batched->cpu_ns);
	return true;
}

static void finish_thread(struct wall_batch *batch, const struct batched_thread *batched)
{
	bool is_sent = batched->thread && send_stack(batch, batched);
	if (batched->thread)
		java_threads_return(batch->traces->jni, batched->slot, batched->thread);
	if (!is_sent && batched->slot->phase == SLOT_ACTIVE)
		wall_sample_thread(batch->traces, batched->slot, batched->cpu_ns);
}

void wall_batch_flush(struct wall_batch *batch)
{
	if (!batch->count)
		return;
	struct bulk_copy *copy = batch->traces->session->bulk_copy;
	read_views(batch);
	for (size_t first = 0, end = 0; first < batch->count;) {
		while (end < batch->count &&
		       BULK_COPY_MAX_BYTES - bulk_copy_room(copy) < USUAL_BYTES)
			add_stack(batch, &batch->threads[end++]);
		bulk_copy_run(copy);
		for (; first < end; first++)
			finish_thread(batch, &batch->threads[first]);
	}
	batch->count = 0;
}

void wall_batch_add(struct wall_batch *batch, struct thread_slot *slot, int64_t cpu_ns)
{
	const struct agent_session *session = batch->traces->session;
	if (!session->bulk_copy || !slot->vm_thread || slot->wall_request_ns != NO_TIME) {
		wall_sample_thread(batch->traces, slot, cpu_ns);
		return;
	}
	batch->threads[batch->count++] = (struct batched_thread){.slot = slot, .cpu_ns = cpu_ns};
	if (batch->count == WALL_BATCH_MAX)
		wall_batch_flush(batch);
}

void wall_batch_catch_up_name(struct wall_batch *batch, struct thread_slot *slot)
{
	jthread thread = slot->skipped_names ? java_threads_borrow(slot) : NULL;
	if (!thread)
		return;
	slot->skipped_names = 0;
	java_threads_read_name(batch->traces->session, batch->traces->jni, slot, thread,
			       slot->wall_time_ns);
	java_threads_return(batch->traces->jni, slot, thread);
}
