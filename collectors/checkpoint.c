#include "collectors/checkpoint.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "core/cleanup.h"
#include "core/clock.h"
#include "core/directory.h"

/* Each checkpoint is larger than the last. This keeps their cost within 5% of a core. */
#define BACKOFF_PER_CPU_TIME 20

static int64_t ns_of(struct timeval time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_US;
}

/* Only a socket can affect the JVM. Also, the agent must see its socket close if jdiag dies. */
static bool drop_sockets(void)
{
	AUTO_FD int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	AUTO_DIRECTORY struct directory list;
	bool dropped = directory_open(&list, AT_FDCWD, "/proc/self/fd", 0) == 0 && nothing >= 0;
	for (const struct dirent *entry; dropped && (entry = directory_next(&list));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);
		struct stat status;
		if (fd > STDERR_FILENO && fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode))
			dropped = dup2(nothing, fd) == fd;
	}
	return dropped;
}

bool checkpoint_enter_if_due(struct checkpoints *checkpoints, int64_t time_ns, int64_t every_ns)
{
	struct rusage cost = {0};
	if (checkpoints->child) {
		if (wait4(checkpoints->child, NULL, WNOHANG, &cost) == 0)
			return false;
		checkpoints->child = 0;
		checkpoints->backoff_ns =
			BACKOFF_PER_CPU_TIME * (ns_of(cost.ru_utime) + ns_of(cost.ru_stime));
	}
	int64_t waited_ns = time_ns - checkpoints->started_ns;
	if (waited_ns < every_ns || waited_ns < checkpoints->backoff_ns)
		return false;
	checkpoints->started_ns = time_ns;
	checkpoints->count++;
	pid_t child = fork();
	checkpoints->child = child > 0 ? child : 0;
	if (child == 0 && !drop_sockets())
		checkpoint_leave();
	return child == 0;
}

_Noreturn void checkpoint_leave(void)
{
	_exit(0);
}

void checkpoints_deinit(struct checkpoints *checkpoints)
{
	if (!checkpoints->child)
		return;
	kill(checkpoints->child, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(checkpoints->child, NULL, 0));
	checkpoints->child = 0;
}
