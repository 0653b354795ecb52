/*
 * manifest.json. It holds the parts of a capture that are not samples, thread dumps or time series,
 * and the SHA-256 of every other member. Readers ignore fields that they do not know.
 */
#ifndef JDIAG_ARTIFACT_MANIFEST_H
#define JDIAG_ARTIFACT_MANIFEST_H

#include "artifact/artifact.h"
#include "core/json.h"

#define MANIFEST_DUMP_DIRECTORY "threads/"
#define MANIFEST_MAX_BYTES ((size_t)16 << 20)

/* "cpu.pb.gz", and "threads/001.txt" followed by `suffix`. Both return `name`. */
char *manifest_profile_member(enum profile_kind kind, char name[TAR_NAME_BYTES]);
char *manifest_dump_member(uint32_t index, const char *suffix, char name[TAR_NAME_BYTES]);

/* `entries` is a table of rows that start with a struct member_info. */
int manifest_write(const struct artifact_contents *contents, const struct table *entries,
		   struct buffer *out, struct error *err);

/* Writes a copy of a stored manifest that describes the extracted files, which `entries` lists. */
int manifest_write_extracted(const json_t *manifest, const struct table *entries,
			     struct buffer *out, struct error *err);

/* Parses it and checks its format. The caller releases *manifest, even on failure. */
int manifest_parse(const void *bytes, size_t count, json_t **manifest, struct error *err);

json_int_t manifest_format(const json_t *manifest);

/* Checks that every member that the manifest lists is in `members`, with the right SHA-256. */
int manifest_verify(const json_t *manifest, const struct members *members, struct error *err);

int manifest_read_label(const json_t *manifest, struct retention_label *label, struct error *err);

/* Sets the capture's header, facts, outcomes and the quality of its profiles. */
int manifest_read(const json_t *manifest, struct raw_capture *raw, struct redaction *redaction,
		  struct error *err);

#endif
