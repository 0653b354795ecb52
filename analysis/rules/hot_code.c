/* The rule for one method, or one category of work, that uses most of Java's CPU time. */
#include <string.h>
#include <sys/param.h>

#include "analysis/rules/allocation_churn.h"
#include "analysis/rules/describe.h"
#include "analysis/rules/preconditions.h"

#define PRECISE_FLAGS "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints"

#define LOOP_CAVEAT                                                                                \
	"The time is in a loop with no safepoint poll, and may belong to any inlined "             \
	"method that has a loop. To be sure, run with " PRECISE_FLAGS

/* These are summed over all call sites. The other categories must be hot at a single one. */
#define OVERHEAD_ROLES (ROLE_REGEX | ROLE_EXCEPTIONS | ROLE_LOGGING)

/* The first that is hot is reported. The last row is for any code. */
static const struct category {
	role_set role;
	double min_share;
	double min_cores;
	const char *title;
	const char *next;
} categories[] = {
	{ROLE_REGEX, HOT_OVERHEAD_SHARE, HOT_OVERHEAD_CORES, "Regex matching",
	 "Look for nested quantifiers, which backtrack. Make them possessive, or limit the input."},
	{ROLE_EXCEPTIONS, HOT_OVERHEAD_SHARE, HOT_OVERHEAD_CORES, "Throwing exceptions",
	 "Check for the error instead of catching it, or find out why it has become common."},
	{ROLE_LOGGING, HOT_OVERHEAD_SHARE, HOT_OVERHEAD_CORES, "Logging",
	 "Raise the log level, or log through an asynchronous appender."},
	{ROLE_SERIALISATION, HOT_CODE_SHARE, HOT_LIBRARY_CORES, "Serialisation",
	 "Serialise less data, or less often. Reuse the mapper."},
	{ROLE_CRYPTO, HOT_CODE_SHARE, HOT_LIBRARY_CORES, "Cryptography",
	 "Cache the result or the session instead of repeating the work."},
	{ROLE_COMPRESSION, HOT_CODE_SHARE, HOT_LIBRARY_CORES, "Compression",
	 "Lower the compression level, compress less data, or cache the result."},
	{0, HOT_CODE_SHARE, HOT_CODE_CORES, "Hot code",
	 "Look for work that is repeated, or that grows faster than its input."},
};

struct hot_spot {
	const struct category *category;
	struct site_total total;
	method_id caller; /* if the method is hot only together with its caller; or 0 */
};

static bool has_samples(const struct rule_context *ctx)
{
	return ctx->analysis->is_timed || ctx->model->profiles[PROFILE_CPU].taken;
}

static uint64_t min_samples(const struct rule_context *ctx)
{
	if (has_samples(ctx) || !ctx->analysis->dumps)
		return MIN_CPU_SAMPLES;
	return ctx->analysis->dumps > 1 ? HOT_MIN_SERIES_STACKS : SIGNIFICANT_DUMP_STACKS;
}

/* On a busy or throttled machine, threads that only wait for a core count too. */
static bool is_hot(const struct rule_context *ctx, const struct category *category, double weight,
		   uint64_t samples)
{
	const struct thread_analysis *analysis = ctx->analysis;
	double share = weight / ctx->running.weight;
	double cores = analysis->is_timed && (weight >= HOT_RUNNABLE_MIN_CORES ||
					      ctx->metrics->throttled_share >= THROTTLED_SHARE)
			       ? MAX(weight, share * analysis->running)
			       : weight;
	return share >= category->min_share && samples >= min_samples(ctx) &&
	       (!analysis->is_scaled || cores >= category->min_cores);
}

static bool find_hot_spot(const struct rule_context *ctx, struct hot_spot *hot)
{
	const struct site_profile *running = &ctx->running;
	const struct classifier *classifier = ctx->classifier;
	struct site_total *total = &hot->total;
	for (hot->category = categories; hot->category->role; hot->category++) {
		*total = site_profile_total(running, filter_work_category, hot->category->role);
		double weight =
			hot->category->role & OVERHEAD_ROLES ? total->weight : total->site_weight;
		if (total->heaviest && is_hot(ctx, hot->category, weight, total->samples))
			return true;
	}
	const struct weighted_stack *heaviest = site_profile_total(running, NULL, 0).heaviest;
	if (!heaviest)
		return false;
	method_id method = stack_method(classifier, heaviest->info.site);
	*total = site_profile_total(running, filter_at_site, method);
	if (is_hot(ctx, hot->category, total->weight, total->samples))
		return true;

	/* A loop and the method that it calls can share the time between them. */
	stack_id caller = stack_nearest(classifier, stack_caller(classifier, heaviest->info.site),
					ORIGIN_UNKNOWN_LIBRARY);
	hot->caller = stack_method(classifier, caller);
	struct site_total outer = site_profile_total(running, filter_at_site, hot->caller);
	total->weight += outer.weight;
	total->samples += outer.samples;
	return caller && hot->caller != method &&
	       total->weight >= running->weight * HOT_PAIR_SHARE &&
	       is_hot(ctx, hot->category, total->weight, total->samples);
}

/* The threads that work at the hot spot: all of them, or only those that are running. */
static struct activity_set threads_at(const struct rule_context *ctx, const struct hot_spot *hot,
				      bool only_running)
{
	const struct thread_analysis *analysis = ctx->analysis;
	method_id site = stack_method(ctx->classifier, hot->total.heaviest->info.site);
	struct activity_set set = activity_set_of(analysis);
	const struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++) {
		const struct stack_info *info = activity_info(analysis, activity);
		method_id method = stack_method(ctx->classifier, info->site);
		bool is_there = method == site || (hot->caller && method == hot->caller) ||
				(hot->category->role && info->work_category == hot->category->role);
		if (is_there && activity->group != TABLE_NONE &&
		    (!only_running || info->kind == ACTIVITY_RUNNING))
			activity_set_add(&set, activity);
	}
	return set;
}

static bool filter_sleeps_at_site(const struct classifier *classifier,
				  const struct weighted_stack *stack, uint64_t wanted)
{
	return filter_at_site(classifier, stack, wanted) &&
	       stack->info.inner_roles & (ROLE_SLEEP | ROLE_CONDITION);
}

/* Thousands of threads use much CPU time only to go to sleep and to wake. That is not computing. */
static bool is_cost_of_waiting(const struct rule_context *ctx, const struct hot_spot *hot)
{
	method_id site = stack_method(ctx->classifier, hot->total.heaviest->info.site);
	if (site_profile_total(&ctx->running, filter_sleeps_at_site, site).weight <=
	    hot->total.weight / 2)
		return false;
	AUTO_ACTIVITY_SET struct activity_set all = threads_at(ctx, hot, false);
	return all.waiting > all.threads / 2 && all.waits.count &&
	       all.waits.total_ns - all.waits.ready_ns >=
		       (double)all.waits.count * HOT_POLLING_WAIT_NS;
}

static bool is_safepoint_biased(const struct rule_context *ctx)
{
	const struct model *model = ctx->model;
	const struct profile *cpu = &model->profiles[PROFILE_CPU];
	const struct profile *source = cpu->taken ? cpu : &model->profiles[PROFILE_WALL];
	if (source->taken)
		return strcmp(model_text(model, source->engine), "safepoint") == 0;

	/* Only a thread dump that the JVM itself wrote has a count of JNI references. */
	const struct dump *dump = view_last_dump(ctx->analysis->view);
	return dump && (dump->flags & DUMP_HAS_JNI_REFS || model->level == LEVEL_FILE);
}

/*
 * Why the reported line may be the wrong one, or NULL. By default, compiled code has debug
 * information only at calls and safepoint polls, and a sample is charged to the next of these. A
 * counted loop may have neither. An imported file does not record the JVM's flags.
 */
static const char *location_caveat(const struct rule_context *ctx, const struct category *category)
{
	const struct model *model = ctx->model;
	if (is_safepoint_biased(ctx))
		return "These stacks are from safepoints, so the time may belong to code that ran "
		       "just before this line";
	if (model->level == LEVEL_FILE ||
	    model_fact_number(model, FACT_DEBUG_NON_SAFEPOINTS, false))
		return NULL;
	if (!model_fact_number(model, FACT_LOOP_SAFEPOINTS, false))
		return "The time may belong to an inlined method, or to a loop with no safepoint "
		       "poll that ran just before this line. To be sure, run with " PRECISE_FLAGS;
	if (category->role)
		return NULL;
	return "The time may belong to a method that is inlined here. To be sure, run "
	       "with " PRECISE_FLAGS;
}

/* "A.b or C.d": the inlined methods that a stack's loop may be in. NULL if it has no doubt. */
static const char *describe_candidates(struct rule_context *ctx, stack_id stack)
{
	const char *text = NULL;
	for (;; stack = model_stack(ctx->model, stack)->parent) {
		const struct frame *frame =
			model_frame(ctx->model, model_stack(ctx->model, stack)->frame);
		if (frame->kind != FRAME_CANDIDATE)
			return text;
		text = rule_format(ctx, "%s%s%s.%s", text ? text : "", text ? " or " : "",
				   describe_class(ctx, frame->class_name),
				   model_text(ctx->model, frame->name));
	}
}

static string_id first_awaited_lock(const struct activity_set *set)
{
	const struct activity *member;
	for (uint32_t i = 0; (member = activity_set_member(set, i)); i++) {
		const struct activity_group *group =
			table_row(&set->analysis->groups, member->group);
		if (group->kind == ACTIVITY_LOCK && group->subject)
			return group->subject;
	}
	return 0;
}

static void add_cpu_evidence(struct rule_context *ctx, struct finding *finding,
			     struct site_total total, const struct activity_set *set)
{
	const struct weighted_stack *heaviest = total.heaviest;
	bool knows_cores = ctx->analysis->is_scaled && has_samples(ctx);
	finding->numbers.cores = knows_cores ? total.weight : 0;
	add_evidence(
		ctx, finding, "%s of Java CPU time%s (%s) at %s",
		describe_share(ctx, total.weight, ctx->running.weight),
		knows_cores ? rule_format(ctx, ", %.1f cores", total.weight) : "",
		describe_samples(ctx, total.samples, !has_samples(ctx) && ctx->analysis->dumps),
		describe_stack(ctx, finding, heaviest->stack, heaviest->info.site));
	add_causes(ctx, finding, heaviest->info.site);
	if (set->by_kind[ACTIVITY_LOCK] >= 1)
		add_evidence(ctx, finding, "%s waiting there for the lock %s",
			     describe_thread_count(ctx, set->by_kind[ACTIVITY_LOCK]),
			     describe_class(ctx, first_awaited_lock(set)));
	add_saturation_evidence(ctx, finding, set);
}

static const char *title_suffix(struct rule_context *ctx, const struct hot_spot *hot,
				const char *candidates)
{
	if (candidates)
		return rule_format(ctx, ", in an inlined loop: maybe %s", candidates);
	if (hot->caller)
		return " and its caller";
	return hot->total.site_weight < hot->total.weight * HOT_SINGLE_SITE_SHARE ? " and elsewhere"
										  : "";
}

static void find_hot_code(struct rule_context *ctx)
{
	struct hot_spot hot = {0};
	if (ctx->running.weight <= 0 || !find_hot_spot(ctx, &hot) || is_cost_of_waiting(ctx, &hot))
		return;
	const struct category *category = hot.category;
	stack_id site = hot.total.heaviest->info.site;
	method_id method = stack_method(ctx->classifier, site);
	const char *candidates = describe_candidates(ctx, hot.total.heaviest->stack);
	bool is_churn = (!category->role || category->role == ROLE_SERIALISATION) &&
			churn_is_at(ctx, method);
	struct candidate *candidate = rule_report_as(
		ctx, is_churn ? &rule_allocation_churn : &rule_hot_code, SEVERITY_WARNING,
		rule_format(ctx, "%s%s in %s%s", category->title,
			    is_churn ? " and allocation churn" : "", describe_method(ctx, site),
			    title_suffix(ctx, &hot, candidates)),
		category->next);

	struct finding *finding = &candidate->finding;
	AUTO_ACTIVITY_SET struct activity_set all = threads_at(ctx, &hot, false);
	AUTO_ACTIVITY_SET struct activity_set running = threads_at(ctx, &hot, true);
	add_cpu_evidence(ctx, finding, hot.total, &all);
	if (is_churn)
		churn_add_evidence(ctx, finding, method);
	const char *caveat = candidates ? LOOP_CAVEAT : location_caveat(ctx, category);
	if (caveat)
		finding_append_evidence(finding, caveat);
	candidate_set_subject(candidate, &all);
	candidate_depend_on(candidate, &running);

	/* While the collector takes much of the CPU, the hottest Java method matters little. */
	candidate->secondary_severity = rule_is_gc_busy(ctx) ? SEVERITY_NOTE : SEVERITY_WARNING;
}

const struct verdict_rule rule_hot_code = {
	.kind = KIND_HOT_CODE,
	.profile = PROFILE_CPU,
	.check = "hot code",
	.unavailable_reason = needs_cpu_samples,
	.apply = find_hot_code,
};
