/*
 * The stack walker's cache of return addresses in compiled code. One cache line has all that a walk
 * needs from a frame: its size and its Java frames. code_cache_lookup needs four lines for that,
 * and reads the JVM's memory again in each code epoch.
 *
 * An entry outlasts a code epoch. To be wrong, it needs new code that has a call at exactly the
 * same address and the same frame size; with another size the walk fails, and the caller clears the
 * cache.
 */
#ifndef JDIAG_HOTSPOT_CALL_SITES_H
#define JDIAG_HOTSPOT_CALL_SITES_H

#include "hotspot/code_cache.h"

#define CALL_SITE_BITS 12
#define CALL_SITE_MAX_FRAMES 12

struct call_site {
	uint64_t pc;
	uint32_t epoch;
	uint16_t frame_words;
	uint16_t frame_count;
	frame_id frames[CALL_SITE_MAX_FRAMES]; /* innermost first */
};

static inline struct call_site *call_sites_slot(const struct hotspot *vm, uint64_t pc)
{
	return &vm->call_sites[pc * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CALL_SITE_BITS)];
}

/* NULL if the return address is not in the cache. */
static inline const struct call_site *call_sites_find(const struct hotspot *vm, uint64_t pc)
{
	const struct call_site *site = vm->call_sites ? call_sites_slot(vm, pc) : NULL;
	return site && site->pc == pc && site->epoch == vm->call_site_epoch && pc ? site : NULL;
}

/* `location` is the result of looking up exactly this return address. It may be left out. */
void call_sites_add(struct hotspot *vm, uint64_t pc, const struct code_location *location);

static inline void call_sites_clear(struct hotspot *vm)
{
	vm->call_site_epoch++;
}

#endif
