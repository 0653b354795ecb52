/*
 * A capture before and after redaction. Collectors and file readers fill a raw_capture, whose text
 * may contain secrets. Writers, the analysis and reports take a capture, which only the redaction
 * gate (redact/gate.h) and the artifact reader can create. So code that would write out unredacted
 * text does not compile.
 */
#ifndef JDIAG_CORE_MODEL_CAPTURE_H
#define JDIAG_CORE_MODEL_CAPTURE_H

#include "core/model/merge.h"

#define POLICY_NAME_BYTES 64

#define AUTO_RAW_CAPTURE __attribute__((cleanup(raw_capture_deinit)))
#define AUTO_CAPTURE __attribute__((cleanup(capture_cleanup)))

struct raw_capture {
	struct model model;
};

/* A record of the redaction that was applied. */
struct redaction {
	bool applied; /* false if the policy kept everything */
	char policy[POLICY_NAME_BYTES];
	uint32_t changed[STRING_KIND_COUNT]; /* strings of each kind that it altered or dropped */
};

struct capture;

/*
 * The redaction gate as a callback, for code in formats/ that rewrites a file piece by piece and
 * may not depend on policies. `redact` takes the tables and leaves `raw` empty. Equal text gets the
 * same pseudonym in every call.
 */
struct redact_hook {
	int (*redact)(struct redact_hook *hook, struct raw_capture *raw, struct capture **capture,
		      struct error *err);
	/*
	 * The policy decides on a method by its class, so `raw` should have a frame for each
	 * method.
	 */
	bool needs_frames;
};

void raw_capture_init(struct raw_capture *raw);
void raw_capture_deinit(struct raw_capture *raw);

const struct model *capture_model(const struct capture *capture);
const struct redaction *capture_redaction(const struct capture *capture);

/* Moves the tables into `raw`, so that they can be redacted again. Frees `capture`. */
void capture_to_raw(struct capture *capture, struct raw_capture *raw);

/* merger_add for redacted captures. `*into` must be NULL for the first call. */
int capture_merge(struct merger *merger, struct capture **into, const struct capture *from,
		  struct error *err);

/* Like model_add_outcome. The strings are not redacted, so they must be jdiag's own text. */
void capture_add_outcome(struct capture *capture, const char *collector, enum outcome_status status,
			 const char *message, const char *next);

/* Likewise for model_report_limits. */
void capture_report_limits(struct capture *capture, const char *next);

void capture_destroy(struct capture *capture);
void capture_cleanup(struct capture **capture);

#endif
