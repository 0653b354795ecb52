/* The regular expressions whose matches a policy removes. They use PCRE2. */
#ifndef JDIAG_POLICY_PATTERNS_H
#define JDIAG_POLICY_PATTERNS_H

#include "core/error.h"
#include "core/span.h"

#define PATTERN_MAX_BYTES 1024

struct pattern;

/* An invalid pattern is ERROR_MALFORMED, with PCRE2's message. */
int pattern_create(const char *text, struct pattern **pattern, struct error *err);
void pattern_destroy(struct pattern *pattern);

/*
 * Sets marks[i] for each byte i of the text that is in a match, and returns whether there is any.
 * If matching exceeds its limits, every byte is marked.
 */
bool pattern_mark(const struct pattern *pattern, struct span text, bool *marks);

#endif
