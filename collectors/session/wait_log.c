#include "collectors/session/wait_log.h"

#include <stddef.h>
#include <sys/param.h>

#include "core/clock.h"

/* A thread that wakes after a longer wait than this is not yet active. */
#define ACTIVE_WAIT_MAX_NS (2 * NS_PER_SECOND)

/* If samples confirm less of a wait's time, the sampler has stalled, and may have missed others. */
#define CONFIRMED_DIVISOR 4

void wait_log_init(struct wait_log *log)
{
	*log = (struct wait_log){
		.threads =
			table_of(sizeof(struct waiting_thread), sizeof(uint32_t), THREADS_MAX_ROWS),
		.places = table_of(sizeof(struct wait_place), offsetof(struct wait_place, totals),
				   SAMPLES_MAX_ROWS)};
}

void wait_log_deinit(struct wait_log *log)
{
	table_deinit(&log->threads);
	table_deinit(&log->places);
}

static uint32_t intern_thread(struct wait_log *log, uint32_t tid)
{
	uint32_t index = table_find(&log->threads, &tid);
	return index != TABLE_NONE
		       ? index
		       : table_intern(&log->threads, &(struct waiting_thread){.tid = tid});
}

void wait_log_begin_span(struct wait_log *log, uint32_t tid, const struct sample *span,
			 uint32_t trace)
{
	if (span->time_ns || span->state == STATE_RUNNABLE)
		return;
	struct waiting_thread *thread = table_row(&log->threads, intern_thread(log, tid));
	const uint32_t key[] = {span->stack, trace};
	if (thread)
		thread->first_wait = (uint32_t)table_hash(key, sizeof key) | 1;
}

void wait_probe_add(struct wait_probe *probe, int64_t lag_ns, bool has_ended)
{
	if (!probe->lag_ns)
		*probe = (struct wait_probe){.lag_ns = lag_ns, .has_ended = has_ended};
	*(has_ended ? &probe->most_ns : &probe->least_ns) = lag_ns;
}

void probe_totals_add(struct probe_totals *sum, const struct probe_totals *more)
{
	sum->count += more->count;
	sum->ended += more->ended;
	sum->lag_ns += more->lag_ns;
}

void wait_totals_add(struct wait_totals *sum, const struct wait_totals *more)
{
	sum->confirmed += more->confirmed;
	sum->once += more->once;
	sum->confirmed_ns += more->confirmed_ns;
	sum->once_ns += more->once_ns;
	sum->followed += more->followed;
	sum->remaining_ns += more->remaining_ns;
	for (enum probe_lag lag = 0; lag < LAG_COUNT; lag++)
		probe_totals_add(&sum->probes[lag], &more->probes[lag]);
}

static enum probe_lag lag_of(int64_t lag_ns)
{
	if (lag_ns <= 2 * PROTOCOL_SHORT_PROBE_NS)
		return LAG_SHORT;
	return lag_ns <= 2 * PROTOCOL_MEDIUM_PROBE_NS ? LAG_MEDIUM : LAG_LONG;
}

static struct wait_totals totals_of(const struct observed_wait *wait)
{
	int64_t length_ns = MAX(wait->to_ns - wait->from_ns, 0), lag_ns = wait->probe.lag_ns;
	if (wait->is_confirmed && wait->unbroken_ns >= length_ns / CONFIRMED_DIVISOR)
		return (struct wait_totals){.confirmed = 1, .confirmed_ns = length_ns};
	struct wait_totals totals = {.once = 1, .once_ns = length_ns};
	if (lag_ns > 0 && lag_ns <= PROTOCOL_PROBE_MAX_NS)
		totals.probes[lag_of(lag_ns)] =
			(struct probe_totals){1, wait->probe.has_ended, lag_ns};
	if (lag_ns > 0 && !wait->is_last) {
		int64_t most_ns = wait->probe.most_ns ? wait->probe.most_ns : length_ns;
		totals.followed = 1;
		int64_t least_ns = MAX(wait->probe.least_ns, wait->unbroken_ns);
		totals.remaining_ns = MIN((least_ns + most_ns) / 2, length_ns);
	}
	return totals;
}

void wait_log_add(struct wait_log *log, struct sample *span, const struct observed_wait *wait)
{
	uint32_t index = intern_thread(log, wait->tid);
	struct waiting_thread *thread = table_row(&log->threads, index);
	if (!thread)
		return;
	thread->logged_ns = MAX(thread->logged_ns, wait->to_ns);
	thread->changes += !wait->is_last;
	if (!wait->is_last && !thread->is_active &&
	    (!wait->is_confirmed || wait->unbroken_ns < ACTIVE_WAIT_MAX_NS)) {
		thread->is_active = true;
		log->active_threads++;
	}
	if (span->state == STATE_RUNNABLE)
		return;
	span->waits.count++;
	span->waits.longest_ms = MAX(span->waits.longest_ms, wait_figure_ms(wait->unbroken_ns));

	struct wait_totals totals = totals_of(wait);
	thread->waits += !wait->is_last;
	thread->once_ns += totals.once_ns;
	if (!thread->changes && totals.confirmed)
		return; /* most threads, and there is nothing to estimate for them */
	struct wait_place key = {index, span->stack, wait->trace, span->state, {0}};
	struct wait_place *place = table_row(&log->places, table_intern(&log->places, &key));
	if (place)
		wait_totals_add(&place->totals, &totals);
	else
		span->has_more_waits |= !totals.confirmed;
}
