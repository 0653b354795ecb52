/*
 * Summaries of many captures, from one JVM or from the replicas of a service. Each capture gets its
 * own verdict, because a fault in one would be lost in the merged profile. Only a few metrics, the
 * hot methods and the findings of each are kept. findings.h analyses them.
 *
 * In all these structs, a negative metric means unknown.
 */
#ifndef JDIAG_ANALYSIS_FLEET_FLEET_H
#define JDIAG_ANALYSIS_FLEET_FLEET_H

#include "analysis/fleet/key_metrics.h"
#include "analysis/verdict/verdict.h"

#define FLEET_MAX_CAPTURES 20000
#define TREND_MAX_STEPS 8
#define TREND_MAX_METHODS 5

struct capture_summary {
	uint32_t replica;
	uint32_t first_hot, hot_count; /* its rows of hot_methods */
	int64_t started_unix_ns;
	int64_t jvm_start_unix_ns;
	double seconds;
	double sampled_cores; /* the total of the CPU profile */
	double metrics[KEY_METRIC_COUNT];
};

/*
 * CPU time is attributed to the innermost application method, or else to the innermost Java method.
 */
struct hot_method {
	string_id method;
	double cores;
};

struct replica {
	const char *name;
	string_id host; /* 0 if the replica is identified by its name */
	int64_t pid, jvm_start_unix_ns;
	uint32_t captures;
	double metrics[KEY_METRIC_COUNT]; /* means */
	bool differs;
};

/* One kind of finding with one cause, on one replica. */
struct occurrence {
	string_id kind, cause;
	uint32_t replica;
	uint32_t captures, last_capture;
	int64_t worst_unix_ns;
	struct finding worst;
	const char *site; /* the name of the finding's first site, or NULL */
};

/* Means over equal time steps, from the start of the first capture to the start of the last. */
struct fleet_trend {
	size_t steps; /* 0 if there are too few captures for a trend */
	int64_t from_unix_ns, step_ns;
	double metrics[KEY_METRIC_COUNT][TREND_MAX_STEPS];
	size_t method_count;
	const char *methods[TREND_MAX_METHODS];
	double shares[TREND_MAX_METHODS][TREND_MAX_STEPS]; /* of the CPU time */
};

struct fleet {
	struct strings texts;
	struct table captures, hot_methods, replicas, occurrences;
	struct check checks[VERDICT_MAX_CHECKS];
	size_t check_count;
	int64_t from_unix_ns, to_unix_ns; /* start times of the first and the last capture */

	/* Set by fleet_analyse. */
	struct fleet_trend trend;
	struct finding findings[VERDICT_MAX_FINDINGS];
	const char *sites[VERDICT_MAX_FINDINGS];
	size_t finding_count;
};

/* fleet_deinit also accepts a zeroed struct. */
void fleet_init(struct fleet *fleet);
void fleet_deinit(struct fleet *fleet);

/*
 * Copies what it needs from the verdict. `replica` is the replica's name; if it is NULL, the
 * replica is identified by its host, pid and start time.
 */
int fleet_add(struct fleet *fleet, const struct verdict *verdict, const char *replica,
	      struct error *err);

/* Whether two captures may be of the same JVM, going by the start times that they report. */
bool fleet_is_same_jvm_start(int64_t a_unix_ns, int64_t b_unix_ns);

#endif
