#include "collectors/agent/connection.h"

#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "collectors/agent/config.h"
#include "collectors/agent/cpu_time.h"
#include "collectors/agent/inject.h"
#include "collectors/agent/thread_dump.h"
#include "core/secret.h"
#include "target/native_attach_rate.h"

/* After this long the capture starts without the agent, which can still join later. */
#define START_TIMEOUT_NS (2500 * NS_PER_MS)
#define SHUTDOWN_TIMEOUT_NS (1500 * NS_PER_MS)

/* How long to retry while the agent cleans up an earlier session or preempts a watch. */
#define BUSY_TIMEOUT_NS (2 * NS_PER_SECOND)
#define BUSY_RETRY_NS (100 * NS_PER_MS)

#define READ_BYTES ((size_t)256 << 10)
#define READS_PER_STEP 16

struct connection {
	struct injection injection;
	int socket;
	int64_t retry_ns;
	int64_t shutdown_deadline_ns;
	bool has_hello;
	struct record_hello hello;
	struct native_attach_rate attach_rate;
	bool sent_start;
	bool sent_flush_fast;
	bool sent_stop;
	struct buffer input;
	struct buffer dump_records;
	struct agent_config config;
	struct samples samples;
};

static void disconnect(struct connection *connection, struct capture_session *session)
{
	inject_end(&connection->injection, session);
	fd_close(&connection->socket);
	connection->has_hello = connection->sent_start = false;
	buffer_deinit(&connection->input);
}

/* `reason` is reported only if the agent never started. */
static void end_connection(struct connection *connection, struct capture_session *session,
			   const struct error *reason)
{
	disconnect(connection, session);
	if (session->agent.phase == AGENT_RUNNING && !connection->config.status.final)
		connection->config.status.time_ns =
			session_time_ns(session) - connection->samples.offset_ns;
	if (session->agent.phase == AGENT_STARTING)
		session->plan.why_no_agent = *reason;
	session->agent.phase = session->agent.phase == AGENT_STARTING ? AGENT_ABSENT : AGENT_ENDED;
	session->agent.can_dump = false;
	session->active.until_ns = MIN(session->active.until_ns, session_time_ns(session));
	session_wake(session);
}

static void send_command(struct connection *connection, const void *record, size_t bytes)
{
	/* A failure means a closed socket, which the next read reports. */
	send(connection->socket, record, bytes, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void send_simple_command(struct connection *connection, enum record_type type)
{
	const struct record_header command = {sizeof command, type};
	send_command(connection, &command, sizeof command);
}

static int on_hello(struct connection *connection, struct capture_session *session,
		    struct cursor *record, struct error *err)
{
	struct record_hello *hello = &connection->hello;
	if (!cursor_copy(record, hello, sizeof *hello) || hello->version != PROTOCOL_VERSION)
		return error_set(
			err, ERROR_UNSUPPORTED,
			"use the jdiag that came with the JVM's libjdiag.so, or restart the JVM "
			"with the libjdiag.so of this version",
			"the JVM was started with the agent of another version of jdiag");
	if (!session->target.version.major)
		target_inspect(&session->target); /* HELLO brought /proc/PID/mem */
	session->agent.can_dump = hello->can_dump;
	connection->has_hello = true;
	if (session->request->mode == CAPTURE_MEMORY)
		return 0;
	probe_for_sampling(&session->target, &session->probe);
	if (agent_config_would_create_jvmti(session, hello))
		connection->attach_rate = native_attach_rate_begin(&session->target);
	return 0;
}

/* The descriptor that came with HELLO stays valid, so the agent need not start anything. */
static void leave_with_memory(struct connection *connection, struct capture_session *session)
{
	disconnect(connection, session);
	session->agent.phase = AGENT_ENDED;
	session_raise_level(session, LEVEL_AGENT);
}

/* Whether a new JVMTI environment is safe depends on a measurement, which may take a moment. */
static void send_start_when_ready(struct connection *connection, struct capture_session *session)
{
	if (native_attach_rate_step(&connection->attach_rate, &session->target, &session->polls))
		return;
	probe_set_native_attach_rate(&session->probe, connection->attach_rate.per_second);
	agent_config_init(&connection->config, session, &connection->hello);
	if (!connection->config.start.resolves_methods)
		connection->samples.raw_traces.vm = &session->stacks.vm;
	connection->samples.drops_extra_cpu = connection->config.extends_cpu_for_dumps;
	connection->samples.infers_thread_starts = !connection->config.start.uses_jvmti;
	connection->samples.wall_reuses_cpu_stack = !connection->config.start.wall_may_signal;
	send_command(connection, &connection->config.start, sizeof connection->config.start);
	if (session->request->mode == CAPTURE_WATCH)
		send_simple_command(connection, RECORD_PREEMPTIBLE);
	connection->sent_start = true;
}

static int on_busy(struct connection *connection, struct capture_session *session,
		   struct cursor *record, struct error *err)
{
	struct record_busy busy;
	cursor_copy(record, &busy, sizeof busy);
	if (busy.remaining_ns <= 0 && session->now_ns - session->started_ns < BUSY_TIMEOUT_NS) {
		connection->retry_ns = session->now_ns + BUSY_RETRY_NS;
		return 1;
	}
	if (busy.remaining_ns <= 0)
		return error_set(err, ERROR_BUSY, "the JVM may be stalled: try `jdiag threaddump`",
				 "the agent is still cleaning up after an earlier capture");

	int seconds = (int)(MIN(busy.remaining_ns, COLLECT_MAX_DURATION_NS) / NS_PER_SECOND) + 1;
	error_set(err, ERROR_BUSY, "wait until it ends, or use `jdiag threaddump` or --no-agent",
		  "another capture of this JVM is running, with %d s remaining", seconds);
	if (request_wants_samples(session->request))
		session->fatal = *err;
	return -1;
}

static void on_started(struct connection *connection, struct capture_session *session,
		       struct cursor *record)
{
	struct record_started started;
	if (session->agent.phase != AGENT_STARTING || !connection->sent_start ||
	    !cursor_copy(record, &started, sizeof started))
		return;
	bool is_late = session->origin_ns != 0;
	session_start_clock(session, clock_monotonic_ns());
	connection->samples.offset_ns = is_late ? session_time_ns(session) : 0;
	memcpy(connection->config.start_error, started.start_error, sizeof started.start_error);
	memcpy(connection->samples.limit_ns, connection->config.start.duration_ns,
	       sizeof connection->samples.limit_ns);
	int64_t wall_ns = connection->config.start.duration_ns[EVENT_WALL];
	if (wall_ns && !started.start_error[EVENT_WALL]) {
		session->active.from_ns = connection->samples.offset_ns;
		session->active.until_ns = connection->samples.offset_ns + wall_ns;
	}
	if (connection->config.plan.engine == ENGINE_COPY && !started.start_error[EVENT_CPU])
		session->agent.running_stacks_until_ns =
			connection->config.extends_cpu_for_dumps
				? session->request->duration_ns
				: MAX(session_profile_ns(session, PROFILE_CPU),
				      session_profile_ns(session, PROFILE_WALL));
	session->vthread_waits.from_ns = connection->samples.offset_ns;
	for (enum protocol_event event = 0; event < EVENT_COUNT; event++)
		if (connection->config.start.duration_ns[event] && !started.start_error[event])
			session->agent.profiles |= 1U << profile_of_event(event);
	session->agent.phase = AGENT_RUNNING;
	if (session_provider(session, PROFILE_LOCK) == PROVIDER_AGENT)
		session->vthread_waits.reports = REPORTS_ALL;
	session_raise_level(session, LEVEL_AGENT);
}

static void on_dump_record(struct connection *connection, struct capture_session *session,
			   enum record_type type, const struct cursor *record)
{
	if (type != RECORD_DUMP_END) {
		if (connection->dump_records.length < AGENT_DUMP_MAX_BYTES)
			buffer_append(&connection->dump_records, record->at, record->left);
		return;
	}
	if (session->agent.dump == AGENT_DUMP_SENT) {
		agent_dump_build(session, &connection->samples.raw_traces,
				 &connection->dump_records);
		session->agent.dump = AGENT_DUMP_NONE;
		session_wake(session);
	}
	buffer_deinit(&connection->dump_records);
}

/* Returns 0 to continue, 1 to connect again, or -1 to give up on the agent. */
static int on_record(struct connection *connection, struct capture_session *session,
		     enum record_type type, struct cursor *record, struct error *err)
{
	if (type == RECORD_HELLO && !connection->has_hello)
		return on_hello(connection, session, record, err);
	if (type == RECORD_BUSY && !connection->has_hello)
		return on_busy(connection, session, record, err);
	if (type == RECORD_STARTED)
		on_started(connection, session, record);
	else if (session->agent.phase == AGENT_RUNNING && type == RECORD_STATUS)
		cursor_copy(record, &connection->config.status, sizeof connection->config.status);
	else if (type == RECORD_DUMP_THREAD || type == RECORD_DUMP_MONITOR ||
		 type == RECORD_DUMP_END)
		on_dump_record(connection, session, type, record);
	else if (connection->sent_start)
		samples_add(&connection->samples, type, record);
	return 0;
}

static int read_records(struct connection *connection, struct capture_session *session,
			struct error *err)
{
	struct cursor rest = cursor_over(connection->input.data, connection->input.length);
	stack_reader_refresh(&session->stacks);
	int result = 0;
	struct memory *memory = &session->target.memory;
	if (session->agent.phase == AGENT_RUNNING)
		memory_cache_begin(memory);
	while (result == 0) {
		struct record_header header;
		struct cursor peek = rest;
		if (!cursor_copy(&peek, &header, sizeof header))
			break;
		if (header.bytes < sizeof header || header.bytes > PROTOCOL_MAX_RECORD_BYTES)
			result = error_set(err, ERROR_MALFORMED, NULL,
					   "the agent sent a damaged record");
		if (result || header.bytes > rest.left)
			break;
		struct cursor record = cursor_split(&rest, header.bytes);
		result = on_record(connection, session, header.type, &record, err);
	}
	memory_cache_end(memory);
	buffer_consume(&connection->input, connection->input.length - rest.left);
	return result;
}

/* Returns the number of bytes read, 0 at the end of the stream, or -1 with errno set. */
static ssize_t receive(struct connection *connection, struct capture_session *session)
{
	size_t before = connection->input.length;
	uint8_t *space = buffer_extend(&connection->input, READ_BYTES);
	int memory = -1;
	errno = ENOMEM;
	ssize_t count = space ? packet_receive(connection->socket, space, READ_BYTES, &memory) : -1;
	buffer_truncate(&connection->input, before + (count > 0 ? (size_t)count : 0));
	if (memory >= 0)
		target_offer_memory(&session->target, memory);
	return count;
}

static void read_from_agent(struct connection *connection, struct capture_session *session)
{
	struct error err = {0};
	for (int reads = 0; reads < READS_PER_STEP; reads++) {
		ssize_t count = receive(connection, session);
		if (count < 0 && errno == EAGAIN)
			break;
		int result =
			count > 0 ? read_records(connection, session, &err)
				  : error_set(&err, ERROR_SYSTEM,
					      "check that the JVM is running and can start threads",
					      "the agent closed the connection before sampling "
					      "started");
		if (result > 0)
			disconnect(connection, session);
		if (result < 0)
			end_connection(connection, session, &err);
		if (result)
			return;
		if ((size_t)count < READ_BYTES / 8 && session->agent.phase == AGENT_RUNNING)
			break; /* another read would find nothing */
	}
	poll_set_add_fd(&session->polls, connection->socket);
}

static void connect_to_agent(struct connection *connection, struct capture_session *session)
{
	struct error err = {0};
	if (session->plan.agent_listens)
		connection->socket = probe_connect_to_agent(&session->target);
	if (connection->socket >= 0)
		return;
	session->plan.agent_listens = false;
	if (session->plan.why_no_attach.code)
		error_set(&err, ERROR_SYSTEM, "run jdiag in the JVM's network namespace",
			  "the agent that the JVM was started with cannot be reached");
	else
		connection->socket = inject_step(&connection->injection, session, &err);
	if (connection->socket >= 0)
		inject_end(&connection->injection, session);
	else if (err.code)
		end_connection(connection, session, &err);
}

static void send_commands(struct connection *connection, struct capture_session *session)
{
	if (session->agent.dump == AGENT_DUMP_WANTED) {
		send_simple_command(connection, RECORD_DUMP);
		session->agent.dump = AGENT_DUMP_SENT;
	}
	bool needs_samples_for_dumps =
		connection->config.extends_cpu_for_dumps &&
		session_time_ns(session) >= session_profile_ns(session, PROFILE_CPU);
	if (session->agent.cpu_is_paused && (!session->perf_has_cpu || needs_samples_for_dumps)) {
		send_simple_command(connection, RECORD_RESUME_CPU);
		session->agent.cpu_is_paused = false;
	}
	if (!connection->sent_flush_fast && (connection->samples.walk_failed_after_unload ||
					     connection->samples.raw_traces.has_stale_id)) {
		send_simple_command(connection, RECORD_FLUSH_FAST);
		connection->sent_flush_fast = true;
	}

	if (connection->sent_stop || !session_is_over(session) ||
	    (session->state >= COLLECTOR_COLLECTING && !session->early_end.code))
		return;

	/* The agent's clock started just before ours, so every event has run for its duration. */
	send_simple_command(connection, RECORD_STOP);
	connection->sent_stop = true;
	connection->shutdown_deadline_ns = session->now_ns + SHUTDOWN_TIMEOUT_NS;
}

static void begin(void *state, struct capture_session *session)
{
	struct connection *connection = state;
	connection->socket = -1;
	connection->input = secret_buffer(); /* it holds raw stack memory */
	samples_init(&connection->samples, session);
	if (session->plan.starts_agent)
		session->agent.phase = AGENT_STARTING;
}

static enum collector_state step(void *state, struct capture_session *session)
{
	struct connection *connection = state;
	if (session->agent.phase == AGENT_STARTING && connection->socket < 0 &&
	    session->now_ns >= connection->retry_ns)
		connect_to_agent(connection, session);
	if (connection->socket >= 0)
		read_from_agent(connection, session);
	if (connection->has_hello && session->request->mode == CAPTURE_MEMORY)
		leave_with_memory(connection, session);
	if (connection->has_hello && !connection->sent_start)
		send_start_when_ready(connection, session);
	if (session->agent.phase == AGENT_RUNNING)
		send_commands(connection, session);

	struct error timeout;
	error_set(&timeout, ERROR_TIMEOUT, NULL, "the JVM did not start the agent in time");
	bool timed_out = session->agent.phase == AGENT_STARTING
				 ? session_is_over(session)
				 : connection->sent_stop &&
					   session->now_ns >= connection->shutdown_deadline_ns;
	if (timed_out && session->agent.phase != AGENT_ENDED &&
	    session->agent.phase != AGENT_ABSENT)
		end_connection(connection, session, &timeout);

	int64_t start_deadline_ns = session->started_ns + START_TIMEOUT_NS;
	if (session->agent.phase != AGENT_STARTING || session->now_ns >= start_deadline_ns)
		session_start_clock(session, clock_monotonic_ns());
	const int64_t times_ns[] = {start_deadline_ns, connection->retry_ns,
				    connection->shutdown_deadline_ns};
	for (size_t i = 0; i < COUNT_OF(times_ns); i++)
		if (times_ns[i] > session->now_ns)
			poll_set_add_deadline(&session->polls, times_ns[i]);

	/* A capture of only thread dumps may end while the agent is still starting. */
	if (session->agent.phase == AGENT_STARTING &&
	    session->request->mode != CAPTURE_THREAD_DUMPS)
		return COLLECTOR_STARTING;
	return session->agent.phase == AGENT_RUNNING ? COLLECTOR_RUNNING : COLLECTOR_IDLE;
}

static void before_thinning(void *state, struct thinning *thinning)
{
	samples_before_thinning(&((struct connection *)state)->samples, thinning);
}

static void finish(void *state, struct capture_session *session)
{
	struct connection *connection = state;
	if (session->agent.phase == AGENT_STARTING || session->agent.phase == AGENT_RUNNING)
		end_connection(connection, session,
			       session->early_end.code ? &session->early_end : &session->fatal);
	if (session->agent.phase == AGENT_ENDED && session->request->mode == CAPTURE_MEMORY) {
		session_add_outcome(session, "agent", OUTCOME_OK, NULL);
	} else if (session->agent.phase == AGENT_ENDED) {
		cpu_time_add_missed_by_ticks(&connection->samples,
					     connection->config.status.missed_by_ticks_ns);
		samples_complete(&connection->samples, connection->config.status.time_ns);
		agent_outcomes_record(&connection->config, session);
	}
	samples_deinit(&connection->samples);
	buffer_deinit(&connection->dump_records);
}

const struct collector agent_collector = {.state_bytes = sizeof(struct connection),
					  .begin = begin,
					  .step = step,
					  .before_thinning = before_thinning,
					  .finish = finish};
