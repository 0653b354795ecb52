#include "jvmti-agent/jvm/worker.h"

#include <sys/prctl.h>

#include "jvmti-agent/jvm/alloc.h"
#include "jvmti-agent/jvm/dump.h"
#include "jvmti-agent/jvm/environment.h"
#include "jvmti-agent/jvm/java_threads.h"
#include "jvmti-agent/jvm/jvmti_calls.h"
#include "jvmti-agent/jvm/monitors.h"
#include "jvmti-agent/jvm/traces.h"
#include "jvmti-agent/jvm/wall.h"
#include "jvmti-agent/signal/emit.h"
#include "jvmti-agent/signal/os.h"

#define NAME "jdiag-naming"
#define ROUND_NS (20 * MILLISECOND)

/* The sweep for method ids may delay the start this long; it then goes on in slices. */
#define SWEEP_BEFORE_START_NS (700 * MILLISECOND)
#define SWEEP_SLICE_NS (5 * MILLISECOND)

#define LAST_WORDS_NS (500 * MILLISECOND)

struct naming {
	struct session *session;
	JNIEnv *jni;
	uint32_t begun; /* SIGNAL_BITs that have something to switch off */
	bool uses_agct;
	bool has_early_waits;
	int64_t next_tick_ns;
};

static bool wants(const struct session *session, enum protocol_signal signal)
{
	return session->config.duration_ns[signal] && !session->refusal[signal];
}

static void refuse_all(struct session *session, enum protocol_refusal refusal)
{
	for (enum protocol_signal signal = 0; signal < SIGNAL_COUNT; signal++)
		session->refusal[signal] = (uint8_t)refusal;
}

static void prepare(struct naming *naming, const void *first_frame)
{
	struct session *session = naming->session;
	(*naming->jni)->EnsureLocalCapacity(naming->jni, LOCAL_REFERENCES_ANNOUNCED);
	vm_learn_layout(&agent.vm, naming->jni, session->config.has_virtual_threads);
	if (!agent.vm.known ||
	    (session->config.uses_jvmti ? !environment_create() : !agent.vm.list_threads)) {
		refuse_all(session, REFUSAL_NO_LAYOUT);
		return;
	}
	vm_learn_stack_reserve(&agent.vm, naming->jni, first_frame);
	agent.open = true;

	bool samples = false;
	for (enum protocol_signal signal = 0; signal < SIGNAL_COUNT; signal++)
		samples |= wants(session, signal);
	naming->uses_agct = session->config.engine == PROTOCOL_ENGINE_AGCT &&
			    (wants(session, SIGNAL_CPU) || wants(session, SIGNAL_WALL));
	if (naming->uses_agct) {
		methods_begin_ids(&session->methods);
		methods_sweep(&session->methods, naming->jni, os_now_ns() + SWEEP_BEFORE_START_NS);
	}
	if (samples)
		java_threads_begin(session, naming->jni);
	if (wants(session, SIGNAL_ALLOC))
		session->refusal[SIGNAL_ALLOC] = session->refusal[SIGNAL_LIVE] =
			(uint8_t)alloc_begin(session);
	if (wants(session, SIGNAL_LOCK))
		session->refusal[SIGNAL_LOCK] = (uint8_t)monitors_begin();
	for (enum protocol_signal signal = 0; signal < SIGNAL_COUNT; signal++)
		naming->begun |= wants(session, signal) ? SIGNAL_BIT(signal) : 0;
}

static void end_expired_signals(struct naming *naming)
{
	uint32_t expired = naming->begun & ~naming->session->active;
	naming->begun &= ~expired;
	if (expired & SIGNAL_BIT(SIGNAL_WALL))
		sleepers_end(&naming->session->sleepers);
	if (expired & SIGNAL_BIT(SIGNAL_ALLOC))
		alloc_end();
	if (expired & SIGNAL_BIT(SIGNAL_LIVE))
		live_sweep_last(naming->session, naming->jni);
	if (expired & SIGNAL_BIT(SIGNAL_LOCK))
		monitors_end(naming->session, naming->jni);
}

static void deliver_cpu_sample(struct trace_batch *batch, const struct trace_request *request,
			       const jvmtiStackInfo *stack)
{
	struct record_sample sample = {
		.time_ns = session_time_ns(batch->session),
		.weight = atomic_exchange(&request->slot->cpu_due_ns, 0),
		.tid = request->slot->tid,
		.frame_count = (uint16_t)stack->frame_count,
		.signals = SIGNAL_BIT(SIGNAL_CPU),
	};
	if (sample.weight && emit_sample(batch->session, &sample, stack->frame_buffer, NULL, NULL))
		request->slot->cpu_charged_ns += sample.weight;
}

/* Does what handlers and callbacks could not do for a thread themselves. */
static void serve_slot(struct trace_batch *batch, struct slot *slot)
{
	int64_t name_wanted_ns = atomic_exchange(&slot->name_wanted_ns, NO_TIME);
	jthread thread = java_threads_borrow(slot);
	if (!thread)
		return;
	bool needs_stack = slot->cpu_due_ns != 0;
	if (needs_stack && name_wanted_ns == NO_TIME)
		name_wanted_ns = session_time_ns(batch->session);
	if (name_wanted_ns != NO_TIME)
		java_threads_read_name(batch->session, batch->jni, slot, thread, name_wanted_ns);
	if (needs_stack)
		traces_request(batch, (struct trace_request){slot, thread, 0});
	else
		java_threads_give_back(batch->jni, slot, thread);
}

static void serve_flagged_slots(struct naming *naming)
{
	struct threads *threads = &naming->session->threads;
	struct trace_batch batch = {.session = naming->session,
				    .jni = naming->jni,
				    .signal = SIGNAL_CPU,
				    .deliver = deliver_cpu_sample};
	for (size_t word = 0; word * 64 < threads->count; word++)
		for (uint64_t bits = atomic_exchange(&threads->flagged[word], 0); bits;
		     bits &= bits - 1)
			serve_slot(&batch,
				   &threads->slots[word * 64 + (size_t)__builtin_ctzll(bits)]);
	traces_flush(&batch);
}

/* Returns the time until the next tick. */
static int64_t tick_if_due(struct naming *naming)
{
	struct session *session = naming->session;
	int64_t now_ns = os_now_ns();
	if (!(session->active & SIGNAL_BIT(SIGNAL_WALL)))
		return INT64_MAX;
	if (now_ns < naming->next_tick_ns)
		return naming->next_tick_ns - now_ns;

	/* The first tick takes every stack, which says nothing about the cost of the others. */
	int64_t began_ns = os_own_cpu_ns();
	wall_tick(session, naming->jni);
	if (atomic_exchange(&session->has_first_round, true))
		governor_charge_own(&session->governor, SIGNAL_WALL, os_own_cpu_ns() - began_ns);

	/* Jitter, so that a periodic task is not always caught at the same point. */
	int64_t gap_ns =
		session->config.interval[SIGNAL_WALL] * session->governor.slowdown[SIGNAL_WALL];
	naming->next_tick_ns =
		now_ns + gap_ns * 3 / 4 + (int64_t)session_random(session, (uint64_t)gap_ns / 2);
	return naming->next_tick_ns - os_now_ns();
}

static void run(struct naming *naming)
{
	struct session *session = naming->session;
	if (session->active & SIGNAL_BIT(SIGNAL_LOCK))
		naming->has_early_waits = monitors_find_early_waits(session, naming->jni);
	while (session->phase == PHASE_RUNNING && !agent.vm_dead) {
		methods_name_pending(session, naming->jni);
		if (!session->config.uses_jvmti &&
		    os_now_ns() >= session->threads.next_listing_ns &&
		    atomic_exchange(&session->threads.has_unlisted, false))
			java_threads_list(session, naming->jni);
		serve_flagged_slots(naming);
		end_expired_signals(naming);
		if (naming->has_early_waits && session->active & SIGNAL_BIT(SIGNAL_LOCK))
			naming->has_early_waits = monitors_check_early_waits(session, naming->jni);
		if (session->active & SIGNAL_BIT(SIGNAL_LIVE))
			live_sweep_if_due(session, naming->jni);
		if (session->dumps_wanted) {
			session->dumps_wanted--;
			dump_threads(session, naming->jni);
		}
		methods_sweep(&session->methods, naming->jni, os_now_ns() + SWEEP_SLICE_NS);

		int64_t idle_ns = tick_if_due(naming);
		int64_t round_ns = ROUND_NS * session->leisure;
		os_await(&session->naming_work, idle_ns < round_ns ? idle_ns : round_ns);
	}
}

static void finish(struct naming *naming)
{
	struct session *session = naming->session;
	serve_flagged_slots(naming);
	end_expired_signals(naming);
	if (naming->uses_agct)
		methods_end_ids(&session->methods, naming->jni);
	java_threads_end(session, naming->jni);
	live_release(&session->live, naming->jni);

	/* The last samples may hold methods that the clock thread has yet to come across. */
	uint64_t written = session->ring.head;
	int64_t until_ns = os_now_ns() + LAST_WORDS_NS;
	while (os_now_ns() < until_ns && !methods_name_up_to(session, naming->jni, written))
		os_await(&session->naming_work, MILLISECOND);
}

void *naming_main(void *argument)
{
	struct naming naming = {.session = argument};
	struct session *session = naming.session;
	prctl(PR_SET_NAME, NAME);
	threads_exempt_self(&session->threads);

	JavaVMAttachArgs as = {.version = JNI_VERSION_1_6, .name = NAME};
	bool attached =
		(*agent.java)->AttachCurrentThreadAsDaemon(agent.java, (void **)&naming.jni, &as) ==
		JNI_OK;
	if (attached)
		prepare(&naming, __builtin_frame_address(0));
	else
		refuse_all(session, REFUSAL_NO_RESOURCES);

	int preparing = PHASE_PREPARING;
	atomic_compare_exchange_strong(&session->phase, &preparing, PHASE_PREPARED);
	while (session->phase == PHASE_PREPARED)
		os_await(&session->naming_work, ROUND_NS);
	if (agent.open)
		run(&naming);

	/* A JVM that is shutting down is best left alone. */
	if (attached && !agent.vm_dead) {
		finish(&naming);
		(*agent.java)->DetachCurrentThread(agent.java);
	}
	session->phase = PHASE_STOPPED;
	return NULL;
}
