/* No member is copied: each is made again from what has come through the gate. */
#include "retention/reseal.h"

#include <sys/param.h>

#include "cli/capture.h"
#include "input/load.h"
#include "retention/access.h"

/* The time to keep it counts from now, but never runs past the original's or the policy's. */
static struct retention_label label_of_copy(const struct invocation *invocation,
					    const struct artifact *original,
					    const struct model *model)
{
	const struct policy *policy = &invocation->policy;
	int64_t age_ns = MAX(clock_unix_ns() - original->label.created_unix_ns, 0);
	int64_t asked_ns = invocation->options->retain_ns;
	int64_t retain_ns = age_ns + (asked_ns ? asked_ns : policy->default_retention_ns);
	if (policy->longest_retention_ns)
		retain_ns = MIN(retain_ns, policy->longest_retention_ns);
	bool sets_class = policy->has_own_class || (policy->site && policy->site->has_own_class);
	struct retention_label label = retention_label_for(
		model, sets_class ? policy->data_class : original->label.class, retain_ns);
	label.expires_unix_ns = MIN(label.expires_unix_ns, original->label.expires_unix_ns);

	char date[CLOCK_TEXT_BYTES];
	clock_format_utc(label.expires_unix_ns, date);
	if (retention_label_is_expired(&label, clock_unix_ns()))
		diagnostics_warn(&invocation->console->diag,
				 "its reader needs a hold to open it with jdiag",
				 "the copy cannot be kept for longer, and expired on %s", date);
	else if (asked_ns &&
		 label.expires_unix_ns < label.created_unix_ns + age_ns + asked_ns - NS_PER_SECOND)
		diagnostics_warn(&invocation->console->diag, NULL,
				 "--retain is cut short: the copy cannot be kept past %s", date);
	return label;
}

static int redact_recording(const struct artifact *artifact, struct gate *gate, struct buffer *out,
			    struct error *err)
{
	const struct tar_member *member = tar_find(&artifact->members, RECORDING_MEMBER);
	if (!member)
		return 0;
	struct fd_source stored = source_of(member->bytes, member->size, -1);
	AUTO_GZIP_SOURCE struct gzip_source gzip = {0};
	if (gzip_source_init(&gzip, &stored.source, err) < 0 ||
	    capturing_redact_recording(&gzip.source, gate, out, err) < 0)
		return error_prefix(err, RECORDING_MEMBER);
	return 0;
}

static int load(struct invocation *invocation, const struct artifact *artifact,
		struct capture **capture, struct buffer *recording, struct error *err)
{
	if (tar_find(&artifact->members, HISTOGRAM_MEMBER))
		return error_set(err, ERROR_UNSUPPORTED,
				 "take it again, with this policy and these recipients",
				 "a histogram cannot be resealed");
	AUTO_GATE struct gate gate;
	gate_init(&gate, &invocation->policy);
	if (artifact_load(artifact, capture, err) < 0 || gate_redact_again(&gate, capture, err) < 0)
		return -1;
	return redact_recording(artifact, &gate, recording, err);
}

int resealing_run(struct invocation *invocation, struct input_file *file, struct error *err)
{
	const char *path = invocation->options->operands.words[0];
	AUTO_ARTIFACT struct artifact artifact = {0};
	AUTO_SEAL struct seal seal = {0};
	AUTO_ROLES struct roles roles = {0};
	if (input_open(invocation, path, file, &artifact, err) < 0 ||
	    load_knowledge(invocation->options, &roles, err) < 0 ||
	    seal_prepare(&seal, invocation, SEAL_CAPTURE, err) < 0 ||
	    opening_record(invocation, "to reseal", err) < 0)
		return -1;

	AUTO_CAPTURE struct capture *capture = NULL;
	AUTO_BUFFER struct buffer recording = {0}, receipt = {0};
	if (load(invocation, &artifact, &capture, &recording, err) < 0)
		return error_prefix(err, "%s", input_name(path));
	seal.copied = label_of_copy(invocation, &artifact, capture_model(capture));
	AUTO_ANALYSIS_MEMBERS struct analysis_members analysis = {&roles, .wants_page = true};
	if (capturing_seal(&seal, capture, &recording, &analysis, err) < 0)
		return -1;
	capturing_append_summary(&seal, capture, &receipt);
	console_print_stderr(invocation->console, &receipt);
	return analysis.has_verdict ? STATUS_DONE : STATUS_PARTIAL;
}
