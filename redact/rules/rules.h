/*
 * The allow-list rules, and what they share during one pass of the gate. Each rule appends to
 * `out` what may be shown of a text, and changes nothing in a text that it has produced.
 */
#ifndef JDIAG_REDACT_RULES_RULES_H
#define JDIAG_REDACT_RULES_RULES_H

#include "policy/pseudonym.h"
#include "redact/rules/allowlist.h"

struct redactor {
	const struct allowlist *allowlist;
	const struct pseudonym_key *key;
	struct buffer out;

	/* The text at hand, and for each of its bytes whether a pattern removes it. */
	struct span text;
	const bool *removed;	    /* NULL if none does */
	const char *replaced_until; /* the end of the last such stretch that has its pseudonym */
};

/* basic.c */
void rule_keep(struct redactor *redactor, struct span text);
void rule_pseudonym(struct redactor *redactor, struct span text);

/* Keeps `prefix` and steps over it, if the text begins with it. */
bool keep_prefix(struct redactor *redactor, struct span *text, const char *prefix);

/* name.c */
void rule_name(struct redactor *redactor, struct span text);
void rule_cut_name(struct redactor *redactor, struct span text);

/* Notes the names that these two rules will get, once all words of the model are known. */
void rule_name_learn(struct allowlist *allowlist, const struct strings *strings);

/* wording.c */
void rule_words(struct redactor *redactor, struct span text);
void rule_version(struct redactor *redactor, struct span text);
void rule_module(struct redactor *redactor, struct span text);

/* Whether the text is like "libz.so.1" or "jdk-21.0.2+13": listed software and its version. */
bool is_software_name(const struct redactor *redactor, struct span text);

/* path.c */
void rule_path(struct redactor *redactor, struct span text);
void rule_source_file(struct redactor *redactor, struct span text);
void rule_main(struct redactor *redactor, struct span text);

/* Whether the text is like "pkg.Main", and not like "main.jar". */
bool is_class_name(const struct redactor *redactor, struct span text);

/* Makes one pseudonym of a file's name, and keeps a listed extension. */
void hide_file_name(struct redactor *redactor, struct span name);

/* open_code.c */

/* What the frames that use a string say of it. */
enum usage {
	USED_BY_OPEN_CODE = 1,
	USED_BY_OTHER_CODE = 2,
};

/*
 * Returns an enum usage for each string, to be freed; or NULL without memory. A frame of other code
 * that shares a name with open code is given that name's pseudonym.
 */
uint8_t *open_source_find_usages(struct redactor *redactor, struct model *model);

void rule_open_code(struct redactor *redactor, enum string_kind kind, unsigned usage,
		    struct span text);

/* argument.c */
void rule_jvm_argument(struct redactor *redactor, struct span text);

#endif
