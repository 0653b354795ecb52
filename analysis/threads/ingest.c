#include "analysis/threads/ingest.h"

#include <string.h>
#include <sys/param.h>

#include "analysis/threads/vthread_overlap.h"
#include "core/clock.h"

/* A thread that waits with a time-out wakes now and then without getting anywhere. */
#define STILL_CPU_NS (20 * NS_PER_MS)

/* From asking for a dump until the JVM takes it. */
#define DUMP_DELAY_NS (50 * NS_PER_MS)

/* When a thread was in which activity, to find what a holder kept waiting. */
struct stay {
	uint32_t thread_index;
	uint32_t activity;
	int64_t from_ns;
	int64_t span_ns;
};

/* How long one class of lock was waited for in one method. */
struct claim {
	method_id site;
	string_id subject;
	double waited_ns;
};

struct ingest {
	struct thread_analysis *analysis;
	const struct model *model;
	struct table claims;
	struct table stays;
	bool takes[PROFILE_COUNT];
	bool has_only_waits; /* in its wall profile */
	uint32_t virtual_dumps;
};

static uint32_t meet(struct thread_analysis *analysis, uint64_t key, thread_id thread)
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

static uint32_t see(struct thread_analysis *analysis, stack_id stack, enum thread_state state,
		    bool is_from_dump)
{
	struct stack_state stack_state = {stack, (uint16_t)state, is_from_dump, {0}};
	uint32_t index = table_find(&analysis->stack_states, &stack_state);
	if (index != TABLE_NONE)
		return index;
	stack_state.info = classify_stack(&analysis->classifier, stack, state, is_from_dump);
	return table_intern(&analysis->stack_states, &stack_state);
}

static const struct stack_info *stance_at(const struct thread_analysis *analysis,
					  uint32_t stack_state)
{
	static const struct stack_info none;
	const struct stack_state *row = table_row(&analysis->stack_states, stack_state);
	return row ? &row->info : &none;
}

/* Returns the row, or TABLE_NONE. */
static uint32_t add(struct table *table, struct activity more)
{
	struct activity fresh = {more.thread_index, more.stack_state, more.waiter,
				 .group = TABLE_NONE};
	uint32_t index = more.thread_index == TABLE_NONE || more.stack_state == TABLE_NONE
				 ? TABLE_NONE
				 : table_intern(table, &fresh);
	struct activity *sum = table_row(table, index);
	if (sum) {
		sum->threads += more.threads;
		sum->samples += more.samples;
		sum->waits += more.waits;
		sum->waited_ns += more.waited_ns;
		sum->longest_ns = MAX(sum->longest_ns, more.longest_ns);
	}
	return index;
}

static void note_subject(struct ingest *ingest, uint32_t stack_state, string_id subject,
			 int64_t waited_ns)
{
	const struct thread_analysis *analysis = ingest->analysis;
	struct claim fresh = {
		stack_method(&analysis->classifier, stance_at(analysis, stack_state)->site),
		subject, 0};
	struct claim *claim =
		subject ? table_row(&ingest->claims, table_intern(&ingest->claims, &fresh)) : NULL;
	if (claim)
		claim->waited_ns += (double)MAX(waited_ns, 1);
}

/* "java.lang.Class" comes last, since a dump can say which class that is. */
static int by_strength(const void *left, const void *right, void *model)
{
	const struct claim *a = left, *b = right;
	const char *a_name = model_text(model, a->subject), *b_name = model_text(model, b->subject);
	int vaguer = !strcmp(a_name, "java.lang.Class") - !strcmp(b_name, "java.lang.Class");
	int briefer = (a->waited_ns < b->waited_ns) - (a->waited_ns > b->waited_ns);
	return vaguer ? vaguer : briefer ? briefer : strcmp(a_name, b_name);
}

/* A method's lock is the one that was waited for longest there, all told. */
static void choose_subjects(struct ingest *ingest, string_id *subjects)
{
	struct table *claims = &ingest->claims;
	if (claims->count)
		qsort_r(claims->rows, claims->count, sizeof(struct claim), by_strength,
			(void *)ingest->model);
	const struct claim *claim;
	for (uint32_t i = 0; (claim = table_row(claims, i)); i++)
		if (!subjects[claim->site])
			subjects[claim->site] = claim->subject;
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

static void read_sample(struct ingest *ingest, const struct sample *sample)
{
	struct thread_analysis *analysis = ingest->analysis;
	if (sample->profile == PROFILE_LOCK && sample->subject)
		note_subject(ingest, see(analysis, sample->stack, state_in(sample), false),
			     sample->subject, sample->weight);
	if (sample->profile == PROFILE_CPU &&
	    stack_nearest(&analysis->classifier, sample->stack, ORIGIN_JDK))
		analysis->java_cores += threads_in(analysis, sample);
	if (!ingest->takes[sample->profile])
		return;
	struct activity activity = {
		.thread_index =
			meet(analysis, thread_key(ingest->model, sample->thread), sample->thread),
		.stack_state = see(analysis, sample->stack, state_in(sample), false),
		.threads = threads_in(analysis, sample),
		.samples = sample->count,
	};
	if (sample->span_ns > 0) {
		activity.waits =
			1 + (sample->profile == PROFILE_WALL ? (uint64_t)sample->wakes : 0);
		activity.waited_ns = (double)sample->span_ns;
		activity.longest_ns = sample->span_ns / (int64_t)activity.waits;
	}
	struct stay stay = {activity.thread_index, add(&analysis->activities, activity),
			    sample->time_ns, sample->span_ns};
	if (sample->span_ns > 0 && stay.activity != TABLE_NONE)
		table_append(&ingest->stays, &stay);
}

static int by_person_and_time(const void *left, const void *right)
{
	const struct stay *a = left, *b = right;
	if (a->thread_index != b->thread_index)
		return a->thread_index < b->thread_index ? -1 : 1;
	if (a->from_ns != b->from_ns)
		return a->from_ns < b->from_ns ? -1 : 1;
	return (a->activity > b->activity) - (a->activity < b->activity);
}

/* The thread's last that began by that time, or NULL. */
static const struct stay *find_stay(const struct ingest *ingest, uint32_t thread_index,
				    int64_t time_ns)
{
	const struct stay wanted = {thread_index, UINT32_MAX, time_ns, 0};
	uint32_t low = 0;
	for (uint32_t high = ingest->stays.count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		if (by_person_and_time(table_row(&ingest->stays, middle), &wanted) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	const struct stay *stay = table_row(&ingest->stays, low - 1);
	return stay && stay->thread_index == thread_index ? stay : NULL;
}

/* The wait that the thread was in at that time, or TABLE_NONE. */
static uint32_t find_wait(const struct ingest *ingest, uint32_t thread_index, int64_t time_ns)
{
	const struct stay *stay = find_stay(ingest, thread_index, time_ns);
	const struct activity *activity =
		stay ? table_row(&ingest->analysis->activities, stay->activity) : NULL;
	enum activity_kind kind = activity ? activity_info(ingest->analysis, activity)->kind
					   : ACTIVITY_NO_JAVA_FRAMES;
	return kind == ACTIVITY_LOCK || kind == ACTIVITY_FUTURE || kind == ACTIVITY_VM_BLOCKED
		       ? stay->activity
		       : TABLE_NONE;
}

static void read_holder(struct ingest *ingest, const struct sample *sample)
{
	struct thread_analysis *analysis = ingest->analysis;
	uint64_t waiter = sample->waiter;
	struct activity edge = {
		.waiter = find_wait(ingest, table_find(&analysis->thread_infos, &waiter),
				    sample->time_ns + sample->span_ns / 2),
		.thread_index =
			meet(analysis, thread_key(ingest->model, sample->thread), sample->thread),
		.stack_state = see(analysis, sample->stack, sample->state, true),
		.threads = threads_in(analysis, sample),
		.samples = sample->count,
	};
	const struct activity *wait = table_row(&analysis->activities, edge.waiter);
	if (!wait)
		return;
	note_subject(ingest, wait->stack_state, sample->subject, sample->weight);
	add(&analysis->blocker_edges, edge);
}

static void follow(struct thread_info *thread_info, const struct dump_node *node, uint32_t dump)
{
	int64_t cpu_ns = node->thread->flags & DUMP_THREAD_HAS_CPU ? node->thread->cpu_ns : -1;
	if (thread_info->dumps && thread_info->last_dump == dump)
		return;
	if (!thread_info->dumps++)
		thread_info->first_cpu_ns = cpu_ns;
	else
		thread_info->has_moved |=
			thread_info->last_stack != node->stack ||
			(thread_info->first_cpu_ns >= 0 && cpu_ns > thread_info->first_cpu_ns &&
			 cpu_ns - thread_info->first_cpu_ns > STILL_CPU_NS);
	thread_info->is_virtual |= node->thread->flags & DUMP_THREAD_VIRTUAL;
	thread_info->last_dump = dump;
	thread_info->last_stack = node->stack;
	thread_info->last_cpu_ns = cpu_ns;
}

/* A dump counts for what no profile covers. */
static bool is_news(const struct ingest *ingest, const struct dump_node *node, struct activity seen,
		    int64_t time_ns)
{
	enum activity_kind kind = stance_at(ingest->analysis, seen.stack_state)->kind;

	/* Without a state, one that is blocked seems to run. One that does run is on a carrier. */
	if (node->thread->flags & DUMP_THREAD_VIRTUAL)
		return kind != ACTIVITY_RUNNING || node->thread->state != STATE_UNKNOWN ||
		       !ingest->analysis->is_timed;

	/* Of one that is parked on its carrier, wall-clock samples have only the carrier's frames.
	 */
	if (node->thread->mounted_stack &&
	    (node->thread->state == STATE_WAITING || node->thread->state == STATE_TIMED_WAITING))
		return kind != ACTIVITY_LOCK || !ingest->takes[PROFILE_LOCK];
	if (kind == ACTIVITY_PINNED && ingest->virtual_dumps)
		return false; /* its virtual thread has an entry of its own */

	/* A wait is on record only once it has ended, and so a deadlock never is. */
	if (ingest->has_only_waits && kind != ACTIVITY_RUNNING) {
		const struct stay *stay =
			find_stay(ingest, seen.thread_index,
				  MIN(time_ns, INT64_MAX - DUMP_DELAY_NS) + DUMP_DELAY_NS);
		return !stay || (double)stay->from_ns + (double)stay->span_ns < (double)time_ns;
	}
	if (ingest->has_only_waits)
		return !ingest->takes[PROFILE_CPU];
	return !ingest->takes[PROFILE_WALL] &&
	       !(ingest->takes[PROFILE_CPU] && kind == ACTIVITY_RUNNING) &&
	       !(ingest->takes[PROFILE_LOCK] && kind == ACTIVITY_LOCK);
}

static struct activity read_node(struct ingest *ingest, const struct dump_graph *graph, uint32_t n)
{
	struct thread_analysis *analysis = ingest->analysis;
	const struct dump_node *node = &graph->nodes[n];
	bool is_virtual = node->thread->flags & DUMP_THREAD_VIRTUAL;
	return (struct activity){
		.thread_index = meet(analysis, dump_node_thread_key(ingest->model, graph, n),
				     node->thread->thread),
		.stack_state = see(analysis, node->stack, node->state, true),
		.threads = 1.0 / (is_virtual ? ingest->virtual_dumps : analysis->dumps),
		.samples = 1,
	};
}

static void read_moment(struct ingest *ingest, const struct dump_graph *graph, uint32_t dump)
{
	struct thread_analysis *analysis = ingest->analysis;
	for (uint32_t n = 0; n < graph->count; n++) {
		const struct dump_node *node = &graph->nodes[n];
		if (!view_has_thread(analysis->view, node->thread->thread))
			continue;
		struct activity seen = read_node(ingest, graph, n);
		if (seen.thread_index == TABLE_NONE)
			continue;
		follow(analysis_thread(analysis, seen.thread_index), node, dump);
		enum activity_kind kind = stance_at(analysis, seen.stack_state)->kind;
		if (kind == ACTIVITY_LOCK || node->awaits == AWAITS_CLASS)
			note_subject(ingest, seen.stack_state, node->subject, 0);

		bool counts = is_news(ingest, node, seen, graph->dump->time_ns);
		uint32_t waiter =
			counts ? add(&analysis->activities, seen)
			       : find_wait(ingest, seen.thread_index, graph->dump->time_ns);
		bool is_sampled =
			ingest->takes[PROFILE_HOLDER] && !counts && node->awaits != AWAITS_CLASS;
		if (waiter == TABLE_NONE || node->holder == TABLE_NONE || is_sampled)
			continue;
		struct activity edge = read_node(ingest, graph, node->holder);
		edge.waiter = waiter;
		edge.threads = seen.threads;
		add(&analysis->blocker_edges, edge);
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
		read_moment(ingest, &graph, i);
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
	ingest->takes[PROFILE_WALL] = has_wall;
	ingest->has_only_waits = has_wall && model_wall_has_only_waits(model);
	ingest->takes[PROFILE_CPU] =
		(!has_wall || ingest->has_only_waits) && view->totals[PROFILE_CPU].total > 0;
	ingest->takes[PROFILE_LOCK] = !has_wall && view->totals[PROFILE_LOCK].total > 0;
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++) {
		const struct profile *profile = &model->profiles[kind];
		if (!ingest->takes[kind])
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
	struct ingest ingest = {analysis, analysis->model,
				.claims = table_of(sizeof(struct claim),
						   offsetof(struct claim, waited_ns),
						   SAMPLES_MAX_ROWS),
				.stays = table_of(sizeof(struct stay), 0, SAMPLES_MAX_ROWS)};
	const struct sample *sample;
	choose_sources(&ingest);
	for (uint32_t i = 0; (sample = analysis_sample(analysis, i)); i++)
		read_sample(&ingest, sample);
	if (ingest.stays.count)
		qsort(ingest.stays.rows, ingest.stays.count, sizeof(struct stay),
		      by_person_and_time);

	for (uint32_t i = 0; ingest.stays.count && (sample = analysis_sample(analysis, i)); i++)
		if (sample->profile == PROFILE_HOLDER)
			read_holder(&ingest, sample);
	ingest.takes[PROFILE_HOLDER] = analysis->blocker_edges.count > 0;
	int result = read_dumps(&ingest, err);
	if (result == 0 && ingest.takes[PROFILE_LOCK] && ingest.virtual_dumps)
		result = vthread_overlap_remove(analysis, err);
	choose_subjects(&ingest, subjects);
	table_deinit(&ingest.claims);
	table_deinit(&ingest.stays);
	return result;
}
