/*
 * The words that are safe to show in one capture: the policy's words, and words from class and
 * method names that the capture shows anyway.
 */
#ifndef JDIAG_REDACT_RULES_ALLOWLIST_H
#define JDIAG_REDACT_RULES_ALLOWLIST_H

#include "policy/policy.h"
#include "redact/rules/similar_names.h"

struct allowlist {
	const struct vocabulary *listed;    /* the policy's */
	const enum redaction_rule *rules;   /* the policy's */
	struct vocabulary learned;	    /* WORD_FROM_CODE and WORD_PREFIX */
	struct table literals;		    /* struct span, into `listed` */
	struct similar_names similar_names; /* see rule_name_learn */
	bool has_prefixes;
};

/* Borrows the policy. If memory runs out, a word stays unknown, and so it is redacted. */
void allowlist_init(struct allowlist *allowlist, const struct policy *policy);

/* Learns from one string of the capture. */
void allowlist_learn(struct allowlist *allowlist, enum string_kind kind, struct span text);
void allowlist_deinit(struct allowlist *allowlist);

/*
 * The lists that a word or its stem is on. A listed stem allows the word, but not a number after
 * it.
 */
uint32_t allowlist_find_word(const struct allowlist *allowlist, struct span word);

/* Steps over one of the policy's literals, if the text begins with one. */
bool allowlist_take_literal(const struct allowlist *allowlist, struct span *text);

/* Whether a class, a package or a module is the JDK's or open-source code, by its name. */
bool allowlist_is_open_source(const struct allowlist *allowlist, struct span name);

/* Whether it is a proxy or the like, which has the methods of another class or interface. */
bool is_generated_for_another(struct span class);

#endif
