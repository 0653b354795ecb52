#include "analysis/rules/rules.h"

#define QUIET_CORES 0.2
#define IS_STOPPED "the JVM is stopped"

static bool has(const struct inquiry *inquiry, enum profile_kind kind)
{
	return inquiry->model->profiles[kind].taken;
}

const char *needs_dumps(const struct inquiry *inquiry)
{
	if (model_fact(inquiry->model, FACT_VIRTUAL_UNLISTED))
		return "virtual threads are missing";
	return inquiry->study->dumps ? NULL : "no thread dump";
}

const char *needs_waits(const struct inquiry *inquiry)
{
	const struct study *study = inquiry->study;
	if (inquiry_find(inquiry, KIND_STOPPED))
		return IS_STOPPED;
	if (!study->dumps && !has(inquiry, PROFILE_WALL))
		return "no wall-clock samples";
	const struct sight *sight;
	for (uint32_t i = 0; (sight = table_row(&study->sights, i)); i++)
		if (sight->stance.site)
			return NULL;
	return "no Java stacks";
}

const char *needs_running(const struct inquiry *inquiry)
{
	if (inquiry_find(inquiry, KIND_STOPPED))
		return IS_STOPPED;
	double cores = inquiry->study->load.cores;
	if ((cores >= 0 && cores < QUIET_CORES) || inquiry->running.samples >= FEWEST_CPU_SAMPLES)
		return NULL;
	return has(inquiry, PROFILE_CPU) ? "too few CPU samples" : "no CPU samples";
}

const char *needs_allocations(const struct inquiry *inquiry)
{
	return inquiry->study->load.allocation_rate >= 0 ? NULL : "no allocation samples";
}

const char *needs_survivors(const struct inquiry *inquiry)
{
	if (!has(inquiry, PROFILE_LIVE))
		return has(inquiry, PROFILE_ALLOC) ? "no live objects" : "no allocation samples";
	if (inquiry->model->level == LEVEL_FILE)
		return "no times of allocation";
	return model_fact(inquiry->model, FACT_LIVE_TESTED_NS) ? NULL : "no collection ran";
}

const char *needs_counters(const struct inquiry *inquiry)
{
	return inquiry->study->load.gc_share >= 0 ? NULL : "no GC or safepoint figures";
}

const char *needs_cgroup(const struct inquiry *inquiry)
{
	return model_fact(inquiry->model, FACT_CGROUP_VERSION) && inquiry->study->load.cores >= 0
		       ? NULL
		       : "no cgroup figures";
}

const char *needs_thread_counts(const struct inquiry *inquiry)
{
	const struct study *study = inquiry->study;
	return study->dumps > 1 || has(inquiry, PROFILE_THREADS) ? NULL : "no series of dumps";
}
