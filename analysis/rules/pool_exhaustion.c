/*
 * The rule for a pool of connections, or of other resources, that has none left. jdiag cannot read
 * which threads hold a resource. It infers this: if threads wait for the pool at one line of a
 * method, a thread at a later line of that method holds a resource.
 */
#include "analysis/rules/describe.h"
#include "analysis/rules/preconditions.h"

/* The call to the pool may be wrapped in so many of the application's methods. */
#define MAX_WRAPPER_LEVELS 3

struct borrower {
	method_id method;
	int32_t line; /* the first line at which a thread waits for the pool */
};

/* The pool's own method on the stack, or else the method that the call site calls. */
static method_id find_borrow_method(const struct classifier *classifier,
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

static struct activity_set gather_waiters(const struct thread_analysis *analysis,
					  const struct stack_state *heaviest)
{
	struct activity_set waiters = activity_set_of(analysis);
	method_id borrow_method = find_borrow_method(&analysis->classifier, heaviest);
	bool is_jdk_method =
		analysis->classifier.method_info[borrow_method].code_origin == ORIGIN_JDK;
	const struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++) {
		const struct stack_state *stack_state = activity_stack(analysis, activity);
		if (activity->group != TABLE_NONE &&
		    stack_state->info.kind == heaviest->info.kind &&
		    find_borrow_method(&analysis->classifier, stack_state) == borrow_method &&
		    (!is_jdk_method ||
		     stack_method_info(&analysis->classifier, stack_state->info.site)->class ==
			     stack_method_info(&analysis->classifier, heaviest->info.site)->class))
			activity_set_add(&waiters, activity);
	}
	return waiters;
}

static void list_borrowers(const struct activity_set *waiters, int level, struct table *borrowers)
{
	const struct classifier *classifier = &waiters->analysis->classifier;
	const struct activity *member;
	for (uint32_t i = 0; (member = activity_set_member(waiters, i)); i++) {
		stack_id at = activity_info(waiters->analysis, member)->site;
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

/* The frame that is at a later line than its method's call to the pool; or 0. */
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

/* If `class` is not 0, all threads that work in that class count as holders too. */
static struct activity_set gather_holders(const struct thread_analysis *analysis,
					  const struct stack_state *waiter,
					  const struct table *borrowers, string_id class)
{
	const struct classifier *classifier = &analysis->classifier;
	struct activity_set holders = activity_set_of(analysis);
	const struct activity *activity;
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

/* The waiting threads that already hold a resource. */
static struct activity_set gather_second_borrowers(const struct activity_set *waiters,
						   struct table *borrowers)
{
	struct activity_set holders = activity_set_of(waiters->analysis);
	table_deinit(borrowers);
	list_borrowers(waiters, 0, borrowers);
	const struct activity *member;
	for (uint32_t i = 0; (member = activity_set_member(waiters, i)); i++) {
		const struct classifier *classifier = &waiters->analysis->classifier;
		stack_id frame = find_borrowing_frame(
			classifier, activity_stack(waiters->analysis, member)->stack, borrowers);
		if (frame && stack_frame(classifier, frame)->line > 0)
			activity_set_add(&holders, member);
	}
	return holders;
}

static struct activity_set find_holders(const struct activity_set *waiters, struct table *borrowers)
{
	const struct thread_analysis *analysis = waiters->analysis;
	const struct stack_state *waiter = activity_set_heaviest(waiters);
	bool is_pool = waiter->info.kind == ACTIVITY_POOL;
	for (int level = 0; level < (is_pool ? MAX_WRAPPER_LEVELS : MAX_WRAPPER_LEVELS - 1);
	     level++) {
		list_borrowers(waiters, level, borrowers);
		string_id class =
			is_pool && level
				? stack_method_info(&analysis->classifier, waiter->info.site)->class
				: 0;
		struct activity_set holders = gather_holders(analysis, waiter, borrowers, class);
		if (holders.threads >= POOL_HOLDERS_MIN_THREADS)
			return holders;
		activity_set_deinit(&holders);
	}
	return is_pool ? gather_second_borrowers(waiters, borrowers) : activity_set_of(analysis);
}

static void add_holder_evidence(struct rule_context *ctx, struct finding *finding,
				const struct activity_set *holders, const struct table *borrowers,
				stack_id waiting_site)
{
	const struct stack_state *holder = activity_set_heaviest(holders);
	if (!holders->samples) {
		add_evidence(ctx, finding,
			     "No thread is using one of its resources, so they were probably never "
			     "given back");
		finding->next = "Look for code that does not close or release what it took. The "
				"pool's leak detection can name it.";
		return;
	}
	add_evidence(ctx, finding, "Held by %s at a time (%s), mostly at %s",
		     describe_thread_count(ctx, holders->threads),
		     format_plural(holders->samples, "sample").text,
		     describe_stack(ctx, finding, holder->stack, holder->info.site));
	if (holder->info.kind == ACTIVITY_POOL)
		finding->next = "Each holder waits for a second resource, so none is given back. "
				"Change the code to reuse the first one.";

	/* A borrowing frame outside the waiting threads' class is only a common caller. */
	stack_id frame = find_borrowing_frame(ctx->classifier, holder->stack, borrowers);
	string_id class = stack_method_info(ctx->classifier, waiting_site)->class;
	if (stack_method_info(ctx->classifier, frame)->class != class)
		frame = stack_nearest_in_class(ctx->classifier, holder->stack, class);
	add_cause(ctx, finding, frame);
	add_causes(ctx, finding, holder->info.site);
}

static void examine_group(struct rule_context *ctx, uint32_t index,
			  const struct activity_group *group)
{
	AUTO_ACTIVITY_SET struct activity_set first = activity_set_of_group(ctx->analysis, index);
	AUTO_ACTIVITY_SET struct activity_set waiters =
		gather_waiters(ctx->analysis, activity_set_heaviest(&first));
	double indirect = group->inclusive_threads - group->threads;
	if (!rule_is_significant(ctx, waiters.threads + indirect, waiters.samples))
		return;
	AUTO_TABLE struct table borrowers =
		table_of(sizeof(struct borrower), sizeof(method_id), ANALYSIS_MAX_ROWS);
	AUTO_ACTIVITY_SET struct activity_set holders = find_holders(&waiters, &borrowers);

	/* Short waits for a small pool are normal in a busy service. */
	bool is_slow = !ctx->analysis->is_timed || waiters.slow > waiters.threads / 2 ||
		       holders.slow > holders.threads / 2;
	if (!is_slow || (group->kind != ACTIVITY_POOL && !holders.samples))
		return;

	const struct stack_state *waiter = activity_set_heaviest(&waiters);
	struct candidate *candidate = rule_report(ctx, SEVERITY_WARNING,
						  waiter->info.inner_roles & ROLE_DATABASE
							  ? "The connection pool is exhausted"
							  : "A pool is exhausted",
						  "Hold each resource for a shorter time. A larger "
						  "pool usually only moves the wait elsewhere.");
	struct finding *finding = &candidate->finding;
	add_evidence(ctx, finding, "%s waiting at %s; %s",
		     describe_thread_count(ctx, waiters.threads),
		     describe_stack(ctx, finding, waiter->stack, waiter->info.site),
		     describe_waits(ctx, &waiters));
	add_holder_evidence(ctx, finding, &holders, &borrowers, waiter->info.site);
	add_saturation_evidence(ctx, finding, &waiters);
	candidate_set_subject(candidate, &waiters);
	candidate_explain(candidate, &holders);
	candidate_depend_on(candidate, &first);
	candidate_depend_on_threads(candidate, &waiters, rule_significant_threads(ctx) - indirect);
}

static void find_exhausted_pools(struct rule_context *ctx)
{
	const struct activity_group *group;
	for (uint32_t rank = 0, index; (group = rule_ranked_group(ctx, rank, &index)); rank++)
		if (group->kind == ACTIVITY_POOL || group->kind == ACTIVITY_PERMIT ||
		    group->kind == ACTIVITY_TAKE || group->kind == ACTIVITY_CONDITION)
			examine_group(ctx, index, group);
}

const struct verdict_rule rule_pool_exhaustion = {
	.kind = "pool-exhaustion",
	.profile = PROFILE_WALL,
	.check = "pool exhaustion",
	.unavailable_reason = needs_waits,
	.apply = find_exhausted_pools,
};
