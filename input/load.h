/*
 * The FILE operands: each a path or "-", recognised by its content. A file of another kind is
 * refused with what it seems to be. Every error starts with the file's name.
 */
#ifndef JDIAG_INPUT_LOAD_H
#define JDIAG_INPUT_LOAD_H

#include "analysis/fleet/fleet.h"
#include "artifact/artifact.h"
#include "artifact/input_file.h"
#include "cli/invocation.h"

#define AUTO_INPUT __attribute__((cleanup(input_deinit)))

/* It starts zeroed. */
struct input {
	struct capture *capture;
	int64_t expires_unix_ns; /* of the artifact, or the first to expire; 0 if it was none */
	struct fleet fleet;	 /* of the artifacts that were merged */
};

struct input_request {
	const struct text_list *operands;
	const struct text_list *selectors; /* beside those of --label; may be NULL */
	const struct roles *roles;	   /* NULL if no verdict is wanted */
};

/*
 * Reads the whole of an age file or a tar, gzipped or not; opens a sealed heap dump as a stream;
 * and refuses anything else.
 */
int input_read(const char *path, struct input_file *file, struct error *err);

/*
 * Opens and verifies such a file, with the user's identities if it is sealed, and holds it against
 * the policy and its date. The caller records the opening.
 */
int input_open(struct invocation *invocation, const char *path, struct input_file *file,
	       struct artifact *artifact, struct error *err);

/* Its capture, through the gate. */
int input_admit(struct invocation *invocation, const char *path, const struct artifact *artifact,
		struct capture **capture, struct error *err);

/*
 * If the first operand is no folder, reads it, and else leaves `file` zeroed. A pipe can be read
 * only once, so one reading must serve whatever it turns out to be.
 */
int input_read_first(const struct text_list *operands, struct input_file *file, struct error *err);

/*
 * The capture that the operands hold: artifacts, or any dumps and profiles that were made
 * elsewhere, and folders of either. It has been through the gate.
 */
int input_load_redacted(struct invocation *invocation, const struct input_request *request,
			struct input *loaded, struct error *err);
void input_deinit(struct input *loaded);

/*
 * The same for thread dumps that were made elsewhere, and no other file. `first` is from
 * input_read_first, or zeroed.
 */
int input_load_dumps(struct invocation *invocation, struct input_file *first,
		     struct capture **capture, uint64_t *other_lines, struct error *err);

#endif
