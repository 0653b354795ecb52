#include "helper/client.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* A request takes microseconds, unless the target's file system hangs or the helper gets no CPU. */
#define REPLY_TIMEOUT_MS 4000
#define SNAPSHOT_TIMEOUT_MS 500

static void disconnect(struct helper *helper)
{
	fd_close(&helper->socket);
	helper->pid = 0;
}

/* Returns the reply's number, or -1 with errno set. */
static int exchange(struct helper *helper, const struct helper_request *request, int request_fd,
		    int *received)
{
	*received = -1;
	errno = ECHILD;
	if (!helper->pid)
		return -1;

	struct helper_reply reply;
	int timeout_ms =
		request->opcode == HELPER_SNAPSHOT_THREAD ? SNAPSHOT_TIMEOUT_MS : REPLY_TIMEOUT_MS;
	struct pollfd ready = {.fd = helper->socket, .events = POLLIN};
	size_t bytes = offsetof(struct helper_request, path) + strlen(request->path) + 1;
	if (packet_send(helper->socket, request, bytes, request_fd) < 0 ||
	    TEMP_FAILURE_RETRY(poll(&ready, 1, timeout_ms)) <= 0 ||
	    packet_receive(helper->socket, &reply, sizeof reply, received) != sizeof reply) {
		/* A late reply would be mistaken for the reply to the next request. */
		fd_close(received);
		disconnect(helper);
		errno = ETIMEDOUT;
		return -1;
	}
	errno = reply.error;
	return reply.error || reply.number < 0 ? -1 : reply.number;
}

static int send_request(struct helper *helper, enum helper_opcode opcode, const char *path,
			int number, int request_fd, int *received)
{
	struct helper_request request;
	request.opcode = opcode;
	request.number = number;
	*received = -1;
	errno = ENAMETOOLONG;
	if (snprintf(request.path, sizeof request.path, "%s", path ? path : "") >= PATH_MAX)
		return -1;
	return exchange(helper, &request, request_fd, received);
}

int helper_call_with_fd(struct helper *helper, enum helper_opcode opcode, const char *path,
			int number, int fd)
{
	AUTO_FD int unused_fd = -1;
	return send_request(helper, opcode, path, number, fd, &unused_fd);
}

int helper_call(struct helper *helper, enum helper_opcode opcode, const char *path)
{
	return helper_call_with_fd(helper, opcode, path, 0, -1);
}

int helper_call_for_fd(struct helper *helper, enum helper_opcode opcode, const char *path)
{
	AUTO_FD int fd = -1;
	if (send_request(helper, opcode, path, 0, -1, &fd) < 0)
		return -1;

	/* The descriptor is untrusted, so reading it must not be able to block jdiag. */
	bool is_readable = !(fcntl(fd, F_GETFL) & O_PATH) || opcode != HELPER_OPEN_DIRECTORY;
	return is_readable && fcntl(fd, F_SETFL, O_NONBLOCK) < 0 ? -1 : fd_take(&fd);
}

/* Returns 0 or an errno. The helper gets its own session, so the terminal cannot signal it. */
static int spawn(pid_t *child, int socket, int proc_fd)
{
	AUTO_FD int socket_copy = fcntl(socket, F_DUPFD_CLOEXEC, HELPER_PROC_FD + 1);
	AUTO_FD int proc_copy = fcntl(proc_fd, F_DUPFD_CLOEXEC, HELPER_PROC_FD + 1);
	if (socket_copy < 0 || proc_copy < 0)
		return errno;

	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, socket_copy, HELPER_SOCKET_FD);
	posix_spawn_file_actions_adddup2(&actions, proc_copy, HELPER_PROC_FD);
	posix_spawn_file_actions_addclosefrom_np(&actions, HELPER_PROC_FD + 1);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&actions, fd, "/", O_PATH, 0);
	posix_spawn_file_actions_addchdir_np(&actions, "/");

	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

	char *arguments[] = {"jdiag", HELPER_ARGUMENT, NULL}, *environment[] = {NULL};
	int failure =
		posix_spawn(child, "/proc/self/exe", &actions, &attributes, arguments, environment);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return failure;
}

static int start(struct helper *helper, enum helper_opcode init_opcode, int pid, int proc_fd,
		 struct error *err)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_from_errno(err, NULL, "cannot create a socket for the helper process");
	AUTO_FD int client_end = ends[0];
	AUTO_FD int server_end = ends[1];
	pid_t child = 0;
	errno = spawn(&child, server_end, proc_fd);
	if (errno)
		return error_from_errno(err,
					"check that /proc is mounted and that the limit on "
					"processes is not reached",
					"cannot start a helper process");

	fd_close(&server_end);
	*helper = (struct helper){.pid = child, .socket = fd_take(&client_end)};
	helper->namespace_pid = helper_call_with_fd(helper, init_opcode, NULL, pid, -1);
	helper->can_access_target = helper->namespace_pid >= 0;
	return helper->pid ? 0
			   : error_set(err, ERROR_SYSTEM, "try again",
				       "jdiag's helper process did not answer");
}

int helper_start(struct helper *helper, int pid, int proc_fd, struct error *err)
{
	return start(helper, HELPER_INIT, pid, proc_fd, err);
}

int helper_start_tracer(struct helper *helper, int pid, int proc_fd, struct error *err)
{
	return start(helper, HELPER_INIT_TRACER, pid, proc_fd, err);
}

void helper_stop(struct helper *helper)
{
	/*
	 * The helper removes its files before it replies. The wait for its exit is short, because
	 * the target's user can delay that exit without limit.
	 */
	pid_t child = helper->pid;
	if (!child)
		return;
	if (helper_call(helper, HELPER_EXIT, NULL) == 0) {
		struct pollfd closed = {.fd = helper->socket};
		poll(&closed, 1, 100);
		for (int tries = 0; tries < 20 && waitpid(child, NULL, WNOHANG) == 0; tries++)
			usleep(100);
	}
	disconnect(helper);
}
