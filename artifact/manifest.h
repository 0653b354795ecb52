/*
 * manifest.json. It holds the parts of a capture that are not samples, thread dumps or time series,
 * and the SHA-256 of every other member. Readers ignore fields that they do not know.
 */
#ifndef JDIAG_ARTIFACT_MANIFEST_H
#define JDIAG_ARTIFACT_MANIFEST_H

#include "artifact/artifact.h"
#include "artifact/digest.h"
#include "core/json.h"

#define MANIFEST_MEMBER "manifest.json"
#define MANIFEST_MAX_BYTES ((size_t)16 << 20)

struct manifest_entry {
	char name[TAR_NAME_BYTES];
	size_t size;
	char sha256[DIGEST_TEXT_BYTES];
};

/* "cpu.pb.gz" and "threads/001.txt". Both return `name`. */
char *manifest_profile_member(enum profile_kind kind, char name[TAR_NAME_BYTES]);
char *manifest_dump_member(uint32_t index, char name[TAR_NAME_BYTES]);

/* `entries` is a table of rows that start with a struct manifest_entry. */
int manifest_write(const struct artifact_contents *contents, const struct table *entries,
		   struct buffer *out, struct error *err);

/* Parses it and checks its format. The caller releases *manifest, even on failure. */
int manifest_parse(const void *bytes, size_t count, json_t **manifest, struct error *err);

/* Checks that every member that the manifest lists is in `members`, with the right SHA-256. */
int manifest_verify(const json_t *manifest, const struct table *members, struct error *err);

int manifest_read_label(const json_t *manifest, struct retention_label *label, struct error *err);

/* Sets the capture's header, facts, outcomes and the quality of its profiles. */
int manifest_read(const json_t *manifest, struct raw_capture *raw, struct redaction *redaction,
		  struct error *err);

#endif
