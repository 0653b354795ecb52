/*
 * Somewhere to keep bytes that do not fit in memory: a file that has no name, encrypted with a key
 * that only this process ever has. It is written to its end, and then read once.
 */
#ifndef JDIAG_ARTIFACT_SPOOL_H
#define JDIAG_ARTIFACT_SPOOL_H

#include "artifact/age/stream.h"

#define AUTO_SPOOL __attribute__((cleanup(spool_cleanup)))

/* Where spools go. */
struct spool_location {
	int directory_fd;	       /* of the output, or -1 */
	int64_t memory_headroom_bytes; /* what a folder in memory may cost, with the output */
	int64_t disk_headroom_bytes;   /* the same for one on a disk, by a pod's limit; or INT64_MAX
					*/
};

struct spool {
	struct sink sink;
	uint64_t count; /* of the bytes that were written */
	int64_t max_memory_bytes;
	int64_t max_disk_bytes;
	bool is_beside_output;
	struct age_secret key;
	struct fd_sink file;
	struct age_stream encryptor;
	struct fd_source stored;
	struct age_decryptor decryptor;
};

/*
 * Takes the first on a disk, or else in memory, of the site's folder, $TMPDIR, /var/tmp, /tmp and
 * /dev/shm. The JVM may share it, so a write fails with ERROR_LIMIT well before it is full.
 */
int spool_create(const struct spool_location *location, struct spool **spool, struct error *err);
void spool_cleanup(struct spool **spool);

/* Ends the writing. Returns NULL on failure. */
struct source *spool_rewind(struct spool *spool, struct error *err);

#endif
