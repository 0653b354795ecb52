#include "retention/reseal.h"

#include <sys/param.h>

#include "redact/recording.h"

static int redact_recording(const struct artifact *artifact, struct gate *gate, struct buffer *out,
			    struct error *err)
{
	const struct member *member = artifact_find(artifact, RECORDING_MEMBER);
	if (!member)
		return 0;
	struct buffer_sink to = sink_to_buffer(out);
	AUTO_MEMBER_READER struct member_reader reader;
	if (member_reader_init(&reader, &artifact->members, member, true, err) < 0 ||
	    recording_redact(&reader.source, gate, true, &to.sink, &(struct jfr_stats){0}, err) < 0)
		return error_prefix(err, RECORDING_MEMBER);
	return 0;
}

int reseal_load(const struct artifact *original, const struct policy *policy,
		struct capture **capture, struct buffer *recording, struct error *err)
{
	if (artifact_find(original, HISTOGRAM_MEMBER))
		return error_set(err, ERROR_UNSUPPORTED,
				 "take the histogram again, with this policy and these recipients",
				 "an artifact with a histogram cannot be copied");
	AUTO_GATE struct gate gate;
	gate_init(&gate, policy);
	if (artifact_load(original, capture, err) < 0 || gate_redact_again(&gate, capture, err) < 0)
		return -1;
	return redact_recording(original, &gate, recording, err);
}

void reseal_set_label(struct seal *seal, const struct retention_label *original,
		      const struct capture *capture)
{
	const struct policy *policy = seal->config.policy;
	int64_t age_ns = MAX(clock_unix_ns() - original->created_unix_ns, 0);
	int64_t asked_ns = seal->config.retain_ns;
	int64_t retain_ns = age_ns + (asked_ns ? asked_ns : policy->default_retention_ns);
	if (policy->max_retention_ns)
		retain_ns = MIN(retain_ns, policy->max_retention_ns);
	bool sets_class = policy->has_own_class || (policy->site && policy->site->has_own_class);
	struct retention_label label =
		retention_label_for(capture_model(capture),
				    sets_class ? policy->data_class : original->class, retain_ns);
	label.expires_unix_ns = MIN(label.expires_unix_ns, original->expires_unix_ns);
	seal->copy_label = label;

	char date[CLOCK_TEXT_BYTES];
	clock_format_utc(label.expires_unix_ns, date);
	if (retention_label_is_expired(&label, clock_unix_ns()))
		diagnostics_warn(seal->config.diag,
				 "whoever receives it must run jdiag hold before jdiag opens it",
				 "the copy cannot be kept for longer, and expired on %s", date);
	else if (asked_ns &&
		 label.expires_unix_ns < label.created_unix_ns + age_ns + asked_ns - NS_PER_SECOND)
		diagnostics_warn(seal->config.diag, NULL,
				 "--retain was shortened: the copy cannot be kept past %s", date);
}
