#include "collectors/perf/collector.h"

#include <sys/param.h>

#include "collectors/perf/cpu_sampler.h"
#include "collectors/perf/off_cpu_sampler.h"

/* For the ring buffers of one profile. On older kernels they count as jdiag's own memory. */
#define RING_BYTES_MAX ((int64_t)64 << 20)
#define FREE_MEMORY_DIVISOR 16

/* Reading the kernel's symbols costs as much as 30 s of samples, and the agent may take over. */
#define SYMBOLS_DELAY_NS NS_PER_SECOND
#define SLICE_NS (5 * NS_PER_MS)

struct perf {
	struct perf_threads threads;
	struct perf_stacks stacks;
	struct cpu_sampler cpu;
	struct off_cpu_sampler off_cpu;
};

static size_t ring_budget_bytes(void)
{
	struct cgroup own = {0};
	cgroup_open_local(&own, NULL);
	int64_t headroom_bytes = MAX(cgroup_headroom_bytes(&own), 0);
	cgroup_deinit(&own);
	return (size_t)MIN(RING_BYTES_MAX, headroom_bytes / FREE_MEMORY_DIVISOR);
}

static void begin(void *state, struct capture_session *session)
{
	struct perf *perf = state;
	const struct perf_plan *plan = &session->plan.perf;
	if (!plan->takes_cpu && !plan->takes_off_cpu)
		return;
	perf_threads_init(&perf->threads, session);
	perf_stacks_init(&perf->stacks, session);
	struct perf_request request = {.scope = plan->scope,
				       .total_ring_bytes =
					       ring_budget_bytes() / (plan->takes_off_cpu ? 2 : 1),
				       .pid = session->target.pid,
				       .proc_fd = session->target.proc_fd,
				       .namespace_pid = session->target.status.namespace_pid};
	if (plan->takes_cpu)
		cpu_sampler_init(&perf->cpu, &perf->threads, &perf->stacks, request);
	if (plan->takes_off_cpu)
		off_cpu_sampler_init(&perf->off_cpu, &perf->threads, &perf->stacks, request);
}

static enum collector_state step(void *state, struct capture_session *session)
{
	struct perf *perf = state;
	if (!session->origin_ns || !perf->threads.session)
		return COLLECTOR_IDLE;
	bool is_sampling = perf->cpu.session && cpu_sampler_step(&perf->cpu);
	is_sampling |= perf->off_cpu.session && off_cpu_sampler_step(&perf->off_cpu);
	if (session_time_ns(session) >= SYMBOLS_DELAY_NS &&
	    !perf_stacks_prepare(&perf->stacks, clock_monotonic_ns() + SLICE_NS))
		poll_set_add_deadline(&session->polls, clock_monotonic_ns() + SLICE_NS);
	return is_sampling ? COLLECTOR_RUNNING : COLLECTOR_IDLE;
}

static void finish(void *state, struct capture_session *session)
{
	struct perf *perf = state;
	if (session->request->engine == ENGINE_PERF && session->plan.perf.why_not.code)
		session_add_outcome(session, "perf", OUTCOME_PARTIAL, &session->plan.perf.why_not);
	if (perf->cpu.session)
		cpu_sampler_finish(&perf->cpu);
	if (perf->off_cpu.session)
		off_cpu_sampler_finish(&perf->off_cpu);
	cpu_sampler_deinit(&perf->cpu);
	off_cpu_sampler_deinit(&perf->off_cpu);
	perf_stacks_deinit(&perf->stacks);
	perf_threads_deinit(&perf->threads);
}

const struct collector perf_collector = {
	.state_bytes = sizeof(struct perf), .begin = begin, .step = step, .finish = finish};
