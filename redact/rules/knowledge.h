/* What is known to be harmless in one capture: the policy's words, and what the capture shows. */
#ifndef JDIAG_REDACT_RULES_KNOWLEDGE_H
#define JDIAG_REDACT_RULES_KNOWLEDGE_H

#include "policy/policy.h"
#include "redact/rules/siblings.h"

struct knowledge {
	const struct vocabulary *listed; /* the policy's */
	const enum rule *rules;		 /* the same */
	struct vocabulary learnt;	 /* WORD_DISCLOSED and WORD_BEGINNING */
	struct table literals;		 /* struct span, into `listed` */
	struct siblings siblings;	 /* see name_learn */
	bool has_beginnings;
};

/* Borrows the policy. What does not fit in memory stays unknown, and so is redacted. */
void knowledge_init(struct knowledge *knowledge, const struct policy *policy);

/* Takes note of one string of the capture. */
void knowledge_learn(struct knowledge *knowledge, enum string_kind kind, struct span text);
void knowledge_deinit(struct knowledge *knowledge);

/* The lists that a word or its stem is on. A stem vouches for the word, not for a number after. */
uint32_t knowledge_of_word(const struct knowledge *knowledge, struct span word);

/* Steps over one of the policy's literals, if the text begins with one. */
bool knowledge_take_literal(const struct knowledge *knowledge, struct span *text);

/* Whether a class, a package or a module is the JDK's or open-source code, by its name. */
bool knowledge_is_open(const struct knowledge *knowledge, struct span name);

/* Whether it is a proxy or the like, which has the methods of another class or interface. */
bool is_generated_for_another(struct span class);

#endif
