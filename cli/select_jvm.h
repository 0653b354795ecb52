/* The JVMs in sight, as they may be shown; and picking one of them. */
#ifndef JDIAG_CLI_SELECT_JVM_H
#define JDIAG_CLI_SELECT_JVM_H

#include "cli/commands.h"
#include "redact/gate.h"

#define AUTO_LISTING __attribute__((cleanup(listing_deinit)))

struct listing {
	struct capture *capture; /* holds the text of `jvms` */
	struct table jvms;	 /* struct discovered_jvm */
};

/* Lists those with `part` in the name of their main class or jar, or all for NULL. */
int listing_init(struct listing *listing, const char *part, const struct policy *policy,
		 struct error *err);
void listing_deinit(struct listing *listing);

void listing_append_table(const struct listing *listing, struct buffer *out);

/* From the PID operand. If it fits several JVMs, shows them on standard error, and fails. */
int select_jvm(const struct options *options, const struct policy *policy, struct console *console,
	       int *pid, struct error *err);

#endif
