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

#define ROOM_PREFIX ".jdiag-room-"
#define ROOM_MAX_PIPES 2

/* So long may jdiag go without renewing, before the envoy empties the pipes in its place. */
#define ROOM_LEASE_MS 4000

#define ROOM_NONE ((struct room){.parent = -1, .folder = -1})

struct room {
	int parent;
	int folder;
	char name[NAME_MAX + 1];
	int pipes[ROOM_MAX_PIPES];
	int pipe_count;
	int64_t renewed_ns;
	bool has_lapsed;
	struct watchdog watchdog; /* runs while there are pipes */
};

/* Returns a descriptor of the folder that does not hold the lock. */
int room_make(struct room *room, int parent, const char *name);

/* Removes it with all that is in it. A writer to a pipe gets EPIPE once jdiag lets go. */
void room_clear(struct room *room);

/* Removes the rooms in this folder that are this user's and that nobody holds. */
void room_sweep(int parent);

/* Copies the descriptor's content to a new file. */
int room_put(const struct room *room, const char *name, int content);

/* Opens a regular file for reading, and removes its name. */
int room_take(const struct room *room, const char *name);

/* Makes a FIFO and returns a descriptor for both of its ends. The lease starts. */
int room_add_pipe(struct room *room, const char *name);

/* Returns whether the lease has ever lapsed, so that something may be missing from the pipes. */
bool room_renew(struct room *room);

/* Waits until the socket can be read. Meanwhile no writer to a pipe is kept beyond the lease. */
void room_await(struct room *room, int socket);

#endif
