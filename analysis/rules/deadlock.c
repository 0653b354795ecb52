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
	struct inquiry *inquiry;
	struct moment moment;
	struct link *links;
	bool *is_stuck; /* by person */
};

static struct stance stance_at(const struct graph *graph, uint32_t n)
{
	const struct node *node = &graph->moment.nodes[n];
	return stance_of(graph->inquiry->cast, node->stack, node->state, true);
}

static uint32_t person_at(const struct graph *graph, uint32_t n)
{
	uint64_t key = study_key_of_node(graph->inquiry->model, &graph->moment, n);
	return table_find(&graph->inquiry->study->people, &key);
}

static bool is_stuck(const struct graph *graph, uint32_t n)
{
	return person_at(graph, n) != TABLE_NONE && graph->is_stuck[person_at(graph, n)];
}

/* Samples tell a wait that goes on from one that comes back, which dumps hardly can. */
static void find_the_stuck(struct graph *graph)
{
	const struct study *study = graph->inquiry->study;
	const struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&study->activities, i)); i++)
		graph->is_stuck[activity->person] |=
			activity->waits ? activity->longest_ns >= study->duration_ns / 10 * 9
					: study_is_still(study_person(study, activity->person));
}

/* Returns false for lack of memory. */
static bool find_ends(struct graph *graph)
{
	uint32_t count = graph->moment.count;
	AUTO_FREE uint32_t *holders = calloc((size_t)count + 1, sizeof *holders);
	AUTO_FREE uint32_t *ends = calloc((size_t)count + 1, sizeof *ends);
	if (!holders || !ends)
		return false;
	for (uint32_t n = 0; n < count; n++)
		holders[n] = graph->moment.nodes[n].holder;
	cycles_find(holders, count, ends);
	for (uint32_t n = 0; n < count; n++)
		graph->links[n].end = ends[n];
	return true;
}

/* Where the thread came into the application. */
static stack_id find_entry(const struct cast *cast, stack_id stack)
{
	stack_id entry = 0;
	for (; (stack = cast_nearest(cast, stack, MAKER_STRANGER));
	     stack = cast_caller(cast, stack))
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
	const struct cast *cast = graph->inquiry->cast;
	const struct study *study = graph->inquiry->study;
	struct stance waiter = stance_at(graph, end);
	const struct traits *site = cast_traits(cast, waiter.site);
	stack_id stack = graph->moment.nodes[n].stack;
	if (site->maker < MAKER_STRANGER ||
	    cast_has_method(cast, stack, cast_method(cast, waiter.site)))
		return false;
	if (waiter.doing == DOING_LOCK)
		return is_stuck(graph, end) && cast_nearest_in(cast, stack, site->class);
	bool is_only_dump = study->dumps == 1 && !study->is_timed;
	return doing_is_waiting(waiter.doing) && waiter.doing <= DOING_CONDITION &&
	       (is_stuck(graph, end) || (is_only_dump && waiter.doing == DOING_FUTURE)) &&
	       cast_traits(cast, find_entry(cast, stack))->class == site->class;
}

static void guess_releasers(struct graph *graph)
{
	struct node *nodes = graph->moment.nodes;
	for (uint32_t n = 0; n < graph->moment.count; n++) {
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
	const struct cast *cast = graph->inquiry->cast;
	stack_id at = graph->moment.nodes[n].stack;
	while (at && strcmp(model_text(cast->model, cast_frame(cast, at)->name), "<clinit>") != 0)
		at = cast_caller(cast, at);
	return at;
}

/* Older JDKs do not say for which class a thread waits. Two initialisers that do are enough. */
static void guess_initialisers(struct graph *graph)
{
	struct node *nodes = graph->moment.nodes;
	uint32_t first = TABLE_NONE;
	for (uint32_t n = 0; n < graph->moment.count; n++) {
		if (nodes[n].tie != TIE_CLASS || nodes[n].subject || !find_initialiser(graph, n))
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
	const struct node *node = &graph->moment.nodes[n];
	return graph->links[n].is_guess || node->tie == TIE_CLASS ||
	       (node->thread->flags | graph->moment.nodes[node->holder].thread->flags) &
		       DUMP_THREAD_VIRTUAL;
}

static bool is_seen_to_stay(const struct graph *graph, uint32_t n)
{
	const struct node *node = &graph->moment.nodes[n];
	return node->is_steady || (node->is_read_twice && is_stuck(graph, n)) ||
	       study_is_still(study_person(graph->inquiry->study, person_at(graph, n)));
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
		const struct node *node = &graph->moment.nodes[at];
		needs_sample |= node->is_sampled;
		all_stay &= is_seen_to_stay(graph, at) || is_beyond_samples(graph, at);
		at = node->holder;
	} while (at != first);
	return !needs_sample || all_stay;
}

static const char *say_name(const struct graph *graph, uint32_t n)
{
	const struct model *model = graph->inquiry->model;
	uint32_t person = person_at(graph, n);
	return person != TABLE_NONE
		       ? study_name(graph->inquiry->study, person)
		       : model_text(
				 model,
				 model_thread(model, graph->moment.nodes[n].thread->thread)->name);
}

static void describe_step(struct graph *graph, struct finding *finding, uint32_t n)
{
	struct inquiry *inquiry = graph->inquiry;
	const struct node *node = &graph->moment.nodes[n];
	struct stance stance = stance_at(graph, n);
	const char *subject = say_class(inquiry, node->subject), *wish;
	const char *doubt = graph->links[n].is_guess ? "probably " : "";
	if (node->tie == TIE_CLASS)
		wish = say(inquiry, "%s%s, %sbeing initialised by",
			   *subject ? "the class " : "a class", subject, doubt);
	else if (stance.doing != DOING_LOCK && (stance.doing == DOING_FUTURE || *doubt))
		wish = say(inquiry, "%s, %sdue from",
			   stance.doing == DOING_FUTURE ? "a result" : "a signal", doubt);
	else
		wish = say(inquiry, "the %s%s%s, %sheld by",
			   node->tie == TIE_MONITOR ? "monitor" : "lock", *subject ? " " : "",
			   subject, doubt);
	give_evidence(inquiry, finding, "\"%s\" in %s waits for %s %s", say_name(graph, n),
		      stance.site ? say_place(inquiry, stance.site) : "an unknown place", wish,
		      node->holder == n ? "itself"
					: say(inquiry, "\"%s\"", say_name(graph, node->holder)));
	name_cause(inquiry, finding, stance.site);
}

/* Returns how many threads are in the cycle or behind it, and their weight in `threads`. */
static uint32_t explain_the_caught(struct graph *graph, uint32_t end, double *threads)
{
	struct study *study = graph->inquiry->study;
	struct place {
		uint32_t person;
		method_id site;
	};
	AUTO_TABLE struct table places =
		table_of(sizeof(struct place), sizeof(struct place), STUDY_MAX_ROWS);
	uint32_t count = 0;
	for (uint32_t n = 0; n < graph->moment.count; n++) {
		if (graph->links[n].end != end)
			continue;
		count++;
		table_intern(&places,
			     &(struct place){person_at(graph, n),
					     cast_method(&study->cast, stance_at(graph, n).site)});
	}
	AUTO_PARTY struct party caught = party_of(study);
	struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&study->activities, i)); i++) {
		struct place place = {
			activity->person,
			cast_method(&study->cast, study_stance(study, activity)->site)};
		if (table_find(&places, &place) != TABLE_NONE)
			party_add(&caught, activity);
	}
	*threads = party_explain(&caught);
	return count;
}

static bool is_in_jvm_report(const struct graph *graph, uint32_t n)
{
	const struct dump *dump = graph->moment.dump;
	for (uint32_t i = 0; i < dump->wait_count; i++)
		if (model_dump_wait(graph->inquiry->model, dump, i)->waiter == n)
			return true;
	return false;
}

static void report_cycle(struct graph *graph, uint32_t first)
{
	struct inquiry *inquiry = graph->inquiry;
	struct finding *finding = inquiry_report(inquiry, "deadlock", SEVERITY_CRITICAL, "", NULL);
	uint32_t members = 0, at = first;
	bool is_guess = false, has_class = false, has_future = false;
	do {
		if (members++ < MEMBERS_SHOWN)
			describe_step(graph, finding, at);
		is_guess |= graph->links[at].is_guess;
		has_class |= graph->moment.nodes[at].tie == TIE_CLASS;
		has_future |= stance_at(graph, at).doing >= DOING_PERMIT;
		at = graph->moment.nodes[at].holder;
	} while (at != first);

	double threads;
	uint32_t behind = explain_the_caught(graph, first, &threads) - members;
	finding->title = say(inquiry, "%s of %s", is_guess ? "Probable deadlock" : "Deadlock",
			     format_plural(members, "thread").text);
	if (behind)
		give_evidence(inquiry, finding, "%s stuck behind it",
			      format_plural(behind, "more thread").text);
	if (!is_in_jvm_report(graph, first))
		give_evidence(inquiry, finding, "The dump's own deadlock report does not have it");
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
	inquiry_weigh(inquiry, finding, threads);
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
	for (uint32_t n = 0, found = 0; n < graph->moment.count && found < CYCLES_MAX; n++) {
		if (graph->links[n].end == n && graph->moment.nodes[n].holder != TABLE_NONE &&
		    is_lasting(graph, n)) {
			report_cycle(graph, n);
			found++;
		}
	}
	return true;
}

static void examine_dump(struct inquiry *inquiry, const struct dump *dump)
{
	AUTO_FREE struct link *links = calloc((size_t)dump->thread_count + 1, sizeof *links);
	AUTO_FREE bool *is_stuck =
		calloc((size_t)inquiry->study->people.count + 1, sizeof *is_stuck);
	struct graph graph = {inquiry, {0}, links, is_stuck};
	if (!links || !is_stuck ||
	    moment_init(&graph.moment, inquiry->model, dump, &(struct error){0}) < 0 ||
	    !examine(&graph))
		inquiry->lacks_memory = true;
	moment_deinit(&graph.moment);
}

void rule_deadlock(struct inquiry *inquiry)
{
	const struct dump *last = view_last_dump(inquiry->study->view);
	const struct dump *with_virtual = inquiry->study->last_with_virtual;
	if (last)
		examine_dump(inquiry, last);
	if (with_virtual && with_virtual != last && !inquiry_find(inquiry, "deadlock"))
		examine_dump(inquiry, with_virtual);
}
