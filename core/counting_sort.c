#include "core/counting_sort.h"

#include <string.h>

#include "core/cleanup.h"

/* Larger keys take several passes, so that the counts stay in the processor's cache. */
#define DIGIT_BITS 11
#define DIGITS (1U << DIGIT_BITS)

bool counting_sort(uint32_t *order, uint32_t count, const uint32_t *keys, uint32_t key_count)
{
	AUTO_FREE uint32_t *sorted = calloc((size_t)count + 1, sizeof *sorted);
	if (!sorted)
		return false;
	for (unsigned shift = 0; count > 1 && shift < 32 && (key_count - 1) >> shift;
	     shift += DIGIT_BITS) {
		uint32_t starts[DIGITS + 1] = {0};
		for (uint32_t i = 0; i < count; i++)
			starts[(keys[order[i]] >> shift) % DIGITS + 1]++;
		for (uint32_t digit = 1; digit < DIGITS; digit++)
			starts[digit] += starts[digit - 1];
		for (uint32_t i = 0; i < count; i++)
			sorted[starts[(keys[order[i]] >> shift) % DIGITS]++] = order[i];
		memcpy(order, sorted, count * sizeof *order);
	}
	return true;
}
