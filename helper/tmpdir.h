/*
 * A private temporary directory in the target's file system, for output that the JVM can write only
 * to a path. This is the helper's side; target/tmpdir.h is jdiag's. The helper holds a lock on the
 * directory, so a later helper can recognise one that was left behind. Functions that can fail
 * return -1 with errno set.
 */
#ifndef JDIAG_HELPER_TMPDIR_H
#define JDIAG_HELPER_TMPDIR_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "helper/fifo_reader_timeout.h"

#define TMPDIR_PREFIX ".jdiag-tmp-"
#define TMPDIR_MAX_FIFOS 2

/*
 * The JVM is paused while it writes to a full FIFO. So if jdiag does not renew its lease for this
 * long, the helper reads the FIFOs itself and discards the data.
 */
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
	struct fifo_reader_timeout timeout; /* runs while there are FIFOs */
};

/* Returns a second descriptor of the directory, which does not hold the lock. */
int helper_tmpdir_create(struct helper_tmpdir *tmpdir, int parent, const char *name);

/* Removes the directory and its files. A FIFO's writer gets EPIPE once jdiag also closes it. */
void helper_tmpdir_remove(struct helper_tmpdir *tmpdir);

/* Removes this user's temporary directories in `parent` that no helper has locked. */
void helper_tmpdir_remove_stale(int parent);

/* Copies the descriptor's content to a new file. */
int helper_tmpdir_write_file(const struct helper_tmpdir *tmpdir, const char *name, int content);

/* Opens a regular file for reading, and removes its name. */
int helper_tmpdir_take_file(const struct helper_tmpdir *tmpdir, const char *name);

/* Creates a FIFO, starts the lease, and returns a descriptor that is open for both directions. */
int helper_tmpdir_create_fifo(struct helper_tmpdir *tmpdir, const char *name);

/* Returns whether the lease has ever expired. If so, data from the FIFOs may have been lost. */
bool helper_tmpdir_renew_lease(struct helper_tmpdir *tmpdir);

/* Waits until the socket is readable. If the lease expires meanwhile, this drains the FIFOs. */
void helper_tmpdir_wait_for_request(struct helper_tmpdir *tmpdir, int socket);

#endif
