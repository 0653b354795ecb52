/* One call of jdiag: what was typed, where to speak, and the policy that is in force. */
#ifndef JDIAG_CLI_INVOCATION_H
#define JDIAG_CLI_INVOCATION_H

#include "cli/console.h"
#include "cli/options.h"
#include "policy/policy.h"
#include "retention/audit_log.h"

#define CALL_MAX_TEXT_BYTES 4096 /* of the reason, the incident and each label */

#define AUTO_INVOCATION __attribute__((cleanup(invocation_deinit)))

struct invocation {
	const struct options *options;
	struct console *console;
	struct policy policy;	 /* zeroed for a command that needs none */
	bool has_persistent_key; /* for pseudonyms */
	struct audit_log audit;
	struct age_keyring identities; /* none until input_open needs them */
};

/*
 * Loads what the command needs, and refuses what the policy does not allow. The options and the
 * console are set already. `site_file` is as for policy_load.
 */
int invocation_prepare(struct invocation *invocation, const char *site_file, struct error *err);
void invocation_deinit(struct invocation *invocation);

/* For how long a new artifact is kept. */
int64_t invocation_retention_ns(const struct invocation *invocation);

/* ERROR_USAGE if the option's text, which may be NULL, is too long. */
int call_check_text(const char *option, const char *text, struct error *err);

#endif
