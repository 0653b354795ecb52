/* The orders about a room, and what is done with it when jdiag has gone. */
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "core/cleanup.h"
#include "helper/errand.h"

#define CLEANUP_TIMEOUT_MS 30000

int do_open_directory(struct helper_state *state)
{
	return reply_with_fd(state, resolve(state, state->request.path, S_IFDIR));
}

int do_tmpdir_remove_stale(struct helper_state *state)
{
	AUTO_FD int parent = resolve(state, state->request.path, S_IFDIR);
	if (parent >= 0)
		helper_tmpdir_remove_stale(parent);
	return 0;
}

int do_tmpdir_create(struct helper_state *state)
{
	char *slash = strrchr(state->request.path, '/');
	errno = EINVAL;
	if (!slash)
		return -1;
	*slash = 0;
	AUTO_FD int parent = resolve(state, state->request.path, S_IFDIR);
	return parent < 0 ? -1
			  : reply_with_fd(state,
					  helper_tmpdir_create(&state->tmpdir, parent, slash + 1));
}

int do_tmpdir_use(struct helper_state *state)
{
	struct helper_tmpdir *tmpdir = &state->tmpdir;
	const char *name = state->request.path;
	switch (state->request.opcode) {
	case HELPER_TMPDIR_WRITE_FILE:
		return helper_tmpdir_write_file(tmpdir, name, state->request_fd);
	case HELPER_TMPDIR_TAKE_FILE:
		return reply_with_fd(state, helper_tmpdir_take_file(tmpdir, name));
	case HELPER_TMPDIR_CREATE_FIFO:
		return reply_with_fd(state, helper_tmpdir_create_fifo(tmpdir, name));
	case HELPER_TMPDIR_RENEW_LEASE:
		return helper_tmpdir_renew_lease(tmpdir);
	default:
		helper_tmpdir_remove(tmpdir);
		return 0;
	}
}

int do_set_cleanup_command(struct helper_state *state)
{
	snprintf(state->cleanup_command, sizeof state->cleanup_command, "%.*s",
		 CLEANUP_COMMAND_BYTES - 1, state->request.path);
	return 0;
}

/* The JVM answers one call at a time, so this comes after any that jdiag left unanswered. */
static void run_cleanup_command(const struct helper_state *state)
{
	char path[64], request[CLEANUP_COMMAND_BYTES + 16];
	snprintf(path, sizeof path, ATTACH_SOCKET_FILE, state->trigger.namespace_pid);
	AUTO_FD int socket = connect_to(state, path);
	int length = snprintf(request, sizeof request, "1%cjcmd%c%s%c%c", 0, 0,
			      state->cleanup_command, 0, 0);
	struct pollfd reply = {.fd = socket, .events = POLLIN};
	if (socket >= 0 && send(socket, request, (size_t)length + 1, MSG_NOSIGNAL) > 0)
		poll(&reply, 1, CLEANUP_TIMEOUT_MS);
}

void run_cleanup(struct helper_state *state)
{
	if (*state->cleanup_command)
		run_cleanup_command(state);
	*state->cleanup_command = 0;
	helper_tmpdir_remove(&state->tmpdir);
}
