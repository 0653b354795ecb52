#include "core/cycles.h"

#define NOT_VISITED TABLE_NONE
#define ON_THIS_PATH (TABLE_NONE - 1)

bool cycles_find(const uint32_t *successors, uint32_t count, uint32_t *ends)
{
	for (uint32_t n = 0; n < count; n++)
		ends[n] = NOT_VISITED;

	bool has_cycle = false;
	for (uint32_t start = 0; start < count; start++) {
		uint32_t at = start, end = start;
		for (; at != TABLE_NONE && ends[at] == NOT_VISITED; at = successors[at]) {
			ends[at] = ON_THIS_PATH;
			end = at;
		}
		if (at != TABLE_NONE) {
			has_cycle |= ends[at] == ON_THIS_PATH;
			end = ends[at] == ON_THIS_PATH ? at : ends[at];
		}
		for (at = start; at != TABLE_NONE && ends[at] == ON_THIS_PATH; at = successors[at])
			ends[at] = end;
	}
	return has_cycle;
}
