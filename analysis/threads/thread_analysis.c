#include "analysis/threads/thread_analysis.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/threads/blame.h"
#include "analysis/threads/ingest.h"
#include "analysis/threads/sample_order.h"
#include "core/text.h"

#define KEY_JAVA_ID (UINT64_C(1) << 62)
#define KEY_NAME (UINT64_C(1) << 63)

/* A first word this short has no counter: "C2 CompilerThread0", "G1 Conc#0". */
#define VM_LABEL_BYTES 2

/* From JDK 26 the kernel has a long name as "http-ni..exec-7", and then "http-ni..xec-17". */
#define SHORTENED_HEAD_BYTES 7

uint64_t thread_key(const struct model *model, thread_id thread)
{
	uint32_t tid = model_thread(model, thread)->tid;
	return tid ? tid : KEY_NAME | thread;
}

uint64_t dump_node_thread_key(const struct model *model, const struct dump_graph *graph,
			      uint32_t node)
{
	const struct dump_thread *thread = graph->nodes[node].thread;
	uint64_t id = thread->java_id ? thread->java_id : thread->address;
	if (model_thread(model, thread->thread)->tid || !id)
		return thread_key(model, thread->thread);
	return KEY_JAVA_ID | (id & (KEY_JAVA_ID - 1));
}

bool thread_name_is_better(const char *name, const char *known)
{
	return *name && (!*known || strlen(name) < strlen(known));
}

/* Where a pseudonym that ends at `end` begins, if one of `separators` is before it; else `end`. */
static size_t pseudonym_start(const char *name, size_t end, const char *separators)
{
	const size_t length = strlen(PSEUDONYM_PREFIX) + PSEUDONYM_LETTERS;
	return end > length && text_starts_with(name + end - length, PSEUDONYM_PREFIX) &&
			       strchr(separators, name[end - length - 1])
		       ? end - length
		       : end;
}

static bool begins_free_text(const char *name, size_t at)
{
	return at > VM_LABEL_BYTES && name[at] == ' ' &&
	       (isdigit((unsigned char)name[at - 1]) || pseudonym_start(name, at, "-#") < at);
}

size_t thread_pool_name_length(const char *name)
{
	if (strlen(name) == STRING_KERNEL_NAME_BYTES &&
	    strstr(name, "..") == name + SHORTENED_HEAD_BYTES)
		return SHORTENED_HEAD_BYTES + strlen("..");
	size_t end = 0;
	while (name[end] && !begins_free_text(name, end))
		end++;
	size_t start = pseudonym_start(name, end, "-#_ ");
	if (start < end)
		return start;
	while (end && isdigit((unsigned char)name[end - 1]))
		end--;
	return end;
}

static void form_pools(struct thread_analysis *analysis)
{
	struct thread_info *thread_info;
	for (uint32_t i = 0; (thread_info = analysis_thread(analysis, i)); i++) {
		const char *name = analysis_thread_name(analysis, i);
		struct thread_pool fresh = {.name = strings_intern(&analysis->pool_names,
								   STRING_THREAD_NAME, name,
								   thread_pool_name_length(name))};
		thread_info->pool = table_intern(&analysis->pools, &fresh);
		if (thread_info->pool != TABLE_NONE)
			analysis_thread_pool(analysis, i)->size++;
	}
}

static void read_backlogs(struct thread_analysis *analysis)
{
	const struct point *point;
	double rounds = 0;
	for (uint32_t i = 0; (point = table_row(&analysis->model->points, i)); i++)
		rounds += point->metric == METRIC_QUEUED_TASKS && !point->thread &&
			  view_has_point(analysis->view, point);
	for (uint32_t i = 0; rounds > 0 && (point = table_row(&analysis->model->points, i)); i++) {
		if (point->metric != METRIC_QUEUED_TASKS || !point->thread ||
		    !view_has_point(analysis->view, point))
			continue;
		const struct thread_info *thread_info =
			analysis_find_thread(analysis, thread_key(analysis->model, point->thread));
		struct thread_pool *pool =
			thread_info ? table_row(&analysis->pools, thread_info->pool) : NULL;
		if (pool) {
			pool->backlog += (double)point->value / rounds;
			pool->backlog_share += 1 / rounds;
		}
	}
}

static void mark_idle_threads(struct thread_analysis *analysis)
{
	const struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++) {
		const struct stack_info *info = activity_info(analysis, activity);
		analysis_thread(analysis, activity->thread_index)->has_own_selector |=
			info->kind == ACTIVITY_IDLE &&
			(info->inner_roles & (ROLE_SELECT | ROLE_IDLE)) == ROLE_SELECT &&
			stack_method_info(&analysis->classifier, info->site)->code_origin >=
				ORIGIN_UNKNOWN_LIBRARY &&
			(analysis->is_timed || analysis->dumps > 1);
		if (info->kind == ACTIVITY_NETWORK && info->depth < WORKING_STACK_DEPTH &&
		    info->context < CONTEXT_REQUEST &&
		    !(info->inner_roles & (ROLE_DATABASE | ROLE_REMOTE)))
			analysis_thread(analysis, activity->thread_index)->reads_requests =
				analysis_thread_pool(analysis, activity->thread_index)
					->reads_requests = true;
		if (info->kind == ACTIVITY_IDLE ||
		    (info->kind == ACTIVITY_TAKE && info->context == CONTEXT_NONE))
			analysis_thread(analysis, activity->thread_index)->is_seen_idle =
				analysis_thread_pool(analysis, activity->thread_index)
					->is_seen_idle = true;
	}
}

/* A thread dump has one stack for each thread, but the rest of its pool shows where it idles. */
bool thread_is_idle_elsewhere(const struct thread_analysis *analysis,
			      const struct thread_info *thread_info, const struct stack_info *info)
{
	if (!thread_info)
		return false;
	const struct thread_pool *pool = table_row(&analysis->pools, thread_info->pool);
	if (info->depth >= WORKING_STACK_DEPTH &&
	    (analysis->is_timed ? thread_info->reads_requests : pool->reads_requests))
		return true;
	return analysis->is_timed ? thread_info->is_seen_idle
				  : info->context == CONTEXT_TASK && pool->is_seen_idle;
}

/*
 * A wait outside any request may be a background loop's pause between iterations. It counts as work
 * if it is deep in the application, or if the thread is known to be idle at a different stack.
 */
static bool is_mid_task(const struct thread_analysis *analysis,
			const struct thread_info *thread_info, const struct stack_info *info)
{
	const struct thread_pool *pool =
		thread_info ? table_row(&analysis->pools, thread_info->pool) : NULL;
	if (info->kind == ACTIVITY_TAKE ||
	    stack_method_info(&analysis->classifier, info->site)->code_origin <
		    ORIGIN_UNKNOWN_LIBRARY)
		return false;
	if (info->depth >= WORKING_STACK_DEPTH ||
	    info->inner_roles & (ROLE_DATABASE | ROLE_REMOTE) ||
	    (info->kind == ACTIVITY_FUTURE && info->context == CONTEXT_TASK) ||
	    (pool && pool->backlog_share > WORKING_BACKLOG_SHARE))
		return true;

	bool may_await_a_peer = info->kind == ACTIVITY_NETWORK || info->kind == ACTIVITY_FILE;
	return thread_is_idle_elsewhere(analysis, thread_info, info) &&
	       (!may_await_a_peer || info->depth > 1);
}

static bool is_working(const struct thread_analysis *analysis,
		       const struct thread_info *thread_info, const struct stack_info *info)
{
	if (info->kind <= ACTIVITY_IDLE)
		return false;
	if (info->kind <= ACTIVITY_POOL || info->kind == ACTIVITY_PUT ||
	    info->kind == ACTIVITY_PINNED || info->context >= CONTEXT_REQUEST)
		return true;
	return is_mid_task(analysis, thread_info, info);
}

/* The class that the site calls in order to wait. */
static string_id class_called(const struct classifier *classifier,
			      const struct stack_state *stack_state)
{
	string_id class = 0;
	for (stack_id at = stack_state->stack; at && at != stack_state->info.site;
	     at = stack_caller(classifier, at))
		class = stack_method_info(classifier, at)->code_origin
				? stack_method_info(classifier, at)->class
				: class;
	return class ? class : stack_method_info(classifier, stack_state->info.site)->class;
}

static struct activity_group group_key(const struct thread_analysis *analysis,
				       const struct activity *activity, const string_id *subjects)
{
	const struct classifier *classifier = &analysis->classifier;
	const struct stack_state *stack_state = activity_stack(analysis, activity);
	const struct stack_info *info = &stack_state->info;
	bool has_own_loop = analysis_thread(analysis, activity->thread_index)->has_own_selector &&
			    info->context < CONTEXT_REQUEST;
	method_id site = stack_method(classifier, info->site);
	struct activity_group key = {.key = site,
				     .kind = (uint8_t)info->kind,
				     .is_in_event_loop =
					     info->context == CONTEXT_EVENT_LOOP || has_own_loop,
				     .site = site,
				     .subject = subjects[site]};

	/* A lock class of the JDK does not identify the lock, so use the class that takes it. */
	if (key.kind == ACTIVITY_LOCK) {
		key.is_monitor = stack_state->state == STATE_BLOCKED;
		stack_id locking_frame =
			stack_nearest(classifier, stack_state->stack, ORIGIN_LIBRARY);
		bool identifies_lock =
			key.subject &&
			!text_starts_with(model_text(analysis->model, key.subject), "java.");
		key.key_kind = identifies_lock ? KEY_IS_LOCK_CLASS : KEY_IS_CLASS;
		key.key = identifies_lock
				  ? key.subject
				  : stack_method_info(classifier,
						      locking_frame ? locking_frame : info->site)
					    ->class;
	} else if (key.kind >= ACTIVITY_SLEEP && info->context == CONTEXT_REQUEST) {
		key.key_kind = KEY_IS_CLASS;
		key.key = class_called(classifier, stack_state);
	}
	return key;
}

/* Whatever a thread does while another waits for it is work. */
static void mark_waited_for(struct thread_analysis *analysis)
{
	struct thread_at_site {
		uint32_t thread_index;
		stack_id site;
	};
	AUTO_TABLE struct table blockers = table_of(
		sizeof(struct thread_at_site), sizeof(struct thread_at_site), ANALYSIS_MAX_ROWS);
	struct activity *row;
	for (uint32_t i = 0; (row = table_row(&analysis->blocker_edges, i)); i++) {
		const struct activity *wait = table_row(&analysis->activities, row->waiter);
		if (is_working(analysis, analysis_thread(analysis, wait->thread_index),
			       activity_info(analysis, wait)))
			table_intern(&blockers,
				     &(struct thread_at_site){row->thread_index,
							      activity_info(analysis, row)->site});
	}
	for (uint32_t i = 0; blockers.count && (row = table_row(&analysis->activities, i)); i++) {
		const struct stack_info *info = activity_info(analysis, row);
		row->is_waited_for =
			info->kind > ACTIVITY_IDLE &&
			table_find(&blockers, &(struct thread_at_site){row->thread_index,
								       info->site}) != TABLE_NONE;
	}
}

static void form_groups(struct thread_analysis *analysis, const string_id *subjects)
{
	struct activity *row;
	for (uint32_t i = 0; (row = table_row(&analysis->activities, i)); i++) {
		const struct stack_info *info = activity_info(analysis, row);
		struct activity_group key = group_key(analysis, row, subjects);
		if (row->is_waited_for ||
		    is_working(analysis, analysis_thread(analysis, row->thread_index), info))
			row->group = table_intern(&analysis->groups, &key);
		analysis->working += row->group == TABLE_NONE ? 0 : row->threads;
	}
	double scale = analysis->is_scaled || analysis->working <= 0
			       ? 1
			       : UNSCALED_WORKING_THREADS / analysis->working;
	analysis->working *= scale;
	for (uint32_t i = 0; (row = table_row(&analysis->activities, i)); i++) {
		struct activity_group *group = table_row(&analysis->groups, row->group);
		row->threads *= scale;
		if (!group)
			continue;
		group->threads += row->threads;
		if (group->kind == ACTIVITY_RUNNING) {
			analysis->running += row->threads;
			analysis->running_virtual +=
				analysis_thread(analysis, row->thread_index)->is_virtual
					? row->threads
					: 0;
		}
		analysis->working_samples += row->samples;
		analysis_thread(analysis, row->thread_index)->working += row->threads;
		analysis_thread_pool(analysis, row->thread_index)->working += row->threads;
	}
	for (uint32_t i = 0; (row = table_row(&analysis->blocker_edges, i)); i++) {
		struct activity_group key = group_key(analysis, row, subjects);
		row->group = table_find(&analysis->groups, &key);
	}
}

static void form_wait_sites(struct thread_analysis *analysis)
{
	struct activity *row;
	for (uint32_t i = 0; (row = table_row(&analysis->activities, i)); i++) {
		const struct stack_info *info = activity_info(analysis, row);
		if (!row->waits.count || !info->site ||
		    (!activity_is_waiting(info->kind) && info->kind != ACTIVITY_IDLE) ||
		    activity_stack(analysis, row)->state == STATE_RUNNABLE)
			continue;
		struct wait_site key = {model_stack(analysis->model, info->site)->frame,
					(uint16_t)info->kind, row->group == TABLE_NONE,
					.threads = 0};
		row->wait_site = table_intern(&analysis->wait_sites, &key);
		struct wait_site *site = table_row(&analysis->wait_sites, row->wait_site);
		if (!site)
			continue;
		site->threads += row->threads;
		wait_times_add(&site->waits, &row->waits);
	}
}

int thread_analysis_init(struct thread_analysis *analysis, const struct view *view,
			 const struct roles *roles, struct error *err)
{
	const size_t activity_key = offsetof(struct activity, group);
	*analysis = (struct thread_analysis){
		.java_cores = view->model.profiles[PROFILE_CPU].taken ? 0 : -1,
		.view = view,
		.model = &view->model,
		.metrics = jvm_metrics_of(view),
		.stack_states = table_of(sizeof(struct stack_state),
					 offsetof(struct stack_state, info), ANALYSIS_MAX_ROWS),
		.thread_infos =
			table_of(sizeof(struct thread_info), sizeof(uint64_t), ANALYSIS_MAX_ROWS),
		.pools = table_of(sizeof(struct thread_pool), sizeof(string_id), ANALYSIS_MAX_ROWS),
		.activities = table_of(sizeof(struct activity), activity_key, ANALYSIS_MAX_ROWS),
		.blocker_edges = table_of(sizeof(struct activity), activity_key, ANALYSIS_MAX_ROWS),
		.groups = table_of(sizeof(struct activity_group),
				   offsetof(struct activity_group, site), ANALYSIS_MAX_ROWS),
		.wait_sites = table_of(sizeof(struct wait_site),
				       offsetof(struct wait_site, threads), ANALYSIS_MAX_ROWS),
	};
	strings_init(&analysis->pool_names);
	if (classifier_init(&analysis->classifier, analysis->model, roles, err) < 0)
		return -1;
	AUTO_FREE string_id *subjects =
		calloc(analysis->classifier.methods.rows.count, sizeof *subjects);
	analysis->sample_order = sample_order_of(analysis->model, &analysis->classifier.methods);
	if (!subjects || !analysis->sample_order)
		return error_no_memory(err);
	if (ingest_capture(analysis, subjects, err) < 0)
		return -1;
	form_pools(analysis);
	if (analysis->pools.overflow)
		return error_no_memory(err);
	read_backlogs(analysis);
	mark_idle_threads(analysis);
	mark_waited_for(analysis);
	form_groups(analysis, subjects);
	form_wait_sites(analysis);
	return blame_assign(analysis, err);
}

void thread_analysis_deinit(struct thread_analysis *analysis)
{
	classifier_deinit(&analysis->classifier);
	strings_deinit(&analysis->pool_names);
	struct table *tables[] = {&analysis->stack_states,  &analysis->thread_infos,
				  &analysis->pools,	    &analysis->activities,
				  &analysis->blocker_edges, &analysis->groups,
				  &analysis->wait_sites};
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		table_deinit(tables[i]);
	free(analysis->ranked_groups);
	free(analysis->sample_order);
	analysis->ranked_groups = analysis->sample_order = NULL;
}

const struct thread_info *analysis_find_thread(const struct thread_analysis *analysis, uint64_t key)
{
	return analysis_thread(analysis, table_find(&analysis->thread_infos, &key));
}

bool dump_node_is_working(const struct thread_analysis *analysis, const struct dump_graph *graph,
			  uint32_t node)
{
	const struct dump_node *seen = &graph->nodes[node];
	struct stack_info info =
		classify_stack(&analysis->classifier, seen->stack, seen->state, true);
	uint64_t key = dump_node_thread_key(analysis->model, graph, node);
	return is_working(analysis, analysis_find_thread(analysis, key), &info);
}

static bool off_cpu_sample_is_idle(const struct classifier *classifier, const struct sample *sample)
{
	if (sample->state == STATE_RUNNABLE)
		return false;
	enum activity_kind kind =
		classify_stack(classifier, sample->stack, sample->state, false).kind;
	return kind == ACTIVITY_IDLE || kind == ACTIVITY_NO_JAVA_FRAMES;
}

bool wall_sample_is_idle(const struct thread_analysis *analysis, const struct sample *sample)
{
	if (sample->profile == PROFILE_OFF_CPU)
		return off_cpu_sample_is_idle(&analysis->classifier, sample);
	if (sample->profile != PROFILE_WALL)
		return false;
	uint64_t key = thread_key(analysis->model, sample->thread);
	struct stack_state stack_state = {.stack = sample->stack, .state = sample->state};
	struct activity wanted = {.thread_index = table_find(&analysis->thread_infos, &key),
				  .stack_state = table_find(&analysis->stack_states, &stack_state)};
	const struct activity *activity =
		table_row(&analysis->activities, table_find(&analysis->activities, &wanted));
	if (!activity || activity->group != TABLE_NONE)
		return false;
	return activity_info(analysis, activity)->kind != ACTIVITY_NO_JAVA_FRAMES ||
	       (sample->state != STATE_RUNNABLE && sample->state != STATE_UNKNOWN);
}

bool thread_is_stuck(const struct thread_info *thread_info)
{
	return thread_info && thread_info->dumps > 1 && !thread_info->has_progressed;
}

const char *analysis_thread_name(const struct thread_analysis *analysis, uint32_t thread_index)
{
	thread_id thread = analysis_thread(analysis, thread_index)->thread;
	return model_text(analysis->model, model_thread(analysis->model, thread)->name);
}

uint64_t thread_count_at_end(const struct model *model)
{
	uint32_t dumps = model_dump_count(model);
	int64_t in_dump = dumps ? model_dump(model, dumps - 1)->thread_count : 0;
	return (uint64_t)MAX(model_fact_number(model, FACT_THREADS, 0), in_dump);
}
