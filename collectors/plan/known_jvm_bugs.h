/*
 * The table of everything that jdiag has a JVM do: what each action needs, and the builds on which
 * it is unsafe. The planner, `doctor` and docs/safety.md follow it. Pure functions only.
 */
#ifndef JDIAG_COLLECTORS_PLAN_KNOWN_JVM_BUGS_H
#define JDIAG_COLLECTORS_PLAN_KNOWN_JVM_BUGS_H

#include <stddef.h>
#include <stdint.h>

#include "core/error.h"
#include "hotspot/java_version.h"

struct target_probe;

enum action {
	ACTION_ATTACH_SIGNAL,
	ACTION_LOAD_AGENT,
	ACTION_RUN_AGENT,
	ACTION_INTERRUPT,
	ACTION_JVMTI_ENVIRONMENT,
	ACTION_THREAD_EVENTS,
	ACTION_ALLOCATION_EVENTS,
	ACTION_MONITOR_EVENTS,
	ACTION_METHOD_NAMES,
	ACTION_JVMTI_STACKS,
	ACTION_AGCT,
	ACTION_THREAD_DUMP,
	ACTION_HEAP_WALK,      /* a histogram or a heap dump of all objects */
	ACTION_LIVE_HEAP_WALK, /* the same after a collection */
	ACTION_JFR,
	ACTION_COUNT,
};

/* What a JVM can be short of. */
enum resource {
	RESOURCE_THREADS = 1 << 0,
	RESOURCE_SOME_HEAP = 1 << 1, /* an OutOfMemoryError would be unlikely, or harmless */
	RESOURCE_HEAP = 1 << 2,
	RESOURCE_DESCRIPTORS = 1 << 3,
	RESOURCE_MEMORY = 1 << 4,
	RESOURCE_STANDARD_ERROR = 1 << 5,
};

/* What a defect can depend on, beside the build. */
enum bug_condition {
	WITH_VIRTUAL_THREADS = 1 << 0,
	WITH_PINNING_TRACES = 1 << 1,
	WITH_SHENANDOAH = 1 << 2,
	WITH_OTHER_PROFILER = 1 << 3,
	WITH_DELETED_SOCKET = 1 << 4,
	WITH_SOME_NATIVE_ATTACHES = 1 << 5, /* native threads may be attaching now and then */
	WITH_MANY_NATIVE_ATTACHES = 1 << 6,
};

struct action_row {
	const char *key; /* as `doctor` calls it */
	const char *name;
	unsigned needs; /* enum resource */
};

struct jvm_bug {
	enum action action;
	struct java_version first, last;
	unsigned conditions; /* all of them */
	bool is_tolerable;   /* rare or mild: the action is taken if the user names it */
	const char *reason;
};

const struct action_row *actions_row(enum action action);

/* NULL past the last. */
const struct jvm_bug *known_jvm_bugs_row(size_t index);

/* The defect that keeps the action from this JVM, or NULL. */
const struct jvm_bug *known_jvm_bugs_find(const struct target_probe *probe, enum action action,
					  bool is_named);

/* Fills in the obstacle and returns -1 if the JVM lacks what the action needs, or has a defect. */
int actions_check(const struct target_probe *probe, enum action action, bool is_named,
		  struct error *why_not);

#endif
