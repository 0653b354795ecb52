#include "core/isolation.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "core/clock.h"

#define TIMEOUT_NS (60 * NS_PER_SECOND)
#define TIMEOUT_WHEN_STOPPING_NS (5 * NS_PER_SECOND) /* well within the 10 s of `docker stop` */
#define POLL_MS 100

/* In memory that both processes share. */
struct child_result {
	bool has_returned;
	int result;
	struct error err;
};

static int read_until_closed(int fd, int64_t began_ns, isolation_urgency *is_urgent,
			     struct buffer *out, struct error *err)
{
	for (;;) {
		int64_t limit_ns =
			is_urgent && is_urgent(began_ns) ? TIMEOUT_WHEN_STOPPING_NS : TIMEOUT_NS;
		if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, POLL_MS) > 0) {
			ssize_t count = buffer_read_from(out, fd, BUFFER_MAX_BYTES, err);
			if (count <= 0)
				return (int)count;
		} else if (clock_monotonic_ns() - began_ns > limit_ns) {
			return error_set(err, ERROR_TIMEOUT, NULL,
					 "the analysis did not end within %d s",
					 (int)(limit_ns / NS_PER_SECOND));
		}
	}
}

static int await_child(pid_t child, int fd, int64_t began_ns, isolation_urgency *is_urgent,
		       const struct child_result *shared, struct buffer *out, struct error *err)
{
	int result = read_until_closed(fd, began_ns, is_urgent, out, err), status = 0;
	if (result < 0)
		kill(child, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	if (result < 0)
		return -1;
	if (!shared->has_returned)
		return error_set(err, ERROR_SYSTEM, NULL, "the analysis ended early: %s",
				 WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
						     : "out of memory");
	if (shared->result < 0)
		*err = shared->err;
	return shared->result;
}

int isolation_run(isolated_work *work, const void *context, isolation_urgency *is_urgent,
		  struct isolation_meanwhile meanwhile, struct buffer *out, struct error *err)
{
	struct child_result *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE,
					   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int ends[2] = {-1, -1};
	pid_t child = shared != MAP_FAILED && pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		close(ends[0]);
		struct fd_sink to = sink_to_fd(ends[1], "the pipe to jdiag");
		shared->result = work(context, &to.sink, &shared->err);
		shared->has_returned = true;
		_exit(0);
	}
	AUTO_FD int from_child = ends[0];
	if (ends[1] >= 0)
		close(ends[1]);
	int64_t began_ns = clock_monotonic_ns();
	if (meanwhile.run)
		meanwhile.run(meanwhile.context);
	struct buffer_sink to = sink_to_buffer(out);
	int result = child > 0
			     ? await_child(child, from_child, began_ns, is_urgent, shared, out, err)
			     : work(context, &to.sink, err);
	if (shared != MAP_FAILED)
		munmap(shared, sizeof *shared);
	return result;
}
