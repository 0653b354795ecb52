#include "cli/invocation.h"

#include <string.h>

#include "cli/commands.h"
#include "cli/request.h"
#include "collectors/kubernetes.h"
#include "core/environment.h"
#include "retention/recipients.h"

static const struct {
	const char *name; /* in the audit log */
	bool is_export;
} formats[] = {
	[FORMAT_TEXT] = {"text", false},       [FORMAT_JSON] = {"json", false},
	[FORMAT_FOLDED] = {"folded", true},    [FORMAT_PPROF] = {"pprof", true},
	[FORMAT_THREADS] = {"threads", false}, [FORMAT_SUMMARY] = {"summary", false},
	[FORMAT_JFR] = {"jfr", true},	       [FORMAT_HTML] = {"html", false},
};

static int check_length(const char *option, const char *text, struct error *err)
{
	if (text && strlen(text) > INVOCATION_MAX_TEXT_BYTES)
		return error_set(err, ERROR_USAGE, "shorten it", "%s is longer than %d bytes",
				 option, INVOCATION_MAX_TEXT_BYTES);
	return 0;
}

static int check_lengths(const struct options *options, struct error *err)
{
	for (size_t i = 0; i < options->labels.count; i++)
		if (check_length("--label", options->labels.words[i], err) < 0)
			return -1;
	if (check_length("--reason", options->reason, err) < 0)
		return -1;
	return check_length("--incident", options->incident, err);
}

static int init_audit_log(struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	const struct audit_config config = {
		.policy = &invocation->policy,
		.diag = &invocation->console->diag,
		.stderr_sink = &invocation->console->err,
		.command = options->command->name,
		.reason = options->reason,
		.incident = options->incident,
		.destinations = options->audit,
	};
	return audit_log_init(&invocation->audit, &config, err);
}

int invocation_prepare(struct invocation *invocation, const char *site_file, struct error *err)
{
	const struct options *options = invocation->options;
	unsigned flags = options->command->flags;
	invocation->keys =
		(struct keys){options->identities, options->recipients, options->recipient_files,
			      .is_home_ephemeral = kubernetes_is_ephemeral()};
	if (!(flags & (COMMAND_USES_POLICY | COMMAND_REDACTS)))
		return 0;

	const char *source = flags & COMMAND_OPERAND_IS_POLICY && options->operands.count
				     ? options->operands.words[0]
				     : options->policy;
	struct policy *policy = &invocation->policy;
	if (check_lengths(options, err) < 0 || policy_load(source, site_file, policy, err) < 0 ||
	    recipients_check_policy(policy, err) < 0)
		return -1;

	/* The audit log comes first, so that it records a refusal of the pseudonym key. */
	if (init_audit_log(invocation, err) < 0)
		return -1;
	if (flags & COMMAND_REDACTS) {
		int found = policy_load_key(policy, environment_get("JDIAG_PSEUDONYM_KEY"), err);
		if (found < 0)
			return -1;
		invocation->has_persistent_key = found;
	}
	if (request_check(invocation, err) < 0)
		return -1;
	return options->no_redact ? policy_keep_everything(policy, err) : 0;
}

void invocation_deinit(struct invocation *invocation)
{
	keys_deinit(&invocation->keys);
	audit_log_deinit(&invocation->audit);
	policy_deinit(&invocation->policy);
}

int64_t invocation_retention_ns(const struct invocation *invocation)
{
	return invocation->options->retain_ns ? invocation->options->retain_ns
					      : invocation->policy.default_retention_ns;
}

struct artifact_request invocation_artifact_request(const struct invocation *invocation)
{
	return (struct artifact_request){
		.is_plaintext = invocation->options->plaintext,
		.names_recipients = keys_names_recipients(&invocation->keys),
		.retain_ns = invocation->options->retain_ns,
	};
}

static enum access_purpose access_purpose_of(const struct options *options)
{
	if (options->command->flags & COMMAND_COPIES)
		return ACCESS_COPY;
	bool exports =
		options->command->flags & COMMAND_EXPORTS || formats[options->format].is_export;
	return exports ? ACCESS_EXPORT : ACCESS_READ;
}

struct access_config invocation_access_config(struct invocation *invocation)
{
	const struct options *options = invocation->options;
	return (struct access_config){
		.policy = &invocation->policy,
		.audit = &invocation->audit,
		.diag = &invocation->console->diag,
		.keys = &invocation->keys,
		.purpose = access_purpose_of(options),
		.justification = {options->reason, options->incident},
		.copy = invocation_artifact_request(invocation),
	};
}

/* Folded stacks need only a small part of a recording, which is several times faster to read. */
static struct jfr_import_options jfr_options_of(const struct options *options)
{
	struct jfr_import_options jfr = {0};
	if (options->format != FORMAT_FOLDED || options->fail_on)
		return jfr;
	jfr.only_stacks = !options->from_ns && options->to_ns == INT64_MAX &&
			  options->profile != PROFILE_HOLDER;
	jfr.only_first_profile = options->profile == PROFILE_COUNT;
	if (options->profile != PROFILE_COUNT && options->profile != PROFILE_HOLDER)
		jfr.skipped_profiles = ~(1U << options->profile);
	return jfr;
}

struct input_config invocation_input_config(struct invocation *invocation)
{
	const struct options *options = invocation->options;
	return (struct input_config){
		.access = invocation_access_config(invocation),
		.audit_what = formats[options->format].name,
		.paths = options->operands,
		.since = options->since,
		.until = options->until,
		.selectors = options->selectors,
		.thread_pattern = options->thread,
		.profile = options->profile == PROFILE_COUNT ? PROFILE_CPU
							     : (enum profile_kind)options->profile,
		.jfr = jfr_options_of(options),
	};
}
