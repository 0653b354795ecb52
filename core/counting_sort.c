#include "core/counting_sort.h"

#include <string.h>

#include "core/cleanup.h"

bool counting_sort(uint32_t *order, uint32_t count, const uint32_t *keys, uint32_t key_count)
{
	AUTO_FREE uint32_t *starts = calloc((size_t)key_count + 1, sizeof *starts);
	AUTO_FREE uint32_t *sorted = calloc((size_t)count + 1, sizeof *sorted);
	if (!starts || !sorted)
		return false;
	for (uint32_t i = 0; i < count; i++)
		starts[keys[order[i]] + 1]++;
	for (uint32_t key = 1; key < key_count; key++)
		starts[key] += starts[key - 1];
	for (uint32_t i = 0; i < count; i++)
		sorted[starts[keys[order[i]]]++] = order[i];
	memcpy(order, sorted, count * sizeof *order);
	return true;
}
