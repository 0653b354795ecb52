#include "jvmti-agent/jvm/stack_traces.h"

#include <stdlib.h>

#include "jvmti-agent/jvm/jvmti_calls.h"
#include "jvmti-agent/shared/emit.h"
#include "jvmti-agent/shared/os.h"
#include "jvmti-agent/shared/stack_hash.h"

/* Thousands of larger copies a second would fill the ring. A JVMTI stack trace is smaller. */
#define OWN_COPY_MAX_BYTES (32 << 10)

#define BACKLOG_TIMEOUT_NS (500 * MILLISECOND)

_Static_assert(sizeof(jvmtiFrameInfo) == sizeof(struct protocol_frame), "frames are sent as is");

/* The caller frees stack->frame_buffer, also after a failure. */
static bool take_stack(jthread thread, jvmtiStackInfo *stack)
{
	/* Use the heap, because a callback's thread may have little stack left. */
	stack->frame_buffer = malloc(PROTOCOL_MAX_FRAMES * sizeof *stack->frame_buffer);
	return stack->frame_buffer && JVMTI(GetStackTrace, thread, 0, PROTOCOL_MAX_FRAMES,
					    stack->frame_buffer, &stack->frame_count);
}

/*
 * Selects the calling thread's stack memory to be copied, which is much faster than GetStackTrace
 * decoding every frame. Returns the bytes, or NULL.
 */
static const void *select_own_stack(JNIEnv *jni, struct record_sample *sample)
{
	const struct vm *vm = &agent.vm;
	struct vm_thread_view view = vm_view_of(vm, (const uint8_t *)jni - vm->thread_jni);
	uintptr_t from = vm_view_stack_start(&view);
	uintptr_t bytes = vm_stack_bytes(vm, sample->tid, from, view.stack_base);
	if (!bytes || bytes > OWN_COPY_MAX_BYTES)
		return NULL;
	sample->anchor = view.anchor;
	sample->stack_address = from;
	sample->stack_bytes = (uint32_t)bytes;
	sample->failure = FAILURE_NOT_TRIED;
	return (const void *)from;
}

static bool emit_own(struct agent_session *session, JNIEnv *jni, struct record_sample *sample,
		     jclass subject, bool may_copy)
{
	jvmtiStackInfo stack = {0};
	const void *copy = may_copy ? select_own_stack(jni, sample) : NULL;
	if (!copy && take_stack(NULL, &stack))
		sample->frame_count = (uint16_t)stack.frame_count;
	else if (!copy)
		sample->failure = FAILURE_NOT_SAMPLED;
	char *signature = NULL;
	if (subject && JVMTI(GetClassSignature, subject, &signature, NULL))
		sample->subject_bytes = text_bytes(signature);

	if (copy)
		sample->stack_hash = stack_hash_of(session, sample, copy);
	bool sent = stack_hash_emit(session, NULL, sample, stack.frame_buffer, signature, copy);
	jvmti_free(signature);
	free(stack.frame_buffer);
	return sent;
}

bool stack_traces_emit_own(struct agent_session *session, const struct callback_thread *caller,
			   struct record_sample *sample, jclass subject)
{
	struct thread_slot *slot = caller->slot;
	if (slot && slot->phase == SLOT_AGENT_THREAD)
		return false;
	sample->tid = slot ? slot->tid : os_tid();

	/* Part of a virtual thread's stack can be in the heap. */
	bool sent = emit_own(session, caller->jni, sample, subject,
			     caller->owns_slot && session->config.engine == PROTOCOL_ENGINE_COPY &&
				     !ring_is_backlogged(&session->ring));

	/*
	 * Read a name that changes with each task here, to avoid waking the worker for each sample.
	 */
	if (slot && caller->owns_slot && slot->name_changes)
		java_threads_read_name(session, caller->jni, slot, caller->thread, sample->time_ns);
	else if (slot)
		emit_name_request(session, slot, sample->time_ns);
	return sent;
}

bool stack_traces_copy_other(struct agent_session *session, const struct thread_slot *slot,
			     const struct vm_thread_view *view, struct record_sample *sample)
{
	uintptr_t from = vm_view_stack_start(view);
	if (sample->registers.sp && sample->registers.sp < from)
		from = sample->registers.sp;
	uintptr_t bytes = vm_stack_bytes(&agent.vm, slot->tid, from, view->stack_base);
	sample->anchor = view->anchor;
	sample->failure = FAILURE_NOT_TRIED;
	sample->is_truncated = bytes > PROTOCOL_MAX_STACK_BYTES;
	sample->stack_address = from;
	sample->stack_bytes =
		(uint32_t)os_read_memory(session->memory, from, session->stack_copy,
					 sample->is_truncated ? PROTOCOL_MAX_STACK_BYTES : bytes);
	return bytes;
}

void stack_traces_wait_for_ring(const struct agent_session *session, int64_t *allowed_ns)
{
	uint64_t tail = session->ring.tail;
	for (int64_t idle_ns = 0; *allowed_ns > 0 && ring_is_backlogged(&session->ring);) {
		os_sleep(MILLISECOND);
		idle_ns = tail == session->ring.tail ? idle_ns + MILLISECOND : 0;
		tail = session->ring.tail;
		bool gives_up = idle_ns >= BACKLOG_TIMEOUT_NS || session->phase != PHASE_RUNNING;
		*allowed_ns = gives_up ? 0 : *allowed_ns - MILLISECOND;
	}
}

static void take_by_handshake(struct trace_batch *batch, const struct trace_request *request)
{
	jvmtiStackInfo stack;
	if (take_stack(request->thread, &stack) &&
	    JVMTI(GetThreadState, request->thread, &stack.state))
		batch->on_stack(batch, request, &stack);
	free(stack.frame_buffer);
}

static void take_at_safepoint(struct trace_batch *batch)
{
	jthread threads[TRACE_BATCH_MAX];
	for (jint i = 0; i < batch->count; i++)
		threads[i] = batch->requests[i].thread;

	jvmtiStackInfo *stacks;
	int64_t began_ns = os_now_ns();
	if (!JVMTI(GetThreadListStackTraces, batch->count, threads, PROTOCOL_MAX_FRAMES, &stacks))
		return;
	governor_charge_own(&batch->session->governor, batch->event, os_now_ns() - began_ns);
	for (jint i = 0; i < batch->count; i++)
		if (stacks[i].state & JVMTI_THREAD_STATE_ALIVE)
			batch->on_stack(batch, &batch->requests[i], &stacks[i]);
	jvmti_free(stacks);
}

void stack_traces_flush(struct trace_batch *batch)
{
	if (!batch->count)
		return;
	if (batch->session->config.has_handshakes)
		take_by_handshake(batch, &batch->requests[0]);
	else
		take_at_safepoint(batch);
	for (jint i = 0; i < batch->count; i++)
		java_threads_return(batch->jni, batch->requests[i].slot, batch->requests[i].thread);
	batch->count = 0;
}

void stack_traces_request(struct trace_batch *batch, struct trace_request request)
{
	batch->requests[batch->count++] = request;
	if (batch->count == TRACE_BATCH_MAX || batch->session->config.has_handshakes)
		stack_traces_flush(batch);
}
