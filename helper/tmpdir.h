/*
 * The envoy's half of a room: a private folder in the target's file system, for what the JVM can
 * write only to a path. The envoy holds a lock on it, so a later one can tell that it was left.
 * Functions that can fail return -1 with errno set.
 */
#ifndef JDIAG_HELPER_TMPDIR_H
#define JDIAG_HELPER_TMPDIR_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "helper/watchdog.h"

#define TMPDIR_PREFIX ".jdiag-tmp-"
#define TMPDIR_MAX_FIFOS 2

/* So long may jdiag go without renewing, before the envoy empties the pipes in its place. */
#define TMPDIR_LEASE_MS 4000

#define HELPER_TMPDIR_NONE ((struct helper_tmpdir){.parent = -1, .directory = -1})

struct helper_tmpdir {
	int parent;
	int directory;
	char name[NAME_MAX + 1];
	int fifos[TMPDIR_MAX_FIFOS];
	int fifo_count;
	int64_t renewed_ns;
	bool lease_expired;
	struct watchdog watchdog; /* runs while there are pipes */
};

/* Returns a descriptor of the folder that does not hold the lock. */
int helper_tmpdir_create(struct helper_tmpdir *tmpdir, int parent, const char *name);

/* Removes it with all that is in it. A writer to a pipe gets EPIPE once jdiag lets go. */
void helper_tmpdir_remove(struct helper_tmpdir *tmpdir);

/* Removes the rooms in this folder that are this user's and that nobody holds. */
void helper_tmpdir_remove_stale(int parent);

/* Copies the descriptor's content to a new file. */
int helper_tmpdir_write_file(const struct helper_tmpdir *tmpdir, const char *name, int content);

/* Opens a regular file for reading, and removes its name. */
int helper_tmpdir_take_file(const struct helper_tmpdir *tmpdir, const char *name);

/* Makes a FIFO and returns a descriptor for both of its ends. The lease starts. */
int helper_tmpdir_create_fifo(struct helper_tmpdir *tmpdir, const char *name);

/* Returns whether the lease has ever lapsed, so that something may be missing from the pipes. */
bool helper_tmpdir_renew_lease(struct helper_tmpdir *tmpdir);

/* Waits until the socket can be read. Meanwhile no writer to a pipe is kept beyond the lease. */
void helper_tmpdir_wait_for_request(struct helper_tmpdir *tmpdir, int socket);

#endif
