#include "jvmti-agent/control/control.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "jvmti-agent/control/channel.h"
#include "jvmti-agent/jvm/worker.h"
#include "jvmti-agent/signal/emit.h"
#include "jvmti-agent/signal/os.h"
#include "jvmti-agent/threads/scan.h"
#include "jvmti-agent/threads/timers.h"

#define THREAD_STACK_BYTES ((size_t)1 << 20)

/* Room for bursts of whole stacks. Only as much is touched as is ever waiting at once. */
#define RING_BYTES ((size_t)8 << 20)

#define DRAIN_NS (20 * MILLISECOND)
#define HURRIED_DRAIN_NS (2 * MILLISECOND)
#define STATUS_NS (250 * MILLISECOND)
#define START_PATIENCE_NS (10 * SECOND)
#define FAREWELL_PATIENCE_NS (3 * SECOND)

/* Scans are this far apart, or further if that keeps them to a thousandth of a core. */
#define SCAN_NS (100 * MILLISECOND)
#define SECOND_LOOK_NS (10 * MILLISECOND)
#define SCAN_COST_SHARE 1000

#define LEISURELY_CPU_NS (50 * MILLISECOND)
#define LEISURELY_WALL_NS (500 * MILLISECOND)
#define WALL_ALONE_LEISURE 4
#define LEISURE 25

struct clock_thread {
	struct session *session;
	pthread_t naming;
	clockid_t naming_clock;
	int64_t naming_cpu_ns;
	int64_t next_scan_ns;
	int64_t second_look_ns; /* 0 if no thread waits for one */
	uint32_t newest_ids[2];
	int64_t next_status_ns;
};

bool session_start_thread(pthread_t *thread, void *(*main)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	bool started = pthread_create(thread, &attributes, main, argument) == 0;
	pthread_attr_destroy(&attributes);
	return started;
}

static bool allocate(struct session *session)
{
	session->random = (uint64_t)os_now_ns();
	governor_init(&session->governor);
	session->stack_copy = os_map(PROTOCOL_MAX_STACK_BYTES);
	return session->stack_copy && ring_init(&session->ring, RING_BYTES) &&
	       scratch_init(&session->scratch) && threads_init(&session->threads) &&
	       methods_init(&session->methods) && live_init(&session->live);
}

static void release(struct session *session)
{
	agent.open = false;
	while (agent.visitors)
		os_sleep(10 * MILLISECOND);
	sleepers_end(&session->sleepers); /* if the JVM died first */
	ring_deinit(&session->ring);
	os_unmap(session->stack_copy, PROTOCOL_MAX_STACK_BYTES);
	scratch_deinit(&session->scratch);
	threads_deinit(&session->threads);
	methods_deinit(&session->methods);
	live_deinit(&session->live);
	if (session->memory >= 0)
		close(session->memory);
}

static struct record_status status_now(struct clock_thread *clock)
{
	struct session *session = clock->session;
	int64_t naming_cpu_ns = os_clock_ns(clock->naming_clock);
	if (naming_cpu_ns > clock->naming_cpu_ns)
		clock->naming_cpu_ns = naming_cpu_ns;
	struct record_status status = {
		.time_ns = session_time_ns(session),
		.cost_ns = session->governor.borrowed_ns + clock->naming_cpu_ns + os_own_cpu_ns(),
		.missed_threads = session->threads.missed,
	};
	int64_t thinned_ms = session->thinned_wait_ns / MILLISECOND;
	status.thinned_wait_ms = thinned_ms <= UINT32_MAX ? (uint32_t)thinned_ms : 0;
	for (int signal = 0; signal < SIGNAL_COUNT; signal++) {
		status.lost[signal] = session->lost[signal];
		status.peak_slowdown[signal] = session->governor.peak_slowdown[signal];
	}
	return status;
}

static void scan_if_due(struct clock_thread *clock)
{
	int64_t now_ns = os_now_ns();
	if (clock->second_look_ns && now_ns >= clock->second_look_ns) {
		clock->second_look_ns = 0;
		scan_again(clock->session);
	}
	if (clock->second_look_ns)
		return;
	if (now_ns < clock->next_scan_ns) {
		if (!clock->session->config.uses_jvmti &&
		    scan_newest(clock->session, clock->newest_ids))
			clock->second_look_ns = now_ns + SECOND_LOOK_NS;
		return;
	}
	int64_t began_ns = os_own_cpu_ns();
	if (scan_threads(clock->session))
		clock->second_look_ns = os_now_ns() + SECOND_LOOK_NS;
	int64_t gap_ns = (os_own_cpu_ns() - began_ns) * SCAN_COST_SHARE;
	clock->next_scan_ns =
		os_now_ns() + (gap_ns > SCAN_NS ? gap_ns : SCAN_NS) * clock->session->leisure;
}

/* Starts and stops the signals by the clock. Returns the time until the next has to stop. */
static int64_t follow_schedule(struct session *session, int64_t time_ns)
{
	const struct record_start *config = &session->config;
	int64_t next_ns = config->lease_ns;
	uint32_t active = 0;
	for (int signal = 0; signal < SIGNAL_COUNT; signal++) {
		if (session->refusal[signal] || time_ns >= config->duration_ns[signal])
			continue;
		active |= SIGNAL_BIT(signal);
		if (config->duration_ns[signal] < next_ns)
			next_ns = config->duration_ns[signal];
	}
	if (atomic_exchange(&session->active, active) != active)
		timers_sync_all(session);
	return next_ns - time_ns;
}

static void govern_if_due(struct clock_thread *clock)
{
	struct session *session = clock->session;
	if (os_now_ns() < clock->next_status_ns)
		return;
	clock->next_status_ns = os_now_ns() + STATUS_NS;
	uint32_t cpu_slowdown = session->governor.slowdown[SIGNAL_CPU];
	governor_adjust(&session->governor, session->config.budget_permille);
	if (cpu_slowdown != session->governor.slowdown[SIGNAL_CPU])
		timers_sync_all(session);
	struct record_status status = status_now(clock);
	ring_write(&session->ring, RECORD_STATUS, &(struct part){&status, sizeof status}, 1);
}

/* At a watch's low rates, or for wall-clock samples alone, waking costs more than sampling. */
static int64_t leisure_for(const struct record_start *config)
{
	bool is_slow = config->interval[SIGNAL_CPU] >= LEISURELY_CPU_NS &&
		       config->interval[SIGNAL_WALL] >= LEISURELY_WALL_NS;
	if (is_slow)
		return LEISURE;
	bool is_wall_alone = config->interval[SIGNAL_WALL] >= WALL_ALONE_LEISURE * DRAIN_NS / 2;
	for (int signal = 0; signal < SIGNAL_COUNT; signal++)
		is_wall_alone &= (signal == SIGNAL_WALL) == (config->duration_ns[signal] > 0);
	return is_wall_alone ? WALL_ALONE_LEISURE : 1;
}

/* Returns false if the CLI has gone or has had enough. */
static bool await_naming_thread(struct clock_thread *clock)
{
	struct session *session = clock->session;
	int64_t until_ns = os_now_ns() + session->config.lease_ns + START_PATIENCE_NS;
	while (session->phase == PHASE_PREPARING)
		if (!channel_serve(session, MILLISECOND) || os_now_ns() > until_ns)
			return false;
	pthread_getcpuclockid(clock->naming, &clock->naming_clock);

	/* Two looks, so that the JVM's own threads are sampled from the start. */
	if (agent.open)
		scan_if_due(clock);
	if (clock->second_look_ns) {
		os_sleep(SECOND_LOOK_NS);
		scan_if_due(clock);
	}
	return true;
}

static void sample(struct clock_thread *clock)
{
	struct session *session = clock->session;
	struct record_started started = {0};
	memcpy(started.refusal, session->refusal, sizeof started.refusal);
	ring_write(&session->ring, RECORD_STARTED, &(struct part){&started, sizeof started}, 1);
	session->origin_ns = os_now_ns();
	agent.busy_until_ns = session->origin_ns + session->config.lease_ns;
	clock->next_status_ns = session->origin_ns + SCAN_NS;
	follow_schedule(session, 0);
	session->phase = PHASE_RUNNING;
	os_raise(&session->naming_work);

	for (int64_t wait_ns = 0; channel_serve(session, wait_ns) && !agent.vm_dead;) {
		int64_t time_ns = session_time_ns(session);
		if (time_ns >= session->config.lease_ns || agent.is_wanted)
			break;
		wait_ns = follow_schedule(session, time_ns);
		if (session->active & (SIGNAL_BIT(SIGNAL_CPU) | SIGNAL_BIT(SIGNAL_WALL)))
			scan_if_due(clock);
		govern_if_due(clock);

		bool is_flooded =
			session->active & SIGNAL_BIT(SIGNAL_WALL) && !session->has_first_round;
		bool hurry = is_flooded || session->methods.unloading || !session->active;
		int64_t drain_ns = hurry ? HURRIED_DRAIN_NS : DRAIN_NS * session->leisure;
		wait_ns = wait_ns < drain_ns ? wait_ns : drain_ns;
	}
}

/* Sampling stops here and now; the rest is done as far as the JVM and the CLI allow. */
static void stop(struct clock_thread *clock)
{
	struct session *session = clock->session;
	int64_t ended_ns = session_time_ns(session);
	follow_schedule(session, INT64_MAX);
	struct record_status status = status_now(clock);
	for (int phase = session->phase; phase < PHASE_STOPPING;)
		if (atomic_compare_exchange_strong(&session->phase, &phase, PHASE_STOPPING))
			break;
	os_raise(&session->naming_work);

	int64_t until_ns = os_now_ns() + FAREWELL_PATIENCE_NS;
	while (session->phase != PHASE_STOPPED && os_now_ns() < until_ns) {
		channel_flush(session);
		status = status_now(clock);
		os_sleep(MILLISECOND);
	}
	status.time_ns = ended_ns;
	status.final = true;
	bool written = false;
	while (os_now_ns() < until_ns && !(channel_flush(session) && written)) {
		written = written || ring_write(&session->ring, RECORD_STATUS,
						&(struct part){&status, sizeof status}, 1);
		os_sleep(MILLISECOND / 10);
	}
}

static void capture(struct session *session)
{
	const int64_t *duration_ns = session->config.duration_ns;
	if ((duration_ns[SIGNAL_CPU] || duration_ns[SIGNAL_WALL]) && !timers_claim_signal())
		session->refusal[SIGNAL_CPU] = session->refusal[SIGNAL_WALL] = REFUSAL_NO_SIGNAL;
	agent.busy_until_ns = os_now_ns() + session->config.lease_ns;
	session->leisure = leisure_for(&session->config);
	threads_exempt_self(&session->threads);

	struct clock_thread clock = {.session = session, .naming_clock = os_cpu_clock_of(1 << 24)};
	if (!session_start_thread(&clock.naming, naming_main, session))
		return;
	if (await_naming_thread(&clock))
		sample(&clock);
	stop(&clock);

	/* In a stalled JVM this can take any time, with nothing running meanwhile. */
	if (session->phase != PHASE_STOPPED)
		shutdown(session->socket, SHUT_RDWR);
	pthread_join(clock.naming, NULL);
}

static void *clock_main(void *argument)
{
	struct session *session = argument;
	pthread_detach(pthread_self());
	prctl(PR_SET_NAME, "jdiag-clock");
	session->memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	if (allocate(session) && channel_greet(session, START_PATIENCE_NS))
		capture(session);
	release(session);

	/* Closed last: once the CLI has seen it, the next capture can start. */
	int socket = session->socket;
	agent.busy = false;
	close(socket);
	return NULL;
}

bool session_accept(int socket)
{
	bool is_own_user = channel_peer_is_own_user(socket);
	if (is_own_user && !atomic_exchange(&agent.busy, true)) {
		memset(&agent.session, 0, sizeof agent.session);
		agent.session.socket = socket;
		agent.yields = agent.is_wanted = false;
		agent.busy_until_ns = 0;
		pthread_t thread;
		if (session_start_thread(&thread, clock_main, &agent.session))
			return true;
		agent.busy = false;
	} else if (is_own_user) {
		bool yields = agent.yields;
		if (yields)
			agent.is_wanted = true;
		channel_send_busy(socket, yields ? 0 : agent.busy_until_ns - os_now_ns());
	}
	close(socket);
	return is_own_user;
}
