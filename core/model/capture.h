/*
 * The two sides of the gate. Collectors and readers fill a raw_capture, whose text may hold
 * anything. Writers, analysis and reports take a capture, which only the gate and the artifact
 * reader can make. So code that would write out unredacted text does not compile.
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

/* What the gate did. */
struct redaction {
	bool applied; /* false if the policy kept everything */
	char policy[POLICY_NAME_BYTES];
	uint32_t changed[STRING_KIND_COUNT]; /* strings of each kind that it altered or dropped */
};

struct capture;

/*
 * The gate, for code that rewrites a file a piece at a time and may not know of policies. `pass`
 * takes the tables and leaves `raw` empty; all its calls give equal text the same pseudonym.
 */
struct redact_hook {
	int (*redact)(struct redact_hook *hook, struct raw_capture *raw, struct capture **capture,
		      struct error *err);
	/* It judges a method by its class, so `raw` should have a frame for each. */
	bool needs_frames;
};

void raw_capture_init(struct raw_capture *raw);
void raw_capture_deinit(struct raw_capture *raw);

const struct model *capture_model(const struct capture *capture);
const struct redaction *capture_redaction(const struct capture *capture);

/* Moves the tables back to the raw side, for another pass through the gate. Frees `capture`. */
void capture_to_raw(struct capture *capture, struct raw_capture *raw);

/* merger_add for what has passed the gate. `*into` is NULL before the first. */
int capture_merge(struct merger *merger, struct capture **into, const struct capture *from,
		  struct error *err);

/* As model_add_outcome. It takes only jdiag's own words. */
void capture_add_outcome(struct capture *capture, const char *collector, enum outcome_status status,
			 const char *message, const char *next);

void capture_destroy(struct capture *capture);
void capture_cleanup(struct capture **capture);

#endif
