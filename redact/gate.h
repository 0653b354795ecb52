/*
 * The gate: the one way from text that may hold anything to text that may be shown. Each string is
 * rewritten by the rule that the policy has for its kind; ids and all other tables stay as they
 * are.
 *
 * To show a few strings, intern them in a raw_capture of their own, pass it through, and read the
 * same ids from the capture.
 */
#ifndef JDIAG_REDACT_GATE_H
#define JDIAG_REDACT_GATE_H

#include "redact/rules/rules.h"
#include "redact/rules/script_names.h"

#define AUTO_GATE __attribute__((cleanup(gate_deinit)))

/* The site policy's rules, and then the chosen policy's on what those have left. */
#define GATE_MAX_STAGES 2

/* For several passes. It knows the words of the first strings that it sees. */
struct gate {
	struct redact_hook redact_hook;
	const struct policy *policy;
	struct allowlist stages[GATE_MAX_STAGES];
	struct script_names scripts[GATE_MAX_STAGES]; /* these learn from every pass */
	size_t stage_count;
	struct redactor redactor;
	bool has_learned;
};

/* Borrows the policy, whose key makes the pseudonyms. A zeroed gate may be deinitialised. */
void gate_init(struct gate *gate, const struct policy *policy);
void gate_deinit(struct gate *gate);

/* Shows it those strings ahead of their pass. */
int gate_learn(struct gate *gate, const struct raw_capture *raw, struct error *err);

/*
 * Takes the tables and leaves `raw` empty. Pseudonyms from an earlier gate stay as they are. On
 * failure the caller still owns `raw`, which may be partly redacted.
 */
int gate_redact(struct gate *gate, struct raw_capture *raw, struct capture **capture,
		struct error *err);

/*
 * Passes a capture that was stored, and adds to its tally. It stays as it is if it was redacted and
 * nobody has chosen a policy. On failure it is freed.
 */
int gate_redact_again(struct gate *gate, struct capture **capture, struct error *err);

/* Appends what may be shown of one text. */
int gate_redact_text(const struct policy *policy, enum string_kind kind, const char *text,
		     struct buffer *out, struct error *err);

/* One pass through a gate of its own. */
int gate_redact_once(struct raw_capture *raw, const struct policy *policy, struct capture **capture,
		     struct error *err);

#endif
