/*
 * The redaction rules, and their shared state. Each rule appends the redacted form of a string to
 * `out`. Every rule is idempotent: it does not change its own output.
 */
#ifndef JDIAG_REDACT_RULES_RULES_H
#define JDIAG_REDACT_RULES_RULES_H

#include "policy/pseudonym.h"
#include "redact/rules/allowlist.h"

struct redactor {
	const struct allowlist *allowlist;
	const struct pseudonym_key *key;
	struct buffer out;

	/* The current string, and for each of its bytes whether a pattern removes it. */
	struct span text;
	const bool *removed;	    /* NULL if none does */
	const char *replaced_until; /* the end of the last removed run that was replaced */
};

/* keep_or_replace.c */
void rule_keep(struct redactor *redactor, struct span text);
void rule_pseudonym(struct redactor *redactor, struct span text);

/* Keeps `prefix` and steps over it, if the text begins with it. */
bool keep_prefix(struct redactor *redactor, struct span *text, const char *prefix);

/* name.c */
void rule_name(struct redactor *redactor, struct span text);
void rule_cut_name(struct redactor *redactor, struct span text);

/*
 * Learns from the names that these two rules will get. Call it after all words have been learned.
 */
void rule_name_learn(struct allowlist *allowlist, const struct strings *strings);

/* phrase.c */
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

/* kernel_names.c */
bool is_core_kernel_function(struct span name);

/* open_source.c */

/* Which kinds of code use a string in their frames. */
enum usage {
	USED_BY_OPEN_CODE = 1,
	USED_BY_OTHER_CODE = 2,
};

/*
 * Returns an array with an enum usage for each string, which the caller frees, or NULL if memory
 * ran out. If an application frame shares a name with open-source code, the frame gets that name's
 * pseudonym.
 */
uint8_t *open_source_find_usages(struct redactor *redactor, struct model *model);

void rule_open_code(struct redactor *redactor, enum string_kind kind, unsigned usage,
		    struct span text);

/* jvm_argument.c */
void rule_jvm_argument(struct redactor *redactor, struct span text);

#endif
