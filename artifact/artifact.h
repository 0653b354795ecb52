/*
 * The artifact: a capture stored as the members of a tar file, encrypted with age.
 * docs/artifact-format.md is the reference. Writing streams to a sink. Reading holds the whole file
 * in memory, so that the caller gets no data before all of it has been verified.
 */
#ifndef JDIAG_ARTIFACT_ARTIFACT_H
#define JDIAG_ARTIFACT_ARTIFACT_H

#include "artifact/age/keyring.h"
#include "artifact/retention_label.h"
#include "artifact/tar.h"
#include "core/model/capture.h"

#define ARTIFACT_FORMAT 1
#define ARTIFACT_MAX_BYTES ((size_t)1000 << 20)

#define AUTO_ARTIFACT __attribute__((cleanup(artifact_deinit)))

/* What goes into an artifact. All of it is borrowed. */
struct artifact_contents {
	const struct capture *capture;
	struct retention_label label;
	const char *reason;   /* may be NULL */
	const char *incident; /* may be NULL */
	const char **labels;  /* each is KEY=VALUE */
	size_t label_count;
	const struct tar_member *extras; /* members made elsewhere, such as summary.txt */
	size_t extra_count;
};

/* An artifact that has been opened and verified. */
struct artifact {
	struct buffer tar;
	struct table members; /* struct tar_member, pointing into `tar` */
	struct retention_label label;
	struct json_t *manifest; /* for the reason, the incident and the like */
};

/* Encrypts to the keyring's recipients. If `keys` is NULL, writes the plain tar. */
int artifact_write(const struct artifact_contents *contents, const struct age_keyring *keys,
		   struct sink *out, struct error *err);

/*
 * Takes the bytes of an encrypted artifact or a plain tar, leaving `file` empty, and checks every
 * member against the manifest. A wrong key is ERROR_KEY, a cut-off file ERROR_TRUNCATED, and an
 * altered one ERROR_MALFORMED. `keys` may be NULL for a plain tar.
 */
int artifact_open(struct artifact *artifact, struct buffer *file, const struct age_keyring *keys,
		  struct error *err);

/* Wipes the plain text. */
void artifact_deinit(struct artifact *artifact);

/* Loads the capture. The result does not borrow from `artifact`. */
int artifact_load(const struct artifact *artifact, struct capture **capture, struct error *err);

#endif
