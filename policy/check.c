#include "policy/check.h"

#include "core/clock.h"
#include "core/model/profile_kinds.h"
#include "core/size.h"
#include "core/text.h"

bool policy_allows_evidence(const struct policy *policy, unsigned evidence)
{
	return policy->evidence & 1U << evidence;
}

bool policy_allows_level(const struct policy *policy, enum access_level level)
{
	return policy->levels & 1U << level;
}

/* A recording contains samples of several profiles, at intervals that jdiag does not choose. */
const char *policy_key_against_jfr(const struct policy *policy)
{
	if (!policy_allows_evidence(policy, EVIDENCE_JFR))
		return "allow.signals";
	FOR_EACH_PRIMARY_PROFILE (kind)
		if (profile_kinds[kind].is_in_jfr && !policy_allows_evidence(policy, kind))
			return "allow.signals";
	FOR_EACH_PRIMARY_PROFILE (kind)
		if (policy->min_intervals[kind] > profile_kinds[kind].jfr_interval)
			return profile_kinds[kind].interval_policy_key;
	return policy_allows_level(policy, LEVEL_ATTACH) ? NULL : "allow.levels";
}

/* A walk tells all that a histogram does, and it reads the JVM's memory. */
const char *policy_key_against_heap_walk(const struct policy *policy)
{
	if (!policy->allow_heap_walk)
		return "allow.heap_walk";
	if (!policy_allows_evidence(policy, EVIDENCE_HISTOGRAM))
		return "allow.signals";
	return policy_allows_level(policy, LEVEL_OUTSIDE) ? NULL : "allow.levels";
}

void policy_check_reason(const struct policy *policy, const char *reason, struct error *err)
{
	if (policy->require_reason && text_is_blank(reason))
		policy_refuse(policy, "require.reason", "add --reason TEXT", err,
			      "requires a reason");
}

void policy_check_justification(const struct policy *policy, const struct justification *given,
				struct error *err)
{
	policy_check_reason(policy, given->reason, err);
	if (policy->require_incident && text_is_blank(given->incident))
		policy_refuse(policy, "require.incident", "add --incident ID", err,
			      "requires an incident id");
}

/* A policy that says anything about recipients implies encryption. */
static const char *key_against_plaintext(const struct policy *policy)
{
	if (!policy->allow_plaintext)
		return "allow.plaintext";
	if (policy->require_recipient)
		return "require.recipient";
	for (; policy; policy = policy->site) {
		if (policy->always_recipients.count)
			return "recipients.always";
		if (policy->only_recipients.count)
			return "recipients.only";
	}
	return NULL;
}

void policy_check_artifact(const struct policy *policy, const struct artifact_request *request,
			   struct error *err)
{
	const char *key = key_against_plaintext(policy);
	if (request->is_plaintext && key)
		policy_refuse(policy, key, "leave out --plaintext", err,
			      "does not allow unencrypted artifacts");

	bool has_recipient = request->names_recipients || policy->always_recipients.count ||
			     (policy->site && policy->site->always_recipients.count);
	if (policy->require_recipient && !has_recipient)
		policy_refuse(policy, "require.recipient", "add -r KEY or -R FILE", err,
			      "requires a recipient");

	char limit[CLOCK_TEXT_BYTES];
	if (policy->max_retention_ns && request->retain_ns > policy->max_retention_ns)
		policy_refuse(policy, "retention.longest", "lower --retain", err,
			      "keeps an artifact for %s at most",
			      clock_format_duration(policy->max_retention_ns, limit));
}

void policy_check_evidence(const struct policy *policy, unsigned evidence, struct error *err)
{
	if (!policy_allows_evidence(policy, evidence))
		policy_refuse(policy, "allow.signals", POLICY_NEXT_SHOW, err,
			      "does not allow \"%s\"", evidence_name(evidence));
}

void policy_check_level(const struct policy *policy, enum access_level level, const char *needed_by,
			struct error *err)
{
	if (!policy_allows_level(policy, level))
		policy_refuse(policy, "allow.levels", POLICY_NEXT_SHOW, err,
			      "does not allow the access level \"%s\", which %s needs",
			      access_level_name(level), needed_by);
}

void policy_check_duration(const struct policy *policy, int64_t duration_ns, struct error *err)
{
	char limit[CLOCK_TEXT_BYTES];
	if (policy->max_capture_ns && duration_ns > policy->max_capture_ns)
		policy_refuse(policy, "limits.duration", "ask for less time", err,
			      "allows a capture of %s at most",
			      clock_format_duration(policy->max_capture_ns, limit));
}

void policy_check_interval(const struct policy *policy, enum profile_kind kind, int64_t interval,
			   struct error *err)
{
	const struct profile_descriptor *descriptor = &profile_kinds[kind];
	int64_t minimum = policy->min_intervals[kind];
	if (!interval || interval >= minimum)
		return;
	char limit[CLOCK_TEXT_BYTES];
	policy_refuse(policy, descriptor->interval_policy_key,
		      "give a longer interval, or leave the option out", err,
		      "allows no --%s-interval below %s", evidence_name(kind),
		      descriptor->unit == WEIGHT_BYTES ? size_format(minimum, limit)
						       : clock_format_duration(minimum, limit));
}

void policy_check_export(const struct policy *policy, const struct justification *given,
			 struct error *err)
{
	if (policy->allow_export)
		policy_check_justification(policy, given, err);
	else
		policy_refuse(policy, "allow.export",
			      "read the artifact with jdiag report, as text, JSON or HTML", err,
			      "does not allow export");
}
