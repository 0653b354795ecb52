#include "target/open_jvm.h"

#include <poll.h>

#include "core/clock.h"

#define START_TIMEOUT_NS (2500 * NS_PER_MS)
#define START_POLL_MS 20

/* A JVM without performance counters is assumed to have started at this age. */
#define STARTED_AGE_NS (1500 * NS_PER_MS)

/* The launcher has two threads, and every started JVM has at least four more. */
#define STARTED_MIN_THREADS 6

bool target_is_starting(const struct target *target)
{
	if (target->runtime != RUNTIME_HOTSPOT)
		return target->runtime == RUNTIME_LAUNCHER;
	if (target->perfdata.is_open)
		return !target->perfdata.complete;
	return target->stat.age_ns < STARTED_AGE_NS || target->stat.threads < STARTED_MIN_THREADS;
}

static int refuse_other_runtime(const struct target *target, struct error *err)
{
	if (target->runtime == RUNTIME_OPENJ9)
		return error_set(
			err, ERROR_UNSUPPORTED,
			"use OpenJ9's own jcmd; its Dump.java command takes a thread dump",
			"process %d is an Eclipse OpenJ9 JVM, and jdiag works only on HotSpot",
			target->pid);
	if (target->runtime == RUNTIME_NATIVE_IMAGE)
		return error_set(
			err, ERROR_UNSUPPORTED,
			"use perf, or build the image with --enable-monitoring",
			"process %d is a GraalVM native image, and jdiag works only on HotSpot",
			target->pid);
	return error_set(err, ERROR_UNSUPPORTED,
			 "`jdiag ps` lists the JVMs; if this is a wrapper script, the JVM is its "
			 "child process",
			 "process %d is not a JVM; nothing was sent to it", target->pid);
}

static int wait_for_startup(struct target *target, int stop_fd, struct error *err)
{
	int64_t until_ns = clock_monotonic_ns() + START_TIMEOUT_NS;
	struct pollfd stop = {.fd = stop_fd, .events = POLLIN};
	while (target_is_starting(target) && !target_is_stopped(target) &&
	       clock_monotonic_ns() < until_ns && poll(&stop, 1, START_POLL_MS) == 0) {
		if (!target_refresh_stat(target))
			return error_set(err, ERROR_GONE, "see the application's own output",
					 "process %d exited while it was starting", target->pid);
		target_inspect(target);
	}
	return 0;
}

int target_open_jvm(struct target *target, int pid, int stop_fd, struct error *err)
{
	if (target_open(target, pid, err) < 0)
		return -1;

	/*
	 * The target caches libjvm's mappings and VMStructs. During start-up those are incomplete:
	 * the library may be half mapped, and its constructors fill the tables one after another.
	 * So a target that has seen any part of the start-up is opened again. The thread count was
	 * read first, and shows whether the JVM finished starting in the middle of target_open.
	 */
	if (target_is_starting(target) ||
	    (target->runtime == RUNTIME_HOTSPOT && target->stat.threads < STARTED_MIN_THREADS)) {
		if (wait_for_startup(target, stop_fd, err) < 0)
			return -1;
		target_deinit(target);
		if (target_open(target, pid, err) < 0)
			return -1;
	}

	/* A process that is called java, and that we may not inspect, is assumed to be a JVM. */
	bool may_be_jvm = target->runtime == RUNTIME_LAUNCHER && !target->can_inspect;
	if (target->runtime != RUNTIME_HOTSPOT && !may_be_jvm)
		return refuse_other_runtime(target, err);
	target_find_cgroup(target);
	return 0;
}
