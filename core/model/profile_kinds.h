/*
 * The table of profile kinds. Code that treats several kinds alike reads a column of this table,
 * and does not depend on the order of the rows, except to print in that order.
 */
#ifndef JDIAG_CORE_MODEL_PROFILE_KINDS_H
#define JDIAG_CORE_MODEL_PROFILE_KINDS_H

#include "core/model/sampling_intervals.h"

enum weight_unit {
	WEIGHT_NANOSECONDS,
	WEIGHT_BYTES,
	WEIGHT_OCCURRENCES,
};

struct profile_descriptor {
	const char *name;  /* in options, JSON, artifacts and the policy's allow.signals */
	const char *title; /* of its section in a text report */

	/* The heading of the classes that its samples name. NULL if they name no class. */
	const char *class_heading;

	enum weight_unit unit; /* of sample weights and of the intervals below */

	/* The user and the policy select it by name. Other kinds are recorded along with these. */
	bool is_primary;
	bool is_span;	  /* a sample covers a period of time; otherwise it is an instant */
	bool is_periodic; /* sampled on a clock, not on JVM events, so it works without the agent */
	bool is_in_jfr;	  /* a Flight Recorder recording made by jdiag contains it */
	bool is_heap_walk; /* its stacks are retention paths, and its samples have no thread */

	/*
	 * Its totals depend on garbage collection timing: watch omits it, and diff needs --profile
	 * for it.
	 */
	bool depends_on_gc;

	/* All 0 or NULL for a kind that has no interval of its own. */
	int64_t default_interval;
	int64_t watch_interval;
	int64_t jfr_interval;
	const char *interval_policy_key; /* the key that sets the shortest interval allowed */
};

/* Each row: the constant, the name, is_primary, and the other fields of its descriptor. */
/* clang-format off */
#define PROFILE_KIND_LIST(X)                                                                       \
	X(PROFILE_CPU, "cpu", true,                                                                \
	  .title = "CPU", .unit = WEIGHT_NANOSECONDS, .is_periodic = true, .is_in_jfr = true,      \
	  .default_interval = DEFAULT_CPU_INTERVAL_NS, .watch_interval = WATCH_CPU_INTERVAL_NS,    \
	  .jfr_interval = JFR_INTERVAL_NS, .interval_policy_key = "limits.cpu_interval")           \
	X(PROFILE_WALL, "wall", true,                                                              \
	  .title = "WALL CLOCK", .unit = WEIGHT_NANOSECONDS, .is_span = true,                      \
	  .is_periodic = true, .is_in_jfr = true,                                                  \
	  .default_interval = DEFAULT_WALL_INTERVAL_NS, .watch_interval = WATCH_WALL_INTERVAL_NS,  \
	  .jfr_interval = JFR_INTERVAL_NS, .interval_policy_key = "limits.wall_interval")          \
	X(PROFILE_ALLOC, "alloc", true,                                                            \
	  .title = "ALLOCATION", .unit = WEIGHT_BYTES, .is_in_jfr = true,                          \
	  .class_heading = "top classes allocated",                                                \
	  .default_interval = DEFAULT_ALLOC_INTERVAL_BYTES,                                        \
	  .watch_interval = WATCH_ALLOC_INTERVAL_BYTES,                                            \
	  .jfr_interval = DEFAULT_ALLOC_INTERVAL_BYTES,                                            \
	  .interval_policy_key = "limits.alloc_interval")                                          \
	/* The sampled allocations that survived a garbage collection. */                          \
	X(PROFILE_LIVE, "live", true,                                                              \
	  .title = "LIVE OBJECTS", .unit = WEIGHT_BYTES, .depends_on_gc = true,                    \
	  .class_heading = "top classes")                                                          \
	X(PROFILE_LOCK, "lock", true,                                                              \
	  .title = "LOCK WAITS", .unit = WEIGHT_NANOSECONDS, .is_span = true, .is_in_jfr = true,   \
	  .class_heading = "top classes of lock")                                                  \
	/* What a lock holder did while another thread waited for its lock. */                     \
	X(PROFILE_HOLDER, "holder", false,                                                         \
	  .title = "LOCK HOLDERS", .unit = WEIGHT_NANOSECONDS, .is_span = true,                    \
	  .class_heading = "top classes waited for")                                               \
	/* From a context switch away from a thread until the one back to it. */                   \
	X(PROFILE_OFF_CPU, "offcpu", false,                                                        \
	  .title = "OFF-CPU", .unit = WEIGHT_NANOSECONDS, .is_span = true)                         \
	/* A thread's start, with STATE_NEW, or its end, with STATE_TERMINATED. */                 \
	X(PROFILE_THREADS, "threads", false,                                                       \
	  .title = "THREAD STARTS AND ENDS", .unit = WEIGHT_OCCURRENCES,                           \
	  .class_heading = "top classes of task")                                                  \
	/* The results of the last heap walk, and of an earlier one. See retention_path.h. */      \
	X(PROFILE_RETAINED, "retained", false,                                                     \
	  .title = "RETAINED HEAP", .unit = WEIGHT_BYTES, .is_heap_walk = true,                    \
	  .class_heading = "top classes")                                                          \
	X(PROFILE_RESOURCES, "resources", false,                                                   \
	  .title = "OWNERS OF RESOURCES", .unit = WEIGHT_BYTES, .is_heap_walk = true,              \
	  .class_heading = "top resources")                                                        \
	X(PROFILE_RETAINED_BEFORE, "retained-before", false,                                       \
	  .title = "RETAINED HEAP AT THE FIRST WALK", .unit = WEIGHT_BYTES, .is_heap_walk = true,  \
	  .class_heading = "top classes")                                                          \
	X(PROFILE_RESOURCES_BEFORE, "resources-before", false,                                     \
	  .title = "OWNERS OF RESOURCES AT THE FIRST WALK", .unit = WEIGHT_BYTES,                  \
	  .is_heap_walk = true, .class_heading = "top resources")
/* clang-format on */

#define PROFILE_KIND_CONSTANT(kind, ...) kind,

enum profile_kind {
	PROFILE_KIND_LIST(PROFILE_KIND_CONSTANT) PROFILE_COUNT
};

extern const struct profile_descriptor profile_kinds[PROFILE_COUNT];

/* The first primary kind at or after `from`, or PROFILE_COUNT. */
enum profile_kind profile_next_primary(enum profile_kind from);

#define FOR_EACH_PRIMARY_PROFILE(kind)                                                             \
	for (enum profile_kind kind = profile_next_primary(0); (kind) < PROFILE_COUNT;             \
	     (kind) = profile_next_primary((kind) + 1))

const char *profile_name(enum profile_kind kind); /* "cpu" */
const char *profile_unit(enum profile_kind kind); /* "nanoseconds", "bytes" or "count" */

/* Whether its samples name a class: of the object, of the lock or of a new thread's task. */
static inline bool profile_has_class(enum profile_kind kind)
{
	return profile_kinds[kind].class_heading;
}

static inline bool profile_is_of_resources(enum profile_kind kind)
{
	return kind == PROFILE_RESOURCES || kind == PROFILE_RESOURCES_BEFORE;
}

/* The profile like `kind` of the first or of the last heap walk. */
static inline enum profile_kind profile_of_walk(enum profile_kind kind, bool is_first)
{
	if (profile_is_of_resources(kind))
		return is_first ? PROFILE_RESOURCES_BEFORE : PROFILE_RESOURCES;
	return is_first ? PROFILE_RETAINED_BEFORE : PROFILE_RETAINED;
}

static inline bool profile_is_of_first_walk(enum profile_kind kind)
{
	return kind == PROFILE_RETAINED_BEFORE || kind == PROFILE_RESOURCES_BEFORE;
}

#endif
