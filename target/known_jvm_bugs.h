/*
 * The deny-list: JDK versions on which an action, such as AsyncGetCallTrace, can crash, hang or
 * slow the JVM. docs/safety.md has the same table. All functions are pure.
 */
#ifndef JDIAG_TARGET_KNOWN_JVM_BUGS_H
#define JDIAG_TARGET_KNOWN_JVM_BUGS_H

#include "target/actions.h"

struct jvm_bug {
	enum action action;
	struct java_version first, last;
	unsigned conditions; /* enum bug_condition; all of them must hold */
	bool is_tolerable;   /* rare or mild: the action is taken if the user asks for it by name */
	const char *reason;
};

/* NULL after the last. */
const struct jvm_bug *known_jvm_bugs_row(size_t index);

/* The bug that forbids the action in this JVM, or NULL. */
const struct jvm_bug *known_jvm_bugs_find(const struct target_probe *probe, enum action action,
					  bool is_named);

#endif
