/*
 * Names of code that an engine has made from the name of a script, a page or a stylesheet. Rules
 * keep the names of classes, but a file may be named after a customer. So the part of such a name
 * that comes from the file is marked, and becomes a pseudonym as the match of a pattern does.
 *
 * Such a class is known by the package that its engine gives it, by a frame whose source file it is
 * named after, or by lying where an engine that the capture shows puts its scripts.
 */
#ifndef JDIAG_REDACT_RULES_SCRIPTS_H
#define JDIAG_REDACT_RULES_SCRIPTS_H

#include "redact/rules/knowledge.h"

struct scripts {
	const struct knowledge *knowledge;
	struct table origins; /* what frames and closures tell of a top-level class or a file */
	unsigned places;      /* where the engines that were seen put their scripts */
};

/* Borrows the knowledge. */
void scripts_init(struct scripts *scripts, const struct knowledge *knowledge);
void scripts_deinit(struct scripts *scripts);

/* Adds to what earlier models have shown. Fails without memory, when names could be missed. */
int scripts_learn(struct scripts *scripts, const struct model *model, struct error *err);

/*
 * Sets the marks of the bytes that come from a file's name, and tells whether there are any.
 * `marks` may be NULL.
 */
bool scripts_mark(const struct scripts *scripts, const struct string *string, bool *marks);

#endif
