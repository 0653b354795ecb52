/*
 * Compares the thread names of one capture. A pool counts up from 0 or 1, so a number is a counter
 * if the lower numbers occur too. And if one name has a secret at some position, a name that is
 * otherwise the same has a secret there too, even if it is a known word.
 */
#ifndef JDIAG_REDACT_RULES_SIMILAR_NAMES_H
#define JDIAG_REDACT_RULES_SIMILAR_NAMES_H

#include "core/span.h"
#include "core/table.h"

/* A number below this is a counter with no other evidence. */
#define COUNTER_RANGE 100

struct similar_names {
	struct table ranges; /* how many names have one stem, and a final number in one range */
	struct table slots;  /* the places of secrets, by the text around them */
	bool is_finished;
};

void similar_names_init(struct similar_names *similar_names);
void similar_names_deinit(struct similar_names *similar_names);

/* Add each name once, and each unknown piece of it once. */
void similar_names_add(struct similar_names *similar_names, struct span name);
void similar_names_add_secret(struct similar_names *similar_names, struct span name,
			      struct span secret);

/* Call this after the last name. Until then, the functions below return false. */
void similar_names_finish(struct similar_names *similar_names);

/* Whether other names differ from this one only in the final number. */
bool similar_names_exist(const struct similar_names *similar_names, struct span name);

/* Whether similar names count up to this name's final number. */
bool similar_names_count_up_to(const struct similar_names *similar_names, struct span name);

/*
 * Whether other names have a secret in the place of this word. `cut` means that the name may be
 * truncated.
 */
bool similar_names_have_secret_at(const struct similar_names *similar_names, struct span name,
				  struct span word, bool cut);

/* Whether a word only says that this is a thread, or what kind: "pool", "worker", "loader". */
bool is_generic_thread_word(struct span word);

#endif
