/*
 * A timeout for the reader of a heap dump's FIFO: the kernel sends this process SIGKILL unless the
 * timer is renewed in time.
 *
 * A JVM that writes to a FIFO stays paused for as long as a reader keeps the FIFO open without
 * reading. SIGKILL ends that reader even if it is stopped, or frozen by cgroup v2. The JVM's write
 * then fails, and the JVM continues.
 */
#ifndef JDIAG_HELPER_FIFO_READER_TIMEOUT_H
#define JDIAG_HELPER_FIFO_READER_TIMEOUT_H

#include <stdbool.h>
#include <time.h>

#define WATCHDOG_SECONDS 8

/* A zeroed watchdog is not running. */
struct fifo_reader_timeout {
	bool is_running;
	bool defers_suspend;
	timer_t timer;
};

/*
 * Starts or restarts the timer. SIGTSTP (Ctrl-Z) is blocked until fifo_reader_timeout_stop. Returns
 * 0, or -1 with errno set.
 */
int fifo_reader_timeout_renew(struct fifo_reader_timeout *timeout);

void fifo_reader_timeout_stop(struct fifo_reader_timeout *timeout);

#endif
