/* The table of commands. Each has a file in commands/, which defines NAME_run. */
#ifndef JDIAG_CLI_COMMANDS_H
#define JDIAG_CLI_COMMANDS_H

#include "cli/invocation.h"

#define HELP_TAGLINE "evidence from a running JVM that is safe to put in a ticket"

enum exit_status {
	STATUS_DONE = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_PARTIAL = 3,
	STATUS_REFUSED = 4,
	STATUS_FOUND = 5, /* --fail-on was met */
};

enum command_id {
	COMMAND_ATTACH,
	COMMAND_THREADDUMP,
	COMMAND_HEAPDUMP,
	COMMAND_WATCH,
	COMMAND_PS,
	COMMAND_DOCTOR,
	COMMAND_REPORT,
	COMMAND_DIFF,
	COMMAND_PUSH,
	COMMAND_REDACT,
	COMMAND_KEYGEN,
	COMMAND_INSPECT,
	COMMAND_EXTRACT,
	COMMAND_PRUNE,
	COMMAND_HOLD,
	COMMAND_AUDIT,
	COMMAND_POLICY,
	COMMAND_PSEUDONYM,
	COMMAND_COMPLETION,
	COMMAND_HELP,
	COMMAND_COUNT,
};

struct example {
	const char *line; /* what follows "jdiag"; NULL ends a list */
	const char *purpose;
};

/* What invocation_prepare loads for a command. */
enum command_need {
	NEEDS_PSEUDONYM_KEY, /* the policy, and its pseudonym key */
	NEEDS_POLICY,
	NEEDS_NOTHING,
};

struct command {
	enum command_id id;
	const char *name;
	const char *summary;
	const char *usage;   /* what follows the name */
	const char *operand; /* "FILE" */
	size_t min_operands;
	size_t max_operands;
	const char *description;
	const struct example *examples;
	enum command_need need;

	/* Returns an exit status, or -1 for main() to print `err` and pick the status from it. */
	int (*run)(struct invocation *invocation, struct error *err);
};

const struct command *command_at(enum command_id id);

/* An unknown name is ERROR_USAGE, with a suggestion. */
int command_find(const char *name, const struct command **command, struct error *err);

int attach_run(struct invocation *invocation, struct error *err);
int threaddump_run(struct invocation *invocation, struct error *err);
int heapdump_run(struct invocation *invocation, struct error *err);
int watch_run(struct invocation *invocation, struct error *err);
int push_run(struct invocation *invocation, struct error *err);
int ps_run(struct invocation *invocation, struct error *err);
int doctor_run(struct invocation *invocation, struct error *err);
int report_run(struct invocation *invocation, struct error *err);
int diff_run(struct invocation *invocation, struct error *err);
int redact_run(struct invocation *invocation, struct error *err);
int keygen_run(struct invocation *invocation, struct error *err);
int inspect_run(struct invocation *invocation, struct error *err);
int extract_run(struct invocation *invocation, struct error *err);
int prune_run(struct invocation *invocation, struct error *err);
int hold_run(struct invocation *invocation, struct error *err);
int audit_run(struct invocation *invocation, struct error *err);
int policy_run(struct invocation *invocation, struct error *err);
int pseudonym_run(struct invocation *invocation, struct error *err);
int completion_run(struct invocation *invocation, struct error *err);
int help_run(struct invocation *invocation, struct error *err);

/* For --help and --version. Without a command, the help is the overview. */
int help_print(const struct command *command, struct console *console, struct error *err);
int help_print_version(struct console *console, struct error *err);

#endif
