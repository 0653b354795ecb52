#include "analysis/rules/context.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "core/model/gc_threads.h"

#define WEIGHTY_THREADS 1.5
#define WEIGHTY_SHARE 0.2
#define FEWEST_SAMPLES 20
#define FEWEST_SIGHTINGS 5 /* in dumps */
#define CRITICAL_SHARE 0.5

#define COLLECTING_PAUSE_SHARE 0.1
#define COLLECTING_CORES 0.4
#define COLLECTING_CPU_SHARE 0.4

static bool is_collector(const struct model *model, thread_id thread)
{
	return gc_threads_include(model_text(model, model_thread(model, thread)->name));
}

static void read_samples(struct rule_context *ctx)
{
	const struct model *model = ctx->model;
	double cpu_ns = (double)MAX(view_duration_ns(ctx->analysis->view, PROFILE_CPU), 1);
	const struct sample *sample;
	for (uint32_t i = 0; (sample = analysis_sample(ctx->analysis, i)); i++) {
		double weight = (double)sample->weight;
		if (sample->profile == PROFILE_ALLOC)
			site_profile_add(&ctx->allocating, sample->stack, sample->subject, weight,
					 sample->count);
		else if (sample->profile == PROFILE_CPU && is_collector(model, sample->thread))
			ctx->gc_cores += ctx->analysis->is_scaled ? weight / cpu_ns : 0;
		else if (sample->profile == PROFILE_CPU)
			site_profile_add(&ctx->running, sample->stack, 0, weight / cpu_ns,
					 sample->count);
	}
}

/* A dump calls a thread RUNNABLE in any native method; its CPU time, if given, tells better. */
static double share_on_cpu(const struct thread_analysis *analysis, const struct activity *activity)
{
	const struct stack_state *stack_state = activity_stack(analysis, activity);
	const struct thread_info *thread_info = analysis_thread(analysis, activity->thread_index);
	if (!stack_state->is_from_dump)
		return 1;
	if (thread_info->dumps > 1 && thread_info->first_cpu_ns >= 0 && analysis->duration_ns > 0)
		return MIN(((double)thread_info->last_cpu_ns - (double)thread_info->first_cpu_ns) /
				   (double)analysis->duration_ns,
			   1);
	stack_id leaf = stack_nearest(&analysis->classifier, stack_state->stack, ORIGIN_JDK);
	return stack_state->info.work_category ||
	       stack_frame(&analysis->classifier, leaf)->line != LINE_NATIVE_METHOD;
}

static void read_running_activities(struct rule_context *ctx)
{
	const struct thread_analysis *analysis = ctx->analysis;
	const struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++) {
		const struct stack_state *stack_state = activity_stack(analysis, activity);
		double share = stack_state->info.kind == ACTIVITY_RUNNING
				       ? share_on_cpu(analysis, activity)
				       : 0;
		if (share > 0)
			site_profile_add(&ctx->running, stack_state->stack, 0,
					 activity->threads * share, activity->samples);
	}
}

int inquiry_init(struct rule_context *ctx, struct verdict *verdict, struct error *err)
{
	struct thread_analysis *analysis = &verdict->analysis;
	*ctx = (struct rule_context){verdict,
				     analysis,
				     &analysis->classifier,
				     analysis->model,
				     .running = site_profile_of(&analysis->classifier),
				     .allocating = site_profile_of(&analysis->classifier)};
	read_samples(ctx);
	if (!analysis->view->totals[PROFILE_CPU].total)
		read_running_activities(ctx);
	return ctx->running.stacks.overflow || ctx->allocating.stacks.overflow
		       ? error_no_memory(err)
		       : 0;
}

void inquiry_deinit(struct rule_context *ctx)
{
	site_profile_deinit(&ctx->running);
	site_profile_deinit(&ctx->allocating);
}

const struct activity_group *inquiry_group(const struct rule_context *ctx, uint32_t rank,
					   uint32_t *index)
{
	const struct thread_analysis *analysis = ctx->analysis;
	if (rank >= MIN(analysis->groups.count, GROUPS_EXAMINED))
		return NULL;
	*index = analysis->ranked_groups[rank];
	return table_row(&analysis->groups, *index);
}

bool rule_is_significant(const struct rule_context *ctx, double threads, uint64_t samples)
{
	const struct thread_analysis *analysis = ctx->analysis;
	double sightings = MAX(threads * analysis->dumps, analysis->dumps ? (double)samples : 0);
	return threads >= WEIGHTY_THREADS && threads >= analysis->working * WEIGHTY_SHARE &&
	       (samples >= FEWEST_SAMPLES ||
		(!analysis->is_timed && sightings >= FEWEST_SIGHTINGS - 0.01) ||
		(analysis->is_timed && threads >= FEWEST_SIGHTINGS &&
		 analysis->rounds >= FEWEST_SIGHTINGS));
}

bool inquiry_is_collecting(const struct rule_context *ctx)
{
	const struct jvm_metrics *metrics = &ctx->analysis->metrics;
	return (metrics->gc_share >= COLLECTING_PAUSE_SHARE && metrics->collections > 2) ||
	       (ctx->gc_cores >= COLLECTING_CORES &&
		ctx->gc_cores >= metrics->cores * COLLECTING_CPU_SHARE);
}

struct finding *inquiry_find(const struct rule_context *ctx, const char *kind)
{
	struct verdict *verdict = ctx->verdict;
	for (size_t i = 0; i < verdict->finding_count; i++)
		if (verdict->findings[i].severity && strcmp(verdict->findings[i].kind, kind) == 0)
			return &verdict->findings[i];
	return NULL;
}

static enum profile_kind profile_showing(const char *kind)
{
	static const struct {
		const char *kind;
		enum profile_kind profile;
	} rows[] = {{KIND_HOT_CODE, PROFILE_CPU},
		    {KIND_CHURN, PROFILE_ALLOC},
		    {KIND_GC, PROFILE_ALLOC},
		    {KIND_LEAK, PROFILE_LIVE},
		    {KIND_THREAD_GROWTH, PROFILE_THREADS}};
	for (size_t i = 0; i < COUNT_OF(rows); i++)
		if (strcmp(rows[i].kind, kind) == 0)
			return rows[i].profile;
	return PROFILE_WALL;
}

struct finding *inquiry_report(struct rule_context *ctx, const char *kind, enum severity severity,
			       const char *title, const char *next)
{
	struct verdict *verdict = ctx->verdict;
	struct finding *finding = verdict->finding_count < VERDICT_MAX_FINDINGS
					  ? &verdict->findings[verdict->finding_count++]
					  : &ctx->spare;
	*finding = (struct finding){.kind = kind,
				    .severity = severity,
				    .title = title,
				    .next = next,
				    .profile = profile_showing(kind)};
	return finding;
}

/* The wider side of Wilson's interval, which holds near 0 and 1 as well. */
double inquiry_margin(double share, uint64_t observations)
{
	double n = (double)MAX(observations, 1), z2 = Z_95 * Z_95;
	double centre = (share + z2 / (2 * n)) / (1 + z2 / n);
	double half = Z_95 * sqrt(share * (1 - share) / n + z2 / (4 * n * n)) / (1 + z2 / n);
	return half + fabs(centre - share);
}

void inquiry_weigh(struct rule_context *ctx, struct finding *finding, double threads)
{
	const struct thread_analysis *analysis = ctx->analysis;
	if (analysis->working <= 0 || threads <= 0)
		return;
	finding->share_of = "working time";
	finding->share = MIN(threads / analysis->working, 1);

	/* The threads of one round of samples do not act independently. */
	finding->margin =
		inquiry_margin(finding->share,
			       analysis->is_timed ? MIN(analysis->working_samples, analysis->rounds)
						  : analysis->working_samples);
	if (finding->severity == SEVERITY_WARNING && finding->share >= CRITICAL_SHARE)
		finding->severity = SEVERITY_CRITICAL;
}
