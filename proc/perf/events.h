/*
 * A set of perf events that observe one process, with a ring buffer for each CPU. The kernel
 * removes the events when their descriptors are closed, so nothing outlives jdiag. A forked child
 * does not inherit the ring buffers, and may only call perf_events_deinit.
 */
#ifndef JDIAG_PROC_PERF_EVENTS_H
#define JDIAG_PROC_PERF_EVENTS_H

#include "core/table.h"
#include "proc/perf/records.h"

#define PERF_MAX_CPUS 4096
#define PERF_MAX_DESCRIPTORS 16384

/* A record has at most 64 KiB, and the kernel shortens the stack to fit in that. */
#define PERF_RECORD_MAX_BYTES 65536

enum perf_source {
	PERF_SOURCE_CPU_CLOCK, /* a sample after each `period` nanoseconds, and threads' names */
	PERF_SOURCE_SWITCH_SAMPLES, /* samples at context switches, `period` a second on each CPU */
	PERF_SOURCE_SWITCHES,	    /* a record without a stack at every context switch */
};

enum perf_scope {
	/* One event on each CPU, whichever thread runs there. It needs CAP_PERFMON. */
	PERF_SCOPE_CPUS,

	/*
	 * One for each thread on each CPU. The kernel then has to set a timer at every context
	 * switch of those threads, so the switches are reported as well.
	 */
	PERF_SCOPE_THREADS,
	PERF_SCOPE_THREADS_IN_USER_MODE, /* the same, with no samples while in the kernel */
	PERF_SCOPE_NONE,
};

struct perf_request {
	enum perf_source source;
	enum perf_scope scope;
	int64_t period;
	size_t total_ring_bytes; /* a wish; each ring buffer has between 256 KiB and 4 MiB */
	int pid;
	int proc_fd; /* of /proc/PID; borrowed */
	int namespace_pid;
};

/* A zeroed one has no events. */
struct perf_events {
	uint32_t pid;
	struct table rings;
	struct table fds;
	size_t ring_bytes;
	bool is_filtered;	/* the kernel discards the samples of other processes */
	pid_t owner;		/* the process that has mapped the ring buffers */
	uint64_t records;	/* so far, of all processes */
	uint64_t reported_lost; /* the sum of the PERF_LOST_RECORDS so far */
	struct buffer wrapped;	/* a record that continues at the start of its ring buffer */
};

/* The widest scope that the kernel grants for `pid`, or PERF_SCOPE_NONE and the reason. */
enum perf_scope perf_events_probe(int pid, struct error *why_none);

/* The events are disabled at first. After a failure there are none. */
int perf_events_open(struct perf_events *events, const struct perf_request *request,
		     struct error *err);
void perf_events_deinit(struct perf_events *events);

void perf_events_enable(const struct perf_events *events);
void perf_events_disable(const struct perf_events *events);

/* For PERF_SCOPE_CPUS. */
void perf_events_set_period(const struct perf_events *events, int64_t period);

/*
 * Calls `visit` for each new record of the process. Only the records of one CPU are in order of
 * time. A record is valid only during the call. Returns whether a ring buffer was too full for a
 * record without a stack.
 */
bool perf_events_read(struct perf_events *events,
		      void (*visit)(void *context, const struct perf_record *record),
		      void *context);

/* The records that did not fit. Before Linux 6.0, this lacks any that no later record followed. */
uint64_t perf_events_count_lost(const struct perf_events *events);

#endif
