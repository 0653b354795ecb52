/*
 * The redaction gate: the only way to turn a raw capture into a capture that may be shown or
 * stored. Each string is rewritten by the policy's rule for its kind. Ids and all other tables are
 * unchanged.
 *
 * To show a few strings, intern them in a new raw_capture, redact it, and read the same ids from
 * the capture.
 */
#ifndef JDIAG_REDACT_GATE_H
#define JDIAG_REDACT_GATE_H

#include "redact/rules/rules.h"
#include "redact/rules/script_names.h"

#define AUTO_GATE __attribute__((cleanup(gate_deinit)))

/* The site policy is applied first, and then the chosen policy to the result. */
#define GATE_MAX_STAGES 2

/* One gate can redact several captures. It learns its words from the first one only. */
struct gate {
	struct redact_hook redact_hook;
	const struct policy *policy;
	struct allowlist stages[GATE_MAX_STAGES];
	struct script_names scripts[GATE_MAX_STAGES]; /* these learn from every capture */
	size_t stage_count;
	struct redactor redactor;
	bool has_learned;
};

/* Borrows the policy, whose key makes the pseudonyms. gate_deinit accepts a zeroed gate. */
void gate_init(struct gate *gate, const struct policy *policy);
void gate_deinit(struct gate *gate);

/* Lets the gate learn from a capture before it redacts anything. */
int gate_learn(struct gate *gate, const struct raw_capture *raw, struct error *err);

/*
 * Takes the tables and leaves `raw` empty. Pseudonyms from an earlier gate stay as they are. On
 * failure the caller still owns `raw`, which may be partly redacted.
 */
int gate_redact(struct gate *gate, struct raw_capture *raw, struct capture **capture,
		struct error *err);

/*
 * Redacts a stored capture again, and adds to its counts of changes. A capture that is already
 * redacted stays unchanged unless a policy was chosen. On failure the capture is freed.
 */
int gate_redact_again(struct gate *gate, struct capture **capture, struct error *err);

/* Appends the redacted form of one string. */
int gate_redact_text(const struct policy *policy, enum string_kind kind, const char *text,
		     struct buffer *out, struct error *err);

/* Redacts one capture with a temporary gate. */
int gate_redact_once(struct raw_capture *raw, const struct policy *policy, struct capture **capture,
		     struct error *err);

#endif
