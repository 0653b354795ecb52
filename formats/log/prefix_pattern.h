/*
 * The pattern of a log line's prefix: the part that is the same in every line from one source.
 * Times, counters, log levels and the amount of white space are ignored. Words, punctuation, and
 * the numbers in names such as "web-1" and "java[4711]" are part of the pattern.
 */
#ifndef JDIAG_FORMATS_LOG_PREFIX_PATTERN_H
#define JDIAG_FORMATS_LOG_PREFIX_PATTERN_H

#include "core/span.h"

struct prefix_pattern {
	const char *start;
	struct span rest; /* what follows the tokens so far */
	uint64_t hash;	  /* of the tokens so far */
	uint32_t tokens;
	bool loose; /* only punctuation counts */
};

struct prefix_pattern prefix_pattern_begin(struct span line, bool loose);

/* Takes one more token; false at the end of the line. */
bool prefix_pattern_step(struct prefix_pattern *pattern);

#endif
