/*
 * From the SEAL options to a written artifact, in two steps: seal_prepare before the JVM is
 * touched, so that a bad key or an unwritable place costs no capture, and seal_write after it.
 */
#ifndef JDIAG_RETENTION_SEAL_H
#define JDIAG_RETENTION_SEAL_H

#include "artifact/artifact.h"
#include "artifact/digest.h"
#include "artifact/heap_file.h"
#include "artifact/output.h"
#include "cli/invocation.h"

#define SEAL_MAX_LABELS 256

/* In the names of what a watch writes. */
#define SEAL_PROFILE_SUFFIX "-watch-profile"
#define SEAL_INCIDENT_SUFFIX "-watch-incident"

#define AUTO_SEAL __attribute__((cleanup(seal_deinit)))

enum seal_load {
	SEAL_CAPTURE,
	SEAL_OPTIONAL_CAPTURE, /* the command is of use without it: see `is_declined` */
	SEAL_HEAP_DUMP,
};

struct seal {
	struct invocation *invocation; /* NULL in a zeroed one */
	const struct options *options;
	struct age_keyring keys; /* recipients only: no secret is held during a capture */
	struct output output;
	bool is_declined;    /* the user was asked for a key, and chose to have no artifact */
	int pid;	     /* of the JVM, for the audit log */
	uint32_t checkpoint; /* its number, if it is one */
	const char *mark;    /* for the end of its name; may be NULL */
	struct retention_label copied; /* the label that a copy gets; zeroed for a new capture */

	/* What the user typed for the record, as the policy lets it through. */
	const char *reason;
	const char *incident;
	const char *labels[SEAL_MAX_LABELS];
	struct buffer record; /* holds those */

	/* Set by seal_write. */
	struct retention_label label;
	uint64_t size;
	char sha256[DIGEST_TEXT_BYTES];
};

/*
 * Finds the recipients and checks the output. If there are none it creates the user's identity
 * file, or in a pod or jdiag's image asks for one. The policy has permitted the options. Borrows
 * the call.
 */
int seal_prepare(struct seal *seal, struct invocation *invocation, enum seal_load load,
		 struct error *err);

/* Whether an option was given that is only for an artifact. */
bool seal_is_asked_for(const struct options *options);

/* Accepts a zeroed seal. Leaves no file unless seal_write succeeded. */
void seal_deinit(struct seal *seal);

/* For one more artifact in the same folder. */
int seal_renew(struct seal *seal, struct error *err);

/* If so, nothing else may be printed there. */
bool seal_uses_stdout(const struct seal *seal);

/* The file that seal_write made, or NULL if the artifact went to a pipe or standard output. */
const char *seal_file(const struct seal *seal);

/* The label that this capture gets. */
struct retention_label seal_label(const struct seal *seal, const struct capture *capture);

/* `extras` are further members, such as {"summary.txt", text, length}. */
int seal_write(struct seal *seal, const struct capture *capture, const struct tar_member *extras,
	       size_t extra_count, struct error *err);

/* The same for a heap dump that is finished. The capture gives the id and the time. */
int seal_write_heap(struct seal *seal, const struct capture *capture, struct heap_file *file,
		    struct error *err);

/* For the copy of the process that --checkpoints makes. It takes the place of the one before. */
int seal_write_checkpoint(struct seal *seal, const struct capture *capture, uint32_t number,
			  struct error *err);

/* Appends "Wrote NAME (212 KB, 2 recipients, expires 2027-01-21)" and a newline. */
void seal_append_wrote(const struct seal *seal, struct buffer *out);

#endif
