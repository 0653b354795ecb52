#include "hotspot/call_sites.h"

#define TABLE_BYTES (sizeof(struct call_site) << CALL_SITE_BITS)

void call_sites_add(struct hotspot *vm, uint64_t pc, const struct code_location *location)
{
	uint64_t frame_bytes = location->blob->frame_bytes;
	if (location->scope_count > CALL_SITE_MAX_FRAMES || frame_bytes < arch_frame_record_bytes ||
	    frame_bytes / sizeof(uint64_t) > UINT16_MAX)
		return;
	if (!vm->call_sites) {
		vm->call_sites = aligned_alloc(sizeof(struct call_site), TABLE_BYTES);
		if (!vm->call_sites)
			return;
		memset(vm->call_sites, 0, TABLE_BYTES);
	}
	struct call_site *site = call_sites_slot(vm, pc);
	*site = (struct call_site){.pc = pc,
				   .epoch = vm->call_site_epoch,
				   .frame_words = (uint16_t)(frame_bytes / sizeof(uint64_t)),
				   .frame_count = (uint16_t)location->scope_count};
	for (uint32_t i = 0; i < location->scope_count; i++)
		site->frames[i] = location->scopes[i].frame;
}
