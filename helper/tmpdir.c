#include "helper/tmpdir.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "core/clock.h"
#include "core/directory.h"
#include "core/text.h"

#define MAX_ENTRIES 20000 /* examined in one directory, so that a request stays fast */
#define REMOVAL_TRIES 3
#define FIFO_BYTES (1 << 20)

static int open_directory(int parent, const char *name)
{
	return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void for_each_entry(int directory, void (*visit)(int directory, const char *name))
{
	AUTO_DIRECTORY struct directory entries;
	directory_open(&entries, directory, ".", 0);
	const struct dirent *entry;
	for (int i = 0; i < MAX_ENTRIES && (entry = directory_next(&entries)); i++)
		visit(directory, entry->d_name);
}

static void remove_file(int directory, const char *name)
{
	unlinkat(directory, name, 0);
}

/* Retries, because the JVM may create a file in the directory at the same time. */
static void remove_directory(int parent, const char *name, int directory)
{
	for (int i = 0; i < REMOVAL_TRIES; i++) {
		for_each_entry(directory, remove_file);
		if (unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno != ENOTEMPTY)
			return;
	}
}

/* Release 0.1.0 used another prefix. What it left behind may hold an unredacted heap dump. */
static bool is_tmpdir_name(const char *name)
{
	return text_starts_with(name, TMPDIR_PREFIX) || text_starts_with(name, ".jdiag-room-");
}

static void remove_if_stale(int parent, const char *name)
{
	struct stat status;
	AUTO_FD int directory = is_tmpdir_name(name) ? open_directory(parent, name) : -1;
	if (directory >= 0 && fstat(directory, &status) == 0 && status.st_uid == geteuid() &&
	    flock(directory, LOCK_EX | LOCK_NB) == 0)
		remove_directory(parent, name, directory);
}

void helper_tmpdir_remove_stale(int parent)
{
	for_each_entry(parent, remove_if_stale);
}

int helper_tmpdir_create(struct helper_tmpdir *tmpdir, int parent, const char *name)
{
	helper_tmpdir_remove(tmpdir);
	if (mkdirat(parent, name, 0700) < 0)
		return -1;
	snprintf(tmpdir->name, sizeof tmpdir->name, "%s", name);
	tmpdir->parent = fcntl(parent, F_DUPFD_CLOEXEC, 0);
	tmpdir->directory = open_directory(parent, name);
	if (tmpdir->directory < 0)
		return -1;

	/*
	 * Other errors mean that the file system has no locks. Then no other helper can lock and
	 * remove the directory either.
	 */
	if (flock(tmpdir->directory, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return -1;
	return open_directory(parent, name);
}

void helper_tmpdir_remove(struct helper_tmpdir *tmpdir)
{
	/* Unlink before closing: the JVM would block forever opening a FIFO that has no reader. */
	if (tmpdir->parent >= 0)
		remove_directory(tmpdir->parent, tmpdir->name, tmpdir->directory);
	while (tmpdir->fifo_count)
		fd_close(&tmpdir->fifos[--tmpdir->fifo_count]);
	fifo_reader_timeout_stop(&tmpdir->timeout);
	fd_close(&tmpdir->directory);
	fd_close(&tmpdir->parent);
	*tmpdir = HELPER_TMPDIR_NONE;
}

int helper_tmpdir_write_file(const struct helper_tmpdir *tmpdir, const char *name, int content)
{
	AUTO_FD int fd =
		openat(tmpdir->directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
	ssize_t count = fd < 0 ? -1 : 1;
	for (off_t offset = 0; count > 0;)
		count = sendfile(fd, content, &offset, 1 << 20);
	return (int)count;
}

int helper_tmpdir_take_file(const struct helper_tmpdir *tmpdir, const char *name)
{
	struct stat status;
	AUTO_FD int fd =
		openat(tmpdir->directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) < 0)
		return -1;
	unlinkat(tmpdir->directory, name, 0);
	errno = EINVAL;
	return S_ISREG(status.st_mode) ? fd_take(&fd) : -1;
}

int helper_tmpdir_create_fifo(struct helper_tmpdir *tmpdir, const char *name)
{
	errno = EINVAL;
	if (tmpdir->fifo_count == TMPDIR_MAX_FIFOS ||
	    fifo_reader_timeout_renew(&tmpdir->timeout) < 0 ||
	    mkfifoat(tmpdir->directory, name, 0600) < 0)
		return -1;
	int fd = openat(tmpdir->directory, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return -1;
	fcntl(fd, F_SETPIPE_SZ, FIFO_BYTES);
	tmpdir->fifos[tmpdir->fifo_count++] = fd;
	helper_tmpdir_renew_lease(tmpdir);
	return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

bool helper_tmpdir_renew_lease(struct helper_tmpdir *tmpdir)
{
	tmpdir->renewed_ns = clock_monotonic_ns();
	return tmpdir->lease_expired;
}

void helper_tmpdir_wait_for_request(struct helper_tmpdir *tmpdir, int socket)
{
	struct pollfd fds[1 + TMPDIR_MAX_FIFOS] = {{.fd = socket, .events = POLLIN}};
	for (int i = 0; i < tmpdir->fifo_count; i++)
		fds[1 + i] = (struct pollfd){.fd = tmpdir->fifos[i], .events = POLLIN};
	if (tmpdir->fifo_count && !tmpdir->lease_expired) {
		fifo_reader_timeout_renew(&tmpdir->timeout);
		int64_t left_ms =
			TMPDIR_LEASE_MS - (clock_monotonic_ns() - tmpdir->renewed_ns) / NS_PER_MS;
		tmpdir->lease_expired = poll(fds, 1, left_ms > 0 ? (int)left_ms : 0) == 0;
	}

	char discarded[64 * 1024];
	while (tmpdir->lease_expired && fifo_reader_timeout_renew(&tmpdir->timeout) == 0 &&
	       poll(fds, 1 + (nfds_t)tmpdir->fifo_count, TMPDIR_LEASE_MS / 4) >= 0 &&
	       !fds[0].revents) {
		for (int i = 0; i < tmpdir->fifo_count; i++)
			(void)!read(tmpdir->fifos[i], discarded, sizeof discarded);
		explicit_bzero(discarded, sizeof discarded);
	}
}
