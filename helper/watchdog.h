/*
 * A watchdog timer: the kernel sends this process SIGKILL unless the timer is renewed in time.
 *
 * A JVM that writes to a FIFO stays paused for as long as a reader keeps the FIFO open without
 * reading. SIGKILL ends that reader even if it is stopped, or frozen by cgroup v2. The JVM's write
 * then fails, and the JVM continues.
 */
#ifndef JDIAG_HELPER_WATCHDOG_H
#define JDIAG_HELPER_WATCHDOG_H

#include <stdbool.h>
#include <time.h>

#define WATCHDOG_SECONDS 8

/* A zeroed watchdog is not running. */
struct watchdog {
	bool is_running;
	bool defers_suspend;
	timer_t timer;
};

/*
 * Starts or restarts the timer. SIGTSTP (Ctrl-Z) is blocked until watchdog_stop. Returns 0, or -1
 * with errno set.
 */
int watchdog_renew(struct watchdog *watchdog);

void watchdog_stop(struct watchdog *watchdog);

#endif
