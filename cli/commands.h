/*
 * The table of commands. Each defines NAME_run, in commands/ or, for help and completion, in help/.
 * attach and memory differ only in their rows, and share capture_report.h.
 */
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
	COMMAND_MEMORY,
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

/* What a command does. Shared code tests these flags, and never the command's name. */
enum command_flag {
	COMMAND_USES_POLICY = 1 << 0,	      /* it also gets an audit log */
	COMMAND_REDACTS = 1 << 1,	      /* it needs the policy and its pseudonym key */
	COMMAND_OPERAND_IS_POLICY = 1 << 2,   /* the operand replaces --policy */
	COMMAND_CAPTURES = 1 << 3,	      /* it takes data from a running JVM */
	COMMAND_SAMPLES = 1 << 4,	      /* the capture has profiles */
	COMMAND_ONLY_DUMPS = 1 << 5,	      /* the capture has only thread dumps */
	COMMAND_WRITES_ARTIFACT = 1 << 6,     /* even without -o, except for a histogram */
	COMMAND_EXPORTS = 1 << 7,	      /* the artifacts that it opens, in any format */
	COMMAND_COPIES = 1 << 8,	      /* the artifact that it opens */
	COMMAND_NEEDS_JUSTIFICATION = 1 << 9, /* --reason and --incident, if the policy says so */
	COMMAND_ONLY_MEMORY = 1 << 10,	      /* the capture has only metrics and heap walks */
};

#define COMMAND_CAPTURE_FLAGS (COMMAND_REDACTS | COMMAND_CAPTURES | COMMAND_NEEDS_JUSTIFICATION)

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
	unsigned flags; /* of enum command_flag */

	/* The policy checks that only this command has, as in policy/check.h. May be NULL. */
	void (*check_policy)(const struct options *options, const struct policy *policy,
			     struct error *err);

	/* Returns an exit status; or -1, and main() prints `err` and derives the status from it. */
	int (*run)(struct invocation *invocation, struct error *err);
};

const struct command *command_at(enum command_id id);

/* An unknown name is ERROR_USAGE, with a suggestion. */
int command_find(const char *name, const struct command **command, struct error *err);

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
