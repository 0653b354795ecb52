#include "collectors/metrics.h"

#include <sys/param.h>

#include "collectors/memory/gc_metrics.h"
#include "core/text.h"

/* A series of thread dumps that is shorter than this gets no counters. */
#define SHORTEST_SERIES_NS NS_PER_SECOND

/* A series gets about this many points, however long the capture. */
#define POINTS_WANTED 600
#define PERIOD_MIN_NS (250 * NS_PER_MS)

/* Reading the process's CPU time is slow with many threads. It may take 1/1000 of a core. */
#define CPU_COST_SHARE 1000

#define CPU_BOUND_SHARE 0.75

/* Threads are read less often if that keeps the work to half a percent of a core. */
#define THREAD_PERIOD_MIN_NS NS_PER_SECOND
#define THREAD_COST_SHARE 200
#define SLOW_POLL_THREAD_FACTOR 5
#define THREAD_POINTS_MAX (POINTS_MAX_ROWS / 2)
#define THREAD_MAX_THINNINGS 6

struct thread_series {
	int64_t last_cpu_ns;
	int64_t last_time_ns;
	int64_t recorded_time_ns;
	uint32_t points; /* counted while they are thinned */
};

struct metrics {
	int64_t period_ns;
	int64_t next_ns;
	int64_t next_threads_ns;
	int64_t next_cpu_ns;
	int64_t first_cpu_ns, first_cpu_time_ns;
	int64_t resident_before_bytes;
	unsigned thinnings; /* of the threads' points; each doubles the time between readings */
	struct gc_metrics gc;
	bool has_baseline;   /* every thread has been read since the active threads became known */
	struct table series; /* struct thread_series, one for each row of the tasks */
	struct table points; /* whose `thread` is a row of the tasks, until full names are known */
};

/*
 * The GC counters count pauses, including those of a concurrent cycle. Only Shenandoah's count
 * whole cycles, and each of their phases again, so for Shenandoah the safepoint counters are used.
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

/* Those from the CDS archive are counted apart. */
static int64_t classes_loaded_now(const struct perfdata *perfdata)
{
	static const char *const names[] = {
		"java.cls.loadedClasses", "java.cls.sharedLoadedClasses",
		"java.cls.unloadedClasses", "java.cls.sharedUnloadedClasses"};
	int64_t counts[COUNT_OF(names)];
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if ((counts[i] = perfdata_number(perfdata, names[i])) < 0 || counts[i] > UINT32_MAX)
			return -1;
	return counts[0] + counts[1] - counts[2] - counts[3];
}

static void read_counters(struct capture_session *session, int64_t time_ns)
{
	struct perfdata *perfdata = &session->target.perfdata;
	if (!perfdata_refresh(perfdata))
		return;
	bool ticks_are_ns = perfdata_number(perfdata, "sun.os.hrt.frequency") == NS_PER_SECOND;
	bool is_shenandoah =
		text_starts_with(perfdata_text(perfdata, "sun.gc.collector.0.name"), "Shenandoah");
	for (size_t i = 0; i < COUNT_OF(counters); i++) {
		const char *other = is_shenandoah ? counters[i].under_shenandoah : NULL;
		if (ticks_are_ns || !counters[i].is_time)
			session_add_metric(
				session, counters[i].metric, time_ns,
				perfdata_sum(perfdata, other ? other : counters[i].pattern));
	}
	session_add_metric(session, METRIC_CLASSES, time_ns, classes_loaded_now(perfdata));
}

static void read_cgroup(struct capture_session *session, int64_t time_ns)
{
	struct cgroup_reading reading = cgroup_read(&session->target.cgroup);
	session_add_metric(session, METRIC_CPU_PERIODS, time_ns, reading.throttling.periods);
	session_add_metric(session, METRIC_THROTTLED_PERIODS, time_ns,
			   reading.throttling.throttled_periods);
	session_add_metric(session, METRIC_THROTTLED_TIME, time_ns,
			   reading.throttling.throttled_ns);
	session_add_metric(session, METRIC_CGROUP_MEMORY, time_ns, reading.memory_bytes);
	session_add_metric(session, METRIC_WORKING_SET, time_ns, reading.working_set_bytes);
	session_add_metric(session, METRIC_OOM_KILLS, time_ns, reading.oom_kills);
	session_add_metric(session, METRIC_CPU_PRESSURE, time_ns, reading.cpu_pressure_ns);
	session_add_metric(session, METRIC_MEMORY_PRESSURE, time_ns, reading.memory_pressure_ns);
	session_add_metric(session, METRIC_IO_PRESSURE, time_ns, reading.io_pressure_ns);
}

static void note_cpu_use(struct metrics *metrics, struct capture_session *session, int64_t time_ns,
			 int64_t cpu_ns)
{
	if (metrics->first_cpu_ns <= 0) {
		metrics->first_cpu_ns = cpu_ns;
		metrics->first_cpu_time_ns = time_ns;
	}
	double cores = jvm_available_cores(model_fact_number(session->model, FACT_CPUS, -1),
					   model_fact_number(session->model, FACT_CPU_LIMIT, -1));
	session->is_cpu_bound =
		cores > 0 &&
		(double)(cpu_ns - metrics->first_cpu_ns) >
			CPU_BOUND_SHARE * cores * (double)(time_ns - metrics->first_cpu_time_ns);
}

static void read_cpu(struct metrics *metrics, struct capture_session *session, int64_t time_ns)
{
	if (session->now_ns < metrics->next_cpu_ns && !session_is_over(session) &&
	    session->request->mode != CAPTURE_WATCH)
		return;
	int64_t started_ns = clock_own_cpu_ns(), cpu_ns = target_read_cpu_ns(&session->target);
	session_add_metric(session, METRIC_PROCESS_CPU, time_ns, cpu_ns);
	note_cpu_use(metrics, session, time_ns, cpu_ns);
	metrics->next_cpu_ns = session->now_ns + (clock_own_cpu_ns() - started_ns) * CPU_COST_SHARE;
}

static void read_process(struct metrics *metrics, struct capture_session *session)
{
	int64_t time_ns = session_time_ns(session);

	/* The memory account is read less often, and its metrics keep their latest values. */
	for (enum metric_id metric = 0; metric < METRIC_PART_HEAP; metric++)
		session->metrics.metrics[metric] = -1;
	if (target_refresh_stat(&session->target)) {
		read_cpu(metrics, session, time_ns);
		session_add_metric(session, METRIC_THREADS, time_ns, session->target.stat.threads);
		session_add_metric(session, METRIC_RESIDENT, time_ns,
				   session->target.stat.resident_bytes);
		read_counters(session, time_ns);
		gc_metrics_read(&metrics->gc, session, time_ns);
	}
	read_cgroup(session, time_ns);
}

/* Thread dumps alone do not show that a JVM spends its time in GC, or that it is throttled. */
static void read_for_thread_dumps(struct metrics *metrics, struct capture_session *session)
{
	int64_t time_ns = session_time_ns(session);
	read_counters(session, time_ns);
	gc_metrics_read(&metrics->gc, session, time_ns);
	read_cgroup(session, time_ns);
}

static void report_to_watch(struct capture_session *session)
{
	struct metrics_snapshot *snapshot = &session->metrics;
	snapshot->heap_max_bytes = model_fact_number(session->model, FACT_HEAP_MAX, -1);
	snapshot->memory_limit_bytes = model_fact_number(session->model, FACT_MEMORY_LIMIT, -1);
	snapshot->cpus = model_fact_number(session->model, FACT_CPUS, -1);
	snapshot->cpu_limit_millicores = model_fact_number(session->model, FACT_CPU_LIMIT, -1);
	enum safepoint_state safepoint = thread_reader_safepoint_state(&session->reader);
	snapshot->is_stalled =
		target_is_stopped(&session->target) || safepoint_is_in_progress(safepoint);
	snapshot->is_safepoint_unknown = safepoint == SAFEPOINT_UNKNOWN;
	if (session->request->on_metrics(session->request->context, snapshot))
		session_end_now(session);
}

/* CPU time is cumulative, so a thread's total stays exact as long as its ends are kept. */
static void thin_thread_points(struct metrics *metrics)
{
	struct thread_series *series = metrics->series.rows;
	for (uint32_t i = 0; i < metrics->series.count; i++)
		series[i].points = 0;
	struct point *points = metrics->points.rows;
	uint32_t kept = 0;
	for (uint32_t i = 0; i < metrics->points.count; i++) {
		struct thread_series *own = &series[points[i].thread];
		if (own->points++ % 2 == 0 || points[i].time_ns == own->recorded_time_ns)
			points[kept++] = points[i];
	}
	metrics->points.count = kept;
	metrics->thinnings += metrics->thinnings < THREAD_MAX_THINNINGS;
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

static void read_threads(struct metrics *metrics, struct capture_session *session)
{
	struct tasks *tasks = &session->target.tasks;
	int64_t time_ns = session_time_ns(session);
	const struct table *active = active_threads_at(&session->active, time_ns);
	tasks_refresh_active(tasks, metrics->has_baseline || !tasks->round ? active : NULL,
			     session->target.stat.threads);
	metrics->has_baseline = active != NULL;
	if (metrics->points.count > THREAD_POINTS_MAX / 8 * 7)
		thin_thread_points(metrics);
	for (uint32_t i = 0; i < tasks->rows.count; i++) {
		const struct task *task = tasks_live(tasks, i);
		if (task)
			note_thread(metrics, i, time_ns, task->cpu_ns);
	}
	int64_t gap_ns =
		MAX((session_time_ns(session) - time_ns) * THREAD_COST_SHARE, THREAD_PERIOD_MIN_NS);
	metrics->next_threads_ns =
		session->now_ns +
		MAX(gap_ns, 4 * metrics->period_ns << metrics->thinnings) *
			(session->request->poll_interval_ns ? SLOW_POLL_THREAD_FACTOR : 1);
}

static int64_t length_ns(const struct collect_request *request)
{
	return request->mode == CAPTURE_THREAD_DUMPS ? (request->dumps - 1) * request->dump_every_ns
						     : request->duration_ns;
}

static void begin(void *state, struct capture_session *session)
{
	int64_t least_ns = MAX(PERIOD_MIN_NS, session->request->poll_interval_ns);
	for (enum metric_id metric = 0; metric < METRIC_COUNT; metric++)
		session->metrics.metrics[metric] = -1;
	session->metrics.blocked = session->metrics.deadlocked = -1;
	*(struct metrics *)state = (struct metrics){
		.period_ns = MAX(length_ns(session->request) / POINTS_WANTED, least_ns),
		.resident_before_bytes = session->target.stat.resident_bytes,
		.series = table_of(sizeof(struct thread_series), 0, TASKS_MAX),
		.points = table_of(sizeof(struct point), 0, THREAD_POINTS_MAX),
	};
}

static enum collector_state step(void *state, struct capture_session *session)
{
	struct metrics *metrics = state;
	bool last = session_is_over(session),
	     only_counters = session->request->mode == CAPTURE_THREAD_DUMPS;
	if ((only_counters && length_ns(session->request) < SHORTEST_SERIES_NS) ||
	    !session->origin_ns || metrics->next_ns == INT64_MAX)
		return COLLECTOR_IDLE;

	if (!only_counters && session->request->mode != CAPTURE_MEMORY &&
	    (last || (session->now_ns >= metrics->next_threads_ns &&
		      !active_threads_are_pending(&session->active, session_time_ns(session)))))
		read_threads(metrics, session);
	if (last || session->now_ns >= metrics->next_ns) {
		if (only_counters)
			read_for_thread_dumps(metrics, session);
		else
			read_process(metrics, session);
		if (session->request->mode == CAPTURE_WATCH && !last)
			report_to_watch(session);
		metrics->next_ns = last ? INT64_MAX : session->now_ns + metrics->period_ns;
	}
	poll_set_add_deadline(&session->polls, metrics->next_ns);
	return COLLECTOR_IDLE;
}

static void finish(void *state, struct capture_session *session)
{
	struct metrics *metrics = state;
	const struct point *point;
	for (uint32_t i = 0; (point = table_row(&metrics->points, i)); i++) {
		const struct task *task = table_row(&session->target.tasks.rows, point->thread);
		string_id name = session_thread_name(session, task->tid, task->name);
		model_add_point(session->model, METRIC_THREAD_CPU,
				model_intern_thread(session->model, name, task->tid),
				point->time_ns, point->value);
	}
	session->model->points.overflow += metrics->points.overflow;
	table_deinit(&metrics->series);
	table_deinit(&metrics->points);
	if (session->request->mode == CAPTURE_THREAD_DUMPS)
		return;

	/* The application's own growth is in this too, so only JSON shows it, and not the "Cost"
	 * line. */
	if (session->model->level == LEVEL_AGENT && target_refresh_stat(&session->target))
		model_set_number(session->model, FACT_RESIDENT_GROWTH,
				 session->target.stat.resident_bytes -
					 metrics->resident_before_bytes);
	struct error warning = {0};
	if (!session->target.perfdata.is_open && session->target.can_inspect)
		error_set(&warning, ERROR_UNSUPPORTED, NULL,
			  "there are no GC, heap or safepoint metrics, because the JVM's counters "
			  "are switched off or cannot be read");
	session_add_outcome(session, "metrics", OUTCOME_OK, &warning);
}

const struct collector metrics_collector = {
	.state_bytes = sizeof(struct metrics), .begin = begin, .step = step, .finish = finish};
