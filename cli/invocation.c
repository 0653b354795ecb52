#include "cli/invocation.h"

#include "cli/commands.h"
#include "cli/request.h"
#include "core/environment.h"
#include "retention/recipients.h"

int call_check_text(const char *option, const char *text, struct error *err)
{
	if (text && strlen(text) > CALL_MAX_TEXT_BYTES)
		return error_set(err, ERROR_USAGE, "shorten it", "%s is longer than %d bytes",
				 option, CALL_MAX_TEXT_BYTES);
	return 0;
}

int invocation_prepare(struct invocation *invocation, const char *site_file, struct error *err)
{
	const struct options *options = invocation->options;
	const struct command *command = options->command;
	if (command->need == NEEDS_NOTHING)
		return 0;
	bool names_one = command->id == COMMAND_POLICY && options->operands.count;
	struct policy *policy = &invocation->policy;
	if (call_check_text("--reason", options->reason, err) < 0 ||
	    call_check_text("--incident", options->incident, err) < 0 ||
	    policy_load(names_one ? options->operands.words[0] : options->policy, site_file, policy,
			err) < 0 ||
	    recipients_check_policy(policy, err) < 0)
		return -1;

	/* The trail comes first, since the key may be refused. */
	if (audit_log_init(&invocation->audit, options, policy, invocation->console, err) < 0)
		return -1;
	if (command->need == NEEDS_PSEUDONYM_KEY) {
		int found = policy_load_key(policy, environment_get("JDIAG_PSEUDONYM_KEY"), err);
		if (found < 0)
			return -1;
		invocation->has_persistent_key = found;
	}
	if (permit_options(options, policy, err) < 0)
		return -1;
	return options->no_redact ? policy_keep_everything(policy, err) : 0;
}

void invocation_deinit(struct invocation *invocation)
{
	age_keyring_deinit(&invocation->identities);
	audit_log_deinit(&invocation->audit);
	policy_deinit(&invocation->policy);
}

int64_t invocation_retention_ns(const struct invocation *invocation)
{
	return invocation->options->retain_ns ? invocation->options->retain_ns
					      : invocation->policy.default_retention_ns;
}
