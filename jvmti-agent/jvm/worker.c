#include "jvmti-agent/jvm/worker.h"

#include <sys/prctl.h>

#include "jvmti-agent/jvm/alloc.h"
#include "jvmti-agent/jvm/java_threads.h"
#include "jvmti-agent/jvm/jvmti_calls.h"
#include "jvmti-agent/jvm/jvmti_env.h"
#include "jvmti-agent/jvm/live_objects.h"
#include "jvmti-agent/jvm/methods.h"
#include "jvmti-agent/jvm/monitors.h"
#include "jvmti-agent/jvm/stack_traces.h"
#include "jvmti-agent/jvm/thread_dump.h"
#include "jvmti-agent/jvm/vm_discovery.h"
#include "jvmti-agent/jvm/wait_probes.h"
#include "jvmti-agent/jvm/wall.h"
#include "jvmti-agent/shared/emit.h"
#include "jvmti-agent/shared/os.h"
#include "jvmti-agent/threads/thread_table.h"

#define NAME "jdiag-worker"
#define POLL_NS (20 * MILLISECOND)

/* If the next wall-clock round is this near, work that is not urgent waits for it. */
#define NEAR_ROUND_NS (130 * MILLISECOND)

/* Creating jmethodIDs may delay the start by this long. The rest are created in short slices. */
#define CREATE_IDS_BEFORE_START_NS (700 * MILLISECOND)
#define CREATE_IDS_SLICE_NS (5 * MILLISECOND)

#define FINAL_FLUSH_TIMEOUT_NS (500 * MILLISECOND)

struct worker {
	struct agent_session *session;
	JNIEnv *jni;
	uint32_t started_events; /* EVENT_BITs that were started and not yet ended */
	bool uses_agct;
	bool has_prior_waits;
	int64_t next_round_ns;
	struct wait_probes wait_probes;
};

static bool wants(const struct agent_session *session, enum protocol_event event)
{
	return session->config.duration_ns[event] && !session->start_error[event];
}

static void fail_all_events(struct agent_session *session, enum protocol_start_error start_error)
{
	for (enum protocol_event event = 0; event < EVENT_COUNT; event++)
		session->start_error[event] = (uint8_t)start_error;
}

static void prepare(struct worker *worker, const void *first_frame)
{
	struct agent_session *session = worker->session;
	(*worker->jni)->EnsureLocalCapacity(worker->jni, LOCAL_REFERENCE_CAPACITY);
	vm_discover_layout(&agent.vm, worker->jni, session->config.has_virtual_threads);
	if (!agent.vm.known ||
	    (session->config.uses_jvmti ? !jvmti_env_create() : !agent.vm.list_threads)) {
		fail_all_events(session, START_UNKNOWN_LAYOUT);
		return;
	}
	vm_discover_stack_reserve(&agent.vm, worker->jni, first_frame);
	agent.accepts_callbacks = true;

	bool samples = false;
	for (enum protocol_event event = 0; event < EVENT_COUNT; event++)
		samples |= wants(session, event);
	worker->uses_agct = session->config.engine == PROTOCOL_ENGINE_AGCT &&
			    (wants(session, EVENT_CPU) || wants(session, EVENT_WALL));
	if (worker->uses_agct) {
		methods_begin_ids(session->methods);
		methods_create_ids(session->methods, worker->jni,
				   os_now_ns() + CREATE_IDS_BEFORE_START_NS);
	}
	if (samples)
		java_threads_begin(session, worker->jni);
	if (wants(session, EVENT_ALLOC))
		session->start_error[EVENT_ALLOC] = session->start_error[EVENT_LIVE] =
			(uint8_t)alloc_begin(session);
	if (wants(session, EVENT_LOCK))
		session->start_error[EVENT_LOCK] = (uint8_t)monitors_begin(session);
	for (enum protocol_event event = 0; event < EVENT_COUNT; event++)
		worker->started_events |= wants(session, event) ? EVENT_BIT(event) : 0;
}

static void end_expired_events(struct worker *worker)
{
	uint32_t expired = worker->started_events & ~worker->session->active;
	worker->started_events &= ~expired;
	if (expired & EVENT_BIT(EVENT_WALL))
		wall_end(worker->session);
	if (expired & EVENT_BIT(EVENT_ALLOC))
		alloc_end(worker->session);
	if (expired & EVENT_BIT(EVENT_LIVE))
		live_objects_final_sweep(worker->session, worker->jni);
	if (expired & EVENT_BIT(EVENT_LOCK))
		monitors_end(worker->session, worker->jni);
}

static void emit_cpu_sample(struct trace_batch *batch, const struct trace_request *request,
			    const jvmtiStackInfo *stack)
{
	struct record_sample sample = {
		.time_ns = agent_time_ns(batch->session),
		.weight = atomic_exchange(&request->slot->cpu_pending_ns, 0),
		.tid = request->slot->tid,
		.frame_count = (uint16_t)stack->frame_count,
		.events = EVENT_BIT(EVENT_CPU),
	};
	if (sample.weight && emit_sample(batch->session, &sample, stack->frame_buffer, NULL, NULL))
		request->slot->cpu_sampled_ns += sample.weight;
}

/* Reads the name and takes the stack that the handler or a callback has requested for a thread. */
static void process_slot(struct trace_batch *batch, struct thread_slot *slot)
{
	int64_t name_request_ns = atomic_exchange(&slot->name_request_ns, NO_TIME);
	jthread thread = java_threads_borrow(slot);
	if (!thread)
		return;
	bool needs_stack = slot->cpu_pending_ns != 0;
	if (needs_stack && name_request_ns == NO_TIME)
		name_request_ns = agent_time_ns(batch->session);
	if (name_request_ns != NO_TIME)
		java_threads_read_name(batch->session, batch->jni, slot, thread, name_request_ns);
	if (needs_stack)
		stack_traces_request(batch, (struct trace_request){slot, thread, 0});
	else
		java_threads_return(batch->jni, slot, thread);
}

static void process_flagged_slots(struct worker *worker)
{
	struct thread_table *threads = &worker->session->threads;
	struct trace_batch batch = {.session = worker->session,
				    .jni = worker->jni,
				    .event = EVENT_CPU,
				    .on_stack = emit_cpu_sample};
	for (size_t word = 0; word * 64 < threads->count; word++)
		for (uint64_t bits = atomic_exchange(&threads->flagged[word], 0); bits;
		     bits &= bits - 1)
			process_slot(&batch,
				     &threads->slots[word * 64 + (size_t)__builtin_ctzll(bits)]);
	stack_traces_flush(&batch);
}

/* Returns the time until the next round. */
static int64_t sample_wall_if_due(struct worker *worker)
{
	struct agent_session *session = worker->session;
	int64_t now_ns = os_now_ns();
	if (!(session->active & EVENT_BIT(EVENT_WALL)))
		return INT64_MAX;
	if (now_ns < worker->next_round_ns)
		return worker->next_round_ns - now_ns;

	/* The first round takes every stack, so its cost is not typical and is not charged. */
	int64_t began_ns = os_own_cpu_ns();
	if (wall_sample_round(session, worker->jni) &&
	    atomic_exchange(&session->has_first_round, true))
		governor_charge_own(&session->governor, EVENT_WALL, os_own_cpu_ns() - began_ns);

	/* Add jitter, so that a periodic task is not always sampled at the same point. */
	int64_t gap_ns =
		session->config.interval[EVENT_WALL] * session->governor.slowdown[EVENT_WALL];
	worker->next_round_ns =
		now_ns + gap_ns * 3 / 4 + (int64_t)agent_random(session, (uint64_t)gap_ns / 2);
	return worker->next_round_ns - os_now_ns();
}

static void run(struct worker *worker)
{
	struct agent_session *session = worker->session;
	if (session->active & EVENT_BIT(EVENT_LOCK))
		worker->has_prior_waits = monitors_find_prior_waits(session, worker->jni);
	while (session->phase == PHASE_RUNNING && !agent.vm_dead) {
		methods_resolve_pending(session, worker->jni);
		if (!session->config.uses_jvmti &&
		    os_now_ns() >= session->threads.next_listing_ns &&
		    atomic_exchange(&session->threads.has_unlisted, false))
			java_threads_list(session, worker->jni);
		process_flagged_slots(worker);
		end_expired_events(worker);
		if (worker->has_prior_waits && session->active & EVENT_BIT(EVENT_LOCK))
			worker->has_prior_waits = monitors_check_prior_waits(session, worker->jni);
		if (session->active & EVENT_BIT(EVENT_ALLOC))
			alloc_adjust_rates(session);
		if (session->active & EVENT_BIT(EVENT_LOCK))
			monitors_adjust_rate(session);
		if (session->active & EVENT_BIT(EVENT_LIVE))
			live_objects_sweep_if_due(session, worker->jni);
		if (session->dumps_requested) {
			session->dumps_requested--;
			thread_dump_send(session, worker->jni);
		}
		methods_create_ids(session->methods, worker->jni,
				   os_now_ns() + CREATE_IDS_SLICE_NS);

		int64_t idle_ns = wait_probes_step(session, sample_wall_if_due(worker));
		int64_t poll_ns = POLL_NS * session->poll_scale;
		if (idle_ns < NEAR_ROUND_NS && !worker->uses_agct && !worker->has_prior_waits &&
		    !session->threads.has_unlisted)
			poll_ns = idle_ns;
		os_flag_wait(&session->worker_wakeup, idle_ns < poll_ns ? idle_ns : poll_ns);
	}
}

static void finish(struct worker *worker)
{
	struct agent_session *session = worker->session;
	process_flagged_slots(worker);
	end_expired_events(worker);
	if (worker->uses_agct)
		methods_end_ids(session->methods, worker->jni);
	java_threads_end(session, worker->jni);
	live_objects_release(session->live, worker->jni);

	/* The last samples may have methods that the control thread has not queued yet. */
	uint64_t written = session->ring.head;
	int64_t until_ns = os_now_ns() + FINAL_FLUSH_TIMEOUT_NS;
	while (os_now_ns() < until_ns && !methods_resolve_up_to(session, worker->jni, written))
		os_flag_wait(&session->worker_wakeup, MILLISECOND);
}

void *worker_main(void *argument)
{
	struct worker worker = {.session = argument};
	struct agent_session *session = worker.session;
	session->wait_probes = &worker.wait_probes;
	prctl(PR_SET_NAME, NAME);
	thread_table_exclude_self(&session->threads);

	JavaVMAttachArgs arguments = {.version = JNI_VERSION_1_6, .name = NAME};
	bool attached = (*agent.java)
				->AttachCurrentThreadAsDaemon(agent.java, (void **)&worker.jni,
							      &arguments) == JNI_OK;
	if (attached)
		prepare(&worker, __builtin_frame_address(0));
	else
		fail_all_events(session, START_ATTACH_FAILED);

	int preparing = PHASE_PREPARING;
	atomic_compare_exchange_strong(&session->phase, &preparing, PHASE_PREPARED);
	while (session->phase == PHASE_PREPARED)
		os_flag_wait(&session->worker_wakeup, POLL_NS);
	if (agent.accepts_callbacks)
		run(&worker);

	/* Make no calls into a JVM that is shutting down. */
	if (attached && !agent.vm_dead) {
		finish(&worker);
		(*agent.java)->DetachCurrentThread(agent.java);
	}
	session->phase = PHASE_STOPPED;
	return NULL;
}
