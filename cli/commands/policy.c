/* jdiag policy: prints the settings that apply. Loading the policy has validated it. */
#include "cli/commands.h"

int policy_run(struct invocation *invocation, struct error *err)
{
	const struct policy *policy = &invocation->policy;
	AUTO_BUFFER struct buffer out = {0};
	if ((invocation->options->format == FORMAT_JSON ? policy_append_json : policy_append_text)(
		    policy, &out, err) < 0)
		return -1;
	if (policy_site(policy))
		diagnostics_notice(&invocation->console->diag,
				   "jdiag: the site policy " POLICY_SITE_FILE " applies%s",
				   policy->site ? ", and the stricter value is used" : "");
	return console_print(invocation->console, &out, err);
}
