#include "jvmti-agent/signal/handler.h"

#include <errno.h>
#include <pthread.h>

#include "arch/arch.h"
#include "jvmti-agent/shared/cpu_timer.h"
#include "jvmti-agent/shared/emit.h"
#include "jvmti-agent/shared/os.h"

#define BUFFER_COUNT 64
#define BUFFER_BYTES (PROTOCOL_MAX_FRAMES * sizeof(struct protocol_frame))

/* Enough for the deepest native stacks measured, which are the C2 compiler's. */
#define NATIVE_COPY_BYTES ((uintptr_t)32 * 1024)
#define UNKNOWN_STACK_COPY_BYTES ((size_t)8 * 1024)

#define AGCT_NATIVE_METHOD (-3)

struct handler_buffers {
	uint8_t bytes[BUFFER_COUNT][BUFFER_BYTES];
	_Atomic uint64_t taken; /* one bit for each buffer */
};

struct handler_buffers *handler_buffers_create(void)
{
	return os_map(sizeof(struct handler_buffers));
}

void handler_buffers_destroy(struct handler_buffers *buffers)
{
	os_unmap(buffers, sizeof *buffers);
}

/* Takes the lowest free buffer, so that few use memory. Returns its index, or -1. */
static int take_buffer(struct handler_buffers *buffers)
{
	for (uint64_t taken = buffers->taken; ~taken;) {
		int index = __builtin_ctzll(~taken);
		if (atomic_compare_exchange_weak(&buffers->taken, &taken,
						 taken | UINT64_C(1) << index))
			return index;
	}
	return -1;
}

/*
 * Another profiler's handler blocks its signal while it runs, and may be inside AsyncGetCallTrace
 * (AGCT).
 */
static bool inside_other_profiler(const ucontext_t *context)
{
	uint64_t blocked = *(const uint64_t *)&context->uc_sigmask;
	return blocked & (UINT64_C(1) << (SIGPROF - 1) | UINT64_C(1) << (SIGVTALRM - 1));
}

static bool agct_is_safe(uintptr_t thread, uint64_t pc, const ucontext_t *context)
{
	const struct vm *vm = &agent.vm;
	if (inside_other_profiler(context) || arch_is_near_call_stub(pc, vm->call_stub_return))
		return false;

	/* In a leaf call, a GC barrier or JavaCalls::call_helper, AGCT would guess the caller. */
	int state = vm_state_of(vm, thread);
	if (vm_state_is_java(state))
		return vm_is_generated_code(vm, pc);

	/* If it is blocked for a safepoint and not waiting, its frames may be being deoptimised. */
	uintptr_t os_thread = *(const uintptr_t *)(thread + vm->thread_os_thread);
	return state != VM_THREAD_BLOCKED || !vm->os_thread_state ||
	       *(const int *)(os_thread + vm->os_thread_state - 1) != VM_OS_THREAD_RUNNABLE;
}

static void walk_with_agct(uintptr_t thread, ucontext_t *context, struct record_sample *sample,
			   void *buffer)
{
	if (!agct_is_safe(thread, sample->registers.pc, context)) {
		sample->failure = FAILURE_UNSAFE;
		return;
	}
	struct agct_trace trace = {.env = (JNIEnv *)(thread + agent.vm.thread_jni),
				   .frames = buffer};
	agent.vm.agct(&trace, PROTOCOL_MAX_FRAMES, context);
	if (trace.frame_count < 0) {
		sample->failure = (int8_t)trace.frame_count;
		return;
	}

	struct protocol_frame *frames = buffer;
	for (jint i = 0; i < trace.frame_count; i++) {
		struct agct_frame frame = trace.frames[i];
		int64_t bci = frame.bci < 0 ? PROTOCOL_BCI_UNKNOWN : frame.bci;
		frames[i] = (struct protocol_frame){
			.method = (uintptr_t)frame.method,
			.bci = frame.bci == AGCT_NATIVE_METHOD ? PROTOCOL_BCI_NATIVE : bci};
	}
	sample->frame_count = (uint16_t)trace.frame_count;
}

static uintptr_t field_of(uintptr_t thread, uintptr_t offset)
{
	return thread ? *(const uintptr_t *)(thread + offset) : 0;
}

static void take_java_stack(const struct agent_session *session, uintptr_t thread,
			    ucontext_t *context, struct record_sample *sample,
			    struct protocol_frame *frames)
{
	struct vm_thread_view view = vm_view_of(&agent.vm, (const uint8_t *)thread);
	sample->anchor = view.anchor;

	/* Below a runtime stub, AGCT uses the PcDesc of the next call instead of this call's. */
	bool in_vm = view.state == VM_THREAD_IN_VM;
	if (session->config.engine == PROTOCOL_ENGINE_COPY)
		sample->failure = FAILURE_NOT_TRIED;
	else if (in_vm && session->config.copy_mode)
		sample->failure = FAILURE_UNSAFE;
	else
		walk_with_agct(thread, context, sample, frames);

	for (size_t i = 0; session->config.copy_mode && i < sample->frame_count; i++)
		if (!frames[i].method)
			sample->failure = FAILURE_NO_METHOD_ID;
}

/* How many of the stack's `bytes`, starting at `from`, the CLI needs. */
static uintptr_t bytes_to_copy(const struct agent_session *session,
			       const struct record_sample *sample, uintptr_t from, uintptr_t bytes)
{
	uintptr_t limit = NATIVE_COPY_BYTES;
	if (session->config.copy_mode == COPY_ALWAYS ||
	    (session->config.copy_mode && sample->failure))
		limit = PROTOCOL_MAX_STACK_BYTES;
	else if (vm_is_generated_code(&agent.vm, sample->registers.pc))
		limit = 0;
	else if (sample->frame_count && sample->anchor.sp - from < limit)
		limit = sample->anchor.sp - from;
	return bytes < limit ? bytes : limit;
}

/* Chooses the part of the stack to send, and returns a pointer to those bytes. */
static const void *choose_stack_copy(const struct agent_session *session, uintptr_t thread,
				     struct record_sample *sample, void *buffer)
{
	uintptr_t from = arch_stack_start(sample->registers.sp);
	uintptr_t base = field_of(thread, agent.vm.thread_stack_base);
	sample->stack_address = from;
	if (base - from <= field_of(thread, agent.vm.thread_stack_size)) {
		uintptr_t bytes = vm_stack_bytes(&agent.vm, sample->tid, from, base);
		sample->stack_bytes = (uint32_t)bytes_to_copy(session, sample, from, bytes);
		sample->is_truncated = sample->stack_bytes < bytes;
		return (const void *)from;
	}

	/* HotSpot does not know this stack's bounds, so read it in a way that cannot fault. */
	if (!sample->frame_count)
		sample->stack_bytes = (uint32_t)os_read_memory(session->memory, from, buffer,
							       UNKNOWN_STACK_COPY_BYTES);
	return buffer;
}

static bool take_sample(struct agent_session *session, uintptr_t thread, bool is_java,
			struct record_sample *sample, ucontext_t *context)
{
	int index = take_buffer(session->handler_buffers);
	if (index < 0) {
		session->lost[sample->weight ? EVENT_CPU : EVENT_WALL]++;
		return false;
	}
	void *buffer = session->handler_buffers->bytes[index];

	sample->registers = arch_regs_from_ucontext(context);
	if (is_java)
		take_java_stack(session, thread, context, sample, buffer);
	const void *stack = choose_stack_copy(session, thread, sample, buffer);
	bool sent = emit_sample(session, sample, buffer, NULL, stack);

	atomic_fetch_and(&session->handler_buffers->taken, ~(UINT64_C(1) << index));
	return sent;
}

static void sample_thread(struct agent_session *session, struct thread_slot *slot, uintptr_t thread,
			  struct record_sample *sample, ucontext_t *context)
{
	bool is_java = thread && thread == slot->vm_thread;
	if (thread && !is_java && !session->config.uses_jvmti &&
	    vm_is_generated_code(&agent.vm, arch_regs_from_ucontext(context).pc)) {
		is_java = true;
		session->threads.has_unlisted = true;
	}
	if (is_java && session->config.engine == PROTOCOL_ENGINE_SAFEPOINT) {
		slot->cpu_pending_ns += sample->weight;
		slot_flag_for_worker(&session->threads, slot);
		os_flag_set(&session->worker_wakeup);
		return;
	}

	/* Pending signals merge, so a timer's signal also serves a wall-clock request. */
	sample->since_ns = atomic_exchange(&slot->wall_request_ns, NO_TIME);
	if (sample->since_ns != NO_TIME && session->active & EVENT_BIT(EVENT_WALL))
		sample->events |= EVENT_BIT(EVENT_WALL);
	if (!sample->events)
		return;

	if (take_sample(session, thread, is_java, sample, context))
		slot->cpu_sampled_ns += sample->weight;
	if (is_java)
		emit_name_request(session, slot, sample->time_ns);
	governor_charge_elapsed(&session->governor, sample->weight ? EVENT_CPU : EVENT_WALL,
				agent_time_ns(session) - sample->time_ns);
}

static void handle_sample_signal(struct agent_session *session, struct thread_slot *slot,
				 const siginfo_t *info, ucontext_t *context)
{
	/* HotSpot clears its key before it frees the thread; GetEnv could call malloc. */
	uintptr_t thread = (uintptr_t)pthread_getspecific(agent.vm.thread_key);

	/* A signal can be pending from a capture that has ended. */
	if (slot->tid != os_tid())
		return;
	struct record_sample sample = {.time_ns = agent_time_ns(session), .tid = slot->tid};
	bool is_cpu_timer = info->si_code == SI_TIMER && session->active & EVENT_BIT(EVENT_CPU);
	if (is_cpu_timer)
		sample.weight = cpu_timer_weigh(session, slot, info->si_overrun, sample.time_ns);
	if (sample.weight)
		sample.events = EVENT_BIT(EVENT_CPU);
	sample_thread(session, slot, thread, &sample, context);
	if (is_cpu_timer)
		cpu_timer_count_tick(session, slot);
}

void handler_on_signal(int number, siginfo_t *info, void *context)
{
	(void)number;
	uint64_t value = (uintptr_t)info->si_value.sival_ptr;
	if ((info->si_code != SI_TIMER && info->si_code != SI_QUEUE) ||
	    (value ^ HANDLER_COOKIE) >= THREADS_MAX)
		return;

	int saved_errno = errno;
	struct agent_session *session = agent_enter();
	if (session) {
		handle_sample_signal(session, &session->threads.slots[value ^ HANDLER_COOKIE], info,
				     context);
		agent_leave();
	}
	errno = saved_errno;
}
