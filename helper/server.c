#include "helper/server.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/un.h>

#include "core/clock.h"
#include "helper/attach_trigger.h"
#include "helper/attach_wire.h"
#include "helper/credentials.h"
#include "helper/jfr_cleanup.h"
#include "helper/protocol.h"
#include "helper/ptrace_snapshot.h"
#include "helper/resolve_in_root.h"
#include "helper/tmpdir.h"
#include "proc/descriptors.h"
#include "proc/pid_namespace.h"
#include "proc/proc.h"

#define TEMP_FILES_MAX 8

/* After jdiag has exited, the helper waits this long for the JVM to act on an attach trigger. */
#define TRIGGER_TIMEOUT_NS (3600 * NS_PER_SECOND)
#define TRIGGER_POLL_US 50000

struct temp_file {
	int directory;
	char name[NAME_MAX + 1];
};

/* A descriptor that is not open is -1. */
struct helper_state {
	bool is_tracer;
	int root;   /* the target's root directory */
	int memory; /* the target's /proc/PID/mem */
	struct attach_trigger trigger;
	struct temp_file temp_files[TEMP_FILES_MAX];
	size_t temp_file_count;
	int shared_fd;
	struct helper_tmpdir tmpdir;
	char cleanup_command[JFR_CLEANUP_COMMAND_BYTES];

	/* The request that is being served. Both descriptors are closed after the reply. */
	struct helper_request request;
	int request_fd;
	int reply_fd;
};

static int resolve(const struct helper_state *state, const char *path, mode_t type)
{
	errno = EACCES;
	return state->root < 0 ? -1 : resolve_in_root(state->root, path, type);
}

static int reply_with_fd(struct helper_state *state, int fd)
{
	state->reply_fd = fd;
	return fd < 0 ? -1 : 0;
}

static int open_root(void)
{
	return openat(HELPER_PROC_FD, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Each do_ function serves one opcode. It returns the reply's number, or -1 with errno set. */
static int do_init(struct helper_state *state)
{
	/*
	 * If the JVM has file capabilities, its own user cannot open /proc/PID/root, but jdiag's
	 * user may be able to. So try before changing credentials.
	 */
	struct proc_status status = {0};
	state->is_tracer = state->request.opcode == HELPER_INIT_TRACER;
	state->root = open_root();
	int result = credentials_assume(HELPER_PROC_FD, state->is_tracer);
	prctl(PR_SET_DUMPABLE, 0);
	if (result < 0)
		fd_close(&state->root); /* never use the target's files as another user */
	else if (state->root < 0)
		state->root = open_root();

	proc_read_status(HELPER_PROC_FD, "status", &status);
	if (!status.namespace_pid) {
		AUTO_FD int inner_proc = resolve(state, "/proc", S_IFDIR);
		status.namespace_pid =
			pid_namespace_find_pid(HELPER_PROC_FD, state->request.number, inner_proc);
	}
	state->trigger.pid = state->request.number;
	state->trigger.namespace_pid = status.namespace_pid;
	state->trigger.root = state->root;
	errno = EACCES;
	return state->root < 0 ? -1 : status.namespace_pid;
}

static int do_open_proc(struct helper_state *state)
{
	return reply_with_fd(state,
			     openat(HELPER_PROC_FD, state->request.path, O_RDONLY | O_CLOEXEC));
}

static int do_open_file(struct helper_state *state)
{
	char path[PROC_SELF_FD_PATH_BYTES];
	AUTO_FD int file = resolve(state, state->request.path, S_IFREG);
	if (file < 0)
		return -1;
	return reply_with_fd(
		state, open(proc_self_fd_path(file, path), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

static int do_check_socket(struct helper_state *state)
{
	AUTO_FD int file = resolve(state, state->request.path, S_IFSOCK);
	return file < 0 ? -1 : 0;
}

static int do_find_descriptor(struct helper_state *state)
{
	return proc_find_descriptor(HELPER_PROC_FD, state->request.path);
}

static int do_count_descriptors(struct helper_state *state)
{
	return descriptors_write_kinds(HELPER_PROC_FD, state->request_fd);
}

static int do_check_writable(struct helper_state *state)
{
	struct statvfs space;
	AUTO_FD int directory = resolve(state, state->request.path, S_IFDIR);
	if (directory < 0 || faccessat(directory, ".", W_OK, 0) < 0 ||
	    fstatvfs(directory, &space) < 0)
		return -1;
	errno = ENOSPC;
	return space.f_files && !space.f_ffree ? -1 : 0;
}

static int new_socket(void)
{
	return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

/* Returns a connected, non-blocking socket, or -1. A name that is not a path is abstract. */
static int connect_to(const struct helper_state *state, const char *name)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	socklen_t size = sizeof address;
	AUTO_FD int file = -1;
	if (name[0] != '/') {
		size_t length = strnlen(name, sizeof address.sun_path - 1);
		memcpy(address.sun_path + 1, name, length);
		size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
	} else if ((file = resolve(state, name, S_IFSOCK)) >= 0) {
		proc_self_fd_path(file, address.sun_path);
	} else {
		return -1;
	}
	AUTO_FD int fd = new_socket();
	if (fd < 0 || connect(fd, (const struct sockaddr *)&address, size) < 0)
		return -1;
	return fd_take(&fd);
}

static int do_connect(struct helper_state *state)
{
	return reply_with_fd(state, connect_to(state, state->request.path));
}

/* Records the request's path for later removal. Call this before creating the file. */
static const struct temp_file *register_temp_file(struct helper_state *state)
{
	char *slash = strrchr(state->request.path, '/');
	errno = EINVAL;
	if (!slash || state->temp_file_count == TEMP_FILES_MAX)
		return NULL;
	*slash = 0;
	struct temp_file *file = &state->temp_files[state->temp_file_count];
	snprintf(file->name, sizeof file->name, "%s", slash + 1);
	file->directory = resolve(state, state->request.path, S_IFDIR);
	if (file->directory < 0)
		return NULL;
	state->temp_file_count++;
	return file;
}

static int do_listen(struct helper_state *state)
{
	const struct temp_file *file = register_temp_file(state);
	AUTO_FD int fd = file ? new_socket() : -1;
	if (fd < 0)
		return -1;
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%.64s",
		 file->directory, file->name);
	if (bind(fd, (const struct sockaddr *)&address, sizeof address) < 0 || listen(fd, 4) < 0)
		return -1;
	return reply_with_fd(state, fd_take(&fd));
}

static int do_create_temp_file(struct helper_state *state)
{
	struct statvfs space;
	const struct temp_file *file = register_temp_file(state);
	if (!file || fstatvfs(file->directory, &space) < 0)
		return -1;
	errno = ENOEXEC;
	if (space.f_flag & ST_NOEXEC)
		return -1;
	AUTO_FD int fd =
		openat(file->directory, file->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500);
	ssize_t count = fd < 0 ? -1 : 1;
	for (off_t offset = 0; count > 0;)
		count = sendfile(fd, state->request_fd, &offset, 1 << 20);
	return (int)count;
}

static int do_share_fd(struct helper_state *state)
{
	errno = EPERM;
	if (state->is_tracer)
		return -1;
	fd_close(&state->shared_fd);
	state->shared_fd = fcntl(state->request_fd, F_DUPFD_CLOEXEC, state->request.number);
	if (state->shared_fd < 0)
		state->shared_fd = fd_take(&state->request_fd);
	return prctl(PR_SET_DUMPABLE, 1) < 0 ? -1 : state->shared_fd;
}

static int do_remove_temp_files(struct helper_state *state)
{
	prctl(PR_SET_DUMPABLE, 0);
	fd_close(&state->shared_fd);
	while (state->temp_file_count) {
		struct temp_file *file = &state->temp_files[--state->temp_file_count];
		unlinkat(file->directory, file->name, 0);
		fd_close(&file->directory);
	}
	return 0;
}

static int do_trigger_attach(struct helper_state *state)
{
	errno = EACCES;
	return state->root < 0 ? -1 : attach_trigger_send(&state->trigger);
}

static int do_cancel_attach_trigger(struct helper_state *state)
{
	attach_trigger_remove(&state->trigger, true);
	return 0;
}

static int do_snapshot_thread(struct helper_state *state)
{
	if (state->memory < 0)
		state->memory = openat(HELPER_PROC_FD, "mem", O_RDONLY | O_CLOEXEC);
	return state->memory < 0 ? -1
				 : ptrace_snapshot_take(HELPER_PROC_FD, state->memory,
							state->request.number, state->request_fd);
}

static int do_open_directory(struct helper_state *state)
{
	return reply_with_fd(state, resolve(state, state->request.path, S_IFDIR));
}

static int do_tmpdir_remove_stale(struct helper_state *state)
{
	AUTO_FD int parent = resolve(state, state->request.path, S_IFDIR);
	if (parent >= 0)
		helper_tmpdir_remove_stale(parent);
	return 0;
}

static int do_tmpdir_create(struct helper_state *state)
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

static int do_tmpdir_write_file(struct helper_state *state)
{
	return helper_tmpdir_write_file(&state->tmpdir, state->request.path, state->request_fd);
}

static int do_tmpdir_take_file(struct helper_state *state)
{
	return reply_with_fd(state, helper_tmpdir_take_file(&state->tmpdir, state->request.path));
}

static int do_tmpdir_create_fifo(struct helper_state *state)
{
	return reply_with_fd(state, helper_tmpdir_create_fifo(&state->tmpdir, state->request.path));
}

static int do_tmpdir_renew_lease(struct helper_state *state)
{
	return helper_tmpdir_renew_lease(&state->tmpdir);
}

static int do_tmpdir_remove(struct helper_state *state)
{
	helper_tmpdir_remove(&state->tmpdir);
	return 0;
}

static int do_set_jfr_cleanup(struct helper_state *state)
{
	snprintf(state->cleanup_command, sizeof state->cleanup_command, "%.*s",
		 JFR_CLEANUP_COMMAND_BYTES - 1, state->request.path);
	return 0;
}

static int do_exit(struct helper_state *state)
{
	do_remove_temp_files(state);
	if (!*state->cleanup_command)
		helper_tmpdir_remove(&state->tmpdir);
	return !attach_trigger_remove(&state->trigger, false) || *state->cleanup_command;
}

static int (*const handlers[HELPER_OPCODE_COUNT])(struct helper_state *) = {
	[HELPER_INIT_TRACER] = do_init,
	[HELPER_INIT] = do_init,
	[HELPER_OPEN_PROC] = do_open_proc,
	[HELPER_OPEN_FILE] = do_open_file,
	[HELPER_CHECK_SOCKET] = do_check_socket,
	[HELPER_FIND_DESCRIPTOR] = do_find_descriptor,
	[HELPER_COUNT_DESCRIPTORS] = do_count_descriptors,
	[HELPER_CHECK_WRITABLE] = do_check_writable,
	[HELPER_CONNECT] = do_connect,
	[HELPER_LISTEN] = do_listen,
	[HELPER_CREATE_TEMP_FILE] = do_create_temp_file,
	[HELPER_SHARE_FD] = do_share_fd,
	[HELPER_REMOVE_TEMP_FILES] = do_remove_temp_files,
	[HELPER_TRIGGER_ATTACH] = do_trigger_attach,
	[HELPER_CANCEL_ATTACH_TRIGGER] = do_cancel_attach_trigger,
	[HELPER_SNAPSHOT_THREAD] = do_snapshot_thread,
	[HELPER_OPEN_DIRECTORY] = do_open_directory,
	[HELPER_TMPDIR_REMOVE_STALE] = do_tmpdir_remove_stale,
	[HELPER_TMPDIR_CREATE] = do_tmpdir_create,
	[HELPER_TMPDIR_WRITE_FILE] = do_tmpdir_write_file,
	[HELPER_TMPDIR_TAKE_FILE] = do_tmpdir_take_file,
	[HELPER_TMPDIR_CREATE_FIFO] = do_tmpdir_create_fifo,
	[HELPER_TMPDIR_RENEW_LEASE] = do_tmpdir_renew_lease,
	[HELPER_TMPDIR_REMOVE] = do_tmpdir_remove,
	[HELPER_SET_JFR_CLEANUP] = do_set_jfr_cleanup,
	[HELPER_EXIT] = do_exit,
};

/* Returns false when no more requests will come. */
static bool serve_one(struct helper_state *state)
{
	struct helper_request *request = &state->request;
	helper_tmpdir_wait_for_request(&state->tmpdir, HELPER_SOCKET_FD);
	ssize_t count =
		packet_receive(HELPER_SOCKET_FD, request, sizeof *request, &state->request_fd);
	if (count <= (ssize_t)offsetof(struct helper_request, path) ||
	    request->opcode >= HELPER_OPCODE_COUNT)
		return false;
	((char *)request)[count - 1] = 0;

	struct helper_reply reply = {.number = handlers[request->opcode](state)};
	reply.error = reply.number < 0 ? errno : 0;
	attach_trigger_remove(&state->trigger, false);
	packet_send(HELPER_SOCKET_FD, &reply, sizeof reply, state->reply_fd);
	fd_close(&state->reply_fd);
	fd_close(&state->request_fd);
	return request->opcode != HELPER_EXIT;
}

static void stop_jfr(const struct helper_state *state)
{
	char path[64];
	snprintf(path, sizeof path, ATTACH_SOCKET_FILE, state->trigger.namespace_pid);
	AUTO_FD int socket = connect_to(state, path);
	if (socket >= 0)
		jfr_cleanup_run(socket, state->cleanup_command);
}

int helper_server_main(int argc, char **argv)
{
	if (argc != 2 || strcmp(argv[1], HELPER_ARGUMENT) != 0)
		return -1;
	prctl(PR_SET_NAME, "jdiag-helper");
	umask(077);

	/*
	 * Signals are blocked so that the helper can clean up. It exits when jdiag's socket closes.
	 */
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);

	struct helper_state state = {
		.root = -1,
		.trigger = {.proc_fd = HELPER_PROC_FD, .directory = -1, .file = -1},
		.shared_fd = -1,
		.memory = -1,
		.tmpdir = HELPER_TMPDIR_NONE,
		.request_fd = -1,
		.reply_fd = -1,
	};
	while (serve_one(&state))
		;
	do_remove_temp_files(&state);
	close(HELPER_SOCKET_FD);
	if (*state.cleanup_command)
		stop_jfr(&state);
	helper_tmpdir_remove(&state.tmpdir);

	sigprocmask(SIG_UNBLOCK, &all, NULL);
	int64_t until_ns = clock_monotonic_ns() + TRIGGER_TIMEOUT_NS;
	while (!attach_trigger_remove(&state.trigger, clock_monotonic_ns() > until_ns))
		usleep(TRIGGER_POLL_US);
	return 0;
}
