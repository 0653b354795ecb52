/* A range of addresses in another process. */
#ifndef JDIAG_CORE_ADDRESS_RANGE_H
#define JDIAG_CORE_ADDRESS_RANGE_H

#include <stdbool.h>
#include <stdint.h>

struct address_range {
	uint64_t begin;
	uint64_t end; /* exclusive */
};

static inline bool range_has(struct address_range range, uint64_t address)
{
	return address >= range.begin && address < range.end;
}

#endif
