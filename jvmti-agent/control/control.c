#include "jvmti-agent/control/control.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "jvmti-agent/control/channel.h"
#include "jvmti-agent/jvm/alloc_counters.h"
#include "jvmti-agent/jvm/live_objects.h"
#include "jvmti-agent/jvm/methods.h"
#include "jvmti-agent/jvm/worker.h"
#include "jvmti-agent/shared/emit.h"
#include "jvmti-agent/shared/os.h"
#include "jvmti-agent/signal/handler.h"
#include "jvmti-agent/threads/bulk_copy.h"
#include "jvmti-agent/threads/idle_filter.h"
#include "jvmti-agent/threads/scan_schedule.h"
#include "jvmti-agent/threads/thread_table.h"
#include "jvmti-agent/threads/timers.h"

#define THREAD_STACK_BYTES ((size_t)1 << 20)

/* Large enough for bursts of full stack copies. Only the pages with unsent records use memory. */
#define RING_BYTES ((size_t)8 << 20)

/* A wake-up costs as much as ten samples. But method ids must be resolved while they are valid. */
#define FLUSH_NS (20 * MILLISECOND)
#define COPY_FLUSH_NS (50 * MILLISECOND)
#define FAST_FLUSH_NS (2 * MILLISECOND)
#define BACKLOG_FLUSH_NS (4 * MILLISECOND)
#define BACKLOG_HOLDS_NS (2500 * MILLISECOND)
#define FIRST_STATUS_NS (100 * MILLISECOND)
#define STATUS_NS (250 * MILLISECOND)
#define START_TIMEOUT_NS (10 * SECOND)
#define SHUTDOWN_TIMEOUT_NS (3 * SECOND)

/* Above the kernel's highest tid, so reading its CPU clock always fails. */
#define INVALID_TID (1 << 24)

#define LOW_RATE_CPU_NS (50 * MILLISECOND)
#define LOW_RATE_WALL_NS (500 * MILLISECOND)
#define WALL_ONLY_POLL_SCALE 4
#define LOW_RATE_POLL_SCALE 25

struct control {
	struct agent_session *session;
	pthread_t worker;
	clockid_t worker_clock;
	int64_t worker_cpu_ns;
	struct scan_schedule scans;
	int64_t next_status_ns;
};

bool control_start_thread(pthread_t *thread, void *(*main)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	bool started = pthread_create(thread, &attributes, main, argument) == 0;
	pthread_attr_destroy(&attributes);
	return started;
}

static bool allocate(struct agent_session *session)
{
	session->random = (uint64_t)os_now_ns();
	governor_init(&session->governor, os_clock_ns);
	tick_weights_init(&session->ticks, os_tick_ns());
	session->stack_copy = os_map(PROTOCOL_MAX_STACK_BYTES);
	session->handler_buffers = handler_buffers_create();
	session->idle_filter = idle_filter_create();
	session->methods = methods_create();
	session->live = live_objects_create();
	session->alloc_counters = alloc_counters_create();
	return session->stack_copy && session->handler_buffers && session->idle_filter &&
	       session->methods && session->live && ring_init(&session->ring, RING_BYTES) &&
	       thread_table_init(&session->threads);
}

static void release(struct agent_session *session)
{
	agent.accepts_callbacks = false;
	while (agent.inflight)
		os_sleep(10 * MILLISECOND);
	idle_filter_destroy(session->idle_filter);
	ring_deinit(&session->ring);
	bulk_copy_destroy(session->bulk_copy);
	os_unmap(session->stack_copy, PROTOCOL_MAX_STACK_BYTES);
	handler_buffers_destroy(session->handler_buffers);
	thread_table_deinit(&session->threads);
	methods_destroy(session->methods);
	live_objects_destroy(session->live);
	alloc_counters_destroy(session->alloc_counters);
	if (session->memory >= 0)
		close(session->memory);
}

static uint32_t count_unreached_threads(const struct agent_session *session)
{
	if (session->has_first_round || !session->config.duration_ns[EVENT_WALL])
		return 0;
	uint32_t count = 0;
	for (uint32_t i = 0; i < session->threads.count; i++) {
		const struct thread_slot *slot = &session->threads.slots[i];
		count += slot->phase == SLOT_ACTIVE && !slot->wall_started;
	}
	return count;
}

static struct record_status status_now(struct control *control)
{
	struct agent_session *session = control->session;
	int64_t worker_cpu_ns = os_clock_ns(control->worker_clock);
	if (worker_cpu_ns > control->worker_cpu_ns)
		control->worker_cpu_ns = worker_cpu_ns;
	struct record_status status = {
		.time_ns = agent_time_ns(session),
		.cost_ns =
			session->governor.app_threads_ns + control->worker_cpu_ns + os_own_cpu_ns(),
		.missed_threads = session->threads.missed,
		.has_skipped_waits = session->has_skipped_waits,
		.peak_alloc_interval = session->alloc_interval.peak_bytes,
		.unreached_threads = count_unreached_threads(session),
		.missed_by_ticks_ns = tick_weights_missed_ns(&session->ticks),
	};
	int64_t skipped_ms = session->skipped_wait_ns / MILLISECOND;
	status.skipped_wait_ms = skipped_ms <= UINT32_MAX ? (uint32_t)skipped_ms : 0;
	for (int event = 0; event < EVENT_COUNT; event++) {
		status.lost[event] = session->lost[event];
		status.peak_slowdown[event] = session->governor.peak_slowdown[event];
	}
	return status;
}

/* Starts and stops events according to their durations. Returns the time until the next stop. */
static int64_t update_active_events(struct agent_session *session, int64_t time_ns)
{
	const struct record_start *config = &session->config;
	int64_t next_ns = config->lease_ns;
	uint32_t active = 0;
	for (int event = 0; event < EVENT_COUNT; event++) {
		if (session->start_error[event] || time_ns >= config->duration_ns[event])
			continue;
		active |= EVENT_BIT(event);
		if (config->duration_ns[event] < next_ns)
			next_ns = config->duration_ns[event];
	}
	if (config->cpu_is_paused)
		active &= ~EVENT_BIT(EVENT_CPU);
	if (atomic_exchange(&session->active, active) != active) {
		os_flag_set(&session->worker_wakeup);
		timers_sync_all(session);
	}
	return next_ns - time_ns;
}

static void run_governor_if_due(struct control *control)
{
	struct agent_session *session = control->session;
	if (os_now_ns() < control->next_status_ns)
		return;
	control->next_status_ns = os_now_ns() + STATUS_NS;
	uint32_t cpu_slowdown = session->governor.slowdown[EVENT_CPU];
	governor_adjust(&session->governor, session->config.budget_permille);
	if (cpu_slowdown != session->governor.slowdown[EVENT_CPU])
		timers_sync_all(session);
	struct record_status status = status_now(control);
	ring_write(&session->ring, RECORD_STATUS, &(struct record_part){&status, sizeof status}, 1);
}

/*
 * At the low rates of `jdiag watch`, or with wall-clock sampling only, waking up costs more than
 * sampling. So the agent's threads poll less often.
 */
static int64_t poll_scale_for(const struct record_start *config)
{
	bool is_slow = config->interval[EVENT_CPU] >= LOW_RATE_CPU_NS &&
		       config->interval[EVENT_WALL] >= LOW_RATE_WALL_NS;
	if (is_slow)
		return LOW_RATE_POLL_SCALE;
	bool is_wall_only = config->interval[EVENT_WALL] >= WALL_ONLY_POLL_SCALE * FLUSH_NS / 2;
	for (int event = 0; event < EVENT_COUNT; event++)
		is_wall_only &= (event == EVENT_WALL) == (config->duration_ns[event] > 0);
	return is_wall_only ? WALL_ONLY_POLL_SCALE : 1;
}

/* Waits until the worker is ready. Returns false on a timeout, a disconnect or STOP. */
static bool await_worker_thread(struct control *control)
{
	struct agent_session *session = control->session;
	int64_t until_ns = os_now_ns() + session->config.lease_ns + START_TIMEOUT_NS;
	while (session->phase == PHASE_PREPARING)
		if (!channel_poll(session, MILLISECOND) || os_now_ns() > until_ns)
			return false;
	pthread_getcpuclockid(control->worker, &control->worker_clock);

	/* Finish the first scan now, so that the JVM's own threads are sampled from the start. */
	if (agent.accepts_callbacks)
		scan_schedule_step(&control->scans, session);
	if (control->scans.rescan_ns) {
		os_sleep(RESCAN_DELAY_NS);
		scan_schedule_step(&control->scans, session);
	}
	return true;
}

static int64_t flush_gap_ns(const struct control *control)
{
	const struct agent_session *session = control->session;
	bool in_first_round = session->active & EVENT_BIT(EVENT_WALL) && !session->has_first_round;
	bool has_ended = !session->active && !session->config.cpu_is_paused;
	if (in_first_round || session->flushes_fast || has_ended)
		return FAST_FLUSH_NS;
	if (session->backlog_ns && os_now_ns() - session->backlog_ns < BACKLOG_HOLDS_NS)
		return BACKLOG_FLUSH_NS;
	if (control->scans.rescan_ns || session->poll_scale > 1 ||
	    session->config.resolves_methods || session->config.engine != PROTOCOL_ENGINE_COPY ||
	    !session->config.uses_jvmti)
		return FLUSH_NS * session->poll_scale;

	/* The CLI reads the lock holders when it wakes, so it does that once in each round. */
	return session->config.interval[EVENT_WALL] >= 2 * COPY_FLUSH_NS ? 2 * COPY_FLUSH_NS
									 : COPY_FLUSH_NS;
}

static void sample(struct control *control)
{
	struct agent_session *session = control->session;
	struct record_started started = {0};
	memcpy(started.start_error, session->start_error, sizeof started.start_error);
	ring_write(&session->ring, RECORD_STARTED, &(struct record_part){&started, sizeof started},
		   1);
	session->origin_ns = os_now_ns();
	agent.busy_until_ns = session->origin_ns + session->config.lease_ns;
	control->next_status_ns = session->origin_ns + FIRST_STATUS_NS;
	update_active_events(session, 0);
	session->phase = PHASE_RUNNING;
	os_flag_set(&session->worker_wakeup);

	for (int64_t wait_ns = 0; channel_poll(session, wait_ns) && !agent.vm_dead;) {
		int64_t time_ns = agent_time_ns(session);
		if (time_ns >= session->config.lease_ns || agent.is_preempted)
			break;
		wait_ns = update_active_events(session, time_ns);
		if (session->active & (EVENT_BIT(EVENT_CPU) | EVENT_BIT(EVENT_WALL)) ||
		    session->config.cpu_is_paused)
			scan_schedule_step(&control->scans, session);
		timers_end_thinning(session);
		run_governor_if_due(control);
		int64_t flush_ns = flush_gap_ns(control);
		wait_ns = wait_ns < flush_ns ? wait_ns : flush_ns;
	}
}

/* Stops sampling at once. Waits for the worker and sends the last records until a timeout. */
static void stop(struct control *control)
{
	struct agent_session *session = control->session;
	int64_t ended_ns = agent_time_ns(session);
	update_active_events(session, INT64_MAX);
	struct record_status status = status_now(control);
	for (int phase = session->phase; phase < PHASE_STOPPING;)
		if (atomic_compare_exchange_strong(&session->phase, &phase, PHASE_STOPPING))
			break;
	os_flag_set(&session->worker_wakeup);

	int64_t until_ns = os_now_ns() + SHUTDOWN_TIMEOUT_NS;
	while (session->phase != PHASE_STOPPED && os_now_ns() < until_ns) {
		channel_flush(session);
		status = status_now(control);
		os_sleep(MILLISECOND);
	}
	status.time_ns = ended_ns;
	status.final = true;
	bool written = false;
	while (os_now_ns() < until_ns && !(channel_flush(session) && written)) {
		written = written || ring_write(&session->ring, RECORD_STATUS,
						&(struct record_part){&status, sizeof status}, 1);
		os_sleep(MILLISECOND / 10);
	}
}

static void capture(struct agent_session *session)
{
	const int64_t *duration_ns = session->config.duration_ns;
	if ((duration_ns[EVENT_CPU] || duration_ns[EVENT_WALL]) && !timers_install_handler())
		session->start_error[EVENT_CPU] = session->start_error[EVENT_WALL] =
			START_NO_FREE_SIGNAL;
	agent.busy_until_ns = os_now_ns() + session->config.lease_ns;
	session->poll_scale = poll_scale_for(&session->config);
	thread_table_exclude_self(&session->threads);
	if (duration_ns[EVENT_WALL] && session->config.engine == PROTOCOL_ENGINE_COPY)
		session->bulk_copy = bulk_copy_create();

	struct control control = {.session = session, .worker_clock = os_cpu_clock_of(INVALID_TID)};
	if (!control_start_thread(&control.worker, worker_main, session))
		return;
	if (await_worker_thread(&control))
		sample(&control);
	stop(&control);

	/* If the JVM hangs, the join can take any time. No sampling runs meanwhile. */
	if (session->phase != PHASE_STOPPED)
		shutdown(session->socket, SHUT_RDWR);
	pthread_join(control.worker, NULL);
}

static void *control_main(void *argument)
{
	struct agent_session *session = argument;
	pthread_detach(pthread_self());
	prctl(PR_SET_NAME, "jdiag-control");
	session->memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	if (allocate(session) && channel_exchange_hello(session, START_TIMEOUT_NS))
		capture(session);
	release(session);

	/* Close the socket last: when the CLI sees that, it may start the next capture. */
	int socket = session->socket;
	agent.busy = false;
	close(socket);
	return NULL;
}

bool control_accept(int socket)
{
	bool is_own_user = channel_peer_is_own_user(socket);
	if (is_own_user && !atomic_exchange(&agent.busy, true)) {
		memset(&agent.session, 0, sizeof agent.session);
		agent.session.socket = socket;
		agent.is_preemptible = agent.is_preempted = false;
		agent.busy_until_ns = 0;
		pthread_t thread;
		if (control_start_thread(&thread, control_main, &agent.session))
			return true;
		agent.busy = false;
	} else if (is_own_user) {
		bool is_preemptible = agent.is_preemptible;
		if (is_preemptible)
			agent.is_preempted = true;
		channel_send_busy(socket, is_preemptible ? 0 : agent.busy_until_ns - os_now_ns());
	}
	close(socket);
	return is_own_user;
}
