/* Reads what can be known about an artifact or an encrypted heap dump without a key. */
#ifndef JDIAG_RETENTION_INSPECT_H
#define JDIAG_RETENTION_INSPECT_H

#include <jansson.h>

#include "artifact/input_file.h"
#include "core/json.h"
#include "retention/hold.h"

struct artifact_info {
	struct retention_label label;
	char sha256[DIGEST_TEXT_BYTES];
	bool is_encrypted;
	bool is_expired;
	bool has_extra_members;	   /* a plain tar with files that its manifest does not list */
	struct error header_error; /* set if the header does not match its checksums */
	struct hold hold;	   /* for the caller to fill */
};

/* `file` is from input_file_open_artifact, and is consumed. Errors do not name the file. */
int artifact_inspect(struct input_file *file, struct artifact_info *info, struct error *err);

/* Adds the object that `inspect --json` prints to an array, and returns it borrowed. */
json_t *artifact_info_put_json(struct json_state *state, json_t *list, const char *path,
			       const struct artifact_info *info);

#endif
