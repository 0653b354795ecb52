#include "collectors/agent/connection.h"

#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "collectors/agent/config.h"
#include "collectors/agent/dump.h"
#include "collectors/agent/inject.h"
#include "collectors/plan/probe.h"
#include "core/secret.h"

/* The window opens without the agent after this long; the agent may still join. */
#define OPENING_PATIENCE_NS (2500 * NS_PER_MS)
#define FAREWELL_PATIENCE_NS (1500 * NS_PER_MS)

/* An agent that is only tidying up, or giving way, is worth a moment. */
#define TIDYING_PATIENCE_NS (2 * NS_PER_SECOND)
#define TIDYING_RETRY_NS (100 * NS_PER_MS)

#define READ_BYTES ((size_t)256 << 10)
#define READS_PER_TURN 16

struct link {
	struct delivery delivery;
	int socket;
	int64_t retry_ns;
	int64_t farewell_by_ns;
	bool greeted;
	bool told_to_hurry;
	bool told_to_stop;
	uint32_t dumps_asked;
	struct buffer input;
	struct buffer dump_records;
	struct terms terms;
	struct samples samples;
};

static void hang_up(struct link *link, struct run *run)
{
	delivery_end(&link->delivery, run);
	fd_close(&link->socket);
	link->greeted = false;
	buffer_deinit(&link->input);
}

/* `reason` counts only if the agent never started. */
static void end(struct link *link, struct run *run, const struct error *reason)
{
	hang_up(link, run);
	if (run->agent == AGENT_RUNNING && !link->terms.status.final)
		link->terms.status.time_ns = run_time_ns(run) - link->samples.offset_ns;
	if (run->agent == AGENT_COMING)
		run->plan.agent_obstacle = *reason;
	run->agent = run->agent == AGENT_COMING ? AGENT_ABSENT : AGENT_ENDED;
	run->agent_can_dump = false;
	run->movers.until_ns = MIN(run->movers.until_ns, run_time_ns(run));
	waiting_until(&run->waiting, run->now_ns);
}

static void send_order(struct link *link, const void *record, size_t bytes)
{
	/* If this fails, the next read tells. */
	send(link->socket, record, bytes, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void send_bare_order(struct link *link, enum record_type type)
{
	const struct record_header order = {sizeof order, type};
	send_order(link, &order, sizeof order);
}

static int on_hello(struct link *link, struct run *run, struct cursor *record, struct error *err)
{
	struct record_hello hello;
	if (!cursor_copy(record, &hello, sizeof hello) || hello.version != PROTOCOL_VERSION)
		return error_set(
			err, ERROR_UNSUPPORTED,
			"use the jdiag that came with that libjdiag.so, or restart the JVM "
			"with this one's",
			"the JVM holds the agent of another version of jdiag");
	if (!run->target.version.major)
		target_inspect(&run->target); /* its memory has just come within reach */
	run->agent_can_dump = hello.can_dump;
	link->greeted = true;

	terms_draw_up(&link->terms, run, &hello);
	if (!link->terms.start.names_methods)
		link->samples.drafts.vm = &run->stacks.vm;
	link->samples.drops_late_cpu = link->terms.samples_for_dumps;
	link->samples.infers_starts = !link->terms.start.uses_jvmti;
	link->samples.fills_gaps = !link->terms.start.wall_may_signal;
	send_order(link, &link->terms.start, sizeof link->terms.start);
	if (run->request->pulse)
		send_bare_order(link, RECORD_YIELD);
	return 0;
}

static int on_busy(struct link *link, struct run *run, struct cursor *record, struct error *err)
{
	struct record_busy busy;
	cursor_copy(record, &busy, sizeof busy);
	if (busy.remaining_ns <= 0 && run->now_ns - run->began_ns < TIDYING_PATIENCE_NS) {
		link->retry_ns = run->now_ns + TIDYING_RETRY_NS;
		return 1;
	}
	if (busy.remaining_ns <= 0)
		return error_set(err, ERROR_BUSY, "the JVM may be stalled: try `jdiag threaddump`",
				 "the agent is still tidying up after an earlier capture");

	int seconds = (int)(MIN(busy.remaining_ns, COLLECT_MAX_DURATION_NS) / NS_PER_SECOND) + 1;
	error_set(err, ERROR_BUSY, "wait for it; `jdiag threaddump` and --no-agent work meanwhile",
		  "another capture of this JVM is running, with %d s remaining", seconds);
	if (run_wants_samples(run))
		run->fatal = *err;
	return -1;
}

static void on_started(struct link *link, struct run *run, struct cursor *record)
{
	struct record_started started;
	if (run->agent != AGENT_COMING || !link->greeted ||
	    !cursor_copy(record, &started, sizeof started))
		return;
	bool is_late = run->origin_ns != 0;
	run_open_window(run, clock_monotonic_ns());
	link->samples.offset_ns = is_late ? run_time_ns(run) : 0;
	memcpy(link->terms.refusal, started.refusal, sizeof started.refusal);
	memcpy(link->samples.limit_ns, link->terms.start.duration_ns,
	       sizeof link->samples.limit_ns);
	int64_t wall_ns = link->terms.start.duration_ns[SIGNAL_WALL];
	if (wall_ns && !started.refusal[SIGNAL_WALL]) {
		run->movers.from_ns = link->samples.offset_ns;
		run->movers.until_ns = link->samples.offset_ns + wall_ns;
	}
	if (link->terms.plan.engine == ENGINE_COPY && !started.refusal[SIGNAL_CPU])
		run->running_until_ns = link->terms.samples_for_dumps
						? run->request->duration_ns
						: MAX(run_signal_ns(run, PROFILE_CPU),
						      run_signal_ns(run, PROFILE_WALL));
	run->virtual_waits.from_ns = link->samples.offset_ns;
	run->lacks_monitor_events =
		!link->terms.start.duration_ns[SIGNAL_LOCK] || started.refusal[SIGNAL_LOCK];
	run->virtual_waits.reports = run->lacks_monitor_events ? REPORTS_NONE : REPORTS_ALL;
	run->agent = AGENT_RUNNING;
	run_reach(run, LEVEL_AGENT);
}

static void on_dump_record(struct link *link, struct run *run, enum record_type type,
			   const struct cursor *record)
{
	if (type != RECORD_DUMP_END) {
		if (link->dump_records.length < AGENT_DUMP_MAX_BYTES)
			buffer_append(&link->dump_records, record->at, record->left);
		return;
	}
	if (run->agent_dumps_done < run->agent_dumps_asked) {
		agent_dump_build(run, &link->samples.drafts, &link->dump_records);
		run->agent_dumps_done++;
		waiting_until(&run->waiting, run->now_ns);
	}
	buffer_deinit(&link->dump_records);
}

/* Returns 1 if the connection is to be tried again. */
static int on_record(struct link *link, struct run *run, enum record_type type,
		     struct cursor *record, struct error *err)
{
	if (type == RECORD_HELLO && !link->greeted)
		return on_hello(link, run, record, err);
	if (type == RECORD_BUSY && !link->greeted)
		return on_busy(link, run, record, err);
	if (type == RECORD_STARTED)
		on_started(link, run, record);
	else if (run->agent == AGENT_RUNNING && type == RECORD_STATUS)
		cursor_copy(record, &link->terms.status, sizeof link->terms.status);
	else if (type == RECORD_DUMP_THREAD || type == RECORD_DUMP_MONITOR ||
		 type == RECORD_DUMP_END)
		on_dump_record(link, run, type, record);
	else if (link->greeted)
		samples_add(&link->samples, type, record);
	return 0;
}

static int read_records(struct link *link, struct run *run, struct error *err)
{
	struct cursor rest = cursor_over(link->input.data, link->input.length);
	stack_reader_refresh(&run->stacks);
	int result = 0;
	while (result == 0) {
		struct record_header header;
		struct cursor peek = rest;
		if (!cursor_copy(&peek, &header, sizeof header))
			break;
		if (header.bytes < sizeof header || header.bytes > PROTOCOL_MAX_RECORD_BYTES)
			return error_set(err, ERROR_MALFORMED, NULL,
					 "the agent sent a damaged record");
		if (header.bytes > rest.left)
			break;
		struct cursor record = cursor_split(&rest, header.bytes);
		result = on_record(link, run, header.type, &record, err);
	}
	buffer_consume(&link->input, link->input.length - rest.left);
	return result;
}

/* Returns the count, 0 at the end, or -1 with errno set. */
static ssize_t receive(struct link *link, struct run *run)
{
	size_t before = link->input.length;
	uint8_t *space = buffer_extend(&link->input, READ_BYTES);
	int memory = -1;
	errno = ENOMEM;
	ssize_t count = space ? packet_receive(link->socket, space, READ_BYTES, &memory) : -1;
	buffer_truncate(&link->input, before + (count > 0 ? (size_t)count : 0));
	if (memory >= 0)
		target_offer_memory(&run->target, memory);
	return count;
}

static void listen_to_agent(struct link *link, struct run *run)
{
	struct error err = {0};
	for (int reads = 0; reads < READS_PER_TURN; reads++) {
		ssize_t count = receive(link, run);
		if (count < 0 && errno == EAGAIN)
			break;
		int result =
			count > 0
				? read_records(link, run, &err)
				: error_set(&err, ERROR_SYSTEM,
					    "see whether the JVM still runs, and can start threads",
					    "the agent hung up before it started");
		if (result > 0)
			hang_up(link, run);
		if (result < 0)
			end(link, run, &err);
		if (result)
			return;
	}
	waiting_for(&run->waiting, link->socket);
}

static void connect_to_agent(struct link *link, struct run *run)
{
	struct error err = {0};
	if (run->plan.agent_listens)
		link->socket = situation_call_agent(&run->target);
	if (link->socket >= 0)
		return;
	run->plan.agent_listens = false;
	if (run->plan.attach_obstacle.code)
		error_set(&err, ERROR_SYSTEM, "run jdiag in the JVM's network namespace",
			  "the agent that the JVM was started with cannot be reached");
	else
		link->socket = delivery_step(&link->delivery, run, &err);
	if (link->socket >= 0)
		delivery_end(&link->delivery, run);
	else if (err.code)
		end(link, run, &err);
}

static void give_orders(struct link *link, struct run *run)
{
	for (; link->dumps_asked < run->agent_dumps_asked; link->dumps_asked++)
		send_bare_order(link, RECORD_DUMP);
	if (!link->told_to_hurry &&
	    (link->samples.came_too_late || link->samples.drafts.has_stale_id)) {
		send_bare_order(link, RECORD_HURRY);
		link->told_to_hurry = true;
	}

	if (link->told_to_stop || !run_is_over(run) || !(run->dumps_finished || run->cut.code))
		return;

	/* The agent's clock started a moment before ours, so its signals have had their time. */
	send_bare_order(link, RECORD_STOP);
	link->told_to_stop = true;
	link->farewell_by_ns = run->now_ns + FAREWELL_PATIENCE_NS;
}

static void begin(void *state, struct run *run)
{
	struct link *link = state;
	link->socket = -1;
	link->input = secret_buffer(); /* it holds stacks */
	samples_init(&link->samples, run);
	bool for_dumps = run->plan.agent_listens && run->plan.attach_obstacle.code;
	if (!run->plan.agent_obstacle.code && (run_wants_samples(run) || for_dumps))
		run->agent = AGENT_COMING;
}

static bool step(void *state, struct run *run)
{
	struct link *link = state;
	if (run->agent == AGENT_COMING && link->socket < 0 && run->now_ns >= link->retry_ns)
		connect_to_agent(link, run);
	if (link->socket >= 0)
		listen_to_agent(link, run);
	if (run->agent == AGENT_RUNNING)
		give_orders(link, run);

	struct error silence;
	error_set(&silence, ERROR_TIMEOUT, NULL, "the JVM did not start the agent in time");
	bool too_late = run->agent == AGENT_COMING
				? run_is_over(run)
				: link->told_to_stop && run->now_ns >= link->farewell_by_ns;
	if (too_late && run->agent != AGENT_ENDED && run->agent != AGENT_ABSENT)
		end(link, run, &silence);

	int64_t opening_ns = run->began_ns + OPENING_PATIENCE_NS;
	if (run->agent != AGENT_COMING || run->now_ns >= opening_ns)
		run_open_window(run, clock_monotonic_ns());
	const int64_t times_ns[] = {opening_ns, link->retry_ns, link->farewell_by_ns};
	for (size_t i = 0; i < COUNT_OF(times_ns); i++)
		if (times_ns[i] > run->now_ns)
			waiting_until(&run->waiting, times_ns[i]);
	return run->agent == AGENT_RUNNING;
}

static void finish(void *state, struct run *run)
{
	struct link *link = state;
	if (run->agent == AGENT_COMING || run->agent == AGENT_RUNNING)
		end(link, run, run->cut.code ? &run->cut : &run->fatal);
	if (run->agent == AGENT_ENDED) {
		samples_complete(&link->samples, link->terms.status.time_ns);
		terms_record(&link->terms, run);
	}
	samples_deinit(&link->samples);
	buffer_deinit(&link->dump_records);
}

const struct collector agent_collector = {sizeof(struct link), begin, step, finish};
