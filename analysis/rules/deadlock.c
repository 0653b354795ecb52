/* Cycles through any kind of wait, in the last thread dump. */
#include <string.h>

#include "analysis/rules/rules.h"
#include "core/cycles.h"

#define CYCLES_MAX 8
#define MEMBERS_SHOWN (FINDING_MAX_EVIDENCE - 2)

struct link {
	uint32_t end; /* where its chain of holders stops, or a node of the cycle it runs into */
	bool is_guess;
};

struct graph {
	struct rule_context *ctx;
	struct dump_graph graph;
	struct link *links;
	bool *is_stuck; /* by person */
};

static struct stack_info stance_at(const struct graph *graph, uint32_t n)
{
	const struct dump_node *node = &graph->graph.nodes[n];
	return classify_stack(graph->ctx->classifier, node->stack, node->state, true);
}

static uint32_t person_at(const struct graph *graph, uint32_t n)
{
	uint64_t key = dump_node_thread_key(graph->ctx->model, &graph->graph, n);
	return table_find(&graph->ctx->analysis->thread_infos, &key);
}

static bool is_stuck(const struct graph *graph, uint32_t n)
{
	return person_at(graph, n) != TABLE_NONE && graph->is_stuck[person_at(graph, n)];
}

/* Samples tell a wait that goes on from one that comes back, which dumps hardly can. */
static void find_the_stuck(struct graph *graph)
{
	const struct thread_analysis *analysis = graph->ctx->analysis;
	const struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++)
		graph->is_stuck[activity->thread_index] |=
			activity->waits ? activity->longest_ns >= analysis->duration_ns / 10 * 9
					: thread_is_stuck(analysis_thread(analysis,
									  activity->thread_index));
}

/* Returns false for lack of memory. */
static bool find_ends(struct graph *graph)
{
	uint32_t count = graph->graph.count;
	AUTO_FREE uint32_t *holders = calloc((size_t)count + 1, sizeof *holders);
	AUTO_FREE uint32_t *ends = calloc((size_t)count + 1, sizeof *ends);
	if (!holders || !ends)
		return false;
	for (uint32_t n = 0; n < count; n++)
		holders[n] = graph->graph.nodes[n].holder;
	cycles_find(holders, count, ends);
	for (uint32_t n = 0; n < count; n++)
		graph->links[n].end = ends[n];
	return true;
}

/* Where the thread came into the application. */
static stack_id find_entry(const struct classifier *classifier, stack_id stack)
{
	stack_id entry = 0;
	for (; (stack = stack_nearest(classifier, stack, ORIGIN_UNKNOWN_LIBRARY));
	     stack = stack_caller(classifier, stack))
		entry = stack;
	return entry;
}

/*
 * Nothing records who is to complete a future, empty a queue or release a read lock. But a thread
 * that waits for `end`, and that its class started as a helper, is probably the one; for a lock,
 * any other method of that class will do.
 */
static bool could_release(const struct graph *graph, uint32_t n, uint32_t end)
{
	const struct classifier *classifier = graph->ctx->classifier;
	const struct thread_analysis *analysis = graph->ctx->analysis;
	struct stack_info waiter = stance_at(graph, end);
	const struct method_info *site = stack_method_info(classifier, waiter.site);
	stack_id stack = graph->graph.nodes[n].stack;
	if (site->code_origin < ORIGIN_UNKNOWN_LIBRARY ||
	    stack_has_method(classifier, stack, stack_method(classifier, waiter.site)))
		return false;
	if (waiter.kind == ACTIVITY_LOCK)
		return is_stuck(graph, end) &&
		       stack_nearest_in_class(classifier, stack, site->class);
	bool is_only_dump = analysis->dumps == 1 && !analysis->is_timed;
	return activity_is_waiting(waiter.kind) && waiter.kind <= ACTIVITY_CONDITION &&
	       (is_stuck(graph, end) || (is_only_dump && waiter.kind == ACTIVITY_FUTURE)) &&
	       stack_method_info(classifier, find_entry(classifier, stack))->class == site->class;
}

static void guess_releasers(struct graph *graph)
{
	struct dump_node *nodes = graph->graph.nodes;
	for (uint32_t n = 0; n < graph->graph.count; n++) {
		uint32_t end = graph->links[n].end;
		if (end != n && nodes[end].holder == TABLE_NONE &&
		    nodes[end].state == STATE_WAITING && could_release(graph, n, end)) {
			nodes[end].holder = n;
			graph->links[end].is_guess = true;
		}
	}
}

static stack_id find_initialiser(const struct graph *graph, uint32_t n)
{
	const struct classifier *classifier = graph->ctx->classifier;
	stack_id at = graph->graph.nodes[n].stack;
	while (at && strcmp(model_text(classifier->model, stack_frame(classifier, at)->name),
			    "<clinit>") != 0)
		at = stack_caller(classifier, at);
	return at;
}

/* Older JDKs do not say for which class a thread waits. Two initialisers that do are enough. */
static void guess_initialisers(struct graph *graph)
{
	struct dump_node *nodes = graph->graph.nodes;
	uint32_t first = TABLE_NONE;
	for (uint32_t n = 0; n < graph->graph.count; n++) {
		if (nodes[n].awaits != AWAITS_CLASS || nodes[n].subject ||
		    !find_initialiser(graph, n))
			continue;
		if (first != TABLE_NONE) {
			nodes[first].holder = n;
			nodes[n].holder = first;
			graph->links[first].is_guess = graph->links[n].is_guess = true;
			return;
		}
		first = n;
	}
}

/* Samples know only of platform threads' locks and futures. */
static bool is_beyond_samples(const struct graph *graph, uint32_t n)
{
	const struct dump_node *node = &graph->graph.nodes[n];
	return graph->links[n].is_guess || node->awaits == AWAITS_CLASS ||
	       (node->thread->flags | graph->graph.nodes[node->holder].thread->flags) &
		       DUMP_THREAD_VIRTUAL;
}

static bool is_seen_to_stay(const struct graph *graph, uint32_t n)
{
	const struct dump_node *node = &graph->graph.nodes[n];
	return node->is_steady || (node->is_read_twice && is_stuck(graph, n)) ||
	       thread_is_stuck(analysis_thread(graph->ctx->analysis, person_at(graph, n)));
}

/*
 * A dump's own facts are of one moment, or its reader has read them again. A sample is of another
 * moment, so a cycle that needs one counts only if all of its members were seen to stay.
 */
static bool is_lasting(const struct graph *graph, uint32_t first)
{
	bool needs_sample = false, all_stay = true;
	uint32_t at = first;
	do {
		const struct dump_node *node = &graph->graph.nodes[at];
		needs_sample |= node->is_sampled;
		all_stay &= is_seen_to_stay(graph, at) || is_beyond_samples(graph, at);
		at = node->holder;
	} while (at != first);
	return !needs_sample || all_stay;
}

static const char *say_name(const struct graph *graph, uint32_t n)
{
	const struct model *model = graph->ctx->model;
	uint32_t thread_index = person_at(graph, n);
	return thread_index != TABLE_NONE
		       ? analysis_thread_name(graph->ctx->analysis, thread_index)
		       : model_text(
				 model,
				 model_thread(model, graph->graph.nodes[n].thread->thread)->name);
}

static void describe_step(struct graph *graph, struct finding *finding, uint32_t n)
{
	struct rule_context *ctx = graph->ctx;
	const struct dump_node *node = &graph->graph.nodes[n];
	struct stack_info info = stance_at(graph, n);
	const char *subject = say_class(ctx, node->subject), *wish;
	const char *doubt = graph->links[n].is_guess ? "probably " : "";
	if (node->awaits == AWAITS_CLASS)
		wish = say(ctx, "%s%s, %sbeing initialised by", *subject ? "the class " : "a class",
			   subject, doubt);
	else if (info.kind != ACTIVITY_LOCK && (info.kind == ACTIVITY_FUTURE || *doubt))
		wish = say(ctx, "%s, %sdue from",
			   info.kind == ACTIVITY_FUTURE ? "a result" : "a signal", doubt);
	else
		wish = say(ctx, "the %s%s%s, %sheld by",
			   node->awaits == AWAITS_MONITOR ? "monitor" : "lock", *subject ? " " : "",
			   subject, doubt);
	give_evidence(ctx, finding, "\"%s\" in %s waits for %s %s", say_name(graph, n),
		      info.site ? say_place(ctx, info.site) : "an unknown place", wish,
		      node->holder == n ? "itself"
					: say(ctx, "\"%s\"", say_name(graph, node->holder)));
	name_cause(ctx, finding, info.site);
}

/* Returns how many threads are in the cycle or behind it, and their weight in `threads`. */
static uint32_t explain_the_caught(struct graph *graph, uint32_t end, double *threads)
{
	struct thread_analysis *analysis = graph->ctx->analysis;
	struct place {
		uint32_t thread_index;
		method_id site;
	};
	AUTO_TABLE struct table places =
		table_of(sizeof(struct place), sizeof(struct place), ANALYSIS_MAX_ROWS);
	uint32_t count = 0;
	for (uint32_t n = 0; n < graph->graph.count; n++) {
		if (graph->links[n].end != end)
			continue;
		count++;
		table_intern(&places, &(struct place){person_at(graph, n),
						      stack_method(&analysis->classifier,
								   stance_at(graph, n).site)});
	}
	AUTO_ACTIVITY_SET struct activity_set caught = activity_set_of(analysis);
	struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++) {
		struct place place = {activity->thread_index,
				      stack_method(&analysis->classifier,
						   activity_info(analysis, activity)->site)};
		if (table_find(&places, &place) != TABLE_NONE)
			activity_set_add(&caught, activity);
	}
	*threads = activity_set_explain(&caught);
	return count;
}

static bool is_in_jvm_report(const struct graph *graph, uint32_t n)
{
	const struct dump *dump = graph->graph.dump;
	for (uint32_t i = 0; i < dump->wait_count; i++)
		if (model_dump_wait(graph->ctx->model, dump, i)->waiter == n)
			return true;
	return false;
}

static void report_cycle(struct graph *graph, uint32_t first)
{
	struct rule_context *ctx = graph->ctx;
	struct finding *finding = inquiry_report(ctx, "deadlock", SEVERITY_CRITICAL, "", NULL);
	uint32_t members = 0, at = first;
	bool is_guess = false, has_class = false, has_future = false;
	do {
		if (members++ < MEMBERS_SHOWN)
			describe_step(graph, finding, at);
		is_guess |= graph->links[at].is_guess;
		has_class |= graph->graph.nodes[at].awaits == AWAITS_CLASS;
		has_future |= stance_at(graph, at).kind >= ACTIVITY_PERMIT;
		at = graph->graph.nodes[at].holder;
	} while (at != first);

	double threads;
	uint32_t behind = explain_the_caught(graph, first, &threads) - members;
	finding->title = say(ctx, "%s of %s", is_guess ? "Probable deadlock" : "Deadlock",
			     format_plural(members, "thread").text);
	if (behind)
		give_evidence(ctx, finding, "%s stuck behind it",
			      format_plural(behind, "more thread").text);
	if (!is_in_jvm_report(graph, first))
		give_evidence(ctx, finding, "The dump's own deadlock report does not have it");
	finding->next = "It will not clear: restart the JVM. Then take the locks in one order.";
	if (has_class)
		finding->next =
			"It will not clear: restart the JVM. Then break the cycle between the "
			"static initialisers, or load those classes at start-up.";
	else if (members == 1)
		finding->next = "It will not clear: restart the JVM. A read lock must be released "
				"before the write lock is taken.";
	else if (has_future)
		finding->next = "Restart the JVM. Then release the lock before waiting for the "
				"other thread.";
	inquiry_weigh(ctx, finding, threads);
}

/* Returns false for lack of memory. */
static bool examine(struct graph *graph)
{
	find_the_stuck(graph);
	guess_initialisers(graph);
	if (!find_ends(graph))
		return false;
	guess_releasers(graph);
	if (!find_ends(graph))
		return false;
	for (uint32_t n = 0, found = 0; n < graph->graph.count && found < CYCLES_MAX; n++) {
		if (graph->links[n].end == n && graph->graph.nodes[n].holder != TABLE_NONE &&
		    is_lasting(graph, n)) {
			report_cycle(graph, n);
			found++;
		}
	}
	return true;
}

static void examine_dump(struct rule_context *ctx, const struct dump *dump)
{
	AUTO_FREE struct link *links = calloc((size_t)dump->thread_count + 1, sizeof *links);
	AUTO_FREE bool *is_stuck =
		calloc((size_t)ctx->analysis->thread_infos.count + 1, sizeof *is_stuck);
	struct graph graph = {ctx, {0}, links, is_stuck};
	if (!links || !is_stuck ||
	    dump_graph_init(&graph.graph, ctx->model, dump, &(struct error){0}) < 0 ||
	    !examine(&graph))
		ctx->lacks_memory = true;
	dump_graph_deinit(&graph.graph);
}

void rule_deadlock(struct rule_context *ctx)
{
	const struct dump *last = view_last_dump(ctx->analysis->view);
	const struct dump *with_virtual = ctx->analysis->last_with_virtual;
	if (last)
		examine_dump(ctx, last);
	if (with_virtual && with_virtual != last && !inquiry_find(ctx, "deadlock"))
		examine_dump(ctx, with_virtual);
}
