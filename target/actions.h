/*
 * Everything that jdiag can make a JVM do, and the resources that each action needs. The plan,
 * `jdiag doctor` and docs/safety.md follow this table. All functions are pure.
 */
#ifndef JDIAG_TARGET_ACTIONS_H
#define JDIAG_TARGET_ACTIONS_H

#include "target/probe.h"

/* The agent and its two threads take a few megabytes. It needs this much below the memory limit. */
#define AGENT_MIN_HEADROOM_BYTES (INT64_C(24) << 20)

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
	ACTION_LIVE_HEAP_WALK, /* the same after a garbage collection */
	ACTION_JFR,
	ACTION_COUNT,
};

struct action_row {
	const char *key; /* in the output of `jdiag doctor` */
	const char *name;
	unsigned needs; /* enum resource */
};

const struct action_row *actions_row(enum action action);

/*
 * Fails, with the reason, if the JVM lacks a resource that the action needs, or has a known bug
 * that the action can trigger. `is_named` says that the user has asked for the action explicitly.
 */
int actions_check(const struct target_probe *probe, enum action action, bool is_named,
		  struct error *why_not);

#endif
