#include "analysis/threads/wait_times.h"

#include <sys/param.h>

#include "analysis/thresholds.h"

struct wait_times wait_times_of(const struct sample *span, bool is_sampled)
{
	const struct wait_figures *figures = &span->waits;
	if (figures->count)
		return (struct wait_times){
			.count = figures->count,
			.total_ns = (double)span->weight,
			.uncounted_ns = span->has_more_waits ? (double)span->weight : 0,
			.ready_ns = (double)MIN(figures->ready_ms * NS_PER_MS, span->weight),
			.longest_ns = figures->longest_ms * NS_PER_MS,
			.before_ns = figures->before_ms * NS_PER_MS};

	/* Earlier releases recorded only the ends that their samples saw. */
	uint64_t seen = 1 + (uint64_t)sample_wakes(span);
	bool is_confirmed = !is_sampled || span->count >= (double)seen * SLOW_WAIT_SAMPLES;
	return (struct wait_times){.count = seen,
				   .total_ns = (double)span->span_ns,
				   .uncounted_ns = is_confirmed ? 0 : (double)span->span_ns,
				   .longest_ns = is_confirmed ? span->span_ns / (int64_t)seen : 0};
}

void wait_times_add(struct wait_times *sum, const struct wait_times *more)
{
	sum->count += more->count;
	sum->unfinished += more->unfinished;
	sum->total_ns += more->total_ns;
	sum->uncounted_ns += more->uncounted_ns;
	sum->ready_ns += more->ready_ns;
	sum->longest_ns = MAX(sum->longest_ns, more->longest_ns);
	sum->before_ns = MAX(sum->before_ns, more->before_ns);
}

bool wait_times_are_bound(const struct wait_times *waits)
{
	return waits->uncounted_ns > waits->total_ns * UNCOUNTED_WAITS_SHARE;
}

double wait_times_mean_ns(const struct wait_times *waits)
{
	uint64_t count =
		waits->count - (waits->unfinished <= waits->count / 2 ? waits->unfinished : 0);
	return count ? waits->total_ns / (double)count : 0;
}

double wait_times_longest_ns(const struct wait_times *waits)
{
	return MAX((double)waits->longest_ns,
		   wait_times_are_bound(waits) ? 0 : wait_times_mean_ns(waits));
}
