/* Saturating arithmetic, for untrusted numbers from a file. */
#ifndef JDIAG_CORE_SATURATING_H
#define JDIAG_CORE_SATURATING_H

#include <stdint.h>

static inline int64_t saturating_add(int64_t a, int64_t b)
{
	int64_t sum;
	if (!__builtin_add_overflow(a, b, &sum))
		return sum;
	return b < 0 ? INT64_MIN : INT64_MAX;
}

#endif
