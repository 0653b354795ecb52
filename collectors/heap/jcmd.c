#include "collectors/heap/jcmd.h"

#include "core/format.h"

int jcmd_wait(struct jcmd *jcmd, struct poll_set *polls, int stop_fd, struct error *err)
{
	attach_queue_step(&jcmd->queue, polls);
	if (jcmd->call.state == ATTACH_ANSWERED)
		return 1;
	if (jcmd->call.state == ATTACH_FAILED) {
		if (!target_refresh_stat(jcmd->queue.target))
			return error_set(err, ERROR_GONE, "read the JVM's log", "the JVM exited");
		*err = jcmd->call.failure;
		return -1;
	}
	poll_set_add_fd(polls, stop_fd);
	poll_set_wait(polls);
	if (poll_set_is_ready(polls, stop_fd))
		return error_set(
			err, ERROR_INTERRUPTED, NULL,
			"interrupted; the JVM continues when it has finished walking its heap");
	return 0;
}

int jcmd_run(struct jcmd *jcmd, const char *command, int64_t timeout_ns, int stop_fd,
	     struct error *err)
{
	attach_submit_jcmd(&jcmd->queue, &jcmd->call, command);
	int64_t until_ns = clock_monotonic_ns() + timeout_ns;
	while (clock_monotonic_ns() < until_ns) {
		int answered =
			jcmd_wait(jcmd, &(struct poll_set){.until_ns = until_ns}, stop_fd, err);
		if (answered)
			return answered < 0 ? -1 : 0;
	}
	if (jcmd->is_heap_full && jcmd->queue.has_triggered)
		return error_set(err, ERROR_MEMORY,
				 "run `jdiag memory`, which shows what fills the heap and asks "
				 "nothing of the JVM",
				 "the JVM's heap is full, and it did not start its attach listener "
				 "within %s",
				 format_time((double)timeout_ns).text);
	return error_set(err, ERROR_TIMEOUT, "run `jdiag threaddump` to see why",
			 "the JVM did not answer within %s", format_time((double)timeout_ns).text);
}
