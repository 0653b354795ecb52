#include "jvmti-agent/jvm/wall_sample.h"

#include <string.h>

#include "jvmti-agent/jvm/java_threads.h"
#include "jvmti-agent/jvm/jvmti_calls.h"
#include "jvmti-agent/shared/emit.h"
#include "jvmti-agent/shared/os.h"
#include "jvmti-agent/shared/stack_hash.h"
#include "jvmti-agent/threads/idle_filter.h"
#include "jvmti-agent/threads/task_files.h"
#include "jvmti-agent/threads/timers.h"

/* Enough to unwind from a system call to its Java method, or to the start of a JVM thread. */
#define NATIVE_CALL_COPY_BYTES 2048
#define VM_THREAD_COPY_BYTES 8192

#define COPY_TRIES 3

int64_t wall_sample_start_ns(const struct agent_session *session, const struct thread_slot *slot)
{
	return slot->wall_started ? agent_time_ns(session) : slot->start_ns;
}

enum protocol_state wall_sample_state_for(jint jvmti_state)
{
	if (jvmti_state & JVMTI_THREAD_STATE_BLOCKED_ON_MONITOR_ENTER)
		return PROTOCOL_BLOCKED;
	if (jvmti_state & JVMTI_THREAD_STATE_WAITING_WITH_TIMEOUT)
		return PROTOCOL_TIMED_WAITING;
	return jvmti_state & JVMTI_THREAD_STATE_WAITING ? PROTOCOL_WAITING : PROTOCOL_RUNNABLE;
}

/*
 * Java reports a thread that sleeps in a system call as runnable. This detects that case, and gets
 * the thread's registers.
 */
static void find_state(const struct thread_slot *slot, jint jvmti_state,
		       struct record_sample *sample)
{
	sample->state = (uint8_t)wall_sample_state_for(jvmti_state);
	if (sample->state == PROTOCOL_RUNNABLE &&
	    task_read_sleeping_registers(slot->tid, &sample->registers))
		sample->state = PROTOCOL_NATIVE_WAIT;
}

static void copy_stack(const struct agent_session *session, struct record_sample *sample,
		       uint64_t from, uint64_t bytes)
{
	sample->stack_address = from;
	sample->stack_bytes =
		(uint32_t)os_read_memory(session->memory, from, session->stack_copy, bytes);
}

bool wall_sample_has_not_run(const struct thread_slot *slot, int64_t cpu_ns)
{
	return os_clock_ns(os_cpu_clock_of(slot->tid)) == cpu_ns;
}

void wall_sample_emit(struct agent_session *session, struct thread_slot *slot,
		      struct record_sample *sample, const void *frames, const void *stack,
		      int64_t unchanged_cpu_ns)
{
	sample->time_ns = sample->since_ns = wall_sample_start_ns(session, slot);
	sample->tid = slot->tid;
	sample->events = EVENT_BIT(EVENT_WALL);
	if (stack_hash_emit(session, slot, sample, frames, NULL, stack)) {
		slot->wall_stack_hash = sample->stack_hash;
		if (!slot->wall_started && slot->vm_thread && unchanged_cpu_ns != NO_TIME)
			idle_filter_add(session->idle_filter,
					(uint32_t)(slot - session->threads.slots),
					unchanged_cpu_ns);
		slot->wall_started = true;
		slot->wall_cpu_ns = unchanged_cpu_ns;
	}
}

void wall_sample_on_stack(struct trace_batch *batch, const struct trace_request *request,
			  const jvmtiStackInfo *stack)
{
	struct agent_session *session = batch->session;
	struct thread_slot *slot = request->slot;
	struct record_sample sample = {.frame_count = (uint16_t)stack->frame_count,
				       .state = (uint8_t)wall_sample_state_for(stack->state)};
	if (request->value != NO_TIME)
		find_state(slot, stack->state, &sample);
	if (sample.registers.sp)
		copy_stack(session, &sample, sample.registers.sp, NATIVE_CALL_COPY_BYTES);
	java_threads_read_name(session, batch->jni, slot, request->thread,
			       wall_sample_start_ns(session, slot));

	/* If the thread ran meanwhile, the native frames may not match the Java frames. */
	bool did_not_run = wall_sample_has_not_run(slot, request->value);
	if (!did_not_run) {
		sample.registers = (struct arch_regs){0};
		sample.stack_bytes = 0;
	}
	wall_sample_emit(session, slot, &sample, stack->frame_buffer, session->stack_copy,
			 did_not_run ? request->value : NO_TIME);
}

/*
 * A thread's Java frames do not change while it is outside Java code. Returns false if it has
 * returned to Java code during the copy.
 */
static bool send_copy(struct agent_session *session, JNIEnv *jni, struct thread_slot *slot,
		      jthread thread, const struct vm_thread_view *view, int64_t cpu_ns)
{
	struct record_sample sample = {.time_ns = agent_time_ns(session),
				       .events = EVENT_BIT(EVENT_WALL)};
	find_state(slot, java_threads_state(jni, thread), &sample);
	if (!stack_traces_copy_other(session, slot, view, &sample))
		return false;

	bool did_not_run = wall_sample_has_not_run(slot, cpu_ns);
	struct protocol_anchor after =
		did_not_run ? sample.anchor : java_threads_view(session, slot).anchor;
	if (memcmp(&after, &sample.anchor, sizeof after) != 0)
		return false;
	if (!did_not_run && sample.anchor.sp)
		sample.registers = (struct arch_regs){0};
	if (sample.state == PROTOCOL_NATIVE_WAIT && did_not_run)
		sample.stack_hash = stack_hash_of(session, &sample, session->stack_copy);
	java_threads_read_name(session, jni, slot, thread, wall_sample_start_ns(session, slot));
	wall_sample_emit(session, slot, &sample, NULL, session->stack_copy,
			 did_not_run ? cpu_ns : NO_TIME);
	return true;
}

/* The signal handler takes the sample the next time it runs on this thread. */
static void defer_to_handler(struct agent_session *session, struct thread_slot *slot)
{
	slot->wall_request_ns = wall_sample_start_ns(session, slot);
	slot->wall_started = true;
	slot->wall_cpu_ns = NO_TIME;
}

/* Needs no safepoint or handshake. A thread that keeps changing is left for its CPU timer. */
static void sample_by_copy(struct trace_batch *batch, struct thread_slot *slot, jthread thread,
			   struct vm_thread_view view, int64_t cpu_ns)
{
	struct agent_session *session = batch->session;
	for (int tries = 0; !vm_state_is_running(view.state); tries++) {
		if (tries == COPY_TRIES) {
			defer_to_handler(session, slot);
			return;
		}
		if (send_copy(session, batch->jni, slot, thread, &view, cpu_ns))
			return;
		view = java_threads_view(session, slot);
	}
	defer_to_handler(session, slot);
	if (session->config.wall_may_signal)
		timers_interrupt(session, slot);
}

static void sample_java(struct trace_batch *batch, struct thread_slot *slot,
			const struct vm_thread_view *view, int64_t cpu_ns)
{
	struct agent_session *session = batch->session;
	const struct record_start *config = &session->config;
	jthread thread = java_threads_borrow(slot);
	if (!thread)
		return;

	bool running = vm_state_is_running(view->state);
	bool copies = config->engine == PROTOCOL_ENGINE_COPY ||
		      (config->engine == PROTOCOL_ENGINE_AGCT &&
		       (running || (config->copy_mode && !config->has_handshakes)));
	if (!copies) {
		stack_traces_request(
			batch, (struct trace_request){slot, thread, running ? NO_TIME : cpu_ns});
		return;
	}
	if (!java_threads_has_detached(session, batch->jni, slot, thread))
		sample_by_copy(batch, slot, thread, *view, cpu_ns);
	java_threads_return(batch->jni, slot, thread);
}

static void sample_native_wait(struct agent_session *session, struct thread_slot *slot,
			       struct record_sample *sample, int64_t cpu_ns)
{
	copy_stack(session, sample, sample->registers.sp, VM_THREAD_COPY_BYTES);
	wall_sample_emit(session, slot, sample, NULL, session->stack_copy,
			 wall_sample_has_not_run(slot, cpu_ns) ? cpu_ns : NO_TIME);
}

void wall_sample_give_up_request(struct agent_session *session, struct thread_slot *slot)
{
	int64_t request_ns = atomic_exchange(&slot->wall_request_ns, NO_TIME);
	const struct record_sample sample = {.time_ns = request_ns,
					     .since_ns = request_ns,
					     .tid = slot->tid,
					     .events = EVENT_BIT(EVENT_WALL),
					     .failure = FAILURE_NOT_SAMPLED};
	if (request_ns != NO_TIME && slot->phase == SLOT_ACTIVE)
		emit_sample(session, &sample, NULL, NULL, NULL);
}

void wall_sample_thread(struct trace_batch *batch, struct thread_slot *slot, int64_t cpu_ns)
{
	struct agent_session *session = batch->session;
	struct record_sample asleep = {.state = PROTOCOL_NATIVE_WAIT};
	bool is_java = slot->vm_thread != 0;
	struct vm_thread_view view = {0};
	if (is_java)
		view = java_threads_view(session, slot);
	bool is_running = is_java ? view.state == VM_THREAD_IN_JAVA
				  : !task_read_sleeping_registers(slot->tid, &asleep.registers);

	/* The handler has not run yet: the thread has had no CPU time, or too little. */
	if (is_running && slot->wall_request_ns != NO_TIME)
		return;
	wall_sample_give_up_request(session, slot);

	if (is_java)
		sample_java(batch, slot, &view, cpu_ns);
	else if (is_running)
		defer_to_handler(session, slot);
	else
		sample_native_wait(session, slot, &asleep, cpu_ns);
}
