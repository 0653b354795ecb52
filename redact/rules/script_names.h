/*
 * Finds class names that a script engine derived from the file name of a script, a page or a
 * stylesheet. The rules keep class names, but a file can be named after a customer. So the part
 * that comes from the file name is marked, and becomes a pseudonym like the match of a pattern.
 *
 * Such a class is recognised in three ways: by the package that its engine gives it, by a frame
 * whose source file has the same name, or by being in a kind of package where an engine in this
 * capture puts its scripts.
 */
#ifndef JDIAG_REDACT_RULES_SCRIPT_NAMES_H
#define JDIAG_REDACT_RULES_SCRIPT_NAMES_H

#include "redact/rules/allowlist.h"

struct script_names {
	const struct allowlist *allowlist;
	struct table origins; /* the evidence about each top-level class and file */
	unsigned locations;   /* where the engines that were seen put their scripts */
};

/* Borrows the allow-list. */
void script_names_init(struct script_names *scripts, const struct allowlist *allowlist);
void script_names_deinit(struct script_names *scripts);

/*
 * Adds to what was learned from earlier models. Fails if memory runs out, as a name could then
 * leak.
 */
int script_names_learn(struct script_names *scripts, const struct model *model, struct error *err);

/*
 * Sets the marks of the bytes that come from a file's name, and tells whether there are any.
 * `marks` may be NULL.
 */
bool script_names_mark(const struct script_names *scripts, const struct string *string,
		       bool *marks);

#endif
