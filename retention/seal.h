/*
 * Writes a capture as an artifact: gives it a retention label and a name, encrypts it, and records
 * it in the audit log. To "seal" is to do all of that.
 *
 * Call seal_prepare before the JVM is touched, so that a bad key or an unwritable directory does
 * not waste a capture. Call one of the seal_write functions after the capture.
 */
#ifndef JDIAG_RETENTION_SEAL_H
#define JDIAG_RETENTION_SEAL_H

#include "artifact/artifact.h"
#include "artifact/digest.h"
#include "artifact/heap_file.h"
#include "artifact/output.h"
#include "retention/audit_log.h"
#include "retention/keys.h"

#define SEAL_MAX_LABELS 256

/* In the names of the files that a watch writes. */
#define SEAL_PROFILE_SUFFIX "-watch-profile"
#define SEAL_INCIDENT_SUFFIX "-watch-incident"

#define RECORDING_MEMBER "recording.jfr.gz"
#define HISTOGRAM_MEMBER "histogram.txt"

#define AUTO_SEAL __attribute__((cleanup(seal_deinit)))

/* All pointers are borrowed. The caller has checked these settings against the policy. */
struct seal_config {
	const struct policy *policy;
	struct audit_log *audit;
	const struct diagnostics *diag;
	const struct keys *keys;

	const char *output; /* a file, a directory or "-"; NULL for the current directory */
	const char *checkpoint_directory; /* NULL if there are no checkpoints */
	int64_t retain_ns;		  /* 0 for the policy's default */
	bool is_plaintext;
	bool is_armored;

	/* For the manifest. The first two may be NULL. */
	const char *reason;
	const char *incident;
	struct text_list labels; /* each is KEY=VALUE */
};

/* A zeroed one stands for "no artifact". */
struct seal {
	struct seal_config config;
	struct age_keyring
		recipients; /* public keys only: no secret is in memory during a capture */
	bool lacks_own_key; /* the user has no key yet; the caller adds a recipient */
	struct output output;

	int pid;			   /* of the JVM, for the audit log */
	uint32_t checkpoint;		   /* the number of the checkpoint, or 0 */
	const char *name_suffix;	   /* for generated file names; may be NULL */
	struct retention_label copy_label; /* see reseal_set_label; zeroed for a new capture */

	/* The config's texts, redacted. They point into `redacted_text`. */
	const char *reason;
	const char *incident;
	const char *labels[SEAL_MAX_LABELS];
	struct buffer redacted_text;

	struct artifact_parts compressed; /* from seal_compress, until the next write */

	/* Of the artifact that was written last. */
	struct retention_label label;
	uint64_t size;
	char sha256[DIGEST_TEXT_BYTES];
};

/* Chooses the recipients, and checks that the output can be written. */
int seal_prepare(struct seal *seal, const struct seal_config *config, struct error *err);

/* Leaves the struct zeroed. Leaves no file behind unless a write succeeded. */
void seal_deinit(struct seal *seal);

bool seal_is_prepared(const struct seal *seal);

/* Prepares for one more artifact in the same directory. */
int seal_renew(struct seal *seal, struct error *err);

/* Frees the disk space of a write that failed. Call seal_renew before the next write. */
void seal_close_output(struct seal *seal);

/* If so, nothing else may be printed to standard output. */
bool seal_uses_stdout(const struct seal *seal);

/* The file that was written, or NULL if the artifact went to a pipe or to standard output. */
const char *seal_file(const struct seal *seal);

/* The retention label that this capture gets. */
struct retention_label seal_label(const struct seal *seal, const struct capture *capture);

/*
 * Records in the audit log that a capture begins. `what` is like "cpu wall 30s". If `seal` is
 * zeroed no artifact follows, and this is the capture's only entry.
 */
int seal_record_begin(struct seal *seal, struct audit_log *audit, int pid, const char *what,
		      struct error *err);

/*
 * Optional: does most of the work of the next write, which must be of the same capture. If this
 * fails, the write does that work again and reports the error.
 */
void seal_compress(struct seal *seal, const struct capture *capture);

/* `extras` are additional members, such as {"histogram.txt", text, length}. */
int seal_write(struct seal *seal, const struct capture *capture, const struct tar_member *extras,
	       size_t extra_count, struct error *err);

/* Adds the text summary, the HTML report and the gzipped recording. Each may be NULL or empty. */
int seal_write_capture(struct seal *seal, const struct capture *capture,
		       const struct buffer *summary, const struct buffer *page,
		       const struct buffer *recording, struct error *err);

/* Writes a finished heap dump. The capture provides only the id and the time. */
int seal_write_heap(struct seal *seal, const struct capture *capture, struct heap_file *file,
		    struct error *err);

/* Replaces the previous checkpoint. It changes the output, so call it only in a forked process. */
int seal_write_checkpoint(struct seal *seal, const struct capture *capture, uint32_t number,
			  struct error *err);

/* Appends "Wrote NAME (212 KB, 2 recipients, expires 2027-01-21)" and a newline. */
void seal_append_wrote(const struct seal *seal, struct buffer *out);

#endif
