/* Splits a name into tokens: words, numbers and free text. Only separators are between tokens. */
#ifndef JDIAG_REDACT_RULES_TOKENS_H
#define JDIAG_REDACT_RULES_TOKENS_H

#include "redact/rules/allowlist.h"

#define NAME_MAX_TOKENS 64 /* the rest of a longer name is free text */

enum token_kind {
	TOKEN_SECRET,	 /* anything that is not known */
	TOKEN_KNOWN,	 /* a word of the policy's */
	TOKEN_AMBIGUOUS, /* known only from the capture, a single letter, or a cut word */
	TOKEN_NUMBER,	 /* a counter, unless it is judged to be a secret */
	TOKEN_PSEUDONYM, /* from an earlier pass */
};

struct token {
	struct span text;
	enum token_kind kind;
	uint32_t lists; /* enum word_list, of a word's last part */
};

struct tokens {
	struct span name;
	size_t count;
	struct token items[NAME_MAX_TOKENS];
};

/* `cut` says that the name's last word may be incomplete. */
void tokens_read(struct tokens *tokens, const struct allowlist *allowlist, struct span name,
		 bool cut);

/* The separators before a token; `index` may be the count, for those after the last. */
struct span tokens_gap(const struct tokens *tokens, size_t index);

#endif
