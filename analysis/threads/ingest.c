#include "analysis/threads/ingest.h"

#include <string.h>
#include <sys/param.h>

#include "analysis/threads/vthread_overlap.h"
#include "core/clock.h"
#include "core/saturating.h"

/* From asking for a dump until the JVM takes it. */
#define DUMP_DELAY_NS (50 * NS_PER_MS)

/* When a thread was in which activity, to find the wait that a lock holder sample belongs to. */
struct activity_span {
	uint32_t thread_index;
	uint32_t activity;
	int64_t from_ns;
	int64_t span_ns;
};

/* How long one class of lock was waited for in one method. */
struct lock_total {
	method_id site;
	string_id subject;
	double waited_ns;
};

struct ingest {
	struct thread_analysis *analysis;
	const struct model *model;
	struct table lock_totals;
	struct table spans;
	bool uses[PROFILE_COUNT]; /* whether the activities come from that profile */
	bool has_only_waits;	  /* the wall-clock profile has no running threads */
	uint32_t virtual_dumps;
};

static uint32_t intern_thread(struct thread_analysis *analysis, uint64_t key, thread_id thread)
{
	struct thread_info fresh = {
		.key = key, .thread = thread, .first_cpu_ns = -1, .last_cpu_ns = -1};
	uint32_t index = table_intern(&analysis->thread_infos, &fresh);
	struct thread_info *thread_info = analysis_thread(analysis, index);
	const char *name = model_text(analysis->model, model_thread(analysis->model, thread)->name);
	if (thread_info && thread_info->thread != thread &&
	    thread_name_is_better(name, analysis_thread_name(analysis, index)))
		thread_info->thread = thread;
	return index;
}

static uint32_t intern_stack_state(struct thread_analysis *analysis, stack_id stack,
				   enum thread_state state, bool is_from_dump)
{
	struct stack_state stack_state = {stack, (uint16_t)state, is_from_dump, {0}};
	uint32_t index = table_find(&analysis->stack_states, &stack_state);
	if (index != TABLE_NONE)
		return index;
	stack_state.info = classify_stack(&analysis->classifier, stack, state, is_from_dump);
	return table_intern(&analysis->stack_states, &stack_state);
}

static const struct stack_info *stack_info_at(const struct thread_analysis *analysis,
					      uint32_t stack_state)
{
	static const struct stack_info none;
	const struct stack_state *row = table_row(&analysis->stack_states, stack_state);
	return row ? &row->info : &none;
}

/* Returns the row, or TABLE_NONE. */
static uint32_t add_activity(struct table *table, struct activity more)
{
	struct activity fresh = {more.thread_index, more.stack_state, more.waiter,
				 .group = TABLE_NONE, .wait_site = TABLE_NONE};
	uint32_t index = more.thread_index == TABLE_NONE || more.stack_state == TABLE_NONE
				 ? TABLE_NONE
				 : table_intern(table, &fresh);
	struct activity *sum = table_row(table, index);
	if (sum) {
		sum->threads += more.threads;
		sum->samples += more.samples;
		wait_times_add(&sum->waits, &more.waits);
		sum->seen_waits += more.seen_waits;
		sum->unchanged_ns = MAX(sum->unchanged_ns, more.unchanged_ns);
		sum->is_counted |= more.is_counted;
	}
	return index;
}

static void add_lock_wait(struct ingest *ingest, uint32_t stack_state, string_id subject,
			  int64_t waited_ns)
{
	const struct thread_analysis *analysis = ingest->analysis;
	struct lock_total fresh = {
		stack_method(&analysis->classifier, stack_info_at(analysis, stack_state)->site),
		subject, 0};
	struct lock_total *lock_total =
		subject ? table_row(&ingest->lock_totals,
				    table_intern(&ingest->lock_totals, &fresh))
			: NULL;
	if (lock_total)
		lock_total->waited_ns += (double)MAX(waited_ns, 1);
}

/* "java.lang.Class" comes last, since a thread dump may name the actual class. */
static int by_total_wait(const void *left, const void *right, void *model)
{
	const struct lock_total *a = left, *b = right;
	const char *a_name = model_text(model, a->subject), *b_name = model_text(model, b->subject);
	int less_specific = !strcmp(a_name, "java.lang.Class") - !strcmp(b_name, "java.lang.Class");
	int shorter = (a->waited_ns < b->waited_ns) - (a->waited_ns > b->waited_ns);
	return less_specific ? less_specific : shorter ? shorter : strcmp(a_name, b_name);
}

/* A method's lock is the one with the longest total wait there. */
static void choose_lock_classes(struct ingest *ingest, string_id *subjects)
{
	struct table *lock_totals = &ingest->lock_totals;
	if (lock_totals->count)
		qsort_r(lock_totals->rows, lock_totals->count, sizeof(struct lock_total),
			by_total_wait, (void *)ingest->model);
	const struct lock_total *lock_total;
	for (uint32_t i = 0; (lock_total = table_row(lock_totals, i)); i++)
		if (!subjects[lock_total->site])
			subjects[lock_total->site] = lock_total->subject;
}

static double threads_in(const struct thread_analysis *analysis, const struct sample *sample)
{
	int64_t duration_ns = view_duration_ns(analysis->view, sample->profile);
	return (double)sample->weight / (double)(analysis->is_scaled ? MAX(duration_ns, 1) : 1);
}

static enum thread_state state_in(const struct sample *sample)
{
	if (sample->state || sample->profile == PROFILE_WALL)
		return sample->state;
	return sample->profile == PROFILE_LOCK ? STATE_BLOCKED : STATE_RUNNABLE;
}

static bool ends_unfinished(const struct view *view, const struct sample *span)
{
	int64_t from_ns = view->filter.from_ns;
	return span->waits.count && (span->waits.count > 1 || span->time_ns > from_ns) &&
	       saturating_add(span->time_ns, span->span_ns) >=
		       from_ns + view_duration_ns(view, PROFILE_WALL);
}

static void read_sample(struct ingest *ingest, const struct sample *sample)
{
	struct thread_analysis *analysis = ingest->analysis;
	if (sample->profile == PROFILE_LOCK && sample->subject)
		add_lock_wait(ingest,
			      intern_stack_state(analysis, sample->stack, state_in(sample), false),
			      sample->subject, sample->weight);
	if (sample->profile == PROFILE_CPU &&
	    stack_nearest(&analysis->classifier, sample->stack, ORIGIN_JDK))
		analysis->java_cores += threads_in(analysis, sample);
	if (!ingest->uses[sample->profile])
		return;
	struct activity activity = {
		.thread_index = intern_thread(analysis, thread_key(ingest->model, sample->thread),
					      sample->thread),
		.stack_state = intern_stack_state(analysis, sample->stack, state_in(sample), false),
		.threads = threads_in(analysis, sample),
		.samples = sample->count,
	};
	if (sample->span_ns > 0) {
		bool is_wall = sample->profile == PROFILE_WALL;
		activity.waits = wait_times_of(sample, is_wall && !ingest->has_only_waits);
		activity.seen_waits = is_wall ? 1 + (uint64_t)sample->wakes : activity.waits.count;
		activity.unchanged_ns = sample->has_more_waits
						? 0
						: sample->span_ns / (int64_t)activity.waits.count;
		activity.is_counted = sample->waits.count > 0;
		activity.waits.unfinished = ends_unfinished(analysis->view, sample);
		analysis->ready += (double)sample->waits.ready_ms * NS_PER_MS /
				   (double)MAX(view_duration_ns(analysis->view, PROFILE_WALL), 1);
	}
	struct activity_span span = {activity.thread_index,
				     add_activity(&analysis->activities, activity), sample->time_ns,
				     sample->span_ns};
	if (sample->span_ns > 0 && span.activity != TABLE_NONE)
		table_append(&ingest->spans, &span);
}

static int by_thread_and_time(const void *left, const void *right)
{
	const struct activity_span *a = left, *b = right;
	if (a->thread_index != b->thread_index)
		return a->thread_index < b->thread_index ? -1 : 1;
	if (a->from_ns != b->from_ns)
		return a->from_ns < b->from_ns ? -1 : 1;
	return (a->activity > b->activity) - (a->activity < b->activity);
}

/* The thread's last span that began at or before that time, or NULL. */
static const struct activity_span *find_span(const struct ingest *ingest, uint32_t thread_index,
					     int64_t time_ns)
{
	const struct activity_span wanted = {thread_index, UINT32_MAX, time_ns, 0};
	uint32_t low = 0;
	for (uint32_t high = ingest->spans.count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		if (by_thread_and_time(table_row(&ingest->spans, middle), &wanted) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	const struct activity_span *span = table_row(&ingest->spans, low - 1);
	return span && span->thread_index == thread_index ? span : NULL;
}

/* The wait that the thread was in at that time, or TABLE_NONE. */
static uint32_t find_wait(const struct ingest *ingest, uint32_t thread_index, int64_t time_ns)
{
	const struct activity_span *span = find_span(ingest, thread_index, time_ns);
	const struct activity *activity =
		span ? table_row(&ingest->analysis->activities, span->activity) : NULL;
	enum activity_kind kind = activity ? activity_info(ingest->analysis, activity)->kind
					   : ACTIVITY_NO_JAVA_FRAMES;
	return kind == ACTIVITY_LOCK || kind == ACTIVITY_FUTURE || kind == ACTIVITY_VM_BLOCKED
		       ? span->activity
		       : TABLE_NONE;
}

static void read_holder(struct ingest *ingest, const struct sample *sample)
{
	struct thread_analysis *analysis = ingest->analysis;
	uint64_t waiter = sample->waiter;
	struct activity edge = {
		.waiter = find_wait(ingest, table_find(&analysis->thread_infos, &waiter),
				    sample->time_ns + sample->span_ns / 2),
		.thread_index = intern_thread(analysis, thread_key(ingest->model, sample->thread),
					      sample->thread),
		.stack_state = intern_stack_state(analysis, sample->stack, sample->state, true),
		.threads = threads_in(analysis, sample),
		.samples = sample->count,
	};
	const struct activity *wait = table_row(&analysis->activities, edge.waiter);
	if (!wait)
		return;
	add_lock_wait(ingest, wait->stack_state, sample->subject, sample->weight);
	add_activity(&analysis->blocker_edges, edge);
}

static void track_progress(struct thread_info *thread_info, const struct dump_node *node,
			   uint32_t dump)
{
	int64_t cpu_ns = node->thread->flags & DUMP_THREAD_HAS_CPU ? node->thread->cpu_ns : -1;
	if (thread_info->dumps && thread_info->last_dump == dump)
		return;
	if (!thread_info->dumps++)
		thread_info->first_cpu_ns = cpu_ns;
	else
		thread_info->has_progressed |=
			thread_info->last_stack != node->stack ||
			(thread_info->first_cpu_ns >= 0 && cpu_ns > thread_info->first_cpu_ns &&
			 cpu_ns - thread_info->first_cpu_ns > STUCK_MAX_CPU_NS);
	thread_info->is_virtual |= node->thread->flags & DUMP_THREAD_VIRTUAL;
	thread_info->last_dump = dump;
	thread_info->last_stack = node->stack;
	thread_info->last_cpu_ns = cpu_ns;
}

/* A thread in a dump becomes an activity only if no profile covers it. */
static bool is_uncovered(const struct ingest *ingest, const struct dump_node *node,
			 struct activity seen, int64_t time_ns)
{
	enum activity_kind kind = stack_info_at(ingest->analysis, seen.stack_state)->kind;

	/*
	 * Without a state, a blocked virtual thread seems to run. Samples have those that do run.
	 */
	if (node->thread->flags & DUMP_THREAD_VIRTUAL)
		return kind != ACTIVITY_RUNNING || node->thread->state != STATE_UNKNOWN ||
		       !ingest->analysis->is_timed;

	/* If it is parked while mounted, wall-clock samples have only the carrier's frames. */
	if (node->thread->mounted_stack &&
	    (node->thread->state == STATE_WAITING || node->thread->state == STATE_TIMED_WAITING))
		return kind != ACTIVITY_LOCK || !ingest->uses[PROFILE_LOCK];
	if (kind == ACTIVITY_PINNED && ingest->virtual_dumps)
		return false; /* its virtual thread has an entry of its own */

	/* Such a profile records a wait only when it ends, so it never has a deadlock. */
	if (ingest->has_only_waits && kind != ACTIVITY_RUNNING) {
		const struct activity_span *span =
			find_span(ingest, seen.thread_index,
				  MIN(time_ns, INT64_MAX - DUMP_DELAY_NS) + DUMP_DELAY_NS);
		return !span || (double)span->from_ns + (double)span->span_ns < (double)time_ns;
	}
	if (ingest->has_only_waits)
		return !ingest->uses[PROFILE_CPU];
	return !ingest->uses[PROFILE_WALL] &&
	       !(ingest->uses[PROFILE_CPU] && kind == ACTIVITY_RUNNING) &&
	       !(ingest->uses[PROFILE_LOCK] && kind == ACTIVITY_LOCK);
}

static struct activity read_node(struct ingest *ingest, const struct dump_graph *graph, uint32_t n)
{
	struct thread_analysis *analysis = ingest->analysis;
	const struct dump_node *node = &graph->nodes[n];
	bool is_virtual = node->thread->flags & DUMP_THREAD_VIRTUAL;
	return (struct activity){
		.thread_index =
			intern_thread(analysis, dump_node_thread_key(ingest->model, graph, n),
				      node->thread->thread),
		.stack_state = intern_stack_state(analysis, node->stack, node->state, true),
		.threads = 1.0 / (is_virtual ? ingest->virtual_dumps : analysis->dumps),
		.samples = 1,
	};
}

static void read_dump(struct ingest *ingest, const struct dump_graph *graph, uint32_t dump)
{
	struct thread_analysis *analysis = ingest->analysis;
	for (uint32_t n = 0; n < graph->count; n++) {
		const struct dump_node *node = &graph->nodes[n];
		if (!view_has_thread(analysis->view, node->thread->thread))
			continue;
		struct activity seen = read_node(ingest, graph, n);
		if (seen.thread_index == TABLE_NONE)
			continue;
		track_progress(analysis_thread(analysis, seen.thread_index), node, dump);
		enum activity_kind kind = stack_info_at(analysis, seen.stack_state)->kind;
		if (kind == ACTIVITY_LOCK || node->awaits == AWAITS_CLASS)
			add_lock_wait(ingest, seen.stack_state, node->subject, 0);

		bool counts = is_uncovered(ingest, node, seen, graph->dump->time_ns);
		uint32_t waiter =
			counts ? add_activity(&analysis->activities, seen)
			       : find_wait(ingest, seen.thread_index, graph->dump->time_ns);
		bool is_sampled =
			ingest->uses[PROFILE_HOLDER] && !counts && node->awaits != AWAITS_CLASS;
		if (waiter == TABLE_NONE || node->holder == TABLE_NONE || is_sampled)
			continue;
		struct activity edge = read_node(ingest, graph, node->holder);
		edge.waiter = waiter;
		edge.threads = seen.threads;
		add_activity(&analysis->blocker_edges, edge);
	}
}

static bool lists_virtual_threads(const struct model *model, const struct dump *dump)
{
	for (uint32_t i = 0; i < dump->thread_count; i++)
		if (model_dump_thread(model, dump, i)->flags & DUMP_THREAD_VIRTUAL)
			return true;
	return false;
}

static int read_dumps(struct ingest *ingest, struct error *err)
{
	const struct model *model = ingest->model;
	for (uint32_t i = 0; i < model_dump_count(model); i++) {
		AUTO_DUMP_GRAPH struct dump_graph graph = {0};
		if (!view_has_dump(ingest->analysis->view, model_dump(model, i)))
			continue;
		if (dump_graph_init(&graph, model, model_dump(model, i), err) < 0)
			return -1;
		read_dump(ingest, &graph, i);
	}
	return 0;
}

static void choose_sources(struct ingest *ingest)
{
	struct thread_analysis *analysis = ingest->analysis;
	const struct model *model = ingest->model;
	const struct view *view = analysis->view;
	int64_t first_ns = 0;
	for (uint32_t i = 0; i < model_dump_count(model); i++) {
		const struct dump *dump = model_dump(model, i);
		if (!view_has_dump(view, dump))
			continue;
		first_ns = analysis->dumps++ ? first_ns : dump->time_ns;
		analysis->duration_ns = MAX(dump->time_ns - first_ns, 0);
		if (lists_virtual_threads(model, dump)) {
			ingest->virtual_dumps++;
			analysis->last_with_virtual = dump;
		}
	}
	analysis->rounds = analysis->dumps;
	analysis->is_scaled = true;

	bool has_wall = view->totals[PROFILE_WALL].total > 0;
	ingest->uses[PROFILE_WALL] = has_wall;
	ingest->has_only_waits = has_wall && model_wall_has_only_waits(model);
	ingest->uses[PROFILE_CPU] =
		(!has_wall || ingest->has_only_waits) && view->totals[PROFILE_CPU].total > 0;
	ingest->uses[PROFILE_LOCK] = !has_wall && view->totals[PROFILE_LOCK].total > 0;
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++) {
		const struct profile *profile = &model->profiles[kind];
		if (!ingest->uses[kind])
			continue;
		analysis->duration_ns = MAX(analysis->duration_ns, view_duration_ns(view, kind));
		analysis->is_scaled &= !profile->is_counted && view_duration_ns(view, kind) > 0;
		analysis->rounds =
			kind == PROFILE_WALL && profile->interval > 0
				? (uint64_t)(view_duration_ns(view, kind) / profile->interval)
				: view->totals[kind].samples;
	}
	analysis->is_timed = has_wall && analysis->is_scaled && model->level != LEVEL_FILE &&
			     !ingest->has_only_waits;
}

int ingest_capture(struct thread_analysis *analysis, string_id *subjects, struct error *err)
{
	struct ingest ingest = {
		analysis, analysis->model,
		.lock_totals = table_of(sizeof(struct lock_total),
					offsetof(struct lock_total, waited_ns), SAMPLES_MAX_ROWS),
		.spans = table_of(sizeof(struct activity_span), 0, SAMPLES_MAX_ROWS)};
	const struct sample *sample;
	choose_sources(&ingest);
	for (uint32_t i = 0; (sample = analysis_sample(analysis, i)); i++)
		read_sample(&ingest, sample);
	if (ingest.spans.count)
		qsort(ingest.spans.rows, ingest.spans.count, sizeof(struct activity_span),
		      by_thread_and_time);

	for (uint32_t i = 0; ingest.spans.count && (sample = analysis_sample(analysis, i)); i++)
		if (sample->profile == PROFILE_HOLDER)
			read_holder(&ingest, sample);
	ingest.uses[PROFILE_HOLDER] = analysis->blocker_edges.count > 0;
	int result = read_dumps(&ingest, err);
	if (result == 0 && ingest.uses[PROFILE_LOCK] && ingest.virtual_dumps)
		result = vthread_overlap_remove(analysis, err);
	choose_lock_classes(&ingest, subjects);
	table_deinit(&ingest.lock_totals);
	table_deinit(&ingest.spans);
	return result;
}
