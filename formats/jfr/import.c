/*
 * Reads JFR recordings into a raw capture. Two tables say what each event type becomes:
 * `sample_readers` for profiles, and `series_readers` for facts, metrics and thread dumps.
 */
#include <stdio.h>
#include <sys/param.h>

#include "core/clock.h"
#include "core/format.h"
#include "core/model/thinning.h"
#include "formats/import_limits.h"
#include "formats/jfr/constants.h"
#include "formats/jfr/jfr.h"
#include "formats/jfr/lock_holders.h"
#include "formats/jfr/record.h"
#include "formats/jfr/stream.h"
#include "formats/profile/imported.h"
#include "formats/threaddump/threaddump.h"

/* The sampling settings that the recording states. A field is 0 if it is not stated. */
struct sampling {
	int64_t cpu_interval_ns;
	int64_t wall_interval_ns;
	bool is_wall_only; /* async-profiler's event is "wall" */
	bool has_wall;
};

struct jfr_import {
	struct raw_capture *raw;
	struct model *model;
	struct jfr_import_options options;
	struct jfr_stats stats;
	struct sampling sampling;
	struct buffer scratch;

	struct table sums; /* index of the samples that are combined without times */
	struct table series;
	bool has_metric[METRIC_COUNT];
	bool has_profile[PROFILE_COUNT];
	bool has_sampled_wall;
	struct table allocators; /* thread_id of each that has had an allocation sample */
	int64_t largest_allocation;
	uint64_t capped_allocations;
	double tlab_event_bytes, outside_bytes;
	struct jfr_constants constants;

	/* These describe the current chunk. */
	struct jfr_chunk *chunk;
	int64_t chunk_start_ns; /* in the capture's time */
	int64_t duration_ns;	/* of the timeline, up to the end of this chunk */
	uint64_t end_unix_ns;
	bool is_from_hotspot; /* and not from a profiler that writes the same format */
	bool was_from_hotspot;
	bool has_wall_events;		/* the chunk has a dedicated wall-clock event type */
	struct table first_allocations; /* struct sample */
	struct table tlabs;		/* struct open_tlab */
	struct table activities;
};

static bool import_wants(const struct jfr_import *import, enum profile_kind kind)
{
	return !(import->options.skipped_profiles & 1U << kind);
}

/* One function can read several event types. `variant` tells it which one. */
struct event_reader {
	const char *type;
	void (*read)(struct jfr_import *import, const struct record *event, int variant);
	int variant;
	unsigned profiles;	   /* the bit 1 << KIND for each profile that it feeds, if any */
	const char *superseded_by; /* a better type, used instead if the chunk has it */
};

#define COLLECTOR "jfr"
#define LARGEST_AMOUNT 0x1p59 /* 18 years of nanoseconds */
#define SETTING_BYTES 32

/* Bits of a type's `user_data`. The mask holds its reader's index plus one. */
#define TYPE_ENABLED (1U << 31)
#define TYPE_IS_SERIES (1U << 30)
#define TYPE_READER_MASK 0xffU

/* The result is never negative, and is small enough to be added to others. */
static int64_t clamp_amount(double amount)
{
	return amount > 0 ? (int64_t)MIN(amount, LARGEST_AMOUNT) : 0;
}

static double ticks_to_ns(const struct jfr_import *import, double ticks)
{
	return ticks * ((double)NS_PER_SECOND / (double)import->chunk->header.ticks_per_second);
}

static int64_t import_span_ns(const struct jfr_import *import, const struct record *event,
			      const char *field)
{
	return clamp_amount(ticks_to_ns(import, record_amount(event, field)));
}

static int64_t clamp_signed(double amount)
{
	return clamp_amount(amount) - clamp_amount(-amount);
}

/* When the event began, relative to the start of the capture. It can be negative. */
static int64_t import_time_ns(const struct jfr_import *import, const struct record *event)
{
	int64_t ticks = (int64_t)((uint64_t)record_number(event, "startTime") -
				  import->chunk->header.start_ticks);
	return import->chunk_start_ns + clamp_signed(ticks_to_ns(import, (double)ticks));
}

static uint64_t import_event_count(const struct jfr_import *import, const char *type)
{
	const struct jfr_type *found = jfr_schema_named(&import->chunk->schema, type);
	return found ? found->event_count : 0;
}

/* Whether the chunk has events of this type, or its settings enable the type. */
static bool import_is_recorded(const struct jfr_import *import, const char *type)
{
	const struct jfr_type *found = jfr_schema_named(&import->chunk->schema, type);
	return found && (found->event_count || found->user_data & TYPE_ENABLED);
}

/* ---- Events that become samples ---- */

/* The JDK's default settings, and async-profiler's. */
#define HOTSPOT_INTERVAL_NS (20 * NS_PER_MS)
#define PROFILER_INTERVAL_NS (10 * NS_PER_MS)
#define PROFILER_WALL_INTERVAL_NS (50 * NS_PER_MS)

/*
 * TLAB events are a fair sample of small objects. A share can be wrong by as much as the share of
 * those that were outside TLABs, up to about this.
 */
#define TLAB_MAX_BIAS 0.35

/* See samples_end_chunk. */
#define IMPLAUSIBLE_WEIGHT 10

#define CPU (1U << PROFILE_CPU)
#define WALL (1U << PROFILE_WALL)
#define ALLOC (1U << PROFILE_ALLOC)
#define LIVE (1U << PROFILE_LIVE)
#define LOCK (1U << PROFILE_LOCK)
#define THREADS (1U << PROFILE_THREADS)

struct sum {
	thread_id thread;
	stack_id stack;
	string_id subject;
	uint16_t profile;
	uint16_t state;
	uint32_t row; /* of the model's samples, plus one */
};

/* A thread's latest TLAB. The sample of the object that began it is added when it ends. */
struct open_tlab {
	thread_id thread;
	int64_t unassigned_bytes; /* the part of the sample's weight that stands for other objects
				   */
	struct sample sample;
};

static void samples_begin(struct jfr_import *import)
{
	import->tlabs = table_of(sizeof(struct open_tlab), sizeof(thread_id), THREADS_MAX_ROWS);
	import->sums = table_of(sizeof(struct sum), offsetof(struct sum, row), SAMPLES_MAX_ROWS);
	import->allocators = table_of(sizeof(thread_id), sizeof(thread_id), THREADS_MAX_ROWS);
	import->first_allocations = table_of(sizeof(struct sample), 0, THREADS_MAX_ROWS);
	import->activities = table_of(sizeof(struct jfr_activity), 0, JFR_MAX_TIMED_SAMPLES);
}

static void add_to_sum(struct jfr_import *import, struct sample sample)
{
	if (model_make_space_for_sample(import->model))
		table_deinit(&import->sums);
	struct sum key = {sample.thread,  sample.stack, sample.subject,
			  sample.profile, sample.state, 0};
	struct sum *sum = table_row(&import->sums, table_intern(&import->sums, &key));
	struct sample *row = sum ? table_row(&import->model->samples, sum->row - 1) : NULL;
	if (row && row->count <= UINT32_MAX - sample.count &&
	    row->weight <= INT64_MAX - sample.weight) {
		row->count += sample.count;
		row->weight += sample.weight;
		return;
	}
	sample.span_ns = 0;
	uint32_t index = model_add_sample(import->model, &sample);
	if (sum)
		sum->row = index + 1;
}

static void add_sample(struct jfr_import *import, struct sample sample)
{
	if (!import_wants(import, sample.profile))
		return;
	import->has_profile[sample.profile] = true;

	/* A wait that began before the recording counts from its start. */
	int64_t early_ns = MIN(MAX(-sample.time_ns, 0), sample.span_ns);
	sample.span_ns -= early_ns;
	sample.weight = MAX(sample.weight - early_ns, 0);
	sample.time_ns = MAX(sample.time_ns, 0);
	if (import->options.only_stacks || import->model->samples.count >= JFR_MAX_TIMED_SAMPLES)
		add_to_sum(import, sample);
	else
		model_add_sample(import->model, &sample);
}

static struct sample sample_of(struct jfr_import *import, const struct record *event,
			       enum profile_kind kind, const char *class_field)
{
	struct jfr_constant *thread = record_constant(event, "sampledThread");
	return (struct sample){
		.time_ns = import_time_ns(import, event),
		.count = 1,
		.thread = jfr_constants_thread(&import->constants,
					       thread ? thread
						      : record_constant(event, "eventThread")),
		.stack = jfr_constants_stack(&import->constants,
					     record_constant(event, "stackTrace")),
		.subject = class_field ? jfr_constants_class(&import->constants,
							     record_constant(event, class_field))
				       : 0,
		.profile = (uint8_t)kind,
	};
}

static void record_activity(struct jfr_import *import, const struct jfr_activity *activity)
{
	if (import->is_from_hotspot && import_wants(import, PROFILE_HOLDER))
		table_append(&import->activities, activity);
}

static int64_t cpu_interval_ns(const struct jfr_import *import)
{
	if (import->sampling.cpu_interval_ns)
		return import->sampling.cpu_interval_ns;
	return import->is_from_hotspot ? HOTSPOT_INTERVAL_NS : PROFILER_INTERVAL_NS;
}

static int64_t wall_interval_ns(const struct jfr_import *import)
{
	const struct sampling *sampling = &import->sampling;
	if (sampling->wall_interval_ns)
		return sampling->wall_interval_ns;
	return sampling->is_wall_only && sampling->cpu_interval_ns ? sampling->cpu_interval_ns
								   : PROFILER_WALL_INTERVAL_NS;
}

static void read_cpu(struct jfr_import *import, const struct record *event, int variant)
{
	(void)variant;
	if (!import_wants(import, PROFILE_CPU))
		return;
	struct sample sample = sample_of(import, event, PROFILE_CPU, NULL);
	int64_t period_ns = import_span_ns(import, event, "samplingPeriod");
	period_ns = period_ns ? period_ns : cpu_interval_ns(import);
	sample.weight = clamp_amount((double)period_ns * MAX(record_amount(event, "weight"), 1));
	sample.state = STATE_RUNNABLE;
	if (!sample.stack)
		sample.stack = model_broken_root(import->model, "not walked");
	import->model->profiles[PROFILE_CPU].interval = cpu_interval_ns(import);
	add_sample(import, sample);

	sample.time_ns -= period_ns / 2;
	sample.span_ns = period_ns;
	record_activity(import, &(struct jfr_activity){.sample = sample});
}

/* async-profiler says only whether a thread sleeps. */
static enum thread_state state_named(struct span name)
{
	span_take(&name, "STATE_");
	if (span_equals(name, "RUNNABLE"))
		return STATE_RUNNABLE;
	if (span_starts_with(name, "BLOCKED") || span_equals(name, "CONTENDED"))
		return STATE_BLOCKED;
	if (span_starts_with(name, "PARKED") || span_equals(name, "WAITING") ||
	    span_starts_with(name, "IN_OBJECT_WAIT"))
		return span_take_last(&name, "_TIMED") ? STATE_TIMED_WAITING : STATE_WAITING;
	return span_equals(name, "SLEEPING") || span_equals(name, "SYSCALL") ? STATE_NATIVE_WAIT
									     : STATE_UNKNOWN;
}

static void read_wall(struct jfr_import *import, const struct record *event, int variant)
{
	(void)variant;
	if (!import_wants(import, PROFILE_WALL))
		return;
	struct sample sample = sample_of(import, event, PROFILE_WALL, NULL);
	double count = MAX(MAX(record_amount(event, "samples"), record_amount(event, "weight")), 1);
	sample.count = (uint32_t)MIN(count, UINT32_MAX);
	sample.weight = clamp_amount((double)wall_interval_ns(import) * sample.count);
	sample.state = (uint8_t)state_named(record_text(event, "state", &import->scratch));
	import->model->profiles[PROFILE_WALL].interval = wall_interval_ns(import);
	import->has_sampled_wall = true;
	add_sample(import, sample);
}

/* Older async-profiler releases also write wall-clock samples as jdk.ExecutionSample. */
static void read_execution(struct jfr_import *import, const struct record *event, int variant)
{
	bool is_wall = false;
	if (!import->is_from_hotspot) {
		enum thread_state state =
			state_named(record_text(event, "state", &import->scratch));
		is_wall = import->sampling.is_wall_only || state == STATE_NATIVE_WAIT ||
			  (state && import->sampling.has_wall && !import->has_wall_events);
	}
	(is_wall ? read_wall : read_cpu)(import, event, variant);
}

static void read_allocation(struct jfr_import *import, const struct record *event, int kind)
{
	struct sample sample = sample_of(import, event, (enum profile_kind)kind, "objectClass");
	double scaled = record_amount(event, "size") *
			MAX(record_amount(event, "weight"), 1); /* Datadog's */
	double bytes =
		MAX(record_amount(event, "tlabSize"), record_amount(event, "allocationSize"));
	sample.weight = clamp_amount(MAX(scaled, bytes));
	add_sample(import, sample);
}

/*
 * A TLAB's bytes belong to the object that reaches its end, since that is a fair sample of them.
 * But HotSpot reports them with the object that begins the next TLAB. If a larger one did not fit
 * before that, and was allocated outside, it gets the part of the TLAB in which it would have
 * fitted.
 */
static void read_tlab_event(struct jfr_import *import, const struct record *event, int is_outside)
{
	if (!import->is_from_hotspot) {
		read_allocation(import, event, PROFILE_ALLOC);
		return;
	}
	struct sample sample = sample_of(import, event, PROFILE_ALLOC, "objectClass");
	int64_t size = clamp_amount(record_amount(event, "allocationSize"));
	sample.weight = MAX(clamp_amount(record_amount(event, "tlabSize")), size);
	import->tlab_event_bytes += (double)sample.weight;
	struct open_tlab *tlab = table_row(
		&import->tlabs,
		table_intern(&import->tlabs, &(struct open_tlab){.thread = sample.thread}));
	if (tlab && !is_outside) {
		if (tlab->sample.count)
			add_sample(import, tlab->sample);
		*tlab = (struct open_tlab){sample.thread, sample.weight - size, sample};
		return;
	}
	int64_t moved = tlab ? MAX(tlab->unassigned_bytes - size, 0) : 0;
	if (moved) {
		tlab->unassigned_bytes -= moved;
		tlab->sample.weight -= moved;
		sample.weight += moved;
	}
	import->outside_bytes += is_outside ? (double)sample.weight : 0;
	add_sample(import, sample);
}

static void read_weighted_allocation(struct jfr_import *import, const struct record *event,
				     int variant)
{
	(void)variant;
	struct sample sample = sample_of(import, event, PROFILE_ALLOC, "objectClass");
	sample.weight = clamp_amount(record_amount(event, "weight"));
	uint32_t known = import->allocators.count;
	if (import->is_from_hotspot && table_intern(&import->allocators, &sample.thread) == known &&
	    table_append(&import->first_allocations, &sample) != TABLE_NONE)
		return;
	import->largest_allocation = MAX(import->largest_allocation, sample.weight);
	add_sample(import, sample);
}

static void add_wait(struct jfr_import *import, const struct record *event, struct sample sample,
		     bool is_for_lock)
{
	sample.weight = sample.span_ns = import_span_ns(import, event, "duration");
	sample.profile = PROFILE_LOCK;
	if (is_for_lock)
		add_sample(import, sample);
	if (!import->is_from_hotspot || import->has_wall_events || import->has_sampled_wall)
		return;
	record_activity(import,
			&(struct jfr_activity){
				sample,
				jfr_constants_thread(&import->constants,
						     record_constant(event, "previousOwner")),
				(uint64_t)record_number(event, "address")});
	sample.profile = PROFILE_WALL;
	sample.subject = 0;
	add_sample(import, sample);
}

static void read_wait(struct jfr_import *import, const struct record *event, int state)
{
	struct sample sample = sample_of(import, event, PROFILE_WALL, "monitorClass");
	bool is_timed = state == STATE_WAITING && record_number(event, "timeout") > 0;
	sample.state = (uint8_t)(is_timed ? STATE_TIMED_WAITING : state);
	add_wait(import, event, sample, state == STATE_BLOCKED);
}

/* A profiler records only the parks that are for a lock; the JVM records all. */
static void read_park(struct jfr_import *import, const struct record *event, int variant)
{
	(void)variant;
	struct sample sample = sample_of(import, event, PROFILE_WALL, "parkedClass");
	bool is_timed = record_number(event, "timeout") > 0 || record_number(event, "until") > 0;
	sample.state = is_timed ? STATE_TIMED_WAITING : STATE_WAITING;
	struct span blocker = span_of(model_text(import->model, sample.subject));
	add_wait(import, event, sample,
		 !import->is_from_hotspot || (span_take(&blocker, "java.util.concurrent.locks.") &&
					      span_search(blocker, "Lock")));
}

static void read_thread_event(struct jfr_import *import, const struct record *event, int state)
{
	struct sample sample = sample_of(import, event, PROFILE_THREADS, NULL);
	thread_id thread =
		jfr_constants_thread(&import->constants, record_constant(event, "thread"));
	sample.thread = thread ? thread : sample.thread;
	sample.state = (uint8_t)state;
	sample.weight = 1;
	add_sample(import, sample);
}

static const struct event_reader sample_readers[] = {
	{"jdk.ExecutionSample", read_execution, 0, CPU | WALL, "jdk.CPUTimeSample"},
	{"jdk.CPUTimeSample", read_cpu, 0, CPU, NULL},
	{"datadog.ExecutionSample", read_cpu, 0, CPU, NULL},
	{"profiler.WallClockSample", read_wall, 0, WALL, NULL},
	{"datadog.MethodSample", read_wall, 0, WALL, NULL},
	{"jdk.ObjectAllocationSample", read_weighted_allocation, 0, ALLOC,
	 "jdk.ObjectAllocationInNewTLAB"},
	{"jdk.ObjectAllocationInNewTLAB", read_tlab_event, false, ALLOC, NULL},
	{"jdk.ObjectAllocationOutsideTLAB", read_tlab_event, true, ALLOC, NULL},
	{"datadog.ObjectSample", read_allocation, PROFILE_ALLOC, ALLOC, NULL},
	{"profiler.LiveObject", read_allocation, PROFILE_LIVE, LIVE, NULL},
	{"datadog.HeapLiveObject", read_allocation, PROFILE_LIVE, LIVE, NULL},
	{"jdk.JavaMonitorEnter", read_wait, STATE_BLOCKED, WALL | LOCK, NULL},
	{"jdk.ThreadPark", read_park, 0, WALL | LOCK, NULL},
	{"jdk.JavaMonitorWait", read_wait, STATE_WAITING, WALL, NULL},
	{"jdk.ThreadSleep", read_wait, STATE_TIMED_WAITING, WALL, NULL},
	{"jdk.SocketRead", read_wait, STATE_NATIVE_WAIT, WALL, NULL},
	{"jdk.SocketWrite", read_wait, STATE_NATIVE_WAIT, WALL, NULL},
	{"jdk.FileRead", read_wait, STATE_NATIVE_WAIT, WALL, NULL},
	{"jdk.FileWrite", read_wait, STATE_NATIVE_WAIT, WALL, NULL},
	{"jdk.FileForce", read_wait, STATE_NATIVE_WAIT, WALL, NULL},
	{"jdk.ThreadStart", read_thread_event, STATE_NEW, THREADS, NULL},
	{"jdk.ThreadEnd", read_thread_event, STATE_TERMINATED, THREADS, NULL},
	{0},
};

static void add_holder_sample(void *import, struct sample sample)
{
	add_sample(import, sample);
}

/*
 * The weight of a thread's first jdk.ObjectAllocationSample is everything that the thread has
 * allocated since it started, which can be days before the recording. So an implausible weight is
 * capped.
 */
static void samples_end_chunk(struct jfr_import *import)
{
	struct sample *first;
	for (uint32_t i = 0; (first = table_row(&import->first_allocations, i)); i++) {
		if (import->largest_allocation &&
		    first->weight / IMPLAUSIBLE_WEIGHT > import->largest_allocation) {
			first->weight = import->largest_allocation;
			import->capped_allocations++;
		}
		add_sample(import, *first);
	}
	table_deinit(&import->first_allocations);
	const struct open_tlab *tlab;
	for (uint32_t i = 0; (tlab = table_row(&import->tlabs, i)); i++)
		if (tlab->sample.count)
			add_sample(import, tlab->sample);
	table_deinit(&import->tlabs);
	if (import_event_count(import, "jdk.JavaMonitorEnter"))
		jfr_find_lock_holders(import->model, &import->activities, add_holder_sample,
				      import);
	table_deinit(&import->activities);
}

/* ---- Events that become facts, time series and thread dumps ---- */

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

/* The metrics that are sums over events, and the event type that each one needs. */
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

static void series_begin(struct jfr_import *import)
{
	import->series = table_of(sizeof(struct step), offsetof(struct step, value), MAX_STEPS);
}

/*
 * A gauge keeps its lowest value in each step. For the heap, that is the size after a collection.
 */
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

/* A thread dump that cannot be parsed is ignored, so that the samples can still be read. */
static void read_dump(struct jfr_import *import, const struct record *event, int variant)
{
	(void)variant;
	if (import->options.is_live || model_dump_count(import->model) >= MAX_DUMPS)
		return;
	struct span text = record_text(event, "result", &import->scratch);
	threaddump_parse(text.at, span_length(text), MAX(import_time_ns(import, event), 0),
			 import->raw, &(struct error){0});
}

static const struct event_reader series_readers[] = {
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

static void series_end_chunk(struct jfr_import *import)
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

static void series_finish(struct jfr_import *import)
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

/* ---- Chunks: their settings, their place on the timeline, and dispatch of their events ---- */

/* The JDK writes "20 ms", and async-profiler a bare number of nanoseconds. */
static int64_t read_interval(struct span value)
{
	uint64_t number;
	if (!span_take_number(&value, 10, &number))
		return 0;
	char text[SETTING_BYTES];
	value = span_trimmed(value);
	snprintf(text, sizeof text, "1%.*s", (int)MIN(span_length(value), 4), value.at);
	int64_t unit_ns = 1;
	if (!span_is_empty(value) && !span_equals(value, "ns") &&
	    !clock_parse_duration(text, &unit_ns))
		return 0;
	return clamp_amount((double)number * (double)unit_ns);
}

static void read_setting(struct jfr_import *import, const struct record *event)
{
	AUTO_BUFFER struct buffer scratch = {0};
	struct sampling *sampling = &import->sampling;
	struct jfr_type *of =
		jfr_schema_find(&import->chunk->schema, (uint64_t)record_number(event, "id"));
	struct span name = record_text(event, "name", &scratch),
		    value = record_text(event, "value", &import->scratch);
	if (of && span_equals(name, "enabled") && span_equals(value, "true"))
		of->user_data |= TYPE_ENABLED;
	if (span_equals(name, "event"))
		sampling->is_wall_only = span_equals(value, "wall");
	if (!of || strcmp(of->name, "jdk.ExecutionSample") != 0)
		return;
	if ((span_equals(name, "period") || span_equals(name, "interval")) && read_interval(value))
		sampling->cpu_interval_ns = read_interval(value);
	if (span_equals(name, "wall")) {
		sampling->has_wall = true;
		sampling->wall_interval_ns = read_interval(value);
	}
}

/* Settings can come after the samples that they apply to, so they are read in a separate pass. */
static void read_settings(struct jfr_import *import)
{
	const struct jfr_chunk *chunk = import->chunk;
	const struct jfr_type *setting = jfr_schema_named(&chunk->schema, "jdk.ActiveSetting"),
			      *type;
	const struct jfr_type *datadog =
		jfr_schema_named(&chunk->schema, "datadog.DatadogProfilerConfig");
	uint64_t left = (setting ? setting->event_count : 0) + (datadog ? datadog->event_count : 0);
	if (left)
		import->sampling = (struct sampling){0};
	struct cursor rest = jfr_chunk_from(chunk, JFR_HEADER_BYTES), body;
	while (left && (type = jfr_chunk_next(chunk, &rest, &body))) {
		if (type != setting && type != datadog)
			continue;
		left--;
		struct record event;
		record_take(&event, chunk, type, &body);
		if (type == setting) {
			read_setting(import, &event);
			continue;
		}
		import->sampling.cpu_interval_ns =
			clamp_amount(record_amount(&event, "cpuInterval") * NS_PER_MS);
		import->sampling.wall_interval_ns =
			clamp_amount(record_amount(&event, "wallInterval") * NS_PER_MS);
	}
}

static void assign_readers(struct jfr_import *import, const struct event_reader *readers,
			   uint32_t mark)
{
	for (uint32_t i = 0; readers[i].type; i++) {
		const struct event_reader *reader = &readers[i];
		struct jfr_type *type = jfr_schema_named(&import->chunk->schema, reader->type);
		bool is_wanted = reader->profiles
					 ? reader->profiles & ~import->options.skipped_profiles
					 : !import->options.only_stacks;
		if (type && is_wanted &&
		    !(reader->superseded_by && import_event_count(import, reader->superseded_by)))
			type->user_data |= mark | (i + 1);
	}
}

static int read_events(struct jfr_import *import, struct error *err)
{
	const struct jfr_chunk *chunk = import->chunk;
	const struct jfr_type *type;
	struct cursor rest = jfr_chunk_from(chunk, JFR_HEADER_BYTES), body;
	while ((type = jfr_chunk_next(chunk, &rest, &body))) {
		if (!(type->user_data & TYPE_READER_MASK))
			continue;
		const struct event_reader *reader =
			(type->user_data & TYPE_IS_SERIES ? series_readers : sample_readers) +
			(type->user_data & TYPE_READER_MASK) - 1;
		struct record event;
		record_take(&event, chunk, type, &body);
		if (body.failed)
			return jfr_error_damaged(err, "an event");
		reader->read(import, &event, reader->variant);
	}
	return 0;
}

/* If an event type was enabled, a profile with no samples is still a result. */
static void mark_empty_profiles(struct jfr_import *import)
{
	if (!import->is_from_hotspot)
		return;
	bool *has_profile = import->has_profile;
	has_profile[PROFILE_CPU] |= import_is_recorded(import, "jdk.ExecutionSample") ||
				    !import_event_count(import, "jdk.ActiveSetting");
	has_profile[PROFILE_WALL] |= import_is_recorded(import, "jdk.ThreadPark") &&
				     import_is_recorded(import, "jdk.SocketRead");
	has_profile[PROFILE_ALLOC] |= import_is_recorded(import, "jdk.ObjectAllocationSample") ||
				      import_is_recorded(import, "jdk.ObjectAllocationInNewTLAB");
	has_profile[PROFILE_LOCK] |= import_is_recorded(import, "jdk.JavaMonitorEnter");
	has_profile[PROFILE_THREADS] |= import_is_recorded(import, "jdk.ThreadStart");
}

/*
 * Chunks are placed one after the other with no gap. Chunks from two different writers, such as the
 * JVM and async-profiler, may overlap.
 */
static void set_chunk_time(struct jfr_import *import, const struct jfr_header *header)
{
	struct model *model = import->model;
	if (!import->options.is_live && !model->started_unix_ns)
		model->started_unix_ns = (int64_t)(header->start_unix_ns & INT64_MAX);
	int64_t early_ns =
		clamp_signed((double)(int64_t)(import->end_unix_ns - header->start_unix_ns));
	bool overlaps = early_ns > 0 && early_ns <= import->duration_ns + NS_PER_SECOND &&
			import->is_from_hotspot != import->was_from_hotspot;
	int64_t start_ns = overlaps ? MAX(import->duration_ns - early_ns, 0) : import->duration_ns;
	import->duration_ns = MAX(import->duration_ns,
				  clamp_amount((double)start_ns + (double)header->duration_ns));
	import->end_unix_ns = header->start_unix_ns + header->duration_ns;
	import->was_from_hotspot = import->is_from_hotspot;
	import->chunk_start_ns =
		import->options.is_live
			? clamp_signed((double)(int64_t)(header->start_unix_ns -
							 (uint64_t)model->started_unix_ns))
			: start_ns;
}

static int read_chunk(struct jfr_chunk *chunk, void *context, struct error *err)
{
	struct jfr_import *import = context;
	import->chunk = chunk;
	import->is_from_hotspot = jfr_schema_named(&chunk->schema, "jdk.JavaMonitorWait");
	import->has_wall_events = import_event_count(import, "profiler.WallClockSample") ||
				  import_event_count(import, "datadog.MethodSample");
	set_chunk_time(import, &chunk->header);
	read_settings(import);
	if (import->options.only_first_profile && import->is_from_hotspot &&
	    import_event_count(import, "jdk.ExecutionSample"))
		import->options.skipped_profiles = ~(1U << PROFILE_CPU);
	assign_readers(import, sample_readers, 0);
	assign_readers(import, series_readers, TYPE_IS_SERIES);
	if (jfr_constants_begin_chunk(&import->constants, chunk, err) < 0 ||
	    read_events(import, err) < 0)
		return -1;
	samples_end_chunk(import);
	series_end_chunk(import);
	mark_empty_profiles(import);
	return import->options.is_live ? 0 : import_check_overflow(import->model, err);
}

int jfr_import_create(struct raw_capture *raw, const struct jfr_import_options *options,
		      struct jfr_import **import, struct error *err)
{
	*import = malloc(sizeof **import);
	if (!*import)
		return error_no_memory(err);
	**import = (struct jfr_import){
		raw, &raw->model, *options,
		.constants = jfr_constants_for(&raw->model, options->only_stacks)};
	samples_begin(*import);
	series_begin(*import);
	return 0;
}

void jfr_import_destroy(struct jfr_import *import)
{
	if (!import)
		return;
	struct table *tables[] = {&import->sums,
				  &import->series,
				  &import->allocators,

				  &import->first_allocations,
				  &import->tlabs,
				  &import->activities};
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		table_deinit(tables[i]);
	buffer_deinit(&import->scratch);
	jfr_constants_deinit(&import->constants);
	free(import);
}

int jfr_import_add(struct jfr_import *import, struct source *in, struct error *err)
{
	return jfr_stream(in, &import->stats, read_chunk, import, err);
}

static void add_outcomes(const struct jfr_import *import)
{
	struct model *model = import->model;
	struct error outcome;
	if (jfr_stats_explain_loss(&import->stats, &outcome))
		model_add_outcome(model, COLLECTOR, OUTCOME_PARTIAL, outcome.message, outcome.next);
	if (!import->options.only_stacks && import->sums.count) {
		error_set(&outcome, ERROR_LIMIT,
			  "to use --from and --to, first split the recording with: jfr disassemble",
			  "samples after the first %s were merged to save memory; their timestamps "
			  "were dropped",
			  format_count(JFR_MAX_TIMED_SAMPLES).text);
		model_add_outcome(model, COLLECTOR, OUTCOME_OK, outcome.message, outcome.next);
	}
	if (import->capped_allocations && !import->options.is_live) {
		error_set(&outcome, ERROR_LIMIT, NULL,
			  "skipped what %s had allocated before the recording began",
			  format_plural(import->capped_allocations, "thread").text);
		model_add_outcome(model, COLLECTOR, OUTCOME_OK, outcome.message, NULL);
	}
}

int jfr_import_finish(struct jfr_import *import, struct error *err)
{
	struct model *model = import->model;
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++) {
		if (!import->has_profile[kind] || !import_wants(import, kind))
			continue;
		if (imported_begin_profile(model, kind, false, err) < 0)
			return -1;
		bool is_of_waits = kind == PROFILE_WALL && !import->has_sampled_wall;
		model->profiles[kind].engine =
			model_intern(model, STRING_TRUSTED, is_of_waits ? ENGINE_JFR_WAITS : "jfr");
		model->profiles[kind].duration_ns += import->duration_ns;
	}
	double outside_share = import->outside_bytes / MAX(import->tlab_event_bytes, 1);
	if (import->tlab_event_bytes > 0 && import_wants(import, PROFILE_ALLOC))
		model_set_number(model, FACT_ALLOC_BIAS_PERMILLE,
				 (int64_t)(1000 * MIN(outside_share, TLAB_MAX_BIAS)));
	if (!import->options.is_live)
		model->duration_ns = MAX(model->duration_ns, import->duration_ns);
	series_finish(import);
	add_outcomes(import);
	return 0;
}
