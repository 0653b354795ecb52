/*
 * A pool of connections, or of anything else, that has none left. No pool records its borrowers in
 * a way that jdiag could know; but a thread that is further on in a method in which others wait for
 * the pool has had its turn.
 */
#include "analysis/rules/rules.h"

/* The call to the pool may be wrapped in so many of the application's methods. */
#define LEVELS_MAX 3
#define HOLDERS_LEAST_THREADS 0.5

struct borrower {
	method_id method;
	int32_t line; /* the first at which it was seen to wait */
};

/* The method through which a site asks: the pool's own, or else the one that it calls. */
static method_id find_gate(const struct cast *cast, const struct sight *sight)
{
	stack_id callee = 0;
	for (stack_id at = sight->stack; at && at != sight->stance.site;
	     at = cast_caller(cast, at)) {
		if (cast_traits(cast, at)->roles & ROLE_POOL)
			return cast_method(cast, at);
		callee = cast_traits(cast, at)->maker ? at : callee;
	}
	return cast_method(cast, callee);
}

static struct party gather_waiters(struct study *study, const struct sight *typical)
{
	struct party waiters = party_of(study);
	method_id gate = find_gate(&study->cast, typical);
	bool is_general = study->cast.traits[gate].maker == MAKER_JDK;
	struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&study->activities, i)); i++) {
		const struct sight *sight = study_sight(study, activity);
		if (activity->group != TABLE_NONE && !activity->is_explained &&
		    sight->stance.doing == typical->stance.doing &&
		    find_gate(&study->cast, sight) == gate &&
		    (!is_general || cast_traits(&study->cast, sight->stance.site)->class ==
					    cast_traits(&study->cast, typical->stance.site)->class))
			party_add(&waiters, activity);
	}
	return waiters;
}

static void list_borrowers(const struct party *waiters, int level, struct table *borrowers)
{
	const struct cast *cast = &waiters->study->cast;
	struct activity *const *member;
	for (uint32_t i = 0; (member = table_row(&waiters->members, i)); i++) {
		stack_id at = study_stance(waiters->study, *member)->site;
		for (int k = 0; k < level; k++)
			at = cast_nearest(cast, cast_caller(cast, at), MAKER_STRANGER);
		struct borrower seen = {cast_method(cast, at), cast_frame(cast, at)->line};
		struct borrower *known =
			cast_traits(cast, at)->maker >= MAKER_STRANGER
				? table_row(borrowers, table_intern(borrowers, &seen))
				: NULL;
		if (known && seen.line < known->line)
			known->line = seen.line;
	}
}

/* The frame that is past its call to the pool, or 0. */
static stack_id find_borrowing_frame(const struct cast *cast, stack_id stack,
				     const struct table *borrowers)
{
	for (; stack; stack = cast_caller(cast, stack)) {
		method_id method = cast_method(cast, stack);
		const struct borrower *borrower =
			table_row(borrowers, table_find(borrowers, &method));
		if (borrower &&
		    (cast_frame(cast, stack)->line > borrower->line || borrower->line <= 0))
			break;
	}
	return stack;
}

static bool is_in_database(const struct cast *cast, stack_id stack)
{
	while (stack && !(cast_traits(cast, stack)->roles & ROLE_DATABASE))
		stack = cast_caller(cast, stack);
	return stack;
}

/* With `class`, all who wait in that class count too. */
static struct party gather_holders(struct study *study, const struct sight *waiter,
				   const struct table *borrowers, string_id class)
{
	const struct cast *cast = &study->cast;
	struct party holders = party_of(study);
	struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&study->activities, i)); i++) {
		const struct sight *sight = study_sight(study, activity);
		if (sight->stance.doing <= DOING_IDLE ||
		    sight->stance.doing == waiter->stance.doing)
			continue;
		if (find_borrowing_frame(cast, sight->stack, borrowers) ||
		    (waiter->stance.below & ROLE_DATABASE && is_in_database(cast, sight->stack)) ||
		    (activity->group != TABLE_NONE && cast_nearest_in(cast, sight->stack, class)))
			party_add(&holders, activity);
	}
	return holders;
}

/* The waiters that have one already. */
static struct party gather_second_borrowers(const struct party *waiters, struct table *borrowers)
{
	struct party holders = party_of(waiters->study);
	table_deinit(borrowers);
	list_borrowers(waiters, 0, borrowers);
	struct activity *const *member;
	for (uint32_t i = 0; (member = table_row(&waiters->members, i)); i++) {
		const struct cast *cast = &waiters->study->cast;
		stack_id frame = find_borrowing_frame(
			cast, study_sight(waiters->study, *member)->stack, borrowers);
		if (frame && cast_frame(cast, frame)->line > 0)
			party_add(&holders, *member);
	}
	return holders;
}

static struct party find_holders(const struct party *waiters, struct table *borrowers)
{
	struct study *study = waiters->study;
	const struct sight *waiter = party_typical(waiters);
	bool is_pool = waiter->stance.doing == DOING_POOL;
	for (int level = 0; level < (is_pool ? LEVELS_MAX : LEVELS_MAX - 1); level++) {
		list_borrowers(waiters, level, borrowers);
		string_id class = is_pool && level
					  ? cast_traits(&study->cast, waiter->stance.site)->class
					  : 0;
		struct party holders = gather_holders(study, waiter, borrowers, class);
		if (holders.threads >= HOLDERS_LEAST_THREADS)
			return holders;
		party_deinit(&holders);
	}
	return is_pool ? gather_second_borrowers(waiters, borrowers) : party_of(study);
}

static void describe_holders(struct inquiry *inquiry, struct finding *finding,
			     const struct party *holders, const struct table *borrowers,
			     stack_id waiting_site)
{
	const struct sight *holder = party_typical(holders);
	if (!holders->samples) {
		give_evidence(inquiry, finding,
			      "No thread is using one, so they were probably never given back");
		finding->next =
			"Look for a path that does not close or release what it took; the pool's "
			"leak detection can name it.";
		return;
	}
	give_evidence(inquiry, finding, "Held by %s at a time (%s), mostly at %s",
		      say_threads(inquiry, holders->threads),
		      format_plural(holders->samples, "sample").text,
		      say_trail(inquiry, holder->stack, holder->stance.site));
	if (holder->stance.doing == DOING_POOL)
		finding->next = "Each holder waits for a second one, so none is given back: pass "
				"on the first instead.";

	/* A borrowing frame in another class than the waiters' is only a caller that they share. */
	stack_id frame = find_borrowing_frame(inquiry->cast, holder->stack, borrowers);
	string_id class = cast_traits(inquiry->cast, waiting_site)->class;
	name_cause(
		inquiry, finding,
		cast_traits(inquiry->cast, frame)->class == class ? frame
								  : cast_nearest_in(inquiry->cast,
										    holder->stack,
										    class));
	name_causes(inquiry, finding, holder->stance.site);
}

static void examine(struct inquiry *inquiry, uint32_t index, const struct group *group)
{
	AUTO_PARTY struct party first = party_of_group(inquiry->study, index);
	AUTO_PARTY struct party waiters = gather_waiters(inquiry->study, party_typical(&first));
	if (!inquiry_is_weighty(inquiry, waiters.threads + group->burden - group->threads,
				waiters.samples))
		return;
	AUTO_TABLE struct table borrowers =
		table_of(sizeof(struct borrower), sizeof(method_id), STUDY_MAX_ROWS);
	AUTO_PARTY struct party holders = find_holders(&waiters, &borrowers);

	/* Brief waits for a small pool are how a busy service should look. */
	bool hurts = !inquiry->study->is_timed || waiters.slow > waiters.threads / 2 ||
		     holders.slow > holders.threads / 2;
	if (!hurts || (group->doing != DOING_POOL && !holders.samples))
		return;

	const struct sight *waiter = party_typical(&waiters);
	struct finding *finding = inquiry_report(
		inquiry, "pool-exhaustion", SEVERITY_WARNING,
		waiter->stance.below & ROLE_DATABASE ? "The connection pool is exhausted"
						     : "A pool is exhausted",
		"Shorten what is done while holding one; a larger pool only moves the queue.");
	give_evidence(inquiry, finding, "%s waiting at %s; %s",
		      say_threads(inquiry, waiters.threads),
		      say_trail(inquiry, waiter->stack, waiter->stance.site),
		      say_waits(inquiry, &waiters));
	describe_holders(inquiry, finding, &holders, &borrowers, waiter->stance.site);
	mention_saturation(inquiry, finding, &waiters);
	inquiry_weigh(inquiry, finding, party_explain(&waiters) + party_explain(&holders));
}

void rule_resource_pool(struct inquiry *inquiry)
{
	const struct group *group;
	for (uint32_t rank = 0, index; (group = inquiry_group(inquiry, rank, &index)); rank++)
		if (!group_is_explained(group) &&
		    (group->doing == DOING_POOL || group->doing == DOING_PERMIT ||
		     group->doing == DOING_TAKE || group->doing == DOING_CONDITION))
			examine(inquiry, index, group);
}
