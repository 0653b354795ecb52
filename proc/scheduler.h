/*
 * What the kernel's scheduler knows about a thread: its context switches, its time on a run queue,
 * and when it last ran. `proc_fd` is a descriptor of /proc/PID. This needs no special permission.
 */
#ifndef JDIAG_PROC_SCHEDULER_H
#define JDIAG_PROC_SCHEDULER_H

#include "core/table.h"

/* Totals since the thread started. */
struct schedstat {
	int64_t cpu_ns;
	int64_t ready_ns; /* ready to run, but without a core */
	int64_t runs;	  /* how often it got a core */
};

/* Returns false if the thread has exited, or the kernel lacks CONFIG_SCHED_INFO. */
bool scheduler_read_stat(int proc_fd, uint32_t host_tid, struct schedstat *stat);

/* How often the thread has gone to sleep; -1 if that is not known. */
int64_t scheduler_read_voluntary_switches(int proc_fd, uint32_t host_tid);

/* For each CPU that was needed, the difference between its scheduler's clock and jdiag's. */
struct scheduler_clocks {
	struct table offsets;
};

void scheduler_clocks_init(struct scheduler_clocks *clocks);
void scheduler_clocks_deinit(struct scheduler_clocks *clocks);

/*
 * Gets the time at which a thread last ran, on the monotonic clock. For this, jdiag's own thread
 * runs once on the same CPU. Returns false if it may not, or if the kernel does not give the time.
 */
bool scheduler_read_last_run(struct scheduler_clocks *clocks, int proc_fd, uint32_t host_tid,
			     int64_t *time_ns);

#endif
