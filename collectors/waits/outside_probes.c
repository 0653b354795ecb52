#include "collectors/waits/outside_probes.h"

void outside_probes_begin_round(struct outside_probes *probes, int64_t now_ns)
{
	probes->first = probes->candidates > OUTSIDE_PROBES_MAX
				? (uint32_t)clock_jitter_ns(now_ns, probes->candidates -
									    OUTSIDE_PROBES_MAX + 1)
				: 0;
	probes->candidates = probes->count = 0;
	probes->are_read = false;
}

static bool read_runs(const struct tasks *tasks, uint32_t index, int64_t *runs)
{
	const struct task *task = table_row(&tasks->rows, index);
	struct schedstat stat;
	if (!scheduler_read_stat(tasks->proc_fd, task->host_tid, &stat))
		return false;
	*runs = stat.runs;
	return true;
}

void outside_probes_add(struct outside_probes *probes, const struct tasks *tasks, uint32_t task)
{
	struct outside_probe probe = {.task = task};
	if (probes->candidates++ < probes->first || probes->are_read ||
	    probes->count == OUTSIDE_PROBES_MAX || !read_runs(tasks, task, &probe.runs))
		return;
	probe.time_ns = clock_monotonic_ns();
	if (!probes->count)
		probes->due_ns = probe.time_ns + protocol_probe_lag_ns(probes->batches++);
	probes->rows[probes->count++] = probe;
}

int64_t outside_probes_due_ns(const struct outside_probes *probes)
{
	return probes->count ? probes->due_ns : INT64_MAX;
}

void outside_probes_take(struct outside_probes *probes, const struct tasks *tasks,
			 int64_t next_round_ns, outside_probe_receiver *receive, void *context)
{
	uint32_t kept = 0;
	for (uint32_t i = 0; i < probes->count; i++) {
		const struct outside_probe probe = probes->rows[i];
		int64_t runs;
		if (!read_runs(tasks, probe.task, &runs))
			continue;
		receive(context, probe.task, clock_monotonic_ns() - probe.time_ns,
			runs != probe.runs);
		if (runs == probe.runs)
			probes->rows[kept++] = probe;
	}
	probes->are_read = true;
	probes->count = kept;
	probes->due_ns = protocol_next_probe_ns(probes->batches, probes->rows[0].time_ns,
						clock_monotonic_ns(), next_round_ns);
}
