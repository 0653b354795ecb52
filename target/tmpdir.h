/* jdiag's end of a room (envoy/room.h), for what the JVM can write only to a path. */
#ifndef JDIAG_TARGET_TMPDIR_H
#define JDIAG_TARGET_TMPDIR_H

#include "target/target.h"

#define SCRATCH_MAX_FOLDER_BYTES 200

/* A zeroed one is none. */
struct scratch {
	struct target *target;
	char path[SCRATCH_MAX_FOLDER_BYTES + 32]; /* as the JVM sees it */
	int fd;
};

struct space {
	int64_t free_bytes; /* -1 if there is no telling */
	bool is_memory;
};

/* The usual places: in memory, and then not. */
extern const char *const scratch_folders[2];

/* Of a folder as the JVM sees it. */
struct space scratch_space(struct target *target, const char *folder);

/* Removes what a jdiag that was killed along with its envoy left in the usual places. */
void scratch_sweep(struct target *target);

/* Fails with errno set. There can be one at a time. */
int scratch_make(struct scratch *scratch, struct target *target, const char *folder);

/* Removes it, and leaves none. */
void scratch_clear(struct scratch *scratch);

#endif
