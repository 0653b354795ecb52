/*
 * The artifact: a capture stored as the members of a tar file, encrypted with age.
 * docs/artifact-format.md is the reference. Writing streams to a sink. Reading takes a stream of
 * any size, and gives the caller no data before all of it has been verified.
 *
 * Callers use the names that members have when they are extracted, such as "report.html". Format 2
 * stores most of them gzipped, under a longer name.
 */
#ifndef JDIAG_ARTIFACT_ARTIFACT_H
#define JDIAG_ARTIFACT_ARTIFACT_H

#include "artifact/age/keyring.h"
#include "artifact/members.h"
#include "artifact/retention_label.h"
#include "core/model/capture.h"

#define ARTIFACT_FORMAT 2
#define ARTIFACT_FORMAT_UNCOMPRESSED 1 /* also that of an extracted artifact */

#define AUTO_ARTIFACT __attribute__((cleanup(artifact_deinit)))
#define AUTO_ARTIFACT_PARTS __attribute__((cleanup(artifact_parts_deinit)))

/* Members that are ready to be written. */
struct artifact_parts {
	struct table rows;
};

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
	const struct artifact_parts *compressed; /* from artifact_compress, or NULL */
};

/* An artifact that has been opened and verified. */
struct artifact {
	struct members members;
	struct retention_label label;
	struct json_t *manifest; /* for the reason, the incident and the like */
};

/* Makes the capture's own members in advance: its profiles, thread dumps and metrics. */
int artifact_compress(struct artifact_parts *parts, const struct capture *capture,
		      struct error *err);

/* Accepts a zeroed struct, and one that artifact_compress failed to fill. */
void artifact_parts_deinit(struct artifact_parts *parts);

/* Encrypts to the keyring's recipients. If `keys` is NULL, writes the plain tar. */
int artifact_write(const struct artifact_contents *contents, const struct age_keyring *keys,
		   struct sink *out, struct error *err);

/*
 * Reads an encrypted artifact or a plain tar to its end, and checks every member against the
 * manifest. A wrong key is ERROR_KEY, a cut-off file ERROR_TRUNCATED, and an altered one
 * ERROR_MALFORMED. `keys` may be NULL for a plain tar.
 */
int artifact_open(struct artifact *artifact, struct source *file, const struct age_keyring *keys,
		  struct error *err);

/* The same, but the members cannot be read afterwards. It needs no temporary file. */
int artifact_verify(struct artifact *artifact, struct source *file, const struct age_keyring *keys,
		    struct error *err);

/* Wipes the plain text. */
void artifact_deinit(struct artifact *artifact);

/* The member that is extracted under this name, or NULL. */
const struct member *artifact_find(const struct artifact *artifact, const char *name);

/* Whether the manifest lists the member. Only such a member has been verified. */
bool artifact_lists(const struct artifact *artifact, const struct member *member);

/* The name that the member has when it is extracted. Returns `name`. */
char *artifact_extracted_name(const struct artifact *artifact, const struct member *member,
			      char name[TAR_NAME_BYTES]);

/* Writes the member as it is extracted: as format 1 has it. */
int artifact_copy_member(const struct artifact *artifact, const struct member *member,
			 struct sink *out, struct error *err);

/* Loads the capture. The result does not borrow from `artifact`. */
int artifact_load(const struct artifact *artifact, struct capture **capture, struct error *err);

#endif
