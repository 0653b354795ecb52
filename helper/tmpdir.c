#include "helper/tmpdir.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "core/clock.h"
#include "core/text.h"

#define MAX_ENTRIES 20000 /* that are looked at in one folder; an order must be quick */
#define REMOVAL_TRIES 3
#define PIPE_BYTES (1 << 20)

static int open_folder(int parent, const char *name)
{
	return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void for_each_entry(int folder, void (*visit)(int folder, const char *name))
{
	AUTO_FD int fd = open_folder(folder, ".");
	DIR *entries = fd < 0 ? NULL : fdopendir(fd);
	if (!entries)
		return;
	fd_take(&fd);
	const struct dirent *entry;
	for (int i = 0; i < MAX_ENTRIES && (entry = readdir(entries)); i++)
		visit(folder, entry->d_name);
	closedir(entries);
}

static void remove_file(int folder, const char *name)
{
	unlinkat(folder, name, 0);
}

/* The JVM may make a file in it at this very moment. */
static void remove_room(int parent, const char *name, int folder)
{
	for (int i = 0; i < REMOVAL_TRIES; i++) {
		for_each_entry(folder, remove_file);
		if (unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno != ENOTEMPTY)
			return;
	}
}

static void sweep_one(int parent, const char *name)
{
	struct stat status;
	AUTO_FD int folder = text_starts_with(name, ROOM_PREFIX) ? open_folder(parent, name) : -1;
	if (folder >= 0 && fstat(folder, &status) == 0 && status.st_uid == geteuid() &&
	    flock(folder, LOCK_EX | LOCK_NB) == 0)
		remove_room(parent, name, folder);
}

void room_sweep(int parent)
{
	for_each_entry(parent, sweep_one);
}

int room_make(struct room *room, int parent, const char *name)
{
	room_clear(room);
	if (mkdirat(parent, name, 0700) < 0)
		return -1;
	snprintf(room->name, sizeof room->name, "%s", name);
	room->parent = fcntl(parent, F_DUPFD_CLOEXEC, 0);
	room->folder = open_folder(parent, name);
	if (room->folder < 0)
		return -1;

	/* Where there are no locks, no sweep can get one either. */
	if (flock(room->folder, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return -1;
	return open_folder(parent, name);
}

void room_clear(struct room *room)
{
	/* The names go first: opening a FIFO that has no reader would hold the JVM for ever. */
	if (room->parent >= 0)
		remove_room(room->parent, room->name, room->folder);
	while (room->pipe_count)
		fd_close(&room->pipes[--room->pipe_count]);
	watchdog_stop(&room->watchdog);
	fd_close(&room->folder);
	fd_close(&room->parent);
	*room = ROOM_NONE;
}

int room_put(const struct room *room, const char *name, int content)
{
	AUTO_FD int fd = openat(room->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
	ssize_t count = fd < 0 ? -1 : 1;
	for (off_t offset = 0; count > 0;)
		count = sendfile(fd, content, &offset, 1 << 20);
	return (int)count;
}

int room_take(const struct room *room, const char *name)
{
	struct stat status;
	AUTO_FD int fd = openat(room->folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) < 0)
		return -1;
	unlinkat(room->folder, name, 0);
	errno = EINVAL;
	return S_ISREG(status.st_mode) ? fd_take(&fd) : -1;
}

int room_add_pipe(struct room *room, const char *name)
{
	errno = EINVAL;
	if (room->pipe_count == ROOM_MAX_PIPES || watchdog_renew(&room->watchdog) < 0 ||
	    mkfifoat(room->folder, name, 0600) < 0)
		return -1;
	int fd = openat(room->folder, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return -1;
	fcntl(fd, F_SETPIPE_SZ, PIPE_BYTES);
	room->pipes[room->pipe_count++] = fd;
	room_renew(room);
	return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

bool room_renew(struct room *room)
{
	room->renewed_ns = clock_monotonic_ns();
	return room->has_lapsed;
}

void room_await(struct room *room, int socket)
{
	struct pollfd fds[1 + ROOM_MAX_PIPES] = {{.fd = socket, .events = POLLIN}};
	for (int i = 0; i < room->pipe_count; i++)
		fds[1 + i] = (struct pollfd){.fd = room->pipes[i], .events = POLLIN};
	if (room->pipe_count && !room->has_lapsed) {
		watchdog_renew(&room->watchdog);
		int64_t left_ms =
			ROOM_LEASE_MS - (clock_monotonic_ns() - room->renewed_ns) / NS_PER_MS;
		room->has_lapsed = poll(fds, 1, left_ms > 0 ? (int)left_ms : 0) == 0;
	}

	char discarded[64 * 1024];
	while (room->has_lapsed && watchdog_renew(&room->watchdog) == 0 &&
	       poll(fds, 1 + (nfds_t)room->pipe_count, ROOM_LEASE_MS / 4) >= 0 && !fds[0].revents) {
		for (int i = 0; i < room->pipe_count; i++)
			(void)!read(room->pipes[i], discarded, sizeof discarded);
		explicit_bzero(discarded, sizeof discarded);
	}
}
