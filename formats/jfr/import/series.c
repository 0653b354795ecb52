/* Events that become facts, time series and thread dumps. */
#include <sys/param.h>

#include "core/clock.h"
#include "formats/jfr/import/reading.h"
#include "formats/threaddump/threaddump.h"

#define STEP_NS (100 * NS_PER_MS)
#define MAX_STEPS (1U << 18)
#define MAX_DUMPS 100
#define MILLION 1e6

/* One value of one series in each tenth of a second. */
struct step {
	int64_t number;
	int64_t metric;
	int64_t value;
};

/* The series whose events say how much to add; and what a recording has if it has those. */
static const struct {
	enum metric_id metric;
	const char *type;
} summed[] = {
	{METRIC_GC_COUNT, "jdk.GarbageCollection"},
	{METRIC_GC_TIME, "jdk.GarbageCollection"},
	{METRIC_SAFEPOINTS, "jdk.SafepointStateSynchronization"},
	{METRIC_SAFEPOINT_SYNC_TIME, "jdk.SafepointStateSynchronization"},
};

static bool is_summed(int64_t metric)
{
	for (size_t i = 0; i < COUNT_OF(summed); i++)
		if (summed[i].metric == metric)
			return true;
	return false;
}

void series_begin(struct jfr_import *import)
{
	import->series = table_of(sizeof(struct step), offsetof(struct step, value), MAX_STEPS);
}

/* Of several levels in one step the lowest stays: for the heap, the one after a collection. */
static void record_metric(struct jfr_import *import, const struct record *event,
			  enum metric_id metric, double amount)
{
	int64_t value = clamp_amount(amount);
	struct step fresh = {MAX(import_time_ns(import, event), 0) / STEP_NS, metric,
			     is_summed(metric) ? 0 : value};
	struct step *step = table_row(&import->series, table_intern(&import->series, &fresh));
	if (step)
		step->value = is_summed(metric) ? clamp_amount((double)step->value + (double)value)
						: MIN(step->value, value);
	import->has_metric[metric] = true;
}

static void record_fact(struct jfr_import *import, enum fact_id id, double number)
{
	if (number > 0 && !model_fact(import->model, id))
		model_set_number(import->model, id, clamp_amount(number));
}

static void record_fact_text(struct jfr_import *import, enum fact_id id, struct span text)
{
	AUTO_BUFFER struct buffer copy = {0};
	buffer_append(&copy, text.at, span_length(text));
	if (!model_fact(import->model, id))
		model_set_text(import->model, id, buffer_text(&copy));
}

static void read_collection(struct jfr_import *import, const struct record *event, int variant)
{
	(void)variant;
	record_metric(import, event, METRIC_GC_COUNT, 1);
	record_metric(import, event, METRIC_GC_TIME,
		      (double)import_span_ns(import, event, "sumOfPauses"));
}

static void read_safepoint(struct jfr_import *import, const struct record *event, int variant)
{
	(void)variant;
	record_metric(import, event, METRIC_SAFEPOINTS, 1);
	record_metric(import, event, METRIC_SAFEPOINT_SYNC_TIME,
		      (double)import_span_ns(import, event, "duration"));
}

static void read_heap(struct jfr_import *import, const struct record *event, int variant)
{
	(void)variant;
	struct record space;
	record_part(event, "heapSpace", &space);
	record_metric(import, event, METRIC_HEAP_USED, record_amount(event, "heapUsed"));
	record_metric(import, event, METRIC_HEAP_COMMITTED, record_amount(&space, "committedSize"));
}

/* Until series_finish, in millionths of the machine. */
static void read_load(struct jfr_import *import, const struct record *event, int variant)
{
	(void)variant;
	double share = record_amount(event, "jvmUser") + record_amount(event, "jvmSystem");
	record_metric(import, event, METRIC_PROCESS_CPU, MIN(share, 1) * MILLION);
}

static void read_thread_count(struct jfr_import *import, const struct record *event, int variant)
{
	(void)variant;
	record_metric(import, event, METRIC_THREADS, record_amount(event, "activeCount"));
	record_fact(import, FACT_THREADS, record_amount(event, "activeCount"));
}

static void read_throttling(struct jfr_import *import, const struct record *event, int variant)
{
	(void)variant;
	record_metric(import, event, METRIC_CPU_PERIODS, record_amount(event, "cpuElapsedSlices"));
	record_metric(import, event, METRIC_THROTTLED_PERIODS,
		      record_amount(event, "cpuThrottledSlices"));
	record_metric(import, event, METRIC_THROTTLED_TIME,
		      record_amount(event, "cpuThrottledTime"));
}

static void read_limits(struct jfr_import *import, const struct record *event, int variant)
{
	(void)variant;
	double period = record_amount(event, "cpuSlicePeriod");
	record_fact(import, FACT_CPU_LIMIT,
		    period > 0 ? 1000 * record_amount(event, "cpuQuota") / period : 0);
	record_fact(import, FACT_MEMORY_LIMIT, record_amount(event, "memoryLimit"));
	record_fact(import, FACT_CPUS, record_amount(event, "hwThreads"));
	record_fact(import, FACT_HEAP_MAX, record_amount(event, "maxSize"));
}

/* "OpenJDK 64-Bit Server VM (17.0.9+9) for linux-amd64 JRE (17.0.9+9), built on..." */
static void read_jvm(struct jfr_import *import, const struct record *event, int variant)
{
	(void)variant;
	record_fact(import, FACT_PID, record_amount(event, "pid"));
	record_fact_text(import, FACT_VM_NAME, record_text(event, "jvmName", &import->scratch));
	struct span version = record_text(event, "jvmVersion", &import->scratch);
	const char *runtime = span_search(version, "JRE (");
	version.at = runtime ? runtime + strlen("JRE (") : version.at;
	for (const char *end = ")+- "; *end; end++)
		version = span_take_until(&version, *end);
	record_fact_text(import, FACT_JAVA_VERSION, version);
}

/* One that does not parse is no reason to refuse the samples. */
static void read_dump(struct jfr_import *import, const struct record *event, int variant)
{
	(void)variant;
	if (import->options.is_live || model_dump_count(import->model) >= MAX_DUMPS)
		return;
	struct span text = record_text(event, "result", &import->scratch);
	threaddump_parse(text.at, span_length(text), MAX(import_time_ns(import, event), 0),
			 import->raw, &(struct error){0});
}

const struct event_reader series_readers[] = {
	{.type = "jdk.GarbageCollection", .read = read_collection},
	{.type = "jdk.SafepointStateSynchronization", .read = read_safepoint},
	{.type = "jdk.GCHeapSummary", .read = read_heap},
	{.type = "jdk.CPULoad", .read = read_load},
	{.type = "jdk.JavaThreadStatistics", .read = read_thread_count},
	{.type = "jdk.ContainerCPUThrottling", .read = read_throttling},
	{.type = "jdk.ContainerConfiguration", .read = read_limits},
	{.type = "jdk.CPUInformation", .read = read_limits},
	{.type = "jdk.GCHeapConfiguration", .read = read_limits},
	{.type = "jdk.JVMInformation", .read = read_jvm},
	{.type = "jdk.ThreadDump", .read = read_dump},
	{0},
};

void series_end_chunk(struct jfr_import *import)
{
	for (size_t i = 0; i < COUNT_OF(summed); i++)
		import->has_metric[summed[i].metric] |= import_is_recorded(import, summed[i].type);
}

static int by_time(const void *left, const void *right)
{
	const struct step *a = left, *b = right;
	return (a->number > b->number) - (a->number < b->number);
}

static void add_series(struct jfr_import *import, enum metric_id metric)
{
	struct model *model = import->model;
	double cpus = (double)model_fact_number(model, FACT_CPUS, 0), total = 0;
	if (metric == METRIC_PROCESS_CPU && cpus <= 0)
		return;
	int64_t last_ns = -1;
	if (is_summed(metric))
		model_add_point(model, metric, 0, 0, 0);
	const struct step *step;
	for (uint32_t i = 0; (step = table_row(&import->series, i)); i++) {
		if (step->metric != metric)
			continue;
		int64_t time_ns = step->number * STEP_NS + STEP_NS / 2;
		if (metric != METRIC_PROCESS_CPU)
			total = (is_summed(metric) ? total : 0) + (double)step->value;
		else if (last_ns >= 0)
			total += (double)step->value / MILLION * cpus * (double)(time_ns - last_ns);
		model_add_point(model, metric, 0, time_ns, clamp_amount(total));
		last_ns = time_ns;
	}
	if (is_summed(metric) && last_ns < import->duration_ns)
		model_add_point(model, metric, 0, import->duration_ns, clamp_amount(total));
}

void series_finish(struct jfr_import *import)
{
	const struct point *point;
	for (uint32_t i = 0; (point = table_row(&import->model->points, i)); i++)
		import->has_metric[point->metric] = false;
	if (import->series.count)
		qsort(import->series.rows, import->series.count, sizeof(struct step), by_time);
	for (enum metric_id metric = 0; metric < METRIC_COUNT; metric++)
		if (import->has_metric[metric])
			add_series(import, metric);
}
