/*
 * Checks what a user asks for against a policy. These functions touch no JVM and no file.
 *
 * Each policy_check_* function adds its refusal to `err` (see policy_refuse), so that the user sees
 * all refusals at once. Start with a zeroed `err`, and test `err->code` after the last check.
 */
#ifndef JDIAG_POLICY_CHECK_H
#define JDIAG_POLICY_CHECK_H

#include "policy/policy.h"

#define POLICY_NEXT_SHOW "run jdiag policy to see what is allowed"

/* What the user says about an action, for the audit log. Both may be NULL. */
struct justification {
	const char *reason;
	const char *incident;
};

/* How the user wants a new artifact to be written. */
struct artifact_request {
	bool is_plaintext;
	bool names_recipients;
	int64_t retain_ns; /* 0 for the policy's default */
};

/* `evidence` is an enum evidence or a primary enum profile_kind. */
bool policy_allows_evidence(const struct policy *policy, unsigned evidence);
bool policy_allows_level(const struct policy *policy, enum access_level level);

/* The policy key that forbids a JFR recording, or NULL if one is allowed. */
const char *policy_key_against_jfr(const struct policy *policy);

/* The same for a heap walk. */
const char *policy_key_against_heap_walk(const struct policy *policy);

void policy_check_reason(const struct policy *policy, const char *reason, struct error *err);
void policy_check_justification(const struct policy *policy, const struct justification *given,
				struct error *err);
void policy_check_artifact(const struct policy *policy, const struct artifact_request *request,
			   struct error *err);
void policy_check_evidence(const struct policy *policy, unsigned evidence, struct error *err);

/* `needed_by` names the option or command, for the message. */
void policy_check_level(const struct policy *policy, enum access_level level, const char *needed_by,
			struct error *err);
void policy_check_duration(const struct policy *policy, int64_t duration_ns, struct error *err);

/* `interval` is in the profile's unit; 0 means the default. */
void policy_check_interval(const struct policy *policy, enum profile_kind kind, int64_t interval,
			   struct error *err);

/* An export writes an artifact's content for another program, or for other recipients. */
void policy_check_export(const struct policy *policy, const struct justification *given,
			 struct error *err);

#endif
