#include "collectors/memory/gc_metrics.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define COUNTER_NAME_BYTES 64

struct gc_kind {
	const char *name;
	const char *flag;
	const char *policy;   /* part of sun.gc.policy.name, for a flag that cannot be read */
	int pauses_per_cycle; /* usually; 0 unless it has only concurrent cycles */
};

static const struct gc_kind kinds[] = {
	{"G1", "UseG1GC", "GarbageFirst", 0},
	{"Parallel", "UseParallelGC", "ParScav", 0},
	{"CMS", "UseConcMarkSweepGC", ":CMS", 0},
	{"Serial", "UseSerialGC", ":MSC", 0},
	{"ZGC", "UseZGC", NULL, 3},
	{"Shenandoah", "UseShenandoahGC", NULL, 4},
	{"Epsilon", "UseEpsilonGC", NULL, 0},
	{"", NULL, NULL, 0},
};

static const struct gc_kind *identify(struct target *target)
{
	const char *policy = perfdata_text(&target->perfdata, "sun.gc.policy.name");
	const struct gc_kind *kind = kinds;
	while (kind->flag &&
	       !(*policy && kind->policy ? strstr(policy, kind->policy) != NULL
					 : target_flag(target, kind->flag) == TRISTATE_YES))
		kind++;
	return kind;
}

static bool is_kind(const struct gc_metrics *gc, const char *name)
{
	return strcmp(gc->kind->name, name) == 0;
}

enum metric_id gc_metrics_cause(const char *name, bool is_concurrent)
{
	/* The first that is part of the name. See GCCause::to_string. */
	static const struct {
		const char *part;
		enum metric_id cause;
	} causes[] = {
		{"Humongous", METRIC_CAUSE_HUMONGOUS},	 {"Allocation Stall", METRIC_CAUSE_STALL},
		{"System.gc", METRIC_CAUSE_EXPLICIT},	 {"Metadata", METRIC_CAUSE_METASPACE},
		{"Last ditch", METRIC_CAUSE_METASPACE},	 {"CodeCache", METRIC_CAUSE_CODE_CACHE},
		{"GCLocker", METRIC_CAUSE_GC_LOCKER},	 {"Periodic", METRIC_CAUSE_PERIODIC},
		{"Timer", METRIC_CAUSE_PERIODIC},	 {"Proactive", METRIC_CAUSE_PERIODIC},
		{"Heap Inspection", METRIC_CAUSE_TOOL},	 {"Heap Dump", METRIC_CAUSE_TOOL},
		{"JvmtiEnv", METRIC_CAUSE_TOOL},	 {"Diagnostic Command", METRIC_CAUSE_TOOL},
		{"WhiteBox", METRIC_CAUSE_TOOL},	 {"Allocation", METRIC_CAUSE_ALLOCATION},
		{"G1 ", METRIC_CAUSE_ALLOCATION},	 {"CMS ", METRIC_CAUSE_ALLOCATION},
		{"Ergonomics", METRIC_CAUSE_ALLOCATION}, {"Concurrent GC", METRIC_CAUSE_ALLOCATION},
		{"Warmup", METRIC_CAUSE_ALLOCATION},	 {"High Usage", METRIC_CAUSE_ALLOCATION},
	};
	if (is_concurrent &&
	    (strstr(name, "Allocation Failure") || strstr(name, "Upgrade To Full")))
		return METRIC_CAUSE_STALL;
	for (size_t i = 0; i < COUNT_OF(causes); i++)
		if (strstr(name, causes[i].part))
			return causes[i].cause;
	return METRIC_CAUSE_OTHER;
}

static int64_t pause_counter(const struct perfdata *counters, int kind, const char *what)
{
	char name[COUNTER_NAME_BYTES];
	snprintf(name, sizeof name, "sun.gc.collector.%d.%s", kind, what);
	int64_t value = perfdata_number(counters, name);
	return value < INT64_MAX / 8 ? MAX(value, -1) : -1;
}

/*
 * Returns a lower bound for the longest of the pauses that have ended since `*pauses`; -1 if there
 * is none. The last is known exactly, and the others by their mean.
 */
static int64_t update_pauses(struct gc_pauses *pauses, struct gc_pauses now, int64_t last_ns)
{
	int64_t count = now.count - pauses->count, time_ns = now.time_ns - pauses->time_ns;
	*pauses = now;
	if (count <= 0 || time_ns <= 0)
		return -1;
	if (count == 1 || last_ns <= 0 || last_ns > time_ns)
		return time_ns / count;
	return MAX(last_ns, (time_ns - last_ns) / (count - 1));
}

/* A pause is counted when it begins, and its time when it ends. Shenandoah's are not pauses. */
static int64_t read_pauses(struct gc_metrics *gc, const struct perfdata *counters)
{
	if (is_kind(gc, "Shenandoah") ||
	    (is_kind(gc, "ZGC") && pause_counter(counters, 2, "time") < 0)) {
		struct gc_pauses now = {MAX(perfdata_number(counters, "sun.rt.safepoints"), -1),
					MAX(perfdata_number(counters, "sun.rt.safepointTime"), 0)};
		gc->pauses[1].count = gc->pauses[2].count = -1;
		return update_pauses(&gc->pauses[0], now, 0);
	}
	int64_t longest_ns = -1;
	for (int kind = 0; kind < GC_PAUSE_KINDS; kind++) {
		int64_t last_ns = pause_counter(counters, kind, "lastExitTime") -
				  pause_counter(counters, kind, "lastEntryTime");
		struct gc_pauses now = {pause_counter(counters, kind, "invocations") -
						(last_ns < 0),
					pause_counter(counters, kind, "time")};
		int64_t pause_ns = update_pauses(&gc->pauses[kind], now, last_ns);
		longest_ns = MAX(longest_ns, pause_ns);
	}
	return longest_ns;
}

/* Collections of any kind so far. The other pauses of G1 belong to a cycle that one of these began.
 */
static int64_t count_collections(const struct gc_metrics *gc)
{
	int64_t pauses = MAX(gc->pauses[0].count, 0) + MAX(gc->pauses[1].count, 0);
	if (!gc->kind->pauses_per_cycle)
		return pauses;
	if (gc->counts_cycles)
		return memory_events_collections(&gc->events);
	return (pauses + MAX(gc->pauses[2].count, 0)) / gc->kind->pauses_per_cycle;
}

static enum metric_id record_causes(struct gc_metrics *gc, struct capture_session *session,
				    int64_t time_ns, int64_t collections)
{
	const struct perfdata *counters = &session->target.perfdata;
	const char *name = perfdata_text(counters, "sun.gc.cause");
	if (strcmp(name, "No GC") == 0)
		name = perfdata_text(counters, "sun.gc.lastCause");
	enum metric_id cause = gc_metrics_cause(name, gc->kind->pauses_per_cycle);
	int64_t *count = &gc->causes[cause - METRIC_CAUSE_ALLOCATION];
	if (collections && !*count)
		session_add_metric(session, cause, gc->reading_ns, 0);
	*count += collections;
	for (uint32_t i = 0; i < GC_CAUSES; i++)
		if (gc->causes[i])
			session_add_metric(session, METRIC_CAUSE_ALLOCATION + i, time_ns,
					   gc->causes[i]);
	return cause;
}

/*
 * Eden fills again at once, so it is left out. A concurrent collector's use is lowest when its
 * cycle has ended.
 */
static void record_survivors(struct gc_metrics *gc, struct capture_session *session,
			     int64_t time_ns)
{
	const struct perfdata *counters = &session->target.perfdata;
	bool is_collecting = strcmp(perfdata_text(counters, "sun.gc.cause"), "No GC") != 0;
	if (!gc->unrecorded || (is_collecting && gc->unrecorded == 1))
		return;
	gc->unrecorded = 0;
	int64_t all = perfdata_sum(counters, "sun.gc.generation.?.space.?.used");
	int64_t old = perfdata_number(counters, "sun.gc.generation.1.space.0.used");
	int64_t eden = perfdata_number(counters, "sun.gc.generation.0.space.0.used");
	if (all < 0 || old < 0)
		return;
	session_add_metric(session, METRIC_OLD_AFTER_GC, time_ns, old);
	session_add_metric(session, METRIC_HEAP_AFTER_GC, time_ns,
			   gc->kind->pauses_per_cycle ? all : all - MAX(eden, 0));
}

static void record_totals(struct gc_metrics *gc, struct capture_session *session, int64_t time_ns)
{
	if (gc->kind->pauses_per_cycle) {
		session_add_metric(session, METRIC_GC_CYCLES, time_ns, gc->cycles);
		session_add_metric(session, METRIC_ALLOCATION_STALLS, time_ns, gc->stalls);
		return;
	}
	session_add_metric(session, METRIC_GC_YOUNG_COUNT, time_ns, gc->pauses[0].count);
	session_add_metric(session, METRIC_GC_YOUNG_TIME, time_ns, gc->pauses[0].time_ns);
	session_add_metric(session, METRIC_GC_FULL_COUNT, time_ns, gc->pauses[1].count);
	session_add_metric(session, METRIC_GC_FULL_TIME, time_ns, gc->pauses[1].time_ns);
}

static void record_collections(struct gc_metrics *gc, struct capture_session *session,
			       int64_t time_ns)
{
	int64_t longest_ns = read_pauses(gc, &session->target.perfdata);
	int64_t total = count_collections(gc);
	int64_t collections = gc->has_reading ? MAX(total - gc->collections, 0) : 0;
	gc->collections = total;
	gc->cycles += collections;
	if (gc->has_reading && longest_ns >= 0)
		session_add_metric(session, METRIC_GC_LONGEST_PAUSE, time_ns, longest_ns);

	/* Without ZGC's own count, a collection that a stall has caused stands for one stall. */
	bool has_stalled = record_causes(gc, session, time_ns, collections) == METRIC_CAUSE_STALL;
	int64_t stalls = memory_events_new_stalls(&gc->events);
	gc->stalls += MAX(stalls, has_stalled && stalls < 0 ? collections : 0);
	record_totals(gc, session, time_ns);

	/* Between the cycles of a concurrent collector, the counters include new garbage. */
	gc->unrecorded += gc->has_reading ? collections : total && !gc->kind->pauses_per_cycle;
	record_survivors(gc, session, time_ns);
	gc->has_reading = true;
	gc->reading_ns = time_ns;
}

static void open_memory(struct gc_metrics *gc, struct capture_session *session)
{
	struct target *target = &session->target;
	gc->vm = session_readable_vm(session);
	if (gc->vm)
		memory_events_init(&gc->events, &target->libraries,
				   libraries_at(&target->libraries, target->jvm_library),
				   is_kind(gc, "ZGC"));
}

void gc_metrics_read(struct gc_metrics *gc, struct capture_session *session, int64_t time_ns)
{
	const struct perfdata *counters = &session->target.perfdata;
	bool is_first = !gc->kind;
	if (is_first) {
		gc->kind = identify(&session->target);
		model_set_text(session->model, FACT_COLLECTOR, gc->kind->name);
		int64_t old_max = perfdata_number(counters, "sun.gc.generation.1.maxCapacity");
		if (old_max > 0)
			model_set_number(session->model, FACT_OLD_MAX, old_max - old_max % 1024);
	}
	if (!gc->vm && session->request->mode != CAPTURE_THREAD_DUMPS)
		open_memory(gc, session);
	if (is_first)
		gc->counts_cycles = memory_events_collections(&gc->events) >= 0;
	session_add_metric(session, METRIC_HEAP_OOM_ERRORS, time_ns,
			   memory_events_other_errors(&gc->events));
	session_add_metric(session, METRIC_METASPACE_OOM_ERRORS, time_ns,
			   memory_events_metaspace_errors(&gc->events));
	if (*gc->kind->name && perfdata_number(counters, "sun.os.hrt.frequency") == NS_PER_SECOND)
		record_collections(gc, session, time_ns);
}
