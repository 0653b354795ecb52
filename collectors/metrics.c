#include "collectors/metrics.h"

#include <sys/param.h>

#include "core/text.h"

/* Dumps that span less get no counters. */
#define SHORTEST_SERIES_NS NS_PER_SECOND

/* A series gets about this many points, however long the capture. */
#define POINTS_WANTED 600
#define PERIOD_MIN_NS (250 * NS_PER_MS)

/* The kernel adds up all threads for the process's CPU time, which may take this share. */
#define CPU_COST_SHARE 1000

/* Threads are read less often if that keeps the work to half a percent of a core. */
#define THREAD_PERIOD_MIN_NS NS_PER_SECOND
#define THREAD_COST_SHARE 200
#define PACED_THREAD_FACTOR 5
#define THREAD_POINTS_MAX (POINTS_MAX_ROWS / 2)

struct thread_series {
	int64_t last_cpu_ns;
	int64_t last_time_ns;
	int64_t recorded_time_ns;
};

struct metrics {
	int64_t period_ns;
	int64_t next_ns;
	int64_t next_threads_ns;
	int64_t next_cpu_ns;
	int64_t resident_before_bytes;
	bool has_baseline;   /* every thread has been read since the movers became known */
	struct table series; /* struct thread_series, beside the tasks' rows */
	struct table points; /* whose `thread` is a row of the tasks, until whole names are known */
};

/*
 * The collectors' counters are of pauses, those of a concurrent cycle included. Only Shenandoah's
 * count whole cycles, and each of their phases again, so there the safepoints stand in for them.
 */
static const struct {
	enum metric_id metric;
	const char *pattern;
	bool is_time;
	const char *under_shenandoah;
} counters[] = {
	{METRIC_HEAP_USED, "sun.gc.generation.?.space.?.used", false, NULL},
	{METRIC_HEAP_COMMITTED, "sun.gc.generation.?.capacity", false, NULL},
	{METRIC_METASPACE_USED, "sun.gc.metaspace.used", false, NULL},
	{METRIC_GC_COUNT, "sun.gc.collector.?.invocations", false, "sun.rt.safepoints"},
	{METRIC_GC_TIME, "sun.gc.collector.?.time", true, "sun.rt.safepointTime"},
	{METRIC_SAFEPOINTS, "sun.rt.safepoints", false, NULL},
	{METRIC_SAFEPOINT_TIME, "sun.rt.safepointTime", true, NULL},
	{METRIC_SAFEPOINT_SYNC_TIME, "sun.rt.safepointSyncTime", true, NULL},
	{METRIC_CLASSES_LOADED, "java.cls.loadedClasses", false, NULL},
	{METRIC_CLASSES_UNLOADED, "java.cls.unloadedClasses", false, NULL},
	{METRIC_THREADS_STARTED, "java.threads.started", false, NULL},
};

static void add(struct run *run, enum metric_id metric, int64_t time_ns, int64_t value)
{
	run->pulse.metrics[metric] = value;
	if (value >= 0)
		model_add_point(run->model, metric, 0, time_ns, value);
}

static void read_counters(struct run *run, int64_t time_ns)
{
	struct perfdata *perfdata = &run->target.perfdata;
	if (!perfdata_refresh(perfdata))
		return;
	bool ticks_are_ns = perfdata_number(perfdata, "sun.os.hrt.frequency") == NS_PER_SECOND;
	bool is_shenandoah =
		text_starts_with(perfdata_text(perfdata, "sun.gc.collector.0.name"), "Shenandoah");
	for (size_t i = 0; i < COUNT_OF(counters); i++) {
		const char *other = is_shenandoah ? counters[i].under_shenandoah : NULL;
		if (ticks_are_ns || !counters[i].is_time)
			add(run, counters[i].metric, time_ns,
			    perfdata_sum(perfdata, other ? other : counters[i].pattern));
	}
}

static void read_cgroup(struct run *run, int64_t time_ns)
{
	struct cgroup_reading reading = cgroup_read(&run->target.cgroup);
	add(run, METRIC_CPU_PERIODS, time_ns, reading.throttling.periods);
	add(run, METRIC_THROTTLED_PERIODS, time_ns, reading.throttling.throttled_periods);
	add(run, METRIC_THROTTLED_TIME, time_ns, reading.throttling.throttled_ns);
	add(run, METRIC_CGROUP_MEMORY, time_ns, reading.memory_bytes);
	add(run, METRIC_WORKING_SET, time_ns, reading.working_set_bytes);
	add(run, METRIC_OOM_KILLS, time_ns, reading.oom_kills);
	add(run, METRIC_CPU_PRESSURE, time_ns, reading.cpu_pressure_ns);
	add(run, METRIC_MEMORY_PRESSURE, time_ns, reading.memory_pressure_ns);
	add(run, METRIC_IO_PRESSURE, time_ns, reading.io_pressure_ns);
}

static void read_cpu(struct metrics *metrics, struct run *run, int64_t time_ns)
{
	if (run->now_ns < metrics->next_cpu_ns && !run_is_over(run) && !run->request->pulse)
		return;
	int64_t began_ns = clock_own_cpu_ns();
	add(run, METRIC_PROCESS_CPU, time_ns, target_read_cpu_ns(&run->target));
	metrics->next_cpu_ns = run->now_ns + (clock_own_cpu_ns() - began_ns) * CPU_COST_SHARE;
}

static void read_process(struct metrics *metrics, struct run *run)
{
	int64_t time_ns = run_time_ns(run);
	for (enum metric_id metric = 0; metric < METRIC_COUNT; metric++)
		run->pulse.metrics[metric] = -1;
	if (target_refresh_stat(&run->target)) {
		read_cpu(metrics, run, time_ns);
		add(run, METRIC_THREADS, time_ns, run->target.stat.threads);
		add(run, METRIC_RESIDENT, time_ns, run->target.stat.resident_bytes);
		read_counters(run, time_ns);
	}
	read_cgroup(run, time_ns);
}

/* Dumps do not show that a JVM does little but collect, or that its quota holds it back. */
static void read_beside_dumps(struct run *run)
{
	int64_t time_ns = run_time_ns(run);
	read_counters(run, time_ns);
	read_cgroup(run, time_ns);
}

static void give_pulse(struct run *run)
{
	struct collect_pulse *pulse = &run->pulse;
	pulse->heap_max_bytes = model_fact_number(run->model, FACT_HEAP_MAX, -1);
	pulse->cpus = model_fact_number(run->model, FACT_CPUS, -1);
	pulse->cpu_limit_millicores = model_fact_number(run->model, FACT_CPU_LIMIT, -1);
	enum safepoint_state safepoint = observer_safepoint_state(&run->observer);
	pulse->is_stalled = run->target.stat.state == 'T' || safepoint > SAFEPOINT_NONE;
	pulse->is_safepoint_unknown = safepoint == SAFEPOINT_UNKNOWN;
	run->may_end = run->request->pulse(run->request->context, pulse);
	if (run->may_end)
		waiting_until(&run->waiting, run->now_ns);
}

/* A thread gets points only around the times when it ran. */
static void note_thread(struct metrics *metrics, uint32_t index, int64_t time_ns, int64_t cpu_ns)
{
	while (metrics->series.count <= index)
		if (table_append(&metrics->series,
				 &(struct thread_series){.last_time_ns = -1,
							 .recorded_time_ns = -1}) == TABLE_NONE)
			return;
	struct thread_series *series = table_row(&metrics->series, index);
	if (series->last_time_ns >= 0 && cpu_ns > series->last_cpu_ns) {
		struct point point = {series->last_time_ns, series->last_cpu_ns, METRIC_THREAD_CPU,
				      index};
		if (series->recorded_time_ns != series->last_time_ns)
			table_append(&metrics->points, &point);
		point.time_ns = series->recorded_time_ns = time_ns;
		point.value = cpu_ns;
		table_append(&metrics->points, &point);
	}
	series->last_time_ns = time_ns;
	series->last_cpu_ns = cpu_ns;
}

static void read_threads(struct metrics *metrics, struct run *run)
{
	struct tasks *tasks = &run->target.tasks;
	int64_t time_ns = run_time_ns(run);
	const struct table *movers = movers_at(&run->movers, time_ns);
	tasks_refresh_among(tasks, metrics->has_baseline || !tasks->round ? movers : NULL,
			    run->target.stat.threads);
	metrics->has_baseline = movers != NULL;
	for (uint32_t i = 0; i < tasks->rows.count; i++) {
		const struct task *task = tasks_live(tasks, i);
		if (task)
			note_thread(metrics, i, time_ns, task->cpu_ns);
	}
	int64_t gap_ns =
		MAX((run_time_ns(run) - time_ns) * THREAD_COST_SHARE, THREAD_PERIOD_MIN_NS);
	metrics->next_threads_ns =
		run->now_ns + MAX(gap_ns, 4 * metrics->period_ns) *
				      (run->request->pace_ns ? PACED_THREAD_FACTOR : 1);
}

static int64_t length_ns(const struct collect_request *request)
{
	return request->dumps_only ? (request->dumps - 1) * request->dump_every_ns
				   : request->duration_ns;
}

static void begin(void *state, struct run *run)
{
	int64_t least_ns = MAX(PERIOD_MIN_NS, run->request->pace_ns);
	run->pulse.blocked = run->pulse.deadlocked = -1;
	*(struct metrics *)state = (struct metrics){
		.period_ns = MAX(length_ns(run->request) / POINTS_WANTED, least_ns),
		.resident_before_bytes = run->target.stat.resident_bytes,
		.series = table_of(sizeof(struct thread_series), 0, TASKS_MAX),
		.points = table_of(sizeof(struct point), 0, THREAD_POINTS_MAX),
	};
}

static bool step(void *state, struct run *run)
{
	struct metrics *metrics = state;
	bool last = run_is_over(run), only_counters = run->request->dumps_only;
	if ((only_counters && length_ns(run->request) < SHORTEST_SERIES_NS) || !run->origin_ns ||
	    metrics->next_ns == INT64_MAX)
		return false;

	if (!only_counters && (last || (run->now_ns >= metrics->next_threads_ns &&
					!movers_are_coming(&run->movers, run_time_ns(run)))))
		read_threads(metrics, run);
	if (last || run->now_ns >= metrics->next_ns) {
		if (only_counters)
			read_beside_dumps(run);
		else
			read_process(metrics, run);
		if (run->request->pulse && !last)
			give_pulse(run);
		metrics->next_ns = last ? INT64_MAX : run->now_ns + metrics->period_ns;
	}
	waiting_until(&run->waiting, metrics->next_ns);
	return false;
}

static void finish(void *state, struct run *run)
{
	struct metrics *metrics = state;
	const struct point *point;
	for (uint32_t i = 0; (point = table_row(&metrics->points, i)); i++) {
		const struct task *task = table_row(&run->target.tasks.rows, point->thread);
		string_id name = run_thread_name(run, task->tid, task->name);
		model_add_point(run->model, METRIC_THREAD_CPU,
				model_intern_thread(run->model, name, task->tid), point->time_ns,
				point->value);
	}
	run->model->points.overflow += metrics->points.overflow;
	table_deinit(&metrics->series);
	table_deinit(&metrics->points);
	if (run->request->dumps_only)
		return;

	/* The application's own growth is in this too, so it is an upper bound of ours. */
	if (run->model->level == LEVEL_AGENT && target_refresh_stat(&run->target))
		model_set_number(run->model, FACT_RESIDENT_GROWTH,
				 run->target.stat.resident_bytes - metrics->resident_before_bytes);
	struct error remark = {0};
	if (!run->target.perfdata.is_open && run->target.can_inspect)
		error_set(&remark, ERROR_UNSUPPORTED, NULL,
			  "there are no GC, heap or safepoint figures, as the JVM's counters are "
			  "switched off or out of reach");
	run_add_outcome(run, "metrics", OUTCOME_OK, &remark);
}

const struct collector metrics_collector = {sizeof(struct metrics), begin, step, finish};
