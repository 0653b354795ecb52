/*
 * Everything about the target and the capture except stacks: single facts, time series, and the
 * outcome of each collector. The names are used in manifest.json and metrics.json, so they must
 * never change. New rows can be added to the lists below.
 */
#ifndef JDIAG_CORE_MODEL_FACTS_H
#define JDIAG_CORE_MODEL_FACTS_H

#include "core/model/memory_metrics.h"
#include "core/model/samples.h"

#define FACTS_MAX_ROWS 4096
#define POINTS_MAX_ROWS (1U << 20)
#define OUTCOMES_MAX_ROWS 256

enum fact_type {
	FACT_NUMBER,
	FACT_BOOLEAN,
	FACT_TEXT,
	FACT_TEXT_LIST,
};

/* id, JSON section, JSON key, type, kind of its text */
#define FACT_LIST(X)                                                                               \
	X(PID, "target", "pid", FACT_NUMBER, STRING_TRUSTED)                                       \
	X(NAMESPACE_PID, "target", "namespace_pid", FACT_NUMBER, STRING_TRUSTED)                   \
	X(UID, "target", "uid", FACT_NUMBER, STRING_TRUSTED)                                       \
	X(GID, "target", "gid", FACT_NUMBER, STRING_TRUSTED)                                       \
	X(JAVA_VERSION, "target", "java_version", FACT_TEXT, STRING_VERSION)                       \
	X(VM_NAME, "target", "vm_name", FACT_TEXT, STRING_VERSION)                                 \
	X(VM_VERSION, "target", "vm_version", FACT_TEXT, STRING_VERSION)                           \
	X(JVM_LIBRARY, "target", "jvm_library", FACT_TEXT, STRING_PATH)                            \
	X(MAIN, "target", "main", FACT_TEXT, STRING_MAIN)                                          \
	X(JVM_ARGUMENTS, "target", "jvm_arguments", FACT_TEXT_LIST, STRING_JVM_ARGUMENT)           \
	X(HOST, "target", "host", FACT_TEXT, STRING_HOST)                                          \
	X(KERNEL, "target", "kernel", FACT_TEXT, STRING_VERSION)                                   \
	X(CPUS, "target", "cpus", FACT_NUMBER, STRING_TRUSTED)                                     \
	X(THREADS, "target", "threads", FACT_NUMBER, STRING_TRUSTED)                               \
	X(UPTIME_NS, "target", "uptime_ns", FACT_NUMBER, STRING_TRUSTED)                           \
	X(DEBUG_NON_SAFEPOINTS, "target", "debug_non_safepoints", FACT_BOOLEAN, STRING_TRUSTED)    \
	X(LOOP_SAFEPOINTS, "target", "counted_loop_safepoints", FACT_BOOLEAN, STRING_TRUSTED)      \
	X(CPU_LIMIT, "target", "cpu_limit_millicores", FACT_NUMBER, STRING_TRUSTED)                \
	X(MEMORY_LIMIT, "target", "memory_limit_bytes", FACT_NUMBER, STRING_TRUSTED)               \
	X(MEMORY_LIMIT_SHARED, "target", "memory_limit_is_shared", FACT_BOOLEAN, STRING_TRUSTED)   \
	X(HEAP_MAX, "target", "heap_max_bytes", FACT_NUMBER, STRING_TRUSTED)                       \
	X(COLLECTOR, "target", "garbage_collector", FACT_TEXT, STRING_TRUSTED)                     \
	X(OLD_MAX, "target", "old_generation_max_bytes", FACT_NUMBER, STRING_TRUSTED)              \
	X(METASPACE_MAX, "target", "metaspace_max_bytes", FACT_NUMBER, STRING_TRUSTED)             \
	X(CODE_CACHE_MAX, "target", "code_cache_max_bytes", FACT_NUMBER, STRING_TRUSTED)           \
	X(DIRECT_MAX, "target", "direct_memory_max_bytes", FACT_NUMBER, STRING_TRUSTED)            \
	X(DESCRIPTOR_LIMIT, "target", "descriptor_limit", FACT_NUMBER, STRING_TRUSTED)             \
	X(ALLOCATOR, "target", "malloc", FACT_TEXT, STRING_TRUSTED)                                \
	X(ACCOUNT_ESTIMATED, "target", "memory_parts_estimated", FACT_BOOLEAN, STRING_TRUSTED)     \
	X(LIVE_TESTED_NS, "target", "live_tested_until_ns", FACT_NUMBER, STRING_TRUSTED)           \
	X(ALLOC_BIAS_PERMILLE, "target", "alloc_bias_permille", FACT_NUMBER, STRING_TRUSTED)       \
	X(CGROUP_VERSION, "target", "cgroup_version", FACT_NUMBER, STRING_TRUSTED)                 \
	X(CONDITION, "target", "condition", FACT_TEXT, STRING_TRUSTED)                             \
	X(STALLED_BY, "target", "stalled_by", FACT_TEXT_LIST, STRING_THREAD_NAME)                  \
	X(VIRTUAL_UNLISTED, "target", "virtual_threads_unlisted", FACT_BOOLEAN, STRING_TRUSTED)    \
	X(NAMESPACE, "kubernetes", "namespace", FACT_TEXT, STRING_WORKLOAD)                        \
	X(POD, "kubernetes", "pod", FACT_TEXT, STRING_HOST)                                        \
	X(CONTAINER, "kubernetes", "container", FACT_TEXT, STRING_WORKLOAD)                        \
	X(NODE, "kubernetes", "node", FACT_TEXT, STRING_HOST)                                      \
	X(IMAGE_DIGEST, "kubernetes", "image_digest", FACT_TEXT, STRING_REVISION)                  \
	X(REVISION, "kubernetes", "revision", FACT_TEXT, STRING_REVISION)                          \
	X(APP_VERSION, "kubernetes", "version", FACT_TEXT, STRING_VERSION)                         \
	X(CPU_REQUEST, "kubernetes", "cpu_request_millicores", FACT_NUMBER, STRING_TRUSTED)        \
	X(POD_CPU_LIMIT, "kubernetes", "cpu_limit_millicores", FACT_NUMBER, STRING_TRUSTED)        \
	X(MEMORY_REQUEST, "kubernetes", "memory_request_bytes", FACT_NUMBER, STRING_TRUSTED)       \
	X(POD_MEMORY_LIMIT, "kubernetes", "memory_limit_bytes", FACT_NUMBER, STRING_TRUSTED)       \
	X(RESTARTS, "kubernetes", "restarts", FACT_NUMBER, STRING_TRUSTED)                         \
	X(TRIGGER, "watch", "trigger", FACT_TEXT, STRING_TRUSTED)                                  \
	X(TRIGGER_CONDITION, "watch", "condition", FACT_TEXT, STRING_TRUSTED)                      \
	X(TRIGGER_SINCE_NS, "watch", "met_since_ns", FACT_NUMBER, STRING_TRUSTED)                  \
	X(TRIGGER_AT_NS, "watch", "fired_at_ns", FACT_NUMBER, STRING_TRUSTED)                      \
	X(RESIDENT_GROWTH, "cost", "resident_growth_bytes", FACT_NUMBER, STRING_TRUSTED)           \
	X(LONGEST_STOP_NS, "cost", "longest_thread_hold_ns", FACT_NUMBER, STRING_TRUSTED)          \
	X(SAMPLING_CPU_NS, "cost", "sampling_cpu_ns", FACT_NUMBER, STRING_TRUSTED)                 \
	X(LONGEST_DUMP_NS, "cost", "longest_dump_ns", FACT_NUMBER, STRING_TRUSTED)                 \
	X(TOOL_CPU_NS, "cost", "tool_cpu_ns", FACT_NUMBER, STRING_TRUSTED)

/* id, name, unit, and whether it is a cumulative counter (otherwise it is a gauge) */
#define METRIC_LIST(X)                                                                             \
	X(PROCESS_CPU, "process_cpu", "nanoseconds", true)                                         \
	X(THREAD_CPU, "thread_cpu", "nanoseconds", true)                                           \
	X(THREADS, "threads", "count", false)                                                      \
	X(RESIDENT, "resident_memory", "bytes", false)                                             \
	X(HEAP_USED, "heap_used", "bytes", false)                                                  \
	X(HEAP_COMMITTED, "heap_committed", "bytes", false)                                        \
	X(METASPACE_USED, "metaspace_used", "bytes", false)                                        \
	X(GC_COUNT, "gc_count", "count", true)                                                     \
	X(GC_TIME, "gc_time", "nanoseconds", true)                                                 \
	X(SAFEPOINTS, "safepoints", "count", true)                                                 \
	X(SAFEPOINT_TIME, "safepoint_time", "nanoseconds", true)                                   \
	X(SAFEPOINT_SYNC_TIME, "safepoint_sync_time", "nanoseconds", true)                         \
	X(CLASSES_LOADED, "classes_loaded", "count", true)                                         \
	X(CLASSES_UNLOADED, "classes_unloaded", "count", true)                                     \
	X(THREADS_STARTED, "threads_started", "count", true)                                       \
	X(QUEUED_TASKS, "queued_tasks", "count", false)                                            \
	X(CPU_PERIODS, "cgroup_cpu_periods", "count", true)                                        \
	X(THROTTLED_PERIODS, "cgroup_throttled_periods", "count", true)                            \
	X(THROTTLED_TIME, "cgroup_throttled_time", "nanoseconds", true)                            \
	X(CGROUP_MEMORY, "cgroup_memory", "bytes", false)                                          \
	X(WORKING_SET, "cgroup_working_set", "bytes", false)                                       \
	X(OOM_KILLS, "cgroup_oom_kills", "count", true)                                            \
	X(CPU_PRESSURE, "cgroup_cpu_pressure", "nanoseconds", true)                                \
	X(MEMORY_PRESSURE, "cgroup_memory_pressure", "nanoseconds", true)                          \
	X(IO_PRESSURE, "cgroup_io_pressure", "nanoseconds", true)                                  \
	MEMORY_METRIC_LIST(X)

enum fact_id {
#define X(id, ...) FACT_##id,
	FACT_LIST(X)
#undef X
	FACT_COUNT
};

enum metric_id {
#define X(id, ...) METRIC_##id,
	METRIC_LIST(X)
#undef X
	METRIC_COUNT
};

struct fact_definition {
	const char *section;
	const char *key;
	enum fact_type type;
	enum string_kind kind;
};

struct metric_definition {
	const char *name;
	const char *unit;
	bool cumulative;
};

/* A list is several rows with one id, in order. */
struct fact {
	uint32_t id; /* enum fact_id */
	string_id text;
	int64_t number;
};

/* The points of one series are in time order. */
struct point {
	int64_t time_ns; /* since the start of the capture */
	int64_t value;
	uint32_t metric;  /* enum metric_id */
	thread_id thread; /* 0 for a series of the whole process */
};

enum outcome_status {
	OUTCOME_OK,
	OUTCOME_SKIPPED, /* not asked for by name, and this JVM cannot give it */
	OUTCOME_PARTIAL, /* this and the next make the capture incomplete */
	OUTCOME_FAILED,
	OUTCOME_STATUS_COUNT,
};

/* All three strings are STRING_TRUSTED. Even OUTCOME_OK can have a message for the user. */
struct outcome {
	string_id collector;
	uint32_t status; /* enum outcome_status */
	string_id message;
	string_id next;
};

const struct fact_definition *fact_definition(enum fact_id id);
const struct metric_definition *metric_definition(enum metric_id id);
const char *outcome_status_name(enum outcome_status status); /* "ok", "skipped"... */

/* Setting a fact again replaces it; setting a list appends to it. */
void model_set_number(struct model *model, enum fact_id id, int64_t number);
void model_set_text(struct model *model, enum fact_id id, const char *text);

/* The first row with this id, or NULL. */
const struct fact *model_fact(const struct model *model, enum fact_id id);
int64_t model_fact_number(const struct model *model, enum fact_id id, int64_t fallback);
const char *model_fact_text(const struct model *model, enum fact_id id); /* "" if unknown */

void model_add_point(struct model *model, enum metric_id metric, thread_id thread, int64_t time_ns,
		     int64_t value);

/* `message` and `next` may be NULL. */
void model_add_outcome(struct model *model, const char *collector, enum outcome_status status,
		       const char *message, const char *next);

/* The smaller of the two, in cores. A value of 0 or below is ignored. */
double jvm_available_cores(int64_t cpus, int64_t limit_millicores);

/* Whether everything that was requested was collected. */
bool model_is_complete(const struct model *model);

#endif
