/*
 * Names of code that an engine has made from the name of a script, a page or a stylesheet. Rules
 * keep the names of classes, but a file may be named after a customer. So the part of such a name
 * that comes from the file is marked, and becomes a pseudonym as the match of a pattern does.
 *
 * Such a class is known by the package that its engine gives it, by a frame whose source file it is
 * named after, or by lying where an engine that the capture shows puts its scripts.
 */
#ifndef JDIAG_REDACT_RULES_SCRIPT_NAMES_H
#define JDIAG_REDACT_RULES_SCRIPT_NAMES_H

#include "redact/rules/allowlist.h"

struct script_names {
	const struct allowlist *allowlist;
	struct table origins; /* what frames and closures tell of a top-level class or a file */
	unsigned places;      /* where the engines that were seen put their scripts */
};

/* Borrows the knowledge. */
void script_names_init(struct script_names *scripts, const struct allowlist *allowlist);
void script_names_deinit(struct script_names *scripts);

/* Adds to what earlier models have shown. Fails without memory, when names could be missed. */
int script_names_learn(struct script_names *scripts, const struct model *model, struct error *err);

/*
 * Sets the marks of the bytes that come from a file's name, and tells whether there are any.
 * `marks` may be NULL.
 */
bool script_names_mark(const struct script_names *scripts, const struct string *string,
		       bool *marks);

#endif
