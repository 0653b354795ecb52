#include "report/text/dump_summary.h"

#include <sys/param.h>

#include "core/format.h"
#include "report/text/dump_list_text.h"
#include "report/text/frame_text.h"
#include "report/text/paragraph.h"

#define MAX_NAMES 3
#define MAX_BUSY_THREADS 10
#define NOTABLE_CORES 0.005

enum group_kind {
	GROUP_HOLDER,
	GROUP_WORKING,
	GROUP_IDLE,
	GROUP_NO_STACK,
};

struct thread_group {
	stack_id stack;
	uint32_t holder; /* the node of the thread that its threads wait for */
	uint32_t self;	 /* a lock holder's node, which keeps it in its own group */
	uint8_t state;
	uint8_t is_virtual;
	uint16_t kind;

	uint32_t first;
	uint32_t count;
	uint32_t stuck;
	uint32_t stuck_dumps; /* the fewest thread dumps that any stuck thread is in */
	uint32_t waiters;
	string_id awaited; /* the class of the lock that the waiters want */
	double cores;
	uint32_t name_count;
	string_id names[MAX_NAMES];
};

struct waiters {
	uint32_t count;
	string_id subject;
};

struct summary {
	const struct thread_analysis *analysis;
	const struct model *model;
	struct dump_graph graph;
	struct buffer *out;
};

static double cores_of(const struct thread_analysis *analysis, const struct thread_info *thread)
{
	if (!thread || thread->dumps < 2 || thread->first_cpu_ns < 0 ||
	    analysis->duration_ns <= 0 || thread->last_cpu_ns < thread->first_cpu_ns)
		return 0;
	return (double)(thread->last_cpu_ns - thread->first_cpu_ns) / (double)analysis->duration_ns;
}

static string_id name_of(const struct summary *summary, uint32_t n)
{
	return model_thread(summary->model, summary->graph.nodes[n].thread->thread)->name;
}

static void add_to_group(const struct summary *summary, uint32_t n, struct waiters waiters,
			 struct table *groups)
{
	const struct thread_analysis *analysis = summary->analysis;
	const struct dump_node *node = &summary->graph.nodes[n];
	const struct thread_info *thread = analysis_find_thread(
		analysis, dump_node_thread_key(summary->model, &summary->graph, n));
	struct thread_group fresh = {
		.stack = node->stack,
		.holder = node->holder,
		.self = waiters.count ? n : TABLE_NONE,
		.state = node->stack && !node->thread->mounted_stack ? node->thread->state
								     : STATE_UNKNOWN,
		.is_virtual =
			node->thread->mounted_stack || node->thread->flags & DUMP_THREAD_VIRTUAL,
		.kind = dump_node_is_working(analysis, &summary->graph, n) ? GROUP_WORKING
									   : GROUP_IDLE,
		.first = n,
		.waiters = waiters.count,
		.awaited = waiters.subject,
	};
	if (waiters.count || !node->stack)
		fresh.kind = waiters.count ? GROUP_HOLDER : GROUP_NO_STACK;
	struct thread_group *group = table_row(groups, table_intern(groups, &fresh));
	if (!group)
		return;
	group->count++;
	if (thread_is_stuck(thread))
		group->stuck_dumps =
			group->stuck++ ? MIN(group->stuck_dumps, thread->dumps) : thread->dumps;
	group->cores += cores_of(analysis, thread);
	if (name_of(summary, n) && group->name_count < MAX_NAMES)
		group->names[group->name_count++] = name_of(summary, n);
}

static int compare_groups(const void *first, const void *second)
{
	const struct thread_group *a = first, *b = second;
	if (a->kind != b->kind)
		return a->kind - b->kind;
	if (a->waiters != b->waiters)
		return a->waiters > b->waiters ? -1 : 1;
	if (a->count != b->count)
		return a->count > b->count ? -1 : 1;
	return (a->first > b->first) - (a->first < b->first);
}

static void append_heading(const struct summary *summary, const struct thread_group *group)
{
	struct paragraph line = paragraph_begin(
		summary->out, "%s ",
		format_plural(group->count, group->is_virtual ? "virtual thread" : "thread").text);
	if (!group->stack)
		paragraph_add(&line, "without a stack");
	else if (group->state)
		paragraph_add(&line, "%s", thread_state_name(group->state));
	for (uint32_t i = 0; i < group->name_count; i++)
		paragraph_add(&line, "\"%s\"", model_text(summary->model, group->names[i]));
	if (group->name_count && group->count > group->name_count)
		paragraph_add(&line, "and %s more",
			      format_count(group->count - group->name_count).text);
	paragraph_end(&line);
}

static const char *lock_name(const struct summary *summary, string_id class)
{
	return class ? model_text(summary->model, class) : "a lock";
}

static void append_notes(const struct summary *summary, const struct thread_group *group)
{
	struct buffer *out = summary->out;
	struct paragraph line;
	if (group->waiters) {
		line = paragraph_begin(out, "  holds ");
		paragraph_add(&line, "%s,", lock_name(summary, group->awaited));
		paragraph_add(&line, "which blocks %s",
			      format_plural(group->waiters, "thread").text);
		paragraph_end(&line);
	}
	if (group->holder != TABLE_NONE) {
		line = paragraph_begin(out, "  waiting for ");
		paragraph_add(&line, "%s,",
			      lock_name(summary, summary->graph.nodes[group->first].subject));
		paragraph_add(&line, "held by \"%s\"",
			      model_text(summary->model, name_of(summary, group->holder)));
		paragraph_end(&line);
	}
	if (group->cores >= NOTABLE_CORES)
		buffer_printf(out, "  CPU: %s of a core\n", format_percent(group->cores, 1).text);
	if (group->stuck == group->count)
		buffer_printf(out, "  no progress in %u thread dumps\n", group->stuck_dumps);
	else if (group->stuck)
		buffer_printf(out, "  no progress in %u thread dumps: %s of these threads\n",
			      group->stuck_dumps, format_count(group->stuck).text);
}

static void append_frame(const struct summary *summary, stack_id stack)
{
	buffer_append_text(summary->out, "    at ");
	frame_text_append(summary->model, model_stack(summary->model, stack)->frame, summary->out);
	buffer_append_byte(summary->out, '\n');
}

/* Where an idle thread waits: the innermost frame that marks it as idle or is outside the JDK. */
static stack_id find_idle_frame(const struct classifier *classifier,
				const struct thread_group *group)
{
	for (stack_id at = group->stack; at; at = stack_caller(classifier, at))
		if (stack_method_info(classifier, at)->roles & ROLE_IDLE ||
		    stack_method_info(classifier, at)->code_origin >= ORIGIN_LIBRARY)
			return at;
	return group->stack;
}

static void append_groups(const struct summary *summary, const struct table *groups, bool idle)
{
	static const char *const headings[] = {"THREADS THAT OTHERS WAIT FOR", "WORKING THREADS",
					       "IDLE THREADS"};
	const struct thread_group *group;
	for (uint32_t i = 0; (group = table_row(groups, i)); i++) {
		bool is_brief = group->kind == GROUP_IDLE && !idle;
		bool opens = !i || group[-1].kind != group->kind;
		if (opens && group->kind < GROUP_NO_STACK)
			buffer_printf(summary->out, "\n%s%s\n", headings[group->kind],
				      is_brief ? " (--idle shows their stacks)" : "");
		else if (!is_brief)
			buffer_append_byte(summary->out, '\n');
		append_heading(summary, group);
		if (group->kind < GROUP_IDLE)
			append_notes(summary, group);
		if (is_brief)
			append_frame(summary,
				     find_idle_frame(&summary->analysis->classifier, group));
		for (stack_id at = is_brief ? 0 : group->stack; at;
		     at = model_stack(summary->model, at)->parent)
			append_frame(summary, at);
	}
}

/*
 * The CPU time between the first and the last thread dump. With only one dump, since the thread
 * started.
 */
static double cpu_ns_of(const struct thread_analysis *analysis, const struct thread_info *thread)
{
	return analysis->dumps > 1 ? cores_of(analysis, thread) * (double)analysis->duration_ns
				   : (double)thread->last_cpu_ns;
}

static void append_busy_threads(const struct thread_analysis *analysis, struct buffer *out)
{
	uint32_t top[MAX_BUSY_THREADS + 1], count = 0;
	for (uint32_t p = 0; p < analysis->thread_infos.count; p++) {
		double cpu_ns = cpu_ns_of(analysis, analysis_thread(analysis, p));
		uint32_t at = count;
		if (cpu_ns <= 0 ||
		    (analysis->dumps > 1 &&
		     cores_of(analysis, analysis_thread(analysis, p)) < NOTABLE_CORES))
			continue;
		for (; at && cpu_ns_of(analysis, analysis_thread(analysis, top[at - 1])) < cpu_ns;
		     at--)
			top[at] = top[at - 1];
		top[at] = p;
		count += count < MAX_BUSY_THREADS;
	}
	if (count)
		buffer_printf(out, "\nTHREADS BY CPU (%s)\n",
			      analysis->dumps > 1
				      ? "share of one core, from the first thread dump to the last"
				      : "since each thread started");
	for (uint32_t i = 0; i < count; i++) {
		const struct thread_info *thread = analysis_thread(analysis, top[i]);
		struct paragraph line = paragraph_begin(
			out, "  %6s  %8s  ",
			analysis->dumps > 1 ? format_percent(cores_of(analysis, thread), 1).text
					    : "",
			format_time(cpu_ns_of(analysis, thread)).text);
		paragraph_add(&line, "%s", analysis_thread_name(analysis, top[i]));
		paragraph_end(&line);
	}
}

static int append_threads(const struct summary *summary, bool idle, struct error *err)
{
	const struct dump_graph *graph = &summary->graph;
	AUTO_FREE struct waiters *waiters = calloc((size_t)graph->count + 1, sizeof *waiters);
	if (!waiters)
		return error_no_memory(err);
	for (uint32_t n = 0; n < graph->count; n++) {
		const struct dump_node *node = &graph->nodes[n];
		if (node->holder != TABLE_NONE && !waiters[node->holder].count++)
			waiters[node->holder].subject = node->subject;
	}
	AUTO_TABLE struct table groups =
		table_of(sizeof(struct thread_group), offsetof(struct thread_group, first),
			 DUMP_THREADS_MAX_ROWS);
	for (uint32_t n = 0; n < graph->count; n++)
		if (view_has_thread(summary->analysis->view, graph->nodes[n].thread->thread))
			add_to_group(summary, n, waiters[n], &groups);
	if (groups.overflow)
		return error_no_memory(err);
	if (groups.count)
		qsort(groups.rows, groups.count, sizeof(struct thread_group), compare_groups);
	append_groups(summary, &groups, idle);
	return buffer_check(summary->out, err);
}

int dump_summary_append(const struct thread_analysis *analysis, bool idle, struct buffer *out,
			struct error *err)
{
	const struct dump *dump = view_last_dump(analysis->view);
	if (!dump)
		return error_set(err, ERROR_UNSUPPORTED, "run it without --format summary",
				 "there is no thread dump to summarise");
	dump_list_text_append(analysis->view, out);
	append_busy_threads(analysis, out);
	struct summary summary = {analysis, analysis->model, {0}, out};
	int result = dump_graph_init(&summary.graph, analysis->model, dump, err) < 0
			     ? -1
			     : append_threads(&summary, idle, err);
	dump_graph_deinit(&summary.graph);
	return result;
}
