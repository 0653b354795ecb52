/*
 * The shape of the start of a line: what stays the same from one line of a source to the next.
 * Times, counters, levels and the width of gaps do not count; words, punctuation and the numbers
 * in names such as "web-1" and "java[4711]" do.
 */
#ifndef JDIAG_FORMATS_LOG_PREFIX_PATTERN_H
#define JDIAG_FORMATS_LOG_PREFIX_PATTERN_H

#include "core/span.h"

struct prefix_pattern {
	const char *start;
	struct span rest; /* what follows the tokens so far */
	uint64_t hash;	  /* of those */
	uint32_t tokens;
	bool loose; /* only punctuation counts */
};

struct prefix_pattern prefix_pattern_begin(struct span line, bool loose);

/* Takes one more token; false at the end of the line. */
bool prefix_pattern_step(struct prefix_pattern *pattern);

#endif
