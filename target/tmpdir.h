/* jdiag's end of a room (envoy/room.h), for what the JVM can write only to a path. */
#ifndef JDIAG_TARGET_TMPDIR_H
#define JDIAG_TARGET_TMPDIR_H

#include "target/target.h"

#define TARGET_TMPDIR_MAX_PARENT_BYTES 200

/* A zeroed one is none. */
struct target_tmpdir {
	struct target *target;
	char path[TARGET_TMPDIR_MAX_PARENT_BYTES + 32]; /* as the JVM sees it */
	int fd;
};

struct free_space {
	int64_t free_bytes; /* -1 if there is no telling */
	bool is_memory;
};

/* The usual places: in memory, and then not. */
extern const char *const target_tmpdir_parents[2];

/* Of a folder as the JVM sees it. */
struct free_space target_tmpdir_space(struct target *target, const char *directory);

/* Removes what a jdiag that was killed along with its envoy left in the usual places. */
void target_tmpdir_remove_stale(struct target *target);

/* Fails with errno set. There can be one at a time. */
int target_tmpdir_create(struct target_tmpdir *tmpdir, struct target *target,
			 const char *directory);

/* Removes it, and leaves none. */
void target_tmpdir_remove(struct target_tmpdir *tmpdir);

#endif
