/*
 * A private temporary directory in the JVM's file system, for data that the JVM can write only to a
 * path. The helper process creates and removes it (helper/tmpdir.h).
 */
#ifndef JDIAG_TARGET_TMPDIR_H
#define JDIAG_TARGET_TMPDIR_H

#include "target/target.h"

#define TARGET_TMPDIR_MAX_PARENT_BYTES 200

/* A zeroed one means that there is no directory. */
struct target_tmpdir {
	struct target *target;
	char path[TARGET_TMPDIR_MAX_PARENT_BYTES + 32]; /* as the JVM sees it */
	int fd;
};

struct free_space {
	int64_t free_bytes; /* -1 if unknown */
	bool is_memory;
};

/* The default parent directories, in order of preference. */
extern const char *const target_tmpdir_parents[2];

/* `directory` is a path as the JVM sees it. */
struct free_space target_tmpdir_space(struct target *target, const char *directory);

/* Removes directories that were left in the default parents when jdiag and its helper were killed.
 */
void target_tmpdir_remove_stale(struct target *target);

/* Fails with errno set. A target can have only one at a time. */
int target_tmpdir_create(struct target_tmpdir *tmpdir, struct target *target,
			 const char *directory);

/* Does nothing if there is none. */
void target_tmpdir_remove(struct target_tmpdir *tmpdir);

#endif
