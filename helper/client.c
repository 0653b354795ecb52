#include "helper/client.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* An order takes microseconds, unless the target's file system hangs or we are badly starved. */
#define ANSWER_TIMEOUT_MS 4000
#define PEEK_TIMEOUT_MS 500

static void dismiss(struct envoy *envoy)
{
	fd_close(&envoy->socket);
	envoy->pid = 0;
}

/* Returns the answer's number, or -1. */
static int exchange(struct envoy *envoy, const struct envoy_order *order, int given, int *received)
{
	*received = -1;
	errno = ECHILD;
	if (!envoy->pid)
		return -1;

	struct envoy_answer answer;
	int timeout_ms = order->verb == ENVOY_PEEK ? PEEK_TIMEOUT_MS : ANSWER_TIMEOUT_MS;
	struct pollfd ready = {.fd = envoy->socket, .events = POLLIN};
	size_t bytes = offsetof(struct envoy_order, path) + strlen(order->path) + 1;
	if (packet_send(envoy->socket, order, bytes, given) < 0 ||
	    TEMP_FAILURE_RETRY(poll(&ready, 1, timeout_ms)) <= 0 ||
	    packet_receive(envoy->socket, &answer, sizeof answer, received) != sizeof answer) {
		/* A late answer would be taken for the next order's. */
		fd_close(received);
		dismiss(envoy);
		errno = ETIMEDOUT;
		return -1;
	}
	errno = answer.error;
	return answer.error || answer.number < 0 ? -1 : answer.number;
}

static int give_order(struct envoy *envoy, enum envoy_verb verb, const char *path, int number,
		      int given, int *received)
{
	struct envoy_order order;
	order.verb = verb;
	order.number = number;
	*received = -1;
	errno = ENAMETOOLONG;
	if (snprintf(order.path, sizeof order.path, "%s", path ? path : "") >= PATH_MAX)
		return -1;
	return exchange(envoy, &order, given, received);
}

int envoy_hand(struct envoy *envoy, enum envoy_verb verb, const char *path, int number, int fd)
{
	AUTO_FD int unwanted = -1;
	return give_order(envoy, verb, path, number, fd, &unwanted);
}

int envoy_ask(struct envoy *envoy, enum envoy_verb verb, const char *path)
{
	return envoy_hand(envoy, verb, path, 0, -1);
}

int envoy_fetch(struct envoy *envoy, enum envoy_verb verb, const char *path)
{
	AUTO_FD int fd = -1;
	if (give_order(envoy, verb, path, 0, -1, &fd) < 0)
		return -1;

	/* Whatever it is, reading it must not hold us up. */
	bool is_readable = !(fcntl(fd, F_GETFL) & O_PATH) || verb != ENVOY_OPEN_FOLDER;
	return is_readable && fcntl(fd, F_SETFL, O_NONBLOCK) < 0 ? -1 : fd_take(&fd);
}

/* Returns an errno. The envoy has a session of its own, out of reach of the terminal. */
static int spawn(pid_t *child, int socket, int proc_fd)
{
	AUTO_FD int high_socket = fcntl(socket, F_DUPFD_CLOEXEC, ENVOY_PROC_FD + 1);
	AUTO_FD int high_proc = fcntl(proc_fd, F_DUPFD_CLOEXEC, ENVOY_PROC_FD + 1);
	if (high_socket < 0 || high_proc < 0)
		return errno;

	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, high_socket, ENVOY_SOCKET_FD);
	posix_spawn_file_actions_adddup2(&actions, high_proc, ENVOY_PROC_FD);
	posix_spawn_file_actions_addclosefrom_np(&actions, ENVOY_PROC_FD + 1);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&actions, fd, "/", O_PATH, 0);
	posix_spawn_file_actions_addchdir_np(&actions, "/");

	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

	char *arguments[] = {"jdiag", ENVOY_ARGUMENT, NULL}, *environment[] = {NULL};
	int failure =
		posix_spawn(child, "/proc/self/exe", &actions, &attributes, arguments, environment);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return failure;
}

static int start(struct envoy *envoy, enum envoy_verb role, int pid, int proc_fd, struct error *err)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_from_errno(err, NULL, "cannot make a socket");
	AUTO_FD int ours = ends[0];
	AUTO_FD int theirs = ends[1];
	pid_t child = 0;
	errno = spawn(&child, theirs, proc_fd);
	if (errno)
		return error_from_errno(err, "check that /proc is mounted and the process limit",
					"cannot start a helper process");

	fd_close(&theirs);
	*envoy = (struct envoy){.pid = child, .socket = fd_take(&ours)};
	envoy->namespace_pid = envoy_hand(envoy, role, NULL, pid, -1);
	envoy->is_inside = envoy->namespace_pid >= 0;
	return envoy->pid ? 0
			  : error_set(err, ERROR_SYSTEM, "try again",
				      "jdiag's helper process did not answer");
}

int envoy_start(struct envoy *envoy, int pid, int proc_fd, struct error *err)
{
	return start(envoy, ENVOY_BECOME, pid, proc_fd, err);
}

int envoy_start_tracer(struct envoy *envoy, int pid, int proc_fd, struct error *err)
{
	return start(envoy, ENVOY_BECOME_TRACER, pid, proc_fd, err);
}

void envoy_stop(struct envoy *envoy)
{
	/* It has tidied before it answers. Not waiting for its exit: it can be held up at will. */
	pid_t child = envoy->pid;
	if (!child)
		return;
	if (envoy_ask(envoy, ENVOY_LEAVE, NULL) == 0) {
		struct pollfd closed = {.fd = envoy->socket};
		poll(&closed, 1, 100);
		for (int tries = 0; tries < 20 && waitpid(child, NULL, WNOHANG) == 0; tries++)
			usleep(100);
	}
	dismiss(envoy);
}
