/* The redacted list of running JVMs, and the choice of one from the PID operand. */
#ifndef JDIAG_CLI_SELECT_JVM_H
#define JDIAG_CLI_SELECT_JVM_H

#include "cli/commands.h"
#include "redact/gate.h"

#define AUTO_JVM_LIST __attribute__((cleanup(jvm_list_deinit)))

struct jvm_list {
	struct capture *capture; /* holds the text of `jvms` */
	struct table jvms;	 /* struct discovered_jvm */
};

/* Lists those with `part` in the name of their main class or jar, or all for NULL. */
int jvm_list_init(struct jvm_list *list, const char *part, const struct policy *policy,
		  struct error *err);
void jvm_list_deinit(struct jvm_list *list);

void jvm_list_append_table(const struct jvm_list *list, struct buffer *out);

/* If the operand matches several JVMs, it lists them on standard error and fails. */
int select_jvm(const struct options *options, const struct policy *policy, struct console *console,
	       int *pid, struct error *err);

#endif
