#include "jvmti-agent/jvm/monitors.h"

#include "jvmti-agent/jvm/jvmti_calls.h"
#include "jvmti-agent/jvm/stack_traces.h"
#include "jvmti-agent/shared/emit.h"
#include "jvmti-agent/shared/os.h"

/*
 * A thread's latest wait is stored in one word: its start on the monotonic clock, with these flags
 * in the lowest bits. The word is in the thread's slot. For a virtual thread it is in JVMTI's
 * thread-local storage, which is slower but follows the thread from carrier to carrier.
 */
#define WAIT_OPEN 1
#define WAIT_REPORTED 2
#define WAIT_DOUBLINGS_SHIFT 2 /* three bits: the sample's `short_wait_doublings` */
#define WAIT_FLAGS 31

/* A skipped wait that is shorter than this is rounded at random, to this or to nothing. */
#define SKIPPED_STEP_NS 65536

#define IN_NATIVE_METHOD (-1)

/* In all, for one pass over the threads. */
#define RING_WAIT_NS (2 * SECOND)

static const jvmtiCapabilities capability = {.can_generate_monitor_events = 1};

/* 0 if the calling thread has not waited during this capture. */
static uint64_t latest_wait(const struct agent_session *session,
			    const struct callback_thread *caller)
{
	void *word = NULL;
	if (caller->owns_slot)
		return caller->slot->latest_wait;
	if (!JVMTI(GetThreadLocalStorage, NULL, &word) || (intptr_t)word < session->origin_ns)
		return 0;
	return (uintptr_t)word;
}

static void set_latest_wait(const struct callback_thread *caller, uint64_t wait)
{
	if (caller->owns_slot)
		atomic_store_explicit(&caller->slot->latest_wait, wait, memory_order_release);
	else
		(void)JVMTI(SetThreadLocalStorage, NULL, (void *)wait);
}

/* The key includes the tid, because with a coarse clock two waits can have the same start time. */
static uint64_t platform_key(uint32_t tid, uint64_t wait)
{
	return (uint64_t)tid << 32 | (uint32_t)(wait & ~(uint64_t)WAIT_FLAGS);
}

static uint8_t doublings_of(uint64_t wait)
{
	return (uint8_t)((wait & WAIT_FLAGS) >> WAIT_DOUBLINGS_SHIFT);
}

/* Not agent_random, because all threads that contend for a lock would contend for its state too. */
static uint32_t random_below(uint32_t bound, int64_t now_ns, const JNIEnv *jni)
{
	uint64_t hash = ((uint64_t)now_ns ^ (uintptr_t)jni << 16) * UINT64_C(0x9e3779b97f4a7c15);
	hash = (hash ^ hash >> 32) * UINT64_C(0xd1342543de82ef95);
	return (uint32_t)((hash >> 32) * bound >> 32);
}

static struct record_sample wait_sample(const struct agent_session *session, uint64_t wait,
					int64_t short_waits)
{
	return (struct record_sample){
		.time_ns = agent_time_ns(session),
		.since_ns = (int64_t)wait - session->origin_ns,
		.weight = short_waits,
		.events = EVENT_BIT(EVENT_LOCK),
		.state = PROTOCOL_BLOCKED,
		.short_wait_doublings = doublings_of(wait),
	};
}

static uint64_t key_of(const struct callback_thread *caller, uint64_t wait)
{
	JNIEnv *jni = caller->jni;
	if (caller->owns_slot || !agent.vm.java_id)
		return platform_key(caller->slot ? caller->slot->tid : os_tid(), wait);
	return PROTOCOL_VTHREAD_KEY_BIT |
	       (uint64_t)(*jni)->GetLongField(jni, caller->thread, agent.vm.java_id);
}

static bool report(struct agent_session *session, const struct callback_thread *caller,
		   jobject object, uint64_t wait, int64_t short_waits)
{
	JNIEnv *jni = caller->jni;
	struct record_sample sample = wait_sample(session, wait, short_waits);
	sample.key = key_of(caller, wait);
	jclass class = (*jni)->GetObjectClass(jni, object);
	bool sent = stack_traces_emit_own(session, caller, &sample, class);
	(*jni)->DeleteLocalRef(jni, class);
	governor_charge_elapsed(&session->governor, EVENT_LOCK,
				agent_time_ns(session) - sample.time_ns);
	return sent;
}

/* In a long queue every wait is long. To record fewer, more of them must count as short. */
static uint64_t short_wait_doublings(const struct agent_session *session)
{
	uint32_t divisor = session->long_wait_limiter.divisor;
	uint64_t doublings = 0;
	while (doublings < PROTOCOL_SHORT_WAIT_MAX_DOUBLINGS && 1U << doublings < divisor)
		doublings++;
	return doublings;
}

/* A thread that has ended locks its Thread object, to wake those that join it. It has no stack. */
static bool has_ended(const struct callback_thread *caller)
{
	return caller->slot && caller->slot->phase == SLOT_DETACHED;
}

static void begin_wait(struct agent_session *session, const struct callback_thread *caller,
		       jobject object)
{
	int64_t now_ns = os_now_ns();
	uint64_t wait = ((uint64_t)now_ns & ~(uint64_t)WAIT_FLAGS) | WAIT_OPEN |
			short_wait_doublings(session) << WAIT_DOUBLINGS_SHIFT;
	uint32_t divisor = session->lock_limiter.divisor * session->governor.slowdown[EVENT_LOCK];
	if (random_below(divisor, now_ns, caller->jni) == 0) {
		rate_limiter_count_sample(&session->lock_limiter);
		wait |= report(session, caller, object, wait, divisor) ? WAIT_REPORTED : 0;
	} else if (!session->has_skipped_waits) {
		session->has_skipped_waits = true;
	}
	set_latest_wait(caller, wait);
}

void JNICALL monitors_on_enter(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object)
{
	(void)jvmti;
	struct agent_session *session = agent_enter_for(EVENT_LOCK);
	if (!session)
		return;
	struct callback_thread caller = java_threads_current(session, jni, thread);
	if (!has_ended(&caller))
		begin_wait(session, &caller, object);
	agent_leave();
}

/*
 * Reports a virtual thread's wait that began before the capture; scanning the slots cannot find it.
 * From JDK 24, MonitorContendedEntered also comes without MonitorContendedEnter when the native
 * Object.wait returns (see ObjectMonitor::vthread_epilog). That case is ignored.
 */
static void report_prior_wait(struct agent_session *session, const struct callback_thread *caller,
			      jobject object)
{
	uint64_t wait = ((uint64_t)session->origin_ns | WAIT_FLAGS) + 1;
	jmethodID method;
	jlocation location;
	set_latest_wait(caller, wait);
	if (JVMTI(GetFrameLocation, NULL, 0, &method, &location) && location != IN_NATIVE_METHOD &&
	    report(session, caller, object, wait, 1))
		emit_marker(session, RECORD_WAIT_END, agent_time_ns(session), key_of(caller, wait));
}

/* The thread holds the lock now, so this must be quick. Returns true if it reported the wait. */
static bool end_skipped_wait(struct agent_session *session, const struct callback_thread *caller,
			     jobject object, uint64_t wait, int64_t now_ns)
{
	int64_t waited_ns = now_ns - (int64_t)(wait & ~(uint64_t)WAIT_FLAGS);
	int64_t short_ns = (int64_t)PROTOCOL_SHORT_WAIT_NS << doublings_of(wait);
	if (waited_ns >= SKIPPED_STEP_NS)
		session->skipped_wait_ns += waited_ns < short_ns ? waited_ns : short_ns;
	else if (random_below(SKIPPED_STEP_NS, now_ns, caller->jni) < waited_ns)
		session->skipped_wait_ns += SKIPPED_STEP_NS;
	if (waited_ns <= short_ns)
		return false;
	rate_limiter_count_sample(&session->long_wait_limiter);
	return report(session, caller, object, wait, 0);
}

void JNICALL monitors_on_entered(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object)
{
	(void)jvmti;
	struct agent_session *session = agent_enter_for(EVENT_LOCK);
	if (!session)
		return;
	struct callback_thread caller = java_threads_current(session, jni, thread);
	uint64_t wait = has_ended(&caller) ? 0 : latest_wait(session, &caller);
	if (wait & WAIT_OPEN) {
		int64_t now_ns = os_now_ns();
		set_latest_wait(&caller, wait & ~(uint64_t)WAIT_FLAGS);
		if (wait & WAIT_REPORTED ||
		    end_skipped_wait(session, &caller, object, wait, now_ns))
			emit_marker(session, RECORD_WAIT_END, now_ns - session->origin_ns,
				    key_of(&caller, wait));
	} else if (!wait && !caller.owns_slot && agent.vm.java_id && !has_ended(&caller)) {
		report_prior_wait(session, &caller, object);
	}
	agent_leave();
}

enum protocol_start_error monitors_begin(struct agent_session *session)
{
	rate_limiter_init(&session->lock_limiter, session->config.lock_samples_per_second,
			  os_now_ns());
	rate_limiter_init(&session->long_wait_limiter, session->config.lock_samples_per_second,
			  os_now_ns());
	if (!JVMTI(AddCapabilities, &capability))
		return START_UNSUPPORTED;
	jvmti_set_event(JVMTI_EVENT_MONITOR_CONTENDED_ENTERED, true);
	jvmti_set_event(JVMTI_EVENT_MONITOR_CONTENDED_ENTER, true);
	return START_OK;
}

void monitors_adjust_rate(struct agent_session *session)
{
	int64_t now_ns = os_now_ns();
	rate_limiter_adjust(&session->lock_limiter, now_ns);
	rate_limiter_adjust(&session->long_wait_limiter, now_ns);
}

static bool is_blocked(JNIEnv *jni, jthread thread)
{
	return java_threads_state(jni, thread) & JVMTI_THREAD_STATE_BLOCKED_ON_MONITOR_ENTER;
}

/* The monitor's class is not available here; the CLI takes it from a thread dump. */
static void send_blocked(struct trace_batch *batch, const struct trace_request *request,
			 struct record_sample *sample, const void *frames)
{
	struct agent_session *session = batch->session;
	if (!emit_sample(session, sample, frames, NULL, session->stack_copy))
		return;
	request->slot->in_prior_wait = !request->value;
	java_threads_read_name(session, batch->jni, request->slot, request->thread,
			       sample->time_ns);
}

static struct record_sample blocked_sample(const struct agent_session *session,
					   const struct trace_request *request)
{
	bool is_prior = !request->value;
	uint64_t wait = (uint64_t)(is_prior ? session->origin_ns : request->value);
	struct record_sample sample = wait_sample(session, wait, is_prior);
	sample.short_wait_doublings = 0; /* `skipped_wait_ns` has no part of an unfinished wait */
	sample.tid = request->slot->tid;
	sample.key = is_prior ? sample.tid : platform_key(sample.tid, wait);
	return sample;
}

static void on_stack(struct trace_batch *batch, const struct trace_request *request,
		     const jvmtiStackInfo *stack)
{
	struct record_sample sample = blocked_sample(batch->session, request);
	sample.frame_count = (uint16_t)stack->frame_count;
	if (stack->state & JVMTI_THREAD_STATE_BLOCKED_ON_MONITOR_ENTER)
		send_blocked(batch, request, &sample, stack->frame_buffer);
}

/* A stack copy needs no safepoint. Before JDK 17, a JVMTI stack trace does. */
static void emit_blocked_copy(struct trace_batch *batch, const struct trace_request *request)
{
	struct agent_session *session = batch->session;
	struct record_sample sample = blocked_sample(session, request);
	struct vm_thread_view view = java_threads_view(session, request->slot);
	if (stack_traces_copy_other(session, request->slot, &view, &sample) &&
	    is_blocked(batch->jni, request->thread) &&
	    java_threads_view(session, request->slot).anchor.sp == view.anchor.sp)
		send_blocked(batch, request, &sample, NULL);
}

/*
 * Reports blocked threads. With `prior`, those whose wait began before the capture; otherwise those
 * whose current wait was not sampled.
 */
static bool report_blocked(struct agent_session *session, JNIEnv *jni, bool prior)
{
	struct trace_batch batch = {
		.session = session, .jni = jni, .event = EVENT_LOCK, .on_stack = on_stack};
	bool any = false;
	int64_t ring_wait_ns = RING_WAIT_NS;
	for (uint32_t i = 0; i < session->threads.count; i++) {
		struct thread_slot *slot = &session->threads.slots[i];
		jthread thread = java_threads_borrow(slot);
		if (!thread)
			continue;
		bool wanted = is_blocked(jni, thread);
		uint64_t wait = slot->latest_wait;
		wanted &= prior ? !wait : (wait & (WAIT_OPEN | WAIT_REPORTED)) == WAIT_OPEN;
		any |= wanted;
		struct trace_request request = {slot, thread, (int64_t)wait};
		if (wanted && !session->config.copy_mode) {
			stack_traces_request(&batch, request);
			continue;
		}
		if (wanted) {
			stack_traces_wait_for_ring(session, &ring_wait_ns);
			emit_blocked_copy(&batch, &request);
		}
		java_threads_return(jni, slot, thread);
	}
	stack_traces_flush(&batch);
	return any;
}

bool monitors_find_prior_waits(struct agent_session *session, JNIEnv *jni)
{
	return report_blocked(session, jni, true);
}

bool monitors_check_prior_waits(struct agent_session *session, JNIEnv *jni)
{
	bool any = false;
	for (uint32_t i = 0; i < session->threads.count; i++) {
		struct thread_slot *slot = &session->threads.slots[i];
		if (!slot->in_prior_wait)
			continue;
		jthread thread = java_threads_borrow(slot);
		if (!thread || !is_blocked(jni, thread) || slot->latest_wait)
			slot->in_prior_wait = !emit_marker(session, RECORD_WAIT_END,
							   agent_time_ns(session), slot->tid);
		if (thread)
			java_threads_return(jni, slot, thread);
		any |= slot->in_prior_wait;
	}
	return any;
}

void monitors_end(struct agent_session *session, JNIEnv *jni)
{
	if (session->has_skipped_waits || session->lost[EVENT_LOCK])
		report_blocked(session, jni, false);
	jvmti_set_event(JVMTI_EVENT_MONITOR_CONTENDED_ENTER, false);
	jvmti_set_event(JVMTI_EVENT_MONITOR_CONTENDED_ENTERED, false);
	(void)JVMTI(RelinquishCapabilities, &capability);
}
