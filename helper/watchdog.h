/*
 * A timer that has the kernel kill this process unless it is renewed. A JVM that writes to a FIFO
 * stays paused for as long as a reader holds it open and reads nothing. SIGKILL also ends a reader
 * that is stopped, or frozen under cgroup v2, and the JVM's write then fails.
 */
#ifndef JDIAG_HELPER_WATCHDOG_H
#define JDIAG_HELPER_WATCHDOG_H

#include <stdbool.h>
#include <time.h>

#define WATCHDOG_SECONDS 8

/* A zeroed one is not running. */
struct watchdog {
	bool is_running;
	bool defers_suspend;
	timer_t timer;
};

/* Starts it if need be, and puts off Ctrl-Z until it is stopped. Fails with errno set. */
int watchdog_renew(struct watchdog *watchdog);

void watchdog_stop(struct watchdog *watchdog);

#endif
