#include "analysis/rules/rule.h"

#include <sys/param.h>

#include "core/model/gc_threads.h"

#define ROUNDING_ERROR 0.01 /* in a sum of fractions of a thread */

static bool is_gc_thread(const struct model *model, thread_id thread)
{
	return gc_threads_include(model_text(model, model_thread(model, thread)->name));
}

static void read_samples(struct rule_context *ctx)
{
	double cpu_ns = (double)MAX(view_duration_ns(ctx->analysis->view, PROFILE_CPU), 1);
	const struct sample *sample;
	for (uint32_t i = 0; (sample = analysis_sample(ctx->analysis, i)); i++) {
		double weight = (double)sample->weight;
		if (sample->profile == PROFILE_ALLOC)
			site_profile_add(&ctx->allocating, sample->stack, sample->subject, weight,
					 sample->count);
		else if (sample->profile == PROFILE_CPU && is_gc_thread(ctx->model, sample->thread))
			ctx->gc_cores += ctx->analysis->is_scaled ? weight / cpu_ns : 0;
		else if (sample->profile == PROFILE_CPU)
			site_profile_add(&ctx->running, sample->stack, 0, weight / cpu_ns,
					 sample->count);
	}
}

/* A thread dump shows any thread in a native method as RUNNABLE, so prefer its CPU time. */
static double share_on_cpu(const struct thread_analysis *analysis, const struct activity *activity)
{
	const struct stack_state *seen = activity_stack(analysis, activity);
	const struct thread_info *thread = analysis_thread(analysis, activity->thread_index);
	if (!seen->is_from_dump)
		return 1;
	if (thread->dumps > 1 && thread->first_cpu_ns >= 0 && analysis->duration_ns > 0)
		return MIN(((double)thread->last_cpu_ns - (double)thread->first_cpu_ns) /
				   (double)analysis->duration_ns,
			   1);
	stack_id leaf = stack_nearest(&analysis->classifier, seen->stack, ORIGIN_JDK);
	return seen->info.work_category ||
	       stack_frame(&analysis->classifier, leaf)->line != LINE_NATIVE_METHOD;
}

static void read_running_activities(struct rule_context *ctx)
{
	const struct thread_analysis *analysis = ctx->analysis;
	const struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++) {
		const struct stack_state *seen = activity_stack(analysis, activity);
		double share =
			seen->info.kind == ACTIVITY_RUNNING ? share_on_cpu(analysis, activity) : 0;
		if (share > 0)
			site_profile_add(&ctx->running, seen->stack, 0, activity->threads * share,
					 activity->samples);
	}
}

int rule_context_init(struct rule_context *ctx, const struct thread_analysis *analysis,
		      struct strings *texts, struct error *err)
{
	*ctx = (struct rule_context){.analysis = analysis,
				     .classifier = &analysis->classifier,
				     .model = analysis->model,
				     .metrics = &analysis->metrics,
				     .running = site_profile_of(&analysis->classifier),
				     .allocating = site_profile_of(&analysis->classifier),
				     .texts = texts,
				     .candidates = candidates_empty()};
	ctx->memory = memory_account_of(analysis->view);
	if (retainers_init(&ctx->retainers, ctx->model, err) < 0)
		return -1;
	read_samples(ctx);
	if (!analysis->view->totals[PROFILE_CPU].total)
		read_running_activities(ctx);
	return ctx->running.stacks.overflow || ctx->allocating.stacks.overflow
		       ? error_no_memory(err)
		       : 0;
}

void rule_context_deinit(struct rule_context *ctx)
{
	site_profile_deinit(&ctx->running);
	site_profile_deinit(&ctx->allocating);
	retainers_deinit(&ctx->retainers);
	candidate_deinit(&ctx->discarded);
}

int rule_apply(const struct verdict_rule *rule, struct rule_context *ctx, struct table *candidates,
	       struct error *err)
{
	ctx->rule = rule;
	rule->apply(ctx);
	struct candidate *candidate;
	for (uint32_t i = 0; (candidate = table_row(&ctx->candidates, i)); i++) {
		candidate->finding.is_about_memory =
			rule->is_about_memory || candidate->finding.owner;
		if (candidate_is_incomplete(candidate) ||
		    table_append(candidates, candidate) == TABLE_NONE) {
			candidate_deinit(candidate);
			ctx->is_out_of_memory = true;
		}
	}
	table_deinit(&ctx->candidates);
	return ctx->is_out_of_memory ? error_no_memory(err) : 0;
}

struct candidate *rule_report_as(struct rule_context *ctx, const struct verdict_rule *kind_rule,
				 enum severity severity, const char *title, const char *next)
{
	struct candidate fresh = candidate_of(ctx->rule, &(struct finding){
								 .kind = kind_rule->kind,
								 .severity = severity,
								 .title = title,
								 .next = next,
								 .profile = kind_rule->profile,
							 });
	fresh.kind_rule = kind_rule;
	struct candidate *added =
		table_row(&ctx->candidates, table_append(&ctx->candidates, &fresh));
	if (added)
		return added;
	ctx->is_out_of_memory = true;
	candidate_deinit(&ctx->discarded);
	ctx->discarded = fresh;
	return &ctx->discarded;
}

struct candidate *rule_report(struct rule_context *ctx, enum severity severity, const char *title,
			      const char *next)
{
	return rule_report_as(ctx, ctx->rule, severity, title, next);
}

const struct activity_group *rule_ranked_group(const struct rule_context *ctx, uint32_t rank,
					       uint32_t *index)
{
	const struct thread_analysis *analysis = ctx->analysis;
	if (rank >= MIN(analysis->groups.count, MAX_GROUPS_EXAMINED))
		return NULL;
	*index = analysis->ranked_groups[rank];
	return table_row(&analysis->groups, *index);
}

double rule_significant_threads(const struct rule_context *ctx)
{
	return MAX(SIGNIFICANT_THREADS, ctx->analysis->working * SIGNIFICANT_SHARE);
}

bool rule_is_significant(const struct rule_context *ctx, double threads, uint64_t samples)
{
	const struct thread_analysis *analysis = ctx->analysis;
	if (threads < rule_significant_threads(ctx))
		return false;
	if (samples >= SIGNIFICANT_SAMPLES)
		return true;
	if (analysis->is_timed)
		return threads >= SIGNIFICANT_DUMP_STACKS &&
		       analysis->rounds >= SIGNIFICANT_DUMP_STACKS;
	double dump_stacks = MAX(threads * analysis->dumps, analysis->dumps ? (double)samples : 0);
	return dump_stacks >= SIGNIFICANT_DUMP_STACKS - ROUNDING_ERROR;
}

bool rule_is_gc_busy(const struct rule_context *ctx)
{
	const struct jvm_metrics *metrics = ctx->metrics;
	return (metrics->gc_share >= GC_BUSY_PAUSE_SHARE &&
		metrics->collections >= GC_BUSY_MIN_COLLECTIONS) ||
	       (ctx->gc_cores >= GC_BUSY_CORES &&
		ctx->gc_cores >= metrics->cores * GC_BUSY_CPU_SHARE);
}
