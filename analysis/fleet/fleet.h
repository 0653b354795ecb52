/*
 * Many captures, of one JVM or of its replicas. Each is judged alone, since a fault of one would be
 * lost in the sum; a few figures and its findings are all that is kept of it.
 */
#ifndef JDIAG_ANALYSIS_FLEET_FLEET_H
#define JDIAG_ANALYSIS_FLEET_FLEET_H

#include "analysis/fleet/key_metrics.h"
#include "analysis/verdict/verdict.h"

#define FLEET_MAX_CAPTURES 20000
#define TREND_MAX_STEPS 8
#define TREND_MAX_METHODS 5

/* One capture. Here and below, a figure below zero is not known. */
struct capture_summary {
	uint32_t replica;
	uint32_t first_hot, hot_count;
	int64_t started_unix_ns;
	int64_t jvm_start_unix_ns; /* its JVM */
	double seconds;
	double sampled_cores; /* the whole of which its hot methods are parts */
	double metrics[KEY_METRIC_COUNT];
};

/* CPU time goes to the innermost method of the application, or else to the innermost of all. */
struct hot_method {
	string_id method;
	double cores;
};

struct replica {
	const char *name;
	string_id host; /* 0 if it goes by its name */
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
	const char *site; /* the name of its first */
};

/* Means over stretches of equal length, from the first capture's start to the last's. */
struct trend {
	size_t steps; /* 0 if there is too little for one */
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
	int64_t from_unix_ns, to_unix_ns; /* the starts of the first and the last */

	/* Set by fleet_analyse. */
	struct trend trend;
	struct finding findings[VERDICT_MAX_FINDINGS];
	const char *sites[VERDICT_MAX_FINDINGS];
	size_t finding_count;
};

/* A zeroed one may be deinitialised. */
void fleet_init(struct fleet *fleet);
void fleet_deinit(struct fleet *fleet);

/* `replica` is NULL if the capture has no name; it is then told by its process. */
int fleet_add(struct fleet *fleet, const struct verdict *verdict, const char *replica,
	      struct error *err);

/* Whether two captures may be of the same JVM, going by the start times that they report. */
bool fleet_is_same_jvm_start(int64_t a_unix_ns, int64_t b_unix_ns);

#endif
