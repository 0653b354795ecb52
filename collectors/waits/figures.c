#include "collectors/waits/figures.h"

#include <stddef.h>
#include <sys/param.h>

#include "collectors/waits/unseen.h"
#include "core/cleanup.h"
#include "core/clock.h"

/* The spans of one thread in one stack and state, and what is to be divided among them. */
struct span_group {
	uint32_t thread;
	stack_id stack;
	uint32_t state;
	bool is_lower_bound;
	double unseen;
	double logged_ns;
	double weight;		 /* differs from `logged_ns` if the samples were thinned */
	double weight_with_room; /* for unseen waits */
};

struct figures {
	const struct wait_log *log;
	struct model *model;
	struct table groups;
	double *running_ns;    /* by thread */
	double usual_ready_ns; /* of all threads that were counted */
	double waits_left;     /* these two: what rounding has left over */
	double ready_left_ms;
};

static double runs_of(const struct waiting_thread *thread)
{
	return (double)(thread->last.stat.runs - thread->first.stat.runs);
}

static double ready_time_of(const struct waiting_thread *thread)
{
	return (double)(thread->last.stat.ready_ns - thread->first.stat.ready_ns);
}

/* The part of a thread's runs that followed a wait, and not a preemption. */
static double woken_share(const struct waiting_thread *thread)
{
	return MIN((double)(thread->last.voluntary - thread->first.voluntary) / runs_of(thread), 1);
}

/* How long it takes, on average, until a thread that has been woken gets a core. */
static double usual_ready_ns(const struct wait_log *log)
{
	double ready_ns = 0, runs = 0;
	const struct waiting_thread *thread;
	for (uint32_t i = 0; (thread = table_row(&log->threads, i)); i++) {
		if (!waiting_thread_has_ready_time(thread))
			continue;
		ready_ns += ready_time_of(thread) * woken_share(thread);
		runs += runs_of(thread) * woken_share(thread);
	}
	return runs > 0 ? ready_ns / runs : 0;
}

static void add_estimates(struct figures *figures)
{
	AUTO_FREE struct unseen_waits *unseen =
		unseen_waits_estimate(figures->log, figures->model, figures->usual_ready_ns);
	const struct wait_place *place;
	for (uint32_t i = 0; (place = table_row(&figures->log->places, i)); i++) {
		if (!place->totals.once)
			continue;
		struct span_group key = {place->thread, place->stack, place->state, .weight = 0};
		struct span_group *group =
			table_row(&figures->groups, table_intern(&figures->groups, &key));
		if (!group)
			continue;
		group->logged_ns += (double)(place->totals.once_ns + place->totals.confirmed_ns);
		group->unseen += unseen ? unseen[i].count : 0;
		group->is_lower_bound |= !unseen || unseen[i].is_lower_bound;
	}
}

/* The row of the span's thread in the log, or TABLE_NONE for any other sample. */
static uint32_t thread_of(const struct figures *figures, const struct sample *sample)
{
	return sample->profile == PROFILE_WALL
		       ? table_find(&figures->log->threads,
				    &model_thread(figures->model, sample->thread)->tid)
		       : TABLE_NONE;
}

/* A span that is one confirmed wait hides no others. */
static bool has_room(const struct sample *span)
{
	return span->waits.count > 1 || span->waits.longest_ms * NS_PER_MS * 3 <= span->weight;
}

static struct span_group *group_of(const struct figures *figures, uint32_t thread,
				   const struct sample *span)
{
	if (!span->waits.count)
		return NULL;
	struct span_group key = {thread, span->stack, span->state, .weight = 0};
	return table_row(&figures->groups, table_find(&figures->groups, &key));
}

/* Rounds so that the sum of many results is right. */
static uint32_t take_whole(double *left, double amount)
{
	*left += MIN(amount, UINT32_MAX / 2);
	uint32_t whole = (uint32_t)MAX(*left + 0.5, 0);
	*left -= whole;
	return whole;
}

static double ready_time_in(const struct figures *figures, uint32_t index,
			    const struct sample *span)
{
	const struct waiting_thread *thread = table_row(&figures->log->threads, index);
	if (!waiting_thread_has_ready_time(thread))
		return thread->changes ? figures->usual_ready_ns * span->waits.count : 0;
	if (span->state != STATE_RUNNABLE)
		return ready_time_of(thread) / runs_of(thread) * span->waits.count;
	return ready_time_of(thread) * (1 - woken_share(thread)) * (double)span->weight /
	       MAX(figures->running_ns[index], 1);
}

static void complete_span(struct figures *figures, uint32_t index, struct sample *span)
{
	const struct waiting_thread *thread = table_row(&figures->log->threads, index);
	const struct span_group *group = group_of(figures, index, span);
	if (thread->has_not_run) {
		span->waits.longest_ms = wait_figure_ms(span->weight);
		span->count = MAX(span->count, figures->log->rounds);
	} else if (group && has_room(span)) {
		span->has_more_waits |= group->is_lower_bound;
		double unseen = group->unseen * group->weight / MAX(group->logged_ns, 1);
		span->waits.count +=
			take_whole(&figures->waits_left,
				   unseen * (double)span->weight / MAX(group->weight_with_room, 1));
	}
	if (!span->time_ns && span->waits.count)
		span->waits.before_ms = thread->before_ms;
	double ready_ns = MIN(ready_time_in(figures, index, span), (double)span->weight);
	if (ready_ns > 0)
		span->waits.ready_ms = take_whole(&figures->ready_left_ms, ready_ns / NS_PER_MS);
}

void wait_figures_complete(const struct wait_log *log, struct model *model)
{
	AUTO_FREE double *running_ns = calloc((size_t)log->threads.count + 1, sizeof *running_ns);
	if (!running_ns || !log->threads.count)
		return;
	struct figures figures = {log, model,
				  table_of(sizeof(struct span_group),
					   offsetof(struct span_group, is_lower_bound),
					   SAMPLES_MAX_ROWS),
				  running_ns, .usual_ready_ns = usual_ready_ns(log)};
	add_estimates(&figures);
	struct sample *span;
	for (uint32_t i = 0; (span = table_row(&model->samples, i)); i++) {
		uint32_t thread = thread_of(&figures, span);
		struct span_group *group = group_of(&figures, thread, span);
		if (group) {
			group->weight += (double)span->weight;
			group->weight_with_room += has_room(span) ? (double)span->weight : 0;
		} else if (thread != TABLE_NONE && span->state == STATE_RUNNABLE) {
			running_ns[thread] += (double)span->weight;
		}
	}
	for (uint32_t i = 0; (span = table_row(&model->samples, i)); i++) {
		uint32_t thread = thread_of(&figures, span);
		if (thread != TABLE_NONE)
			complete_span(&figures, thread, span);
	}
	table_deinit(&figures.groups);
}
