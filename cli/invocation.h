/*
 * One run of a command: its options, the console, the policy, the audit log and the keys. This is
 * where options become the config structs of the modules below cli/.
 */
#ifndef JDIAG_CLI_INVOCATION_H
#define JDIAG_CLI_INVOCATION_H

#include "cli/console.h"
#include "cli/options.h"
#include "input/config.h"

#define INVOCATION_MAX_TEXT_BYTES 4096 /* of the reason, the incident and each label */

#define AUTO_INVOCATION __attribute__((cleanup(invocation_deinit)))

/* It points into itself, so it must not be moved. */
struct invocation {
	const struct options *options;
	struct console *console;
	struct keys keys;

	/* These stay zeroed for a command that needs no policy. */
	struct policy policy;
	bool has_persistent_key; /* pseudonyms are then the same in every capture */
	struct audit_log audit;
};

/*
 * Loads what the command needs, and refuses what the policy does not allow. The caller has set the
 * options and the console. `site_file` is as for policy_load.
 */
int invocation_prepare(struct invocation *invocation, const char *site_file, struct error *err);
void invocation_deinit(struct invocation *invocation);

/* How long a new artifact is kept. */
int64_t invocation_retention_ns(const struct invocation *invocation);

struct artifact_request invocation_artifact_request(const struct invocation *invocation);
struct access_config invocation_access_config(struct invocation *invocation);

/* For reading the operands. It has no `roles`. */
struct input_config invocation_input_config(struct invocation *invocation);

#endif
