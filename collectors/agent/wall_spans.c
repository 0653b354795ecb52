#include "collectors/agent/wall_spans.h"

#include <sys/param.h>

void wall_spans_end(struct samples *samples, struct registered_thread *registered, int64_t time_ns)
{
	struct sample *span = samples_of_pending(samples, registered->open_span);
	registered->open_span = TABLE_NONE;
	if (!span)
		return;
	span->weight = span->span_ns =
		MAX(0, samples_capture_time(samples, EVENT_WALL, time_ns) - span->time_ns);
	span->count = (uint32_t)MAX(1, samples->rounds - registered->span_first_round);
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

void wall_spans_add(struct samples *samples, const struct wall_observation *seen)
{
	struct registered_thread *registered =
		table_row(&samples->thread_registry.rows, seen->registered);
	if (!registered || registered->ended)
		return;
	struct sample *open = samples_of_pending(samples, registered->open_span);
	if (open && continues_span(samples, registered, seen)) {
		open->wakes++;
		return;
	}
	int64_t since_ns = samples_capture_time(samples, EVENT_WALL, seen->since_ns);
	if (open && since_ns < open->time_ns)
		return;
	wall_spans_end(samples, registered, seen->since_ns);
	struct sample span = {.time_ns = since_ns,
			      .stack = seen->stack,
			      .profile = PROFILE_WALL,
			      .state = (uint8_t)seen->state};
	registered->open_span =
		samples_add_pending(samples, &span,
				    (struct pending_sample){.observed_ns = seen->time_ns,
							    .registered = seen->registered,
							    .trace = seen->trace});
	registered->span_name_count = registered->name_count;
	registered->span_first_round = samples->rounds;
}
