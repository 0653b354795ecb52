/* Which bytes of a string the patterns of a policy, and of its site policy, remove. */
#ifndef JDIAG_REDACT_REMOVE_PATTERNS_H
#define JDIAG_REDACT_REMOVE_PATTERNS_H

#include "policy/policy.h"

/* Returns whether any pattern matches; only then has it set a mark for each byte. */
bool remove_patterns_mark(const struct policy *policy, const struct string *string,
			  bool marks[STRING_MAX_BYTES]);

#endif
