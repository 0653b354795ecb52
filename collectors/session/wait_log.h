/*
 * What the wall-clock samplers know about waits, by thread and stack. A sample that finds a
 * thread's CPU clock unchanged confirms its wait. A wait that was seen only once may stand for
 * several. collectors/waits/ finds out how many.
 *
 * A probe is a second reading of the CPU clock, a few milliseconds after the first sample of a
 * wait. The waits that had ended, divided by the sum of these lags, is the rate at which waits end.
 * If threads wake together, all probes of a round agree and that rate is rough. Further readings
 * then show how long each wait went on, which limits the mean length in any case.
 */
#ifndef JDIAG_COLLECTORS_SESSION_WAIT_LOG_H
#define JDIAG_COLLECTORS_SESSION_WAIT_LOG_H

#include "core/model/samples.h"
#include "jvmti-agent/protocol.h"
#include "proc/scheduler.h"

/* Each has the probes up to twice that lag of protocol.h. */
enum probe_lag {
	LAG_SHORT,
	LAG_MEDIUM,
	LAG_LONG,
	LAG_COUNT,
};

struct probe_totals {
	uint32_t count;
	uint32_t ended;
	int64_t lag_ns;
};

struct wait_totals {
	uint32_t confirmed;
	uint32_t once; /* waits that were seen only once */
	int64_t confirmed_ns;
	int64_t once_ns;
	struct probe_totals probes[LAG_COUNT]; /* of those seen only once */
	uint32_t followed;		       /* those of them that were probed and seen to end */
	int64_t remaining_ns; /* about how long these went on after their samples */
};

/* One thread in one stack and state. */
struct wait_place {
	uint32_t thread; /* a row of `threads` */
	stack_id stack;
	uint32_t trace; /* the agent's frames, which replace `stack` when they are resolved */
	uint32_t state;
	struct wait_totals totals;
};

/* A reading of the kernel's counters. */
struct switch_counts {
	int64_t time_ns; /* 0 if there is none; may be before or after the capture */
	int64_t voluntary;
	struct schedstat stat;
};

/* The fields of that name in `waiting_thread`, at an earlier time. */
struct logged_waits {
	uint32_t waits;
	int64_t once_ns;
	int64_t logged_ns;
};

struct waiting_thread {
	uint32_t tid;
	uint32_t first_wait; /* a hash of the stack in which it waited at time 0, or 0 */
	uint32_t changes;    /* how often it was seen to have run */
	bool is_active; /* it runs often enough for the kernel's counters to be worth reading */
	uint32_t waits; /* whose end was seen */
	int64_t once_ns;
	int64_t logged_ns; /* the two totals above are up to this time */

	/* Written by collectors/waits/. */
	uint32_t before_ms;
	bool has_not_run; /* in the whole capture, although samples did not confirm that */
	struct switch_counts first, last;
	struct logged_waits at_first;
};

/* Times are the capture's. */
struct wait_log {
	struct table threads; /* struct waiting_thread, by tid */
	struct table places;  /* struct wait_place */
	uint32_t active_threads;
	uint32_t rounds; /* that are complete */
};

struct wait_probe {
	int64_t lag_ns; /* 0 if there was no probe */
	bool has_ended;

	/* From all readings: the bounds of how long the wait went on. 0 if not known. */
	int64_t least_ns, most_ns;
};

/* The time from one sample of a thread until it was seen to have run, or until sampling ended. */
struct observed_wait {
	uint32_t tid;
	uint32_t trace;
	int64_t from_ns;
	int64_t to_ns;
	int64_t unbroken_ns; /* for how long the thread is known not to have run */
	bool is_confirmed;
	bool is_last;
	struct wait_probe probe;
};

void wait_log_init(struct wait_log *log);
void wait_log_deinit(struct wait_log *log);

/* Call for each new span. */
void wait_log_begin_span(struct wait_log *log, uint32_t tid, const struct sample *span,
			 uint32_t trace);

/* Also updates the span's wait figures. For a running span, it only notes that the thread ran. */
void wait_log_add(struct wait_log *log, struct sample *span, const struct observed_wait *wait);

/* Adds a reading, `lag_ns` after the sample. */
void wait_probe_add(struct wait_probe *probe, int64_t lag_ns, bool has_ended);

void probe_totals_add(struct probe_totals *sum, const struct probe_totals *more);
void wait_totals_add(struct wait_totals *sum, const struct wait_totals *more);

#endif
