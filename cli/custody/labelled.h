/* What can be told of an artifact or a sealed heap dump without its key. */
#ifndef JDIAG_CLI_CUSTODY_LABELLED_H
#define JDIAG_CLI_CUSTODY_LABELLED_H

#include <jansson.h>

#include "artifact/custody/hold.h"
#include "artifact/members/json.h"
#include "cli/input/file.h"

struct labelled {
	struct label label;
	char sha256[DIGEST_TEXT_BYTES];
	bool is_encrypted;
	bool is_expired;
	bool has_strangers; /* a plain tar with files that its manifest does not list */
	struct error doubt; /* if its header does not match its checksums */
	struct hold hold;   /* for the caller to fill */
};

/* Of a file from input_read. Its bytes are used up. Errors do not name it. */
int labelled_read(struct input_file *file, struct labelled *found, struct error *err);

/* Adds the object that `inspect --json` prints to an array, and returns it borrowed. */
json_t *labelled_put_json(struct json_state *state, json_t *list, const char *path,
			  const struct labelled *found);

#endif
