/*
 * A spool: a temporary file for data that does not fit in memory. The file has no name, and is
 * encrypted with a key that exists only in this process. It is written completely, and then read.
 */
#ifndef JDIAG_ARTIFACT_SPOOL_H
#define JDIAG_ARTIFACT_SPOOL_H

#include "artifact/age/stream.h"

#define AUTO_SPOOL __attribute__((cleanup(spool_cleanup)))

/* Where spools may be created, and how much space they may use. */
struct spool_location {
	int directory_fd;	       /* the output's directory, or -1 */
	int64_t memory_headroom_bytes; /* for all spools and the output, on tmpfs */
	int64_t disk_headroom_bytes;   /* the same on a disk: a pod's limit, or INT64_MAX */

	/* For the message when the file system is nearly full. */
	const char *content; /* "the heap dump" */
	const char *next;
};

struct spool {
	struct sink sink;
	uint64_t count; /* of the bytes that were written */
	int64_t max_memory_bytes;
	int64_t max_disk_bytes;
	bool is_beside_output;
	const char *content;
	const char *next;
	struct age_secret key;
	struct fd_sink file;
	struct age_stream encryptor;
	struct fd_source stored;
	struct age_decryptor decryptor;
};

/*
 * Tries the output's directory, $TMPDIR, /var/tmp, /tmp and /dev/shm, and uses the first that is on
 * a disk. If none is, it uses the first that is in memory. The JVM may use the same file system, so
 * a write fails with ERROR_LIMIT well before it is full.
 */
int spool_create(const struct spool_location *location, struct spool **spool, struct error *err);
void spool_cleanup(struct spool **spool);

/* Ends the writing. */
int spool_finish(struct spool *spool, struct error *err);

/* Reads a finished spool. The source lasts until the next call. Returns NULL on failure. */
struct source *spool_read_from(struct spool *spool, uint64_t offset, struct error *err);

/* Both of these, from the start. */
struct source *spool_rewind(struct spool *spool, struct error *err);

#endif
