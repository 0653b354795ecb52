/* One place that uses most of the CPU time that Java code gets. */
#include <string.h>
#include <sys/param.h>

#include "analysis/rules/rules.h"

#define FEWEST_SIGHTINGS 3 /* in a series of dumps */
#define FEWEST_IN_ONE_DUMP 5
#define PRECISE_FLAGS "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints"

/* The first three are never what a service is for, so less of them is too much. */
static const struct work_category {
	uint32_t role;
	double least_share;
	double least_cores;
	const char *title;
	const char *next;
} topics[] = {
	{ROLE_REGEX, 0.4, 0.25, "Regex matching",
	 "Look for nested quantifiers, which backtrack; make them possessive, or limit the input."},
	{ROLE_EXCEPTIONS, 0.4, 0.25, "Throwing exceptions",
	 "Test for the failure first, or find out why it has become common."},
	{ROLE_LOGGING, 0.4, 0.25, "Logging",
	 "Raise the log level, or log through an asynchronous appender."},
	{ROLE_SERIALISATION, 0.5, 0.4, "Serialisation",
	 "Convert less, or less often; reuse the mapper."},
	{ROLE_CRYPTO, 0.5, 0.4, "Cryptography",
	 "Cache the result or the session instead of repeating the work."},
	{ROLE_COMPRESSION, 0.5, 0.4, "Compression",
	 "Lower the level, compress less, or cache the result."},
	{0, 0.5, 0.6, "Hot code",
	 "Look for work that is repeated, or that grows faster than its input."},
};

#define WASTEFUL (ROLE_REGEX | ROLE_EXCEPTIONS | ROLE_LOGGING)
#define PAIR_LEAST_SHARE 0.65
#define CROWDED_LEAST_CORES 0.25

static bool has_enough(const struct rule_context *ctx, uint64_t samples)
{
	const struct thread_analysis *analysis = ctx->analysis;
	if (analysis->is_timed || ctx->model->profiles[PROFILE_CPU].taken || !analysis->dumps)
		return samples >= FEWEST_CPU_SAMPLES;
	return samples >= (analysis->dumps > 1 ? FEWEST_SIGHTINGS : FEWEST_IN_ONE_DUMP);
}

/* On a crowded or throttled machine, threads that only want a core count too. */
static bool is_hot(const struct rule_context *ctx, const struct work_category *work_category,
		   double weight, uint64_t samples)
{
	const struct thread_analysis *analysis = ctx->analysis;
	double share = weight / ctx->running.weight;
	double cores = analysis->is_timed && (weight >= CROWDED_LEAST_CORES ||
					      analysis->metrics.throttled_share >= THROTTLED_SHARE)
			       ? MAX(weight, share * analysis->running)
			       : weight;
	return share >= work_category->least_share && has_enough(ctx, samples) &&
	       (!analysis->is_scaled || cores >= work_category->least_cores);
}

static const struct work_category *find_hot_spot(const struct rule_context *ctx,
						 struct site_total *total, method_id *partner)
{
	const struct site_profile *running = &ctx->running;
	const struct work_category *work_category = topics;
	for (; work_category->role; work_category++) {
		*total = site_profile_total(running, filter_work_category, work_category->role);
		if (total->heaviest &&
		    is_hot(ctx, work_category,
			   work_category->role & WASTEFUL ? total->weight : total->site_weight,
			   total->samples))
			return work_category;
	}
	const struct weighted_stack *heaviest = site_profile_total(running, NULL, 0).heaviest;
	if (!heaviest)
		return NULL;
	*total = site_profile_total(running, filter_at_site,
				    stack_method(ctx->classifier, heaviest->info.site));
	if (is_hot(ctx, work_category, total->weight, total->samples))
		return work_category;

	/* A loop and the method that it calls can share the time between them. */
	const struct classifier *classifier = ctx->classifier;
	stack_id caller = stack_nearest(classifier, stack_caller(classifier, heaviest->info.site),
					ORIGIN_UNKNOWN_LIBRARY);
	struct site_total outer =
		site_profile_total(running, filter_at_site, stack_method(classifier, caller));
	*partner = stack_method(classifier, caller);
	total->weight += outer.weight;
	total->samples += outer.samples;
	return caller && *partner != stack_method(classifier, heaviest->info.site) &&
			       total->weight >= running->weight * PAIR_LEAST_SHARE &&
			       is_hot(ctx, work_category, total->weight, total->samples)
		       ? work_category
		       : NULL;
}

/* All who compute there, or queue for a lock on the way to it. */
static struct activity_set gather(struct rule_context *ctx,
				  const struct work_category *work_category, stack_id site,
				  method_id partner, double *explained)
{
	struct thread_analysis *analysis = ctx->analysis;
	struct activity_set set = activity_set_of(analysis);
	struct activity *activity;
	*explained = 0;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++) {
		const struct stack_info *info = activity_info(analysis, activity);
		method_id method = stack_method(ctx->classifier, info->site);
		bool is_there = method == stack_method(ctx->classifier, site) ||
				(partner && method == partner) ||
				(work_category->role && info->work_category == work_category->role);
		if (activity->group == TABLE_NONE || !is_there)
			continue;
		if (activity->is_explained)
			*explained += info->kind == ACTIVITY_RUNNING ? activity->threads : 0;
		else
			activity_set_add(&set, activity);
	}
	return set;
}

/*
 * By default compiled code has a record of its place only at calls and safepoint polls, and a
 * sample goes to the next one. A counted loop may have neither. A file does not tell the flags.
 */
static const char *doubt_of_place(const struct rule_context *ctx,
				  const struct work_category *work_category)
{
	const struct model *model = ctx->model;
	const struct profile *cpu = &model->profiles[PROFILE_CPU];
	const struct profile *source = cpu->taken ? cpu : &model->profiles[PROFILE_WALL];
	const struct dump *dump =
		view_last_dump(ctx->analysis->view); /* only the JVM counts JNI references */
	if (source->taken ? strcmp(model_text(model, source->engine), "safepoint") == 0
			  : dump && (dump->flags & DUMP_HAS_JNI_REFS || model->level == LEVEL_FILE))
		return "These stacks are from safepoints, so the time may belong to code that ran "
		       "just before this place";
	if (model->level == LEVEL_FILE ||
	    model_fact_number(model, FACT_DEBUG_NON_SAFEPOINTS, false))
		return NULL;
	if (!model_fact_number(model, FACT_LOOP_SAFEPOINTS, false))
		return "The time may belong to an inlined method, or to a loop with no safepoint "
		       "poll "
		       "that ran just before this place; " PRECISE_FLAGS " would tell";
	return work_category->role
		       ? NULL
		       : "The time may belong to a method that is inlined here; " PRECISE_FLAGS
			 " would tell";
}

static void describe(struct rule_context *ctx, struct finding *finding, struct site_total total,
		     const struct activity_set *set)
{
	const struct weighted_stack *heaviest = total.heaviest;
	bool is_sampled = ctx->analysis->is_timed || ctx->model->profiles[PROFILE_CPU].taken;
	give_evidence(ctx, finding, "%s of Java CPU time%s (%s) at %s",
		      say_share(ctx, total.weight, ctx->running.weight),
		      ctx->analysis->is_scaled && is_sampled
			      ? say(ctx, ", %.1f cores", total.weight)
			      : "",
		      format_plural(total.samples, is_sampled ? "sample" : "sighting").text,
		      say_trail(ctx, heaviest->stack, heaviest->info.site));
	name_causes(ctx, finding, heaviest->info.site);

	string_id lock = 0;
	struct activity *const *member;
	for (uint32_t i = 0; !lock && (member = table_row(&set->members, i)); i++) {
		const struct activity_group *group =
			table_row(&ctx->analysis->groups, (*member)->group);
		lock = group->kind == ACTIVITY_LOCK ? group->subject : 0;
	}
	if (set->by_kind[ACTIVITY_LOCK] >= 1)
		give_evidence(ctx, finding, "%s queueing there for the lock %s",
			      say_threads(ctx, set->by_kind[ACTIVITY_LOCK]), say_class(ctx, lock));
	mention_saturation(ctx, finding, set);
}

void rule_hot_code(struct rule_context *ctx)
{
	struct site_total total;
	method_id partner = 0;
	const struct work_category *work_category =
		ctx->running.weight > 0 ? find_hot_spot(ctx, &total, &partner) : NULL;
	if (!work_category)
		return;
	ctx->check->has_found = true;
	stack_id site = total.heaviest->info.site;
	double explained;
	AUTO_ACTIVITY_SET struct activity_set set =
		gather(ctx, work_category, site, partner, &explained);
	method_id method = stack_method(ctx->classifier, site);
	bool has_churn = inquiry_find(ctx, KIND_CHURN);
	if (explained > set.by_kind[ACTIVITY_RUNNING] ||
	    (has_churn && heap_is_churned_at(ctx, method)))
		return;

	bool churns = !(work_category->role & ~(uint32_t)ROLE_SERIALISATION) &&
		      heap_is_churned_at(ctx, method);
	bool is_minor = has_churn || inquiry_find(ctx, KIND_GC) || inquiry_find(ctx, KIND_LEAK);
	struct finding *finding = inquiry_report(
		ctx, churns ? KIND_CHURN : KIND_HOT_CODE,
		is_minor && inquiry_is_collecting(ctx) ? SEVERITY_NOTE : SEVERITY_WARNING,
		say(ctx, "%s%s in %s%s", work_category->title,
		    churns ? " and allocation churn" : "", say_method(ctx, site),
		    partner				     ? " and its caller"
		    : total.site_weight < total.weight * 0.8 ? " and elsewhere"
							     : ""),
		work_category->next);
	describe(ctx, finding, total, &set);
	if (churns)
		heap_mention_churn(ctx, finding, method);
	const char *doubt = doubt_of_place(ctx, work_category);
	if (doubt)
		give_evidence(ctx, finding, "%s", doubt);
	inquiry_weigh(ctx, finding, activity_set_explain(&set));
	if (is_minor)
		finding->severity = MIN(finding->severity, SEVERITY_WARNING);
}
