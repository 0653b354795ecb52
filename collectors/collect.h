/*
 * From a live JVM to a raw capture: with heap/heap.h, the whole of what cli/ sees of this folder.
 * One capture at a time, on the calling thread.
 */
#ifndef JDIAG_COLLECTORS_COLLECT_H
#define JDIAG_COLLECTORS_COLLECT_H

#include "core/model/capture.h"

#define COLLECT_MAX_DURATION_NS (INT64_C(24) * 3600 * 1000000000)
#define COLLECT_MAX_JFR_NS (INT64_C(600) * 1000000000)
#define COLLECT_MAX_DUMPS 100
#define COLLECT_MIN_INTERVAL_NS 1000000 /* for CPU and wall samples */
#define COLLECT_MAX_INTERVAL_NS INT64_C(10000000000)
#define COLLECT_MIN_ALLOC_INTERVAL 1024
#define COLLECT_MAX_ALLOC_INTERVAL (1 << 30)

enum engine {
	ENGINE_AUTO,
	ENGINE_AGCT,
	ENGINE_COPY,
	ENGINE_SAFEPOINT,
};

struct profile_request {
	int64_t duration_ns; /* 0 if the signal is not wanted */
	int64_t interval;    /* in the profile's unit; 0 for the default */
	bool named;	     /* asked for by name, so that its absence makes the capture partial */
	int64_t least_interval; /* that the default may have */
};

struct collect_progress {
	int64_t elapsed_ns;
	int64_t duration_ns;
	uint64_t samples;
	uint32_t dumps;
};

/* How the JVM is at one moment. A number below zero is not known. */
struct metrics_snapshot {
	int64_t metrics[METRIC_COUNT];
	int64_t heap_max_bytes;
	int64_t cpus; /* that it may run on */
	int64_t cpu_limit_millicores;
	int64_t blocked; /* threads that wait for a lock */
	int deadlocked;	 /* 0 or 1 */
	bool is_stalled; /* at a safepoint, on the way to one, or stopped */
	bool is_safepoint_unknown;
};

struct collect_request {
	int pid;
	int64_t duration_ns; /* of the whole; 0 to end with the last thread dump */
	struct profile_request profiles[PROFILE_COUNT];
	int64_t jfr_ns; /* for how long a Flight Recorder recording is asked for; 0 for none */
	struct buffer *recording; /* gets one that is made, unredacted; NULL if none may be */
	enum engine engine;
	bool no_agent;
	bool outside;		   /* do not ask the JVM for anything */
	bool forces_attach;	   /* ask the JVM for dumps, within the pause budget */
	uint32_t forbidden_levels; /* by the policy: a bit for each enum access_level */
	bool shares_memory;	   /* jdiag is in the JVM's pod, whose limit it cannot see */
	double cpu_budget_percent;
	int64_t pause_budget_ns;

	uint32_t dumps;
	int64_t dump_every_ns; /* 0 to spread them over the duration */
	bool dump_locks;       /* also list java.util.concurrent locks, which walks the heap */
	bool dump_holders;     /* with dumps_only: find the holders that a dump does not name */
	bool dumps_only;       /* only counters beside them: as quick as a dump can be */

	/* Readable once the user wants to stop; the capture then ends as partial. -1 for none. */
	int stop_fd;

	/* Either may be NULL. `notice` gets jdiag's own words, worth showing before the end. */
	void (*progress)(void *context, const struct collect_progress *progress);
	void (*notice)(void *context, const char *message);

	/*
	 * If set, it is called this often in a copy of the process, with the capture as if it had
	 * ended then, but for a recording. It may take its time: the capture goes on meanwhile.
	 */
	void (*checkpoint)(void *context, struct raw_capture *raw, uint32_t number);
	int64_t checkpoint_every_ns;

	/*
	 * For a watch. If set, it is called at each reading of the counters, and returns true to
	 * end the capture there, whole. Such a capture also gives way to another, and ends
	 * likewise.
	 */
	bool (*on_metrics)(void *context, const struct metrics_snapshot *snapshot);
	int64_t poll_interval_ns; /* nothing but the samplers looks at the JVM more often than this
				   */

	/*
	 * For checking the stack walker: if set, it walks AGCT's CPU samples too, and this gets
	 * both stacks of each. The walker's is 0 where it failed.
	 */
	void (*cross_check)(void *context, const struct model *model, stack_id agct,
			    stack_id walked);
	void *context;
};

/* One line of `jdiag ps`. The strings are in the capture that collect_discover_jvms fills. */
struct discovered_jvm {
	int pid;
	uint32_t uid, gid;
	string_id main;
	string_id version;
	string_id user;
	string_id container; /* the first digits of its id, or "yes" if only that much is known */
	int64_t uptime_ns;
	double cpu_percent; /* of one core, over a fifth of a second */
};

/*
 * Lists the JVMs in sight that have `part` in the name of their main class or jar, or all for NULL.
 * Initialises `jvms` as a table of struct discovered_jvm.
 */
int collect_discover_jvms(const char *part, struct raw_capture *raw, struct table *jvms,
			  struct error *err);

/*
 * Says what collect_run would do, without a signal to the JVM or a file in its way: fills in the
 * facts, the level, and an outcome for each means of access and each remark. The engine is that of
 * the CPU profile. With a pid of 0, the outcomes are about jdiag's own rights.
 */
int collect_doctor(const struct collect_request *request, struct raw_capture *raw,
		   struct error *err);

/*
 * Turns the PID argument into a process id: a number, part of a main class or jar name, or NULL
 * for the only JVM in sight. Several matches are an error that lists them.
 */
int collect_choose_pid(const char *argument, int *pid, bool *ambiguous, struct error *err);

/* Gives a capture that was made from others an id of its own. */
void collect_assign_id(struct model *model);

/*
 * Fills `raw`, which is initialised and empty, id and times included. Fails only if there is no
 * evidence at all; anything less is told by the capture's outcomes.
 */
int collect_run(const struct collect_request *request, struct raw_capture *raw, struct error *err);

#endif
