/* What a capture is asked to collect, within which budgets, and whom it tells of its progress. */
#ifndef JDIAG_COLLECTORS_PLAN_REQUEST_H
#define JDIAG_COLLECTORS_PLAN_REQUEST_H

#include "core/model/capture.h"
#include "core/model/histogram.h"

#define COLLECT_MAX_DURATION_NS (INT64_C(24) * 3600 * 1000000000)
#define COLLECT_MAX_JFR_NS (INT64_C(600) * 1000000000)
#define HEAP_WALK_DEFAULT_BUDGET_NS (INT64_C(60) * 1000000000)
#define COLLECT_MAX_DUMPS 100
#define COLLECT_MIN_INTERVAL_NS 1000000 /* for CPU and wall samples */
#define COLLECT_MAX_INTERVAL_NS INT64_C(10000000000)
#define COLLECT_MIN_ALLOC_INTERVAL 1024
#define COLLECT_MAX_ALLOC_INTERVAL (1 << 30)

enum capture_mode {
	/* Profiles, thread dumps and metrics for `duration_ns`. */
	CAPTURE_PROFILE,

	/* Thread dumps, and only a few counters beside them. It ends with the last dump. */
	CAPTURE_THREAD_DUMPS,

	/*
	 * Like CAPTURE_PROFILE, but `on_metrics` can end it early, and so can another capture that
	 * needs the agent. Either way it counts as complete.
	 */
	CAPTURE_WATCH,

	/*
	 * The memory account and the heap walks, with no samples and no thread dumps. It lasts for
	 * `duration_ns`, and until its walks have ended.
	 */
	CAPTURE_MEMORY,
};

/* When the heap is walked. */
enum heap_walk_mode {
	HEAP_WALK_NEVER,

	/*
	 * If the metrics suggest a problem with memory. CAPTURE_MEMORY always has the first walk,
	 * and the second also if the first was cheap.
	 */
	HEAP_WALK_IF_SUSPECT,
	HEAP_WALK_ONCE,
	HEAP_WALK_TWICE, /* at the start and at the end, to see what grows */
};

/* How the stack of a CPU or wall-clock sample is taken. */
enum engine {
	ENGINE_AUTO,
	ENGINE_AGCT,
	ENGINE_COPY,
	ENGINE_SAFEPOINT,
	ENGINE_PERF, /* for CPU samples, and not by the agent; the agent then uses its default */
};

struct profile_request {
	int64_t duration_ns;	/* 0 if the profile is not wanted */
	int64_t interval;	/* in the profile's unit; 0 for the default */
	bool named;		/* the user asked for it, so the capture is partial without it */
	int64_t least_interval; /* a lower limit for the default */
};

struct collect_progress {
	int64_t elapsed_ns;
	int64_t duration_ns;
	uint64_t samples;
	uint32_t dumps;
};

/* The JVM's metrics at one moment. A negative number means unknown. */
struct metrics_snapshot {
	int64_t metrics[METRIC_COUNT];
	int64_t heap_max_bytes;
	int64_t memory_limit_bytes; /* of its cgroup */
	int64_t cpus;		    /* that it may run on */
	int64_t cpu_limit_millicores;
	int64_t blocked; /* threads that wait for a lock */
	int deadlocked;	 /* 0 or 1 */
	bool is_stalled; /* at a safepoint, on the way to one, or stopped */
	bool is_safepoint_unknown;
};

struct collect_request {
	enum capture_mode mode;
	int pid;
	int64_t duration_ns; /* 0 for CAPTURE_THREAD_DUMPS */
	struct profile_request profiles[PROFILE_COUNT];
	int64_t jfr_ns;		  /* the length of a Flight Recorder recording; 0 for none */
	struct buffer *recording; /* receives it, unredacted; NULL if the policy forbids one */
	enum engine engine;
	bool no_agent;
	const char *no_agent_reason; /* follows "not used, because"; NULL for --no-agent */
	bool outside;		     /* only read the JVM's memory */
	bool forces_attach;	     /* ask the JVM for thread dumps, within the pause budget */
	uint32_t forbidden_levels;   /* by the policy: a bit for each enum access_level */
	bool allows_perf_events;
	bool shares_memory; /* jdiag is in the JVM's pod, and cannot see the pod's limit */
	double cpu_budget_percent;
	int64_t pause_budget_ns;

	uint32_t dumps;
	int64_t dump_every_ns; /* 0 to spread them over the duration */
	bool dump_locks;       /* also list java.util.concurrent locks, which walks the heap */
	bool dump_holders;     /* find the lock holders that a thread dump does not name */

	enum heap_walk_mode heap_walk;
	int64_t heap_walk_budget_ns; /* the longest time for one walk; 0 for the default */
	struct histogram *histogram; /* if set, it receives the last walk's counts by class */

	/* Readable once the user wants to stop; the capture then ends as partial. -1 for none. */
	int stop_fd;

	/* Either may be NULL. `notice` gets messages that contain no text from the JVM. */
	void (*progress)(void *context, const struct collect_progress *progress);
	void (*notice)(void *context, const char *message);

	/*
	 * If set, this is called regularly in a forked child, with the capture so far, without the
	 * JFR recording. It may be slow: the capture continues in the parent.
	 */
	void (*checkpoint)(void *context, struct raw_capture *raw, uint32_t number);
	int64_t checkpoint_every_ns;

	/* CAPTURE_WATCH: called at each reading of the counters. Returning true ends the capture.
	 */
	bool (*on_metrics)(void *context, const struct metrics_snapshot *snapshot);

	/* The shortest time between two readings of the JVM, other than samples. May be 0. */
	int64_t poll_interval_ns;

	/*
	 * For checking the stack walker: if set, it walks AGCT's CPU samples too, and this gets
	 * both stacks of each. The walker's is 0 where it failed.
	 */
	void (*cross_check)(void *context, const struct model *model, stack_id agct,
			    stack_id walked);
	void *context;
};

/* The interval that was asked for, or the default within the policy's limit. */
static inline int64_t request_interval(const struct collect_request *request,
				       enum profile_kind kind)
{
	const struct profile_request *asked = &request->profiles[kind];
	int64_t usual = kind == PROFILE_WALL && asked->duration_ns >= LONG_WALL_PROFILE_NS
				? LONG_WALL_INTERVAL_NS
				: profile_kinds[kind].default_interval;
	if (asked->interval)
		return asked->interval;
	return usual > asked->least_interval ? usual : asked->least_interval;
}

static inline bool request_wants_samples(const struct collect_request *request)
{
	bool any = false;
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		any |= request->profiles[kind].duration_ns > 0;
	return any;
}

#endif
