/* Events that become samples. */
#include <sys/param.h>

#include "core/clock.h"
#include "formats/jfr/import/reading.h"

/* The JDK's default settings, and async-profiler's. */
#define HOTSPOT_INTERVAL_NS (20 * NS_PER_MS)
#define PROFILER_INTERVAL_NS (10 * NS_PER_MS)
#define PROFILER_WALL_INTERVAL_NS (50 * NS_PER_MS)

/* See jfr_samples_end_chunk. */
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

void jfr_samples_begin(struct jfr_import *import)
{
	import->sums = table_of(sizeof(struct sum), offsetof(struct sum, row), SAMPLES_MAX_ROWS);
	import->allocators = table_of(sizeof(thread_id), sizeof(thread_id), THREADS_MAX_ROWS);
	import->first_allocations = table_of(sizeof(struct sample), 0, THREADS_MAX_ROWS);
	import->activities = table_of(sizeof(struct activity), 0, JFR_MAX_TIMED_SAMPLES);
}

static void add_to_sum(struct jfr_import *import, struct sample sample)
{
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

void jfr_samples_add(struct jfr_import *import, struct sample sample)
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
		.thread = constants_thread(import,
					   thread ? thread : record_constant(event, "eventThread")),
		.stack = constants_stack(import, record_constant(event, "stackTrace")),
		.subject = class_field
				   ? constants_class(import, record_constant(event, class_field))
				   : 0,
		.profile = (uint8_t)kind,
	};
}

static void record_activity(struct jfr_import *import, const struct activity *activity)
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
	jfr_samples_add(import, sample);

	sample.time_ns -= period_ns / 2;
	sample.span_ns = period_ns;
	record_activity(import, &(struct activity){.sample = sample});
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
	jfr_samples_add(import, sample);
}

/* Before it had an event of its own, async-profiler wrote wall-clock samples as these too. */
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
	jfr_samples_add(import, sample);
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
	jfr_samples_add(import, sample);
}

static void add_wait(struct jfr_import *import, const struct record *event, struct sample sample,
		     bool is_for_lock)
{
	sample.weight = sample.span_ns = import_span_ns(import, event, "duration");
	sample.profile = PROFILE_LOCK;
	if (is_for_lock)
		jfr_samples_add(import, sample);
	if (!import->is_from_hotspot || import->has_wall_events || import->has_sampled_wall)
		return;
	record_activity(import,
			&(struct activity){
				sample,
				constants_thread(import, record_constant(event, "previousOwner")),
				(uint64_t)record_number(event, "address")});
	sample.profile = PROFILE_WALL;
	sample.subject = 0;
	jfr_samples_add(import, sample);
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
	thread_id thread = constants_thread(import, record_constant(event, "thread"));
	sample.thread = thread ? thread : sample.thread;
	sample.state = (uint8_t)state;
	sample.weight = 1;
	jfr_samples_add(import, sample);
}

const struct event_reader sample_readers[] = {
	{"jdk.ExecutionSample", read_execution, 0, CPU | WALL, "jdk.CPUTimeSample"},
	{"jdk.CPUTimeSample", read_cpu, 0, CPU, NULL},
	{"datadog.ExecutionSample", read_cpu, 0, CPU, NULL},
	{"profiler.WallClockSample", read_wall, 0, WALL, NULL},
	{"datadog.MethodSample", read_wall, 0, WALL, NULL},
	{"jdk.ObjectAllocationSample", read_weighted_allocation, 0, ALLOC,
	 "jdk.ObjectAllocationInNewTLAB"},
	{"jdk.ObjectAllocationInNewTLAB", read_allocation, PROFILE_ALLOC, ALLOC, NULL},
	{"jdk.ObjectAllocationOutsideTLAB", read_allocation, PROFILE_ALLOC, ALLOC, NULL},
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

/*
 * A thread's first jdk.ObjectAllocationSample weighs all that it has allocated since it started,
 * which may be days before the recording did.
 */
void jfr_samples_end_chunk(struct jfr_import *import)
{
	struct sample *first;
	for (uint32_t i = 0; (first = table_row(&import->first_allocations, i)); i++) {
		if (import->largest_allocation &&
		    first->weight / IMPLAUSIBLE_WEIGHT > import->largest_allocation) {
			first->weight = import->largest_allocation;
			import->capped_allocations++;
		}
		jfr_samples_add(import, *first);
	}
	table_deinit(&import->first_allocations);
	holders_find(import);
	table_deinit(&import->activities);
}
