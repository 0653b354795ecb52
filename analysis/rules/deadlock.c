/*
 * The rule for deadlocks: cycles in the wait-for graph of a thread dump, through any kind of wait.
 */
#include <string.h>

#include "analysis/rules/describe.h"
#include "analysis/rules/preconditions.h"
#include "core/cycles.h"

#define MAX_CYCLES 8
#define MEMBERS_SHOWN (FINDING_MAX_EVIDENCE - 2)

struct link {
	uint32_t end;  /* the last node of its chain of holders, or a node of the chain's cycle */
	bool is_guess; /* the node's holder is guessed, not recorded */
};

struct search {
	struct rule_context *ctx;
	struct dump_graph dump;
	struct link *links; /* by node */
	bool *is_stuck;	    /* by thread index */
	uint32_t cycle_count;
};

static struct stack_info stack_info_at(const struct search *search, uint32_t n)
{
	const struct dump_node *node = &search->dump.nodes[n];
	return classify_stack(search->ctx->classifier, node->stack, node->state, true);
}

static uint32_t thread_index_at(const struct search *search, uint32_t n)
{
	uint64_t key = dump_node_thread_key(search->ctx->model, &search->dump, n);
	return table_find(&search->ctx->analysis->thread_infos, &key);
}

static bool is_stuck(const struct search *search, uint32_t n)
{
	return thread_index_at(search, n) != TABLE_NONE &&
	       search->is_stuck[thread_index_at(search, n)];
}

/* Samples can tell one long wait from many short ones. Thread dumps hardly can. */
static void find_stuck_threads(struct search *search)
{
	const struct thread_analysis *analysis = search->ctx->analysis;
	const struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++)
		search->is_stuck[activity->thread_index] |=
			activity->waits.count ? activity_lasts_throughout(analysis, activity)
					      : thread_is_stuck(analysis_thread(
							analysis, activity->thread_index));
}

/* Returns false for lack of memory. */
static bool find_chain_ends(struct search *search)
{
	uint32_t count = search->dump.count;
	AUTO_FREE uint32_t *holders = calloc((size_t)count + 1, sizeof *holders);
	AUTO_FREE uint32_t *ends = calloc((size_t)count + 1, sizeof *ends);
	if (!holders || !ends)
		return false;
	for (uint32_t n = 0; n < count; n++)
		holders[n] = search->dump.nodes[n].holder;
	cycles_find(holders, count, ends);
	for (uint32_t n = 0; n < count; n++)
		search->links[n].end = ends[n];
	return true;
}

/* The outermost frame of the application. */
static stack_id find_entry(const struct classifier *classifier, stack_id stack)
{
	stack_id entry = 0;
	for (; (stack = stack_nearest(classifier, stack, ORIGIN_UNKNOWN_LIBRARY));
	     stack = stack_caller(classifier, stack))
		entry = stack;
	return entry;
}

/*
 * Whether thread `n`, which waits for thread `end`, is probably the one that `end` waits for.
 * Nothing records which thread should complete a future, empty a queue or release a read lock. For
 * a future or a queue, `n` must be a task of the class in which `end` waits. For a lock, it is
 * enough that `n` is in another method of that class.
 */
static bool could_release(const struct search *search, uint32_t n, uint32_t end)
{
	const struct classifier *classifier = search->ctx->classifier;
	const struct thread_analysis *analysis = search->ctx->analysis;
	struct stack_info waiter = stack_info_at(search, end);
	const struct method_info *site = stack_method_info(classifier, waiter.site);
	stack_id stack = search->dump.nodes[n].stack;
	if (site->code_origin < ORIGIN_UNKNOWN_LIBRARY ||
	    stack_has_method(classifier, stack, stack_method(classifier, waiter.site)))
		return false;
	if (waiter.kind == ACTIVITY_LOCK)
		return is_stuck(search, end) &&
		       stack_nearest_in_class(classifier, stack, site->class);
	bool is_only_dump = analysis->dumps == 1 && !analysis->is_timed;
	return activity_is_waiting(waiter.kind) && waiter.kind <= ACTIVITY_CONDITION &&
	       (is_stuck(search, end) || (is_only_dump && waiter.kind == ACTIVITY_FUTURE)) &&
	       stack_method_info(classifier, find_entry(classifier, stack))->class == site->class;
}

static void guess_releasers(struct search *search)
{
	struct dump_node *nodes = search->dump.nodes;
	for (uint32_t n = 0; n < search->dump.count; n++) {
		uint32_t end = search->links[n].end;
		if (end != n && nodes[end].holder == TABLE_NONE &&
		    nodes[end].state == STATE_WAITING && could_release(search, n, end)) {
			nodes[end].holder = n;
			search->links[end].is_guess = true;
		}
	}
}

static stack_id find_initialiser(const struct search *search, uint32_t n)
{
	const struct classifier *classifier = search->ctx->classifier;
	stack_id at = search->dump.nodes[n].stack;
	while (at && strcmp(model_text(classifier->model, stack_frame(classifier, at)->name),
			    "<clinit>") != 0)
		at = stack_caller(classifier, at);
	return at;
}

/* Older JDKs do not say for which class a thread waits, so pair two waiting static initialisers. */
static void guess_initialisers(struct search *search)
{
	struct dump_node *nodes = search->dump.nodes;
	uint32_t first = TABLE_NONE;
	for (uint32_t n = 0; n < search->dump.count; n++) {
		if (nodes[n].awaits != AWAITS_CLASS || nodes[n].subject ||
		    !find_initialiser(search, n))
			continue;
		if (first != TABLE_NONE) {
			nodes[first].holder = n;
			nodes[n].holder = first;
			search->links[first].is_guess = search->links[n].is_guess = true;
			return;
		}
		first = n;
	}
}

/* Lock holder samples cover only the locks and futures of platform threads. */
static bool is_invisible_to_samples(const struct search *search, uint32_t n)
{
	const struct dump_node *node = &search->dump.nodes[n];
	return search->links[n].is_guess || node->awaits == AWAITS_CLASS ||
	       (node->thread->flags | search->dump.nodes[node->holder].thread->flags) &
		       DUMP_THREAD_VIRTUAL;
}

/* A thread that repeats a short wait can be in it in every dump, so samples decide if there are
 * any. */
static bool is_confirmed_waiting(const struct search *search, uint32_t n)
{
	const struct dump_node *node = &search->dump.nodes[n];
	const struct thread_info *thread =
		analysis_thread(search->ctx->analysis, thread_index_at(search, n));
	return node->is_steady ||
	       (is_stuck(search, n) && (node->is_read_twice || thread_is_stuck(thread)));
}

/*
 * A thread dump is consistent: the JVM took it at a safepoint, or jdiag read its cycles twice. A
 * lock holder sample is from another moment. So a cycle that depends on a sample counts only if
 * all of its threads were seen to keep waiting.
 */
static bool is_confirmed(const struct search *search, uint32_t first)
{
	bool needs_sample = false, all_confirmed = true;
	uint32_t at = first;
	do {
		const struct dump_node *node = &search->dump.nodes[at];
		needs_sample |= node->is_sampled;
		all_confirmed &=
			is_confirmed_waiting(search, at) || is_invisible_to_samples(search, at);
		at = node->holder;
	} while (at != first);
	return !needs_sample || all_confirmed;
}

static const char *thread_name_at(const struct search *search, uint32_t n)
{
	const struct model *model = search->ctx->model;
	uint32_t thread_index = thread_index_at(search, n);
	return thread_index != TABLE_NONE
		       ? analysis_thread_name(search->ctx->analysis, thread_index)
		       : model_text(
				 model,
				 model_thread(model, search->dump.nodes[n].thread->thread)->name);
}

static void add_wait_evidence(struct search *search, struct finding *finding, uint32_t n)
{
	struct rule_context *ctx = search->ctx;
	const struct dump_node *node = &search->dump.nodes[n];
	struct stack_info info = stack_info_at(search, n);
	const char *subject = describe_class(ctx, node->subject), *awaited;
	const char *probably = search->links[n].is_guess ? "probably " : "";
	if (node->awaits == AWAITS_CLASS)
		awaited = rule_format(ctx, "%s%s, %sbeing initialised by",
				      *subject ? "the class " : "a class", subject, probably);
	else if (info.kind != ACTIVITY_LOCK && (info.kind == ACTIVITY_FUTURE || *probably))
		awaited = rule_format(ctx, "%s, %sexpected from",
				      info.kind == ACTIVITY_FUTURE ? "a result" : "a notification",
				      probably);
	else
		awaited = rule_format(ctx, "the %s%s%s, %sheld by",
				      node->awaits == AWAITS_MONITOR ? "monitor" : "lock",
				      *subject ? " " : "", subject, probably);
	add_evidence(ctx, finding, "\"%s\" in %s waits for %s %s", thread_name_at(search, n),
		     info.site ? describe_frame(ctx, finding, info.site) : "an unknown method",
		     awaited,
		     node->holder == n
			     ? "itself"
			     : rule_format(ctx, "\"%s\"", thread_name_at(search, node->holder)));
	add_cause(ctx, finding, info.site);
}

/*
 * Gives the candidate the waits of all threads in the cycle or blocked by it. Returns their count.
 */
static uint32_t set_blocked_threads(const struct search *search, uint32_t end,
				    struct candidate *candidate)
{
	const struct thread_analysis *analysis = search->ctx->analysis;
	struct thread_at_site {
		uint32_t thread_index;
		method_id site;
	} key;
	AUTO_TABLE struct table keys = table_of(sizeof key, sizeof key, ANALYSIS_MAX_ROWS);
	uint32_t count = 0;
	for (uint32_t n = 0; n < search->dump.count; n++) {
		if (search->links[n].end != end)
			continue;
		count++;
		key.thread_index = thread_index_at(search, n);
		key.site = stack_method(&analysis->classifier, stack_info_at(search, n).site);
		table_intern(&keys, &key);
	}
	AUTO_ACTIVITY_SET struct activity_set blocked = activity_set_of(analysis);
	const struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++) {
		key.thread_index = activity->thread_index;
		key.site = stack_method(&analysis->classifier,
					activity_info(analysis, activity)->site);
		if (table_find(&keys, &key) != TABLE_NONE)
			activity_set_add(&blocked, activity);
	}
	candidate_set_subject(candidate, &blocked);
	return count;
}

static bool is_in_jvm_report(const struct search *search, uint32_t n)
{
	const struct dump *dump = search->dump.dump;
	for (uint32_t i = 0; i < dump->wait_count; i++)
		if (model_dump_wait(search->ctx->model, dump, i)->waiter == n)
			return true;
	return false;
}

static void report_cycle(struct search *search, uint32_t first)
{
	struct rule_context *ctx = search->ctx;
	struct candidate *candidate = rule_report(ctx, SEVERITY_CRITICAL, "", "");
	struct finding *finding = &candidate->finding;
	uint32_t members = 0, at = first;
	bool is_guess = false, has_class = false, has_future = false;
	do {
		if (members++ < MEMBERS_SHOWN)
			add_wait_evidence(search, finding, at);
		is_guess |= search->links[at].is_guess;
		has_class |= search->dump.nodes[at].awaits == AWAITS_CLASS;
		has_future |= stack_info_at(search, at).kind >= ACTIVITY_PERMIT;
		at = search->dump.nodes[at].holder;
	} while (at != first);

	uint32_t behind = set_blocked_threads(search, first, candidate) - members;
	finding->numbers.count = members;
	finding->title = rule_format(ctx, "%s of %s", is_guess ? "Probable deadlock" : "Deadlock",
				     format_plural(members, "thread").text);
	if (behind)
		add_evidence(ctx, finding, "%s blocked by it",
			     format_plural(behind, "more thread").text);
	if (!is_in_jvm_report(search, first))
		add_evidence(ctx, finding,
			     "The thread dump's own deadlock report does not list it");
	const char *fix = "Then change the code to take the locks in one order.";
	if (has_class)
		fix = "Then break the cycle between the static initialisers, or load those "
		      "classes at start-up.";
	else if (members == 1)
		fix = "Then change the code to release the read lock before it takes the write "
		      "lock.";
	else if (has_future)
		fix = "Then change the code to release the lock before it waits for the other "
		      "thread.";
	finding->next = rule_format(ctx, "Restart the JVM; the threads will not continue. %s", fix);
}

/* Returns false for lack of memory. */
static bool find_cycles(struct search *search)
{
	find_stuck_threads(search);
	guess_initialisers(search);
	if (!find_chain_ends(search))
		return false;
	guess_releasers(search);
	if (!find_chain_ends(search))
		return false;
	for (uint32_t n = 0; n < search->dump.count && search->cycle_count < MAX_CYCLES; n++) {
		if (search->links[n].end == n && search->dump.nodes[n].holder != TABLE_NONE &&
		    is_confirmed(search, n)) {
			report_cycle(search, n);
			search->cycle_count++;
		}
	}
	return true;
}

/* Returns the number of deadlocks. */
static uint32_t examine_dump(struct rule_context *ctx, const struct dump *dump)
{
	AUTO_FREE struct link *links = calloc((size_t)dump->thread_count + 1, sizeof *links);
	AUTO_FREE bool *is_stuck =
		calloc((size_t)ctx->analysis->thread_infos.count + 1, sizeof *is_stuck);
	struct search search = {ctx, .links = links, .is_stuck = is_stuck};
	if (!links || !is_stuck ||
	    dump_graph_init(&search.dump, ctx->model, dump, &(struct error){0}) < 0 ||
	    !find_cycles(&search))
		ctx->is_out_of_memory = true;
	dump_graph_deinit(&search.dump);
	return search.cycle_count;
}

static void find_deadlocks(struct rule_context *ctx)
{
	const struct dump *last = view_last_dump(ctx->analysis->view);
	const struct dump *with_virtual = ctx->analysis->last_with_virtual;
	uint32_t count = last ? examine_dump(ctx, last) : 0;
	if (!count && with_virtual && with_virtual != last)
		examine_dump(ctx, with_virtual);
}

const struct verdict_rule rule_deadlock = {
	.kind = "deadlock",
	.profile = PROFILE_WALL,
	.check = "deadlock",
	.unavailable_reason = needs_dumps,
	.apply = find_deadlocks,
};
