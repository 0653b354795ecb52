/* One call of jdiag: what was typed, where to speak, and the policy that is in force. */
#ifndef JDIAG_CLI_CALL_H
#define JDIAG_CLI_CALL_H

#include "cli/console.h"
#include "cli/custody/trail.h"
#include "cli/options.h"
#include "redact/policy.h"

#define CALL_MAX_TEXT_BYTES 4096 /* of the reason, the incident and each label */

#define AUTO_CALL __attribute__((cleanup(call_deinit)))

struct call {
	const struct options *options;
	struct console *console;
	struct policy policy; /* zeroed for a command that needs none */
	bool has_lasting_key; /* for pseudonyms */
	struct trail trail;
	struct age_keyring identities; /* none until input_open needs them */
};

/*
 * Loads what the command needs, and refuses what the policy does not allow. The options and the
 * console are set already. `site_file` is as for policy_load.
 */
int call_prepare(struct call *call, const char *site_file, struct error *err);
void call_deinit(struct call *call);

/* For how long a new artifact is kept. */
int64_t call_retention_ns(const struct call *call);

/* ERROR_USAGE if the option's text, which may be NULL, is too long. */
int call_check_text(const char *option, const char *text, struct error *err);

#endif
