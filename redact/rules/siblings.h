/*
 * What the thread names of one capture tell about each other. A pool counts up from 0 or 1, so a
 * number is a counter if the numbers below it are there too. And where one name has a secret, a
 * name that is otherwise the same has one too, even if it is spelled like a known word.
 */
#ifndef JDIAG_REDACT_RULES_SIBLINGS_H
#define JDIAG_REDACT_RULES_SIBLINGS_H

#include "core/span.h"
#include "core/table.h"

/* A number below this is a counter with no other evidence. */
#define SIBLINGS_RANGE 100

struct siblings {
	struct table ranges; /* how many names have one stem, and a final number in one range */
	struct table slots;  /* the places of secrets, by the text around them */
	bool is_settled;
};

void siblings_init(struct siblings *siblings);
void siblings_deinit(struct siblings *siblings);

/* Each name is noted once, and so is each unknown piece of it. */
void siblings_note_name(struct siblings *siblings, struct span name);
void siblings_note_secret(struct siblings *siblings, struct span name, struct span secret);

/* Ends the noting. Until then the questions below are answered with false. */
void siblings_settle(struct siblings *siblings);

/* Whether other names differ from this one only in the final number. */
bool siblings_exist(const struct siblings *siblings, struct span name);

/* Whether they count up to it. */
bool siblings_count_up_to(const struct siblings *siblings, struct span name);

/* Whether other names have a secret in the place of this word. `cut` says the name may go on. */
bool siblings_hide(const struct siblings *siblings, struct span name, struct span word, bool cut);

/* Whether a word only says that this is a thread, or what kind: "pool", "worker", "loader". */
bool is_role(struct span word);

#endif
