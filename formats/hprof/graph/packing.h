/*
 * Numbers of variable length for the graph's own memory. That memory is not input, so unlike
 * core/cursor.h these check no bounds.
 */
#ifndef JDIAG_FORMATS_HPROF_GRAPH_PACKING_H
#define JDIAG_FORMATS_HPROF_GRAPH_PACKING_H

#include <stdint.h>

#define PACKED_MAX_BYTES 10

/* Returns the end of what it wrote. */
static inline uint8_t *pack_number(uint8_t *to, uint64_t value)
{
	for (; value > 0x7f; value >>= 7)
		*to++ = (uint8_t)(value | 0x80);
	*to = (uint8_t)value;
	return to + 1;
}

static inline uint64_t unpack_number(const uint8_t **from)
{
	const uint8_t *at = *from;
	uint64_t value = *at & 0x7f;
	for (unsigned shift = 7; *at++ & 0x80; shift += 7)
		value |= (uint64_t)(*at & 0x7f) << shift;
	*from = at;
	return value;
}

/* The difference of two numbers, in a form that is small if they are close (zigzag encoding). */
static inline uint64_t difference_of(uint64_t value, uint64_t base)
{
	return (value - base) << 1 ^ -((value - base) >> 63);
}

static inline uint64_t add_difference(uint64_t base, uint64_t difference)
{
	return base + (difference >> 1 ^ -(difference & 1));
}

#endif
