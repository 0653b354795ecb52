#include "helper/server.h"

#include <fcntl.h>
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
#include "helper/credentials.h"
#include "helper/errand.h"
#include "helper/ptrace_snapshot.h"
#include "helper/resolve_in_root.h"
#include "proc/pid_namespace.h"
#include "proc/proc.h"

#define LINGER_NS (3600 * NS_PER_SECOND)
#define LINGER_POLL_US 50000

static int open_root(void)
{
	return openat(ENVOY_PROC_FD, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static int do_become(struct errand *errand)
{
	/* A JVM with file capabilities hides its root even from its own user, but not from ours. */
	struct proc_status status = {0};
	errand->is_tracer = errand->order.verb == ENVOY_BECOME_TRACER;
	errand->root = open_root();
	int result = identity_assume(ENVOY_PROC_FD, errand->is_tracer);
	prctl(PR_SET_DUMPABLE, 0);
	if (result < 0)
		fd_close(&errand->root); /* nobody's files are touched with another's rights */
	else if (errand->root < 0)
		errand->root = open_root();

	proc_read_status(ENVOY_PROC_FD, "status", &status);
	if (!status.namespace_pid) {
		AUTO_FD int own_proc = errand_find(errand, "/proc", S_IFDIR);
		status.namespace_pid =
			pid_namespace_find_pid(ENVOY_PROC_FD, errand->order.number, own_proc);
	}
	errand->knock.pid = errand->order.number;
	errand->knock.namespace_pid = status.namespace_pid;
	errand->knock.root = errand->root;
	errno = EACCES;
	return errand->root < 0 ? -1 : status.namespace_pid;
}

int errand_find(const struct errand *errand, const char *path, mode_t type)
{
	errno = EACCES;
	return errand->root < 0 ? -1 : jail_find(errand->root, path, type);
}

int errand_answer_with(struct errand *errand, int fd)
{
	errand->result = fd;
	return fd < 0 ? -1 : 0;
}

static int do_open_proc(struct errand *errand)
{
	return errand_answer_with(errand,
				  openat(ENVOY_PROC_FD, errand->order.path, O_RDONLY | O_CLOEXEC));
}

static int do_open(struct errand *errand)
{
	char path[JAIL_FD_PATH_BYTES];
	AUTO_FD int file = errand_find(errand, errand->order.path, S_IFREG);
	if (file < 0)
		return -1;
	return errand_answer_with(
		errand, open(jail_fd_path(file, path), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

static int do_find_socket(struct errand *errand)
{
	AUTO_FD int file = errand_find(errand, errand->order.path, S_IFSOCK);
	return file < 0 ? -1 : 0;
}

static int do_find_descriptor(struct errand *errand)
{
	return proc_find_descriptor(ENVOY_PROC_FD, errand->order.path);
}

static int do_check_writable(struct errand *errand)
{
	struct statvfs space;
	AUTO_FD int folder = errand_find(errand, errand->order.path, S_IFDIR);
	if (folder < 0 || faccessat(folder, ".", W_OK, 0) < 0 || fstatvfs(folder, &space) < 0)
		return -1;
	errno = ENOSPC;
	return space.f_files && !space.f_ffree ? -1 : 0;
}

static int new_socket(void)
{
	return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

int errand_connect(const struct errand *errand, const char *name)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	socklen_t size = sizeof address;
	AUTO_FD int file = -1;
	if (name[0] != '/') {
		size_t length = strnlen(name, sizeof address.sun_path - 1);
		memcpy(address.sun_path + 1, name, length);
		size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
	} else if ((file = errand_find(errand, name, S_IFSOCK)) >= 0) {
		jail_fd_path(file, address.sun_path);
	} else {
		return -1;
	}
	AUTO_FD int fd = new_socket();
	if (fd < 0 || connect(fd, (const struct sockaddr *)&address, size) < 0)
		return -1;
	return fd_take(&fd);
}

static int do_connect(struct errand *errand)
{
	return errand_answer_with(errand, errand_connect(errand, errand->order.path));
}

/* Notes the order's path for removal, before the file is made. */
static const struct leftover *plan_file(struct errand *errand)
{
	char *slash = strrchr(errand->order.path, '/');
	errno = EINVAL;
	if (!slash || errand->leftover_count == MAX_LEFTOVERS)
		return NULL;
	*slash = 0;
	struct leftover *file = &errand->leftovers[errand->leftover_count];
	snprintf(file->name, sizeof file->name, "%s", slash + 1);
	file->folder = errand_find(errand, errand->order.path, S_IFDIR);
	if (file->folder < 0)
		return NULL;
	errand->leftover_count++;
	return file;
}

static int do_listen(struct errand *errand)
{
	const struct leftover *file = plan_file(errand);
	AUTO_FD int fd = file ? new_socket() : -1;
	if (fd < 0)
		return -1;
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%.64s", file->folder,
		 file->name);
	if (bind(fd, (const struct sockaddr *)&address, sizeof address) < 0 || listen(fd, 4) < 0)
		return -1;
	return errand_answer_with(errand, fd_take(&fd));
}

static int do_place(struct errand *errand)
{
	struct statvfs space;
	const struct leftover *file = plan_file(errand);
	if (!file || fstatvfs(file->folder, &space) < 0)
		return -1;
	errno = ENOEXEC;
	if (space.f_flag & ST_NOEXEC)
		return -1;
	AUTO_FD int fd =
		openat(file->folder, file->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500);
	ssize_t count = fd < 0 ? -1 : 1;
	for (off_t offset = 0; count > 0;)
		count = sendfile(fd, errand->given, &offset, 1 << 20);
	return (int)count;
}

static int do_show(struct errand *errand)
{
	errno = EPERM;
	if (errand->is_tracer)
		return -1;
	fd_close(&errand->shown);
	errand->shown = fcntl(errand->given, F_DUPFD_CLOEXEC, errand->order.number);
	if (errand->shown < 0)
		errand->shown = fd_take(&errand->given);
	return prctl(PR_SET_DUMPABLE, 1) < 0 ? -1 : errand->shown;
}

static int do_tidy(struct errand *errand)
{
	prctl(PR_SET_DUMPABLE, 0);
	fd_close(&errand->shown);
	while (errand->leftover_count) {
		struct leftover *file = &errand->leftovers[--errand->leftover_count];
		unlinkat(file->folder, file->name, 0);
		fd_close(&file->folder);
	}
	return 0;
}

static int do_knock(struct errand *errand)
{
	errno = EACCES;
	return errand->root < 0 ? -1 : knock_begin(&errand->knock);
}

static int do_withdraw(struct errand *errand)
{
	knock_settle(&errand->knock, true);
	return 0;
}

static int do_peek(struct errand *errand)
{
	if (errand->memory < 0)
		errand->memory = openat(ENVOY_PROC_FD, "mem", O_RDONLY | O_CLOEXEC);
	return errand->memory < 0 ? -1
				  : peek_thread(ENVOY_PROC_FD, errand->memory, errand->order.number,
						errand->given);
}

static int do_leave(struct errand *errand)
{
	do_tidy(errand);
	if (!*errand->will)
		room_clear(&errand->room);
	return !knock_settle(&errand->knock, false) || *errand->will;
}

static int (*const handlers[ENVOY_VERB_COUNT])(struct errand *) = {
	[ENVOY_BECOME_TRACER] = do_become,
	[ENVOY_BECOME] = do_become,
	[ENVOY_OPEN_PROC] = do_open_proc,
	[ENVOY_OPEN] = do_open,
	[ENVOY_FIND_SOCKET] = do_find_socket,
	[ENVOY_FIND_DESCRIPTOR] = do_find_descriptor,
	[ENVOY_CHECK_WRITABLE] = do_check_writable,
	[ENVOY_CONNECT] = do_connect,
	[ENVOY_LISTEN] = do_listen,
	[ENVOY_PLACE] = do_place,
	[ENVOY_SHOW] = do_show,
	[ENVOY_TIDY] = do_tidy,
	[ENVOY_KNOCK] = do_knock,
	[ENVOY_WITHDRAW] = do_withdraw,
	[ENVOY_PEEK] = do_peek,
	[ENVOY_OPEN_FOLDER] = errand_open_folder,
	[ENVOY_SWEEP] = errand_sweep,
	[ENVOY_ROOM_MAKE] = errand_make_room,
	[ENVOY_ROOM_PUT] = errand_use_room,
	[ENVOY_ROOM_TAKE] = errand_use_room,
	[ENVOY_ROOM_PIPE] = errand_use_room,
	[ENVOY_ROOM_RENEW] = errand_use_room,
	[ENVOY_ROOM_CLEAR] = errand_use_room,
	[ENVOY_WILL] = errand_note_will,
	[ENVOY_LEAVE] = do_leave,
};

/* Returns false when there will be no more orders. */
static bool serve_one(struct errand *errand)
{
	struct envoy_order *order = &errand->order;
	room_await(&errand->room, ENVOY_SOCKET_FD);
	ssize_t count = packet_receive(ENVOY_SOCKET_FD, order, sizeof *order, &errand->given);
	if (count <= (ssize_t)offsetof(struct envoy_order, path) || order->verb >= ENVOY_VERB_COUNT)
		return false;
	((char *)order)[count - 1] = 0;

	struct envoy_answer answer = {.number = handlers[order->verb](errand)};
	answer.error = answer.number < 0 ? errno : 0;
	knock_settle(&errand->knock, false);
	packet_send(ENVOY_SOCKET_FD, &answer, sizeof answer, errand->result);
	fd_close(&errand->result);
	fd_close(&errand->given);
	return order->verb != ENVOY_LEAVE;
}

int helper_server_main(int argc, char **argv)
{
	if (argc != 2 || strcmp(argv[1], ENVOY_ARGUMENT) != 0)
		return -1;
	prctl(PR_SET_NAME, "jdiag-envoy");
	umask(077);

	/* What ends jdiag ends us too, through the socket, but only after we have tidied. */
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);

	struct errand errand = {
		.root = -1,
		.knock = {.proc_fd = ENVOY_PROC_FD, .folder = -1, .trigger = -1},
		.shown = -1,
		.memory = -1,
		.room = ROOM_NONE,
		.given = -1,
		.result = -1,
	};
	while (serve_one(&errand))
		;
	do_tidy(&errand);
	close(ENVOY_SOCKET_FD);
	errand_vacate(&errand);

	sigprocmask(SIG_UNBLOCK, &all, NULL);
	int64_t until_ns = clock_monotonic_ns() + LINGER_NS;
	while (!knock_settle(&errand.knock, clock_monotonic_ns() > until_ns))
		usleep(LINGER_POLL_US);
	return 0;
}
