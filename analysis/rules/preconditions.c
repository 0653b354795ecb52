#include "analysis/rules/preconditions.h"

#include "analysis/rules/memory_owner.h"
#include "core/model/jvm_condition.h"

#define REASON_STOPPED "the JVM is stopped"

static bool has_profile(const struct rule_context *ctx, enum profile_kind kind)
{
	return ctx->model->profiles[kind].taken;
}

const char *needs_dumps(const struct rule_context *ctx)
{
	if (model_fact(ctx->model, FACT_VIRTUAL_UNLISTED))
		return "virtual threads are missing";
	return ctx->analysis->dumps ? NULL : "no thread dump";
}

const char *needs_waits(const struct rule_context *ctx)
{
	const struct thread_analysis *analysis = ctx->analysis;
	if (model_jvm_condition(ctx->model) == JVM_CONDITION_STOPPED)
		return REASON_STOPPED;
	if (!analysis->dumps && !has_profile(ctx, PROFILE_WALL))
		return "no wall-clock samples";
	const struct stack_state *seen;
	for (uint32_t i = 0; (seen = table_row(&analysis->stack_states, i)); i++)
		if (seen->info.site)
			return NULL;
	return "no Java stacks";
}

const char *needs_cpu_samples(const struct rule_context *ctx)
{
	if (model_jvm_condition(ctx->model) == JVM_CONDITION_STOPPED)
		return REASON_STOPPED;
	double cores = ctx->metrics->cores;
	if ((cores >= 0 && cores < HOT_IMPOSSIBLE_CORES) || ctx->running.samples >= MIN_CPU_SAMPLES)
		return NULL;
	return has_profile(ctx, PROFILE_CPU) ? "too few CPU samples" : "no CPU samples";
}

const char *needs_allocations(const struct rule_context *ctx)
{
	return ctx->metrics->allocation_rate >= 0 ? NULL : "no allocation samples";
}

const char *needs_heap_growth(const struct rule_context *ctx)
{
	if (has_two_walks(ctx))
		return NULL;
	if (ctx->retainers.tree.has_walk && !has_profile(ctx, PROFILE_LIVE))
		return "growth needs two heap walks, some seconds apart";
	if (!has_profile(ctx, PROFILE_LIVE))
		return has_profile(ctx, PROFILE_ALLOC) ? "no live-object samples"
						       : "no allocation samples";
	if (ctx->model->level == LEVEL_FILE)
		return "no allocation times";
	return model_fact(ctx->model, FACT_LIVE_TESTED_NS) ? NULL : "no garbage collection ran";
}

const char *needs_jvm_counters(const struct rule_context *ctx)
{
	return ctx->metrics->gc_share >= 0 ? NULL : "no GC or safepoint metrics";
}

static const char *needs_trend(const struct trend *trend)
{
	if (!trend->points)
		return "no memory metrics";
	return has_trend(trend) ? NULL : "too few readings to see growth";
}

const char *needs_memory_account(const struct rule_context *ctx)
{
	const struct breakdown *resident = &ctx->memory.resident;
	return needs_trend(resident->count ? &resident->total.trend : &(struct trend){0});
}

const char *needs_descriptor_counts(const struct rule_context *ctx)
{
	return needs_trend(&ctx->memory.descriptors.total.trend);
}

const char *needs_cgroup(const struct rule_context *ctx)
{
	return model_fact(ctx->model, FACT_CGROUP_VERSION) && ctx->metrics->cores >= 0
		       ? NULL
		       : "no cgroup metrics";
}

const char *needs_thread_counts(const struct rule_context *ctx)
{
	return ctx->analysis->dumps > 1 || has_profile(ctx, PROFILE_THREADS)
		       ? NULL
		       : "fewer than 2 thread dumps";
}
