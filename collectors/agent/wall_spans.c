#include "collectors/agent/wall_spans.h"

#include <sys/param.h>

/* A day at the shortest interval has fewer. */
#define ROUNDS_MAX (1U << 24)

/* Times are the capture's. A round is complete if none of its samples was lost. */
struct wall_round {
	int64_t ended_ns;
	int64_t complete_began_ns; /* these two: of the last complete round up to this one */
	uint32_t complete_round;
};

void wall_spans_init(struct samples *samples)
{
	samples->rounds = table_of(sizeof(struct wall_round), 0, ROUNDS_MAX);
}

static const struct wall_round *round_at(const struct samples *samples, uint32_t index)
{
	return table_row(&samples->rounds, index);
}

void wall_spans_end_round(struct samples *samples, const struct record_marker *marker)
{
	const struct wall_round *previous = round_at(samples, samples->rounds.count - 1);
	struct wall_round round = previous ? *previous : (struct wall_round){0};
	round.ended_ns = samples_capture_time(samples, EVENT_WALL, marker->time_ns);
	if (marker->key) {
		round.complete_began_ns =
			samples_capture_time(samples, EVENT_WALL, (int64_t)marker->key);
		round.complete_round = samples->rounds.count;
	}
	table_append(&samples->rounds, &round);
	samples->session->waits.rounds++;
}

/* How many rounds had ended by then. The signal handler may send a sample several rounds late. */
static uint32_t rounds_before(const struct samples *samples, int64_t time_ns)
{
	uint32_t low = 0, high = samples->rounds.count;
	if (!high || round_at(samples, high - 1)->ended_ns < time_ns)
		return high;
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		if (round_at(samples, middle)->ended_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* A thread's first sample has the time at which the thread or the capture started. */
static int64_t sampled_by_ns(const struct samples *samples,
			     const struct registered_thread *registered)
{
	const struct wall_round *previous = round_at(samples, registered->sample_round - 1);
	return previous && registered->sampled_ns >= previous->ended_ns
		       ? registered->sampled_ns
		       : round_at(samples, registered->sample_round)->ended_ns;
}

/* Accounts for the time from the thread's last sample. Only a complete round confirms a wait. */
static void end_sample(struct samples *samples, const struct registered_thread *registered,
		       int64_t time_ns, bool is_last)
{
	const struct pending_sample *pending = table_row(&samples->pending, registered->open_span);
	struct sample *span = samples_of_pending(samples, registered->open_span);
	if (!span)
		return;
	struct observed_wait wait = {.tid = registered->tid,
				     .trace = pending->trace,
				     .from_ns = registered->sample_since_ns,
				     .to_ns = samples_capture_time(samples, EVENT_WALL, time_ns),
				     .is_last = is_last,
				     .probe = registered->probe};
	uint32_t first = registered->sample_round;
	uint32_t rounds = is_last ? samples->rounds.count : rounds_before(samples, wait.to_ns);
	const struct wall_round *last = round_at(samples, rounds - 1);
	uint32_t confirming =
		last && last->complete_round > first ? last->complete_round - first : 0;
	if (confirming) {
		wait.unbroken_ns = last->complete_began_ns - sampled_by_ns(samples, registered);
		wait.is_confirmed = confirming >= rounds - 1 - last->complete_round;
	}
	span->count +=
		span->state == STATE_RUNNABLE ? MAX(rounds, first + 1) - first : 1 + confirming;
	span->weight = span->span_ns = MAX(0, wait.to_ns - span->time_ns);
	wait_log_add(&samples->session->waits, span, &wait);
}

void wall_spans_end(struct samples *samples, struct registered_thread *registered, int64_t time_ns)
{
	end_sample(samples, registered, time_ns, false);
	registered->open_span = TABLE_NONE;
}

void wall_spans_complete(struct samples *samples, int64_t end_ns)
{
	struct registered_thread *registered;
	for (uint32_t i = 0; (registered = table_row(&samples->thread_registry.rows, i)); i++) {
		end_sample(samples, registered, end_ns, true);
		registered->open_span = TABLE_NONE;
	}
	struct wait_place *place;
	for (uint32_t i = 0; (place = table_row(&samples->session->waits.places, i)); i++)
		if (place->trace)
			place->stack = raw_traces_resolve(&samples->raw_traces, place->trace);
}

/* A thread that woke and is waiting again with the same stack continues its span. */
static bool continues_span(const struct samples *samples,
			   const struct registered_thread *registered,
			   const struct wall_observation *seen)
{
	const struct pending_sample *open = table_row(&samples->pending, registered->open_span);
	const struct sample *span = samples_of_pending(samples, registered->open_span);
	return span && seen->state != STATE_RUNNABLE && span->state == seen->state &&
	       span->stack == seen->stack && open->trace == seen->trace &&
	       registered->span_name_count == registered->name_count;
}

static void begin_span(struct samples *samples, struct registered_thread *registered,
		       const struct wall_observation *seen)
{
	struct sample span = {.time_ns = registered->sample_since_ns,
			      .stack = seen->stack,
			      .profile = PROFILE_WALL,
			      .state = (uint8_t)seen->state};
	registered->open_span =
		samples_add_pending(samples, &span,
				    (struct pending_sample){.observed_ns = seen->time_ns,
							    .registered = seen->registered,
							    .trace = seen->trace});
	registered->span_name_count = registered->name_count;
	wait_log_begin_span(&samples->session->waits, registered->tid, &span, seen->trace);
}

void wall_spans_add(struct samples *samples, const struct wall_observation *seen)
{
	struct registered_thread *registered =
		table_row(&samples->thread_registry.rows, seen->registered);
	if (!registered || registered->ended)
		return;
	struct sample *open = samples_of_pending(samples, registered->open_span);
	int64_t since_ns = samples_capture_time(samples, EVENT_WALL, seen->since_ns);
	if (open && since_ns < registered->sample_since_ns)
		return;
	end_sample(samples, registered, seen->since_ns, false);
	registered->sample_round = samples->rounds.count;
	registered->sample_since_ns = since_ns;
	registered->sampled_ns = samples_capture_time(samples, EVENT_WALL, seen->time_ns);
	registered->probe = (struct wait_probe){0};
	if (open && continues_span(samples, registered, seen))
		open->wakes++;
	else
		begin_span(samples, registered, seen);
}

void wall_spans_add_probes(struct samples *samples, struct cursor *record)
{
	struct thread_registry *threads = &samples->thread_registry;
	cursor_bytes(record, sizeof(struct record_header));
	for (struct protocol_probe probe; cursor_copy(record, &probe, sizeof probe);) {
		struct registered_thread *registered =
			table_row(&threads->rows, thread_registry_current(threads, probe.tid));
		if (registered && registered->sample_round + 1 == samples->rounds.count)
			wait_probe_add(&registered->probe, probe.lag_us * NS_PER_US,
				       probe.has_run != 0);
	}
}
