#include "analysis/rules/rules.h"

#define QUIET_CORES 0.2
#define IS_STOPPED "the JVM is stopped"

static bool has(const struct rule_context *ctx, enum profile_kind kind)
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
	if (inquiry_find(ctx, KIND_STOPPED))
		return IS_STOPPED;
	if (!analysis->dumps && !has(ctx, PROFILE_WALL))
		return "no wall-clock samples";
	const struct stack_state *stack_state;
	for (uint32_t i = 0; (stack_state = table_row(&analysis->stack_states, i)); i++)
		if (stack_state->info.site)
			return NULL;
	return "no Java stacks";
}

const char *needs_running(const struct rule_context *ctx)
{
	if (inquiry_find(ctx, KIND_STOPPED))
		return IS_STOPPED;
	double cores = ctx->analysis->metrics.cores;
	if ((cores >= 0 && cores < QUIET_CORES) || ctx->running.samples >= FEWEST_CPU_SAMPLES)
		return NULL;
	return has(ctx, PROFILE_CPU) ? "too few CPU samples" : "no CPU samples";
}

const char *needs_allocations(const struct rule_context *ctx)
{
	return ctx->analysis->metrics.allocation_rate >= 0 ? NULL : "no allocation samples";
}

const char *needs_survivors(const struct rule_context *ctx)
{
	if (!has(ctx, PROFILE_LIVE))
		return has(ctx, PROFILE_ALLOC) ? "no live objects" : "no allocation samples";
	if (ctx->model->level == LEVEL_FILE)
		return "no times of allocation";
	return model_fact(ctx->model, FACT_LIVE_TESTED_NS) ? NULL : "no collection ran";
}

const char *needs_counters(const struct rule_context *ctx)
{
	return ctx->analysis->metrics.gc_share >= 0 ? NULL : "no GC or safepoint figures";
}

const char *needs_cgroup(const struct rule_context *ctx)
{
	return model_fact(ctx->model, FACT_CGROUP_VERSION) && ctx->analysis->metrics.cores >= 0
		       ? NULL
		       : "no cgroup figures";
}

const char *needs_thread_counts(const struct rule_context *ctx)
{
	const struct thread_analysis *analysis = ctx->analysis;
	return analysis->dumps > 1 || has(ctx, PROFILE_THREADS) ? NULL : "no series of dumps";
}
