/* Finds the bytes of a string that the patterns of a policy and of its site policy remove. */
#ifndef JDIAG_REDACT_REMOVE_PATTERNS_H
#define JDIAG_REDACT_REMOVE_PATTERNS_H

#include "policy/policy.h"

/* Returns whether any pattern matches. `marks` is valid only if one does. */
bool remove_patterns_mark(const struct policy *policy, const struct string *string,
			  bool marks[STRING_MAX_BYTES]);

#endif
