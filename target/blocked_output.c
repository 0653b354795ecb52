#include "target/blocked_output.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#define CHECKS 10
#define CHECK_INTERVAL_US 20000

/* The major device numbers of pseudo-terminals. */
#define FIRST_PTY_MAJOR 136
#define LAST_PTY_MAJOR 143

/* The kernel functions in which a writer waits for buffer space. */
static const char *const blocking_writes[] = {"pipe_write", "sock_alloc_send", "tty_write"};

/* pidfd_getfd needs Linux 5.6 and ptrace permission, but unlike open it works for a socket. */
static int duplicate(const struct target *target, int descriptor)
{
	AUTO_FD int process = (int)syscall(SYS_pidfd_open, target->pid, 0);
	return process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, descriptor, 0);
}

/* A pipe that is half full may be full by the time that the JVM writes. */
static bool has_space(int fd)
{
	struct pollfd output = {.fd = fd, .events = POLLOUT};
	int capacity = fcntl(fd, F_GETPIPE_SZ), unread = 0;
	if (poll(&output, 1, 0) <= 0)
		return false;
	return output.revents & POLLERR || capacity <= 0 || ioctl(fd, FIONREAD, &unread) < 0 ||
	       unread <= capacity / 2;
}

/* wchan does not show the descriptor, so a writer that is blocked on any descriptor counts. */
static bool has_waiting_writer(struct target *target)
{
	AUTO_BUFFER struct buffer function = {0};
	tasks_refresh(&target->tasks);
	for (uint32_t i = 0; i < target->tasks.rows.count; i++) {
		const struct task *task = tasks_live(&target->tasks, i);
		char path[48];
		snprintf(path, sizeof path, "task/%u/wchan", task ? task->host_tid : 0);
		if (!task || !target_read_proc(target, path, &function))
			continue;
		for (size_t k = 0; k < COUNT_OF(blocking_writes); k++)
			if (strstr(buffer_text(&function), blocking_writes[k]))
				return true;
	}
	return false;
}

bool blocked_output_check(struct target *target, int descriptor)
{
	char path[32];
	snprintf(path, sizeof path, "fd/%d", descriptor);
	struct stat status = {0};
	bool is_known = fstatat(target->proc_fd, path, &status, 0) == 0;
	bool is_pty = S_ISCHR(status.st_mode) && major(status.st_rdev) >= FIRST_PTY_MAJOR &&
		      major(status.st_rdev) <= LAST_PTY_MAJOR;
	bool can_open = is_pty || S_ISFIFO(status.st_mode);
	if (is_known ? !can_open && !S_ISSOCK(status.st_mode) : errno == ENOENT)
		return false;

	AUTO_FD int fd = duplicate(target, descriptor);
	if (fd < 0 && can_open)
		fd = openat(target->proc_fd, path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	for (int check = 0; check < CHECKS; check++) {
		if (check)
			usleep(CHECK_INTERVAL_US);
		if (fd >= 0 ? has_space(fd) : !has_waiting_writer(target))
			return false;
	}
	return true;
}
