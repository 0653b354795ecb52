#include "core/model/merge_waits.h"

#include <sys/param.h>

#include "core/clock.h"
#include "core/saturating.h"

static int64_t end_of(const struct sample *span)
{
	return saturating_add(span->time_ns, span->span_ns);
}

/*
 * `before_ms` is read for only some of the threads that share a stack. For the others it is enough
 * that they never ran in their first span.
 */
static bool began_earlier(const struct sample *span, int64_t start_ns)
{
	const struct wait_figures *waits = &span->waits;
	return waits->before_ms || (span->time_ns == start_ns && waits->count == 1 &&
				    waits->longest_ms >= wait_figure_ms(span->weight));
}

/* Kernel frames are not compared, because a capture may have failed to read them. */
static bool is_same_wait(const struct model *model, const struct sample *earlier,
			 const struct sample *later)
{
	int64_t gap_ns =
		MAX(later->waits.before_ms * NS_PER_MS, model->profiles[PROFILE_WALL].interval);
	return earlier->waits.count && later->waits.count && earlier->state == later->state &&
	       end_of(earlier) >= later->time_ns - gap_ns &&
	       model_user_stack(model, earlier->stack) == model_user_stack(model, later->stack);
}

static void extend_longest(struct wait_figures *waits, int64_t start_ns)
{
	int64_t length_ns = MIN(waits->before_ms * NS_PER_MS, start_ns);
	if (waits->count == 1)
		length_ns += waits->longest_ms * NS_PER_MS;
	waits->longest_ms = MAX(waits->longest_ms, wait_figure_ms(length_ns));
	waits->before_ms = 0;
}

/*
 * Returns true if `later` has become a part of `earlier`. Spans with many waits stay apart, so that
 * their times stay exact. A span that was left with one wait would pass for an unbroken one.
 */
static bool count_once(struct sample *earlier, struct sample *later)
{
	struct sample *busier = earlier->waits.count > later->waits.count ? earlier : later;
	if (busier->waits.count > 2) {
		busier->waits.count--;
		busier->wakes = MIN(busier->wakes, busier->waits.count - 1);
		return false;
	}
	if (earlier->count > UINT32_MAX - later->count)
		return false;
	sample_add_waits(earlier, later);
	earlier->waits.count--;
	earlier->wakes += later->wakes;
	earlier->span_ns = saturating_add(MAX(end_of(earlier), end_of(later)),
					  -MAX(earlier->time_ns, -INT64_MAX));
	earlier->weight = saturating_add(earlier->weight, later->weight);
	earlier->count += later->count;
	return true;
}

int merge_waits(struct model *model, int64_t start_ns, struct error *err)
{
	/* For each thread, 1 more than the row of its last span before `start_ns`. */
	AUTO_FREE uint32_t *last = calloc(model_thread_count(model), sizeof *last);
	if (!last)
		return error_no_memory(err);
	struct sample *rows = model->samples.rows;
	uint32_t kept = 0;
	for (uint32_t i = 0; i < model->samples.count; i++) {
		struct sample span = rows[i];
		struct sample *earlier = last[span.thread] ? &rows[last[span.thread] - 1] : NULL;
		bool is_wall = span.profile == PROFILE_WALL;
		if (is_wall && span.time_ns < start_ns) {
			if (span.thread && (!earlier || end_of(&span) > end_of(earlier)))
				last[span.thread] = kept + 1;
		} else if (is_wall && began_earlier(&span, start_ns)) {
			bool continues = earlier && is_same_wait(model, earlier, &span);
			extend_longest(&span.waits, start_ns);
			if (continues && count_once(earlier, &span))
				continue;
		}
		rows[kept++] = span;
	}
	model->samples.count = kept;
	return 0;
}
