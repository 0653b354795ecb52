#include "cli/call.h"

#include "cli/commands.h"
#include "cli/custody/permit.h"
#include "cli/custody/recipients.h"
#include "cli/places.h"

int call_check_text(const char *option, const char *text, struct error *err)
{
	if (text && strlen(text) > CALL_MAX_TEXT_BYTES)
		return error_set(err, ERROR_USAGE, "shorten it", "%s is longer than %d bytes",
				 option, CALL_MAX_TEXT_BYTES);
	return 0;
}

int call_prepare(struct call *call, const char *site_file, struct error *err)
{
	const struct options *options = call->options;
	const struct command *command = options->command;
	if (command->need == NEEDS_NOTHING)
		return 0;
	bool names_one = command->id == COMMAND_POLICY && options->operands.count;
	struct policy *policy = &call->policy;
	if (call_check_text("--reason", options->reason, err) < 0 ||
	    call_check_text("--incident", options->incident, err) < 0 ||
	    policy_load(names_one ? options->operands.words[0] : options->policy, site_file, policy,
			err) < 0 ||
	    recipients_check_policy(policy, err) < 0)
		return -1;

	/* The trail comes first, since the key may be refused. */
	if (trail_init(&call->trail, options, policy, call->console, err) < 0)
		return -1;
	if (command->need == NEEDS_GATE) {
		int found = policy_load_key(policy, places_variable("JDIAG_PSEUDONYM_KEY"), err);
		if (found < 0)
			return -1;
		call->has_lasting_key = found;
	}
	if (permit_options(options, policy, err) < 0)
		return -1;
	return options->no_redact ? policy_keep_everything(policy, err) : 0;
}

void call_deinit(struct call *call)
{
	age_keyring_deinit(&call->identities);
	trail_deinit(&call->trail);
	policy_deinit(&call->policy);
}

int64_t call_retention_ns(const struct call *call)
{
	return call->options->retain_ns ? call->options->retain_ns
					: call->policy.default_retention_ns;
}
