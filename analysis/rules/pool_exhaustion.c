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
static method_id find_gate(const struct classifier *classifier,
			   const struct stack_state *stack_state)
{
	stack_id callee = 0;
	for (stack_id at = stack_state->stack; at && at != stack_state->info.site;
	     at = stack_caller(classifier, at)) {
		if (stack_method_info(classifier, at)->roles & ROLE_POOL)
			return stack_method(classifier, at);
		callee = stack_method_info(classifier, at)->code_origin ? at : callee;
	}
	return stack_method(classifier, callee);
}

static struct activity_set gather_waiters(struct thread_analysis *analysis,
					  const struct stack_state *typical)
{
	struct activity_set waiters = activity_set_of(analysis);
	method_id gate = find_gate(&analysis->classifier, typical);
	bool is_general = analysis->classifier.method_info[gate].code_origin == ORIGIN_JDK;
	struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++) {
		const struct stack_state *stack_state = activity_stack(analysis, activity);
		if (activity->group != TABLE_NONE && !activity->is_explained &&
		    stack_state->info.kind == typical->info.kind &&
		    find_gate(&analysis->classifier, stack_state) == gate &&
		    (!is_general ||
		     stack_method_info(&analysis->classifier, stack_state->info.site)->class ==
			     stack_method_info(&analysis->classifier, typical->info.site)->class))
			activity_set_add(&waiters, activity);
	}
	return waiters;
}

static void list_borrowers(const struct activity_set *waiters, int level, struct table *borrowers)
{
	const struct classifier *classifier = &waiters->analysis->classifier;
	struct activity *const *member;
	for (uint32_t i = 0; (member = table_row(&waiters->members, i)); i++) {
		stack_id at = activity_info(waiters->analysis, *member)->site;
		for (int k = 0; k < level; k++)
			at = stack_nearest(classifier, stack_caller(classifier, at),
					   ORIGIN_UNKNOWN_LIBRARY);
		struct borrower seen = {stack_method(classifier, at),
					stack_frame(classifier, at)->line};
		struct borrower *known =
			stack_method_info(classifier, at)->code_origin >= ORIGIN_UNKNOWN_LIBRARY
				? table_row(borrowers, table_intern(borrowers, &seen))
				: NULL;
		if (known && seen.line < known->line)
			known->line = seen.line;
	}
}

/* The frame that is past its call to the pool, or 0. */
static stack_id find_borrowing_frame(const struct classifier *classifier, stack_id stack,
				     const struct table *borrowers)
{
	for (; stack; stack = stack_caller(classifier, stack)) {
		method_id method = stack_method(classifier, stack);
		const struct borrower *borrower =
			table_row(borrowers, table_find(borrowers, &method));
		if (borrower &&
		    (stack_frame(classifier, stack)->line > borrower->line || borrower->line <= 0))
			break;
	}
	return stack;
}

static bool is_in_database(const struct classifier *classifier, stack_id stack)
{
	while (stack && !(stack_method_info(classifier, stack)->roles & ROLE_DATABASE))
		stack = stack_caller(classifier, stack);
	return stack;
}

/* With `class`, all who wait in that class count too. */
static struct activity_set gather_holders(struct thread_analysis *analysis,
					  const struct stack_state *waiter,
					  const struct table *borrowers, string_id class)
{
	const struct classifier *classifier = &analysis->classifier;
	struct activity_set holders = activity_set_of(analysis);
	struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++) {
		const struct stack_state *stack_state = activity_stack(analysis, activity);
		if (stack_state->info.kind <= ACTIVITY_IDLE ||
		    stack_state->info.kind == waiter->info.kind)
			continue;
		if (find_borrowing_frame(classifier, stack_state->stack, borrowers) ||
		    (waiter->info.inner_roles & ROLE_DATABASE &&
		     is_in_database(classifier, stack_state->stack)) ||
		    (activity->group != TABLE_NONE &&
		     stack_nearest_in_class(classifier, stack_state->stack, class)))
			activity_set_add(&holders, activity);
	}
	return holders;
}

/* The waiters that have one already. */
static struct activity_set gather_second_borrowers(const struct activity_set *waiters,
						   struct table *borrowers)
{
	struct activity_set holders = activity_set_of(waiters->analysis);
	table_deinit(borrowers);
	list_borrowers(waiters, 0, borrowers);
	struct activity *const *member;
	for (uint32_t i = 0; (member = table_row(&waiters->members, i)); i++) {
		const struct classifier *classifier = &waiters->analysis->classifier;
		stack_id frame = find_borrowing_frame(
			classifier, activity_stack(waiters->analysis, *member)->stack, borrowers);
		if (frame && stack_frame(classifier, frame)->line > 0)
			activity_set_add(&holders, *member);
	}
	return holders;
}

static struct activity_set find_holders(const struct activity_set *waiters, struct table *borrowers)
{
	struct thread_analysis *analysis = waiters->analysis;
	const struct stack_state *waiter = activity_set_heaviest(waiters);
	bool is_pool = waiter->info.kind == ACTIVITY_POOL;
	for (int level = 0; level < (is_pool ? LEVELS_MAX : LEVELS_MAX - 1); level++) {
		list_borrowers(waiters, level, borrowers);
		string_id class =
			is_pool && level
				? stack_method_info(&analysis->classifier, waiter->info.site)->class
				: 0;
		struct activity_set holders = gather_holders(analysis, waiter, borrowers, class);
		if (holders.threads >= HOLDERS_LEAST_THREADS)
			return holders;
		activity_set_deinit(&holders);
	}
	return is_pool ? gather_second_borrowers(waiters, borrowers) : activity_set_of(analysis);
}

static void describe_holders(struct rule_context *ctx, struct finding *finding,
			     const struct activity_set *holders, const struct table *borrowers,
			     stack_id waiting_site)
{
	const struct stack_state *holder = activity_set_heaviest(holders);
	if (!holders->samples) {
		give_evidence(ctx, finding,
			      "No thread is using one, so they were probably never given back");
		finding->next =
			"Look for a path that does not close or release what it took; the pool's "
			"leak detection can name it.";
		return;
	}
	give_evidence(ctx, finding, "Held by %s at a time (%s), mostly at %s",
		      say_threads(ctx, holders->threads),
		      format_plural(holders->samples, "sample").text,
		      say_trail(ctx, holder->stack, holder->info.site));
	if (holder->info.kind == ACTIVITY_POOL)
		finding->next = "Each holder waits for a second one, so none is given back: pass "
				"on the first instead.";

	/* A borrowing frame in another class than the waiters' is only a caller that they share. */
	stack_id frame = find_borrowing_frame(ctx->classifier, holder->stack, borrowers);
	string_id class = stack_method_info(ctx->classifier, waiting_site)->class;
	name_cause(
		ctx, finding,
		stack_method_info(ctx->classifier, frame)->class == class ? frame
									  : stack_nearest_in_class(
										    ctx->classifier,
										    holder->stack,
										    class));
	name_causes(ctx, finding, holder->info.site);
}

static void examine(struct rule_context *ctx, uint32_t index, const struct activity_group *group)
{
	AUTO_ACTIVITY_SET struct activity_set first = activity_set_of_group(ctx->analysis, index);
	AUTO_ACTIVITY_SET struct activity_set waiters =
		gather_waiters(ctx->analysis, activity_set_heaviest(&first));
	if (!rule_is_significant(ctx, waiters.threads + group->inclusive_threads - group->threads,
				 waiters.samples))
		return;
	AUTO_TABLE struct table borrowers =
		table_of(sizeof(struct borrower), sizeof(method_id), ANALYSIS_MAX_ROWS);
	AUTO_ACTIVITY_SET struct activity_set holders = find_holders(&waiters, &borrowers);

	/* Brief waits for a small pool are how a busy service should look. */
	bool hurts = !ctx->analysis->is_timed || waiters.slow > waiters.threads / 2 ||
		     holders.slow > holders.threads / 2;
	if (!hurts || (group->kind != ACTIVITY_POOL && !holders.samples))
		return;

	const struct stack_state *waiter = activity_set_heaviest(&waiters);
	struct finding *finding = inquiry_report(
		ctx, "pool-exhaustion", SEVERITY_WARNING,
		waiter->info.inner_roles & ROLE_DATABASE ? "The connection pool is exhausted"
							 : "A pool is exhausted",
		"Shorten what is done while holding one; a larger pool only moves the queue.");
	give_evidence(ctx, finding, "%s waiting at %s; %s", say_threads(ctx, waiters.threads),
		      say_trail(ctx, waiter->stack, waiter->info.site), say_waits(ctx, &waiters));
	describe_holders(ctx, finding, &holders, &borrowers, waiter->info.site);
	mention_saturation(ctx, finding, &waiters);
	inquiry_weigh(ctx, finding,
		      activity_set_explain(&waiters) + activity_set_explain(&holders));
}

void rule_resource_pool(struct rule_context *ctx)
{
	const struct activity_group *group;
	for (uint32_t rank = 0, index; (group = inquiry_group(ctx, rank, &index)); rank++)
		if (!group_is_explained(group) &&
		    (group->kind == ACTIVITY_POOL || group->kind == ACTIVITY_PERMIT ||
		     group->kind == ACTIVITY_TAKE || group->kind == ACTIVITY_CONDITION))
			examine(ctx, index, group);
}
