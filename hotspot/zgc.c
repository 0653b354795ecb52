#include "hotspot/zgc.h"

#include <stdio.h>

#define DEFAULT_OFFSET_MASK ((UINT64_C(1) << 42) - 1)
#define GRANULE_SHIFT 21
#define HEAP_MAX_BYTES 65536 /* the size of the ZHeap struct, which contains the generations */
#define PROBES_MAX 256

/*
 * From zAddress.hpp. One of the four "remapped" bits is set. The index of that bit has one bit for
 * each generation, which flips at each of its relocations.
 */
#define REMAPPED_BITS 4
#define PARITY_YOUNG 1
#define PARITY_OLD 2
#define REMEMBERED_MASK 0x30

/* From zForwardingEntry.hpp. */
#define ENTRY_USED 1
#define ENTRY_TO_MASK ((UINT64_C(1) << 45) - 1)
#define ENTRY_FROM_SHIFT 46

/* For JDK 11 and 12. From zForwardingTableEntry.hpp, zPageTableEntry.hpp and zGlobals.hpp. */
#define PAGE_ENTRY_EMPTY UINT64_MAX
#define PAGE_ENTRY_FROM_SHIFT 42
#define PAGE_IS_RELOCATING 1
#define PAGE_TYPE_SMALL 0
#define MEDIUM_OBJECT_SHIFT 12

/*
 * Looks up a name in which '@' stands for 'Z'. In the releases that have both kinds of ZGC, it
 * stands for 'X' if the JVM uses the non-generational one.
 */
static uint64_t vmstructs_entry(const struct zgc *zgc, const struct hotspot *vm,
				const char *pattern)
{
	bool is_renamed =
		zgc->kind == ZGC_MULTI_MAPPED && release_has(vm->layout.major, FEATURE_TWO_ZGCS);
	char name[96];
	snprintf(name, sizeof name, "%s", pattern);
	for (char *at = name; (at = strchr(at, '@'));)
		*at = is_renamed ? 'X' : 'Z';
	return vmstructs_value(vm->source.vmstructs, name);
}

/*
 * VMStructs does not describe ZGeneration, so ZHeap is searched for its first fields: the
 * generation's id, pointers to the page allocator and the page table, and the forwarding table.
 */
static void find_generations(struct zgc *zgc, const struct hotspot *vm, uint64_t heap, uint64_t map)
{
	uint64_t allocator = heap + vmstructs_entry(zgc, vm, "@Heap::_page_allocator");
	uint64_t pages = heap + vmstructs_entry(zgc, vm, "@Heap::_page_table");
	uint64_t bytes = vmstructs_entry(zgc, vm, "sizeof @Heap");
	AUTO_FREE uint64_t *words = bytes <= HEAP_MAX_BYTES ? malloc(HEAP_MAX_BYTES) : NULL;
	if (!words || !memory_read(vm->memory, heap, words, bytes))
		return;
	for (size_t i = 0; i + 3 < bytes / 8; i++) {
		if (words[i + 1] != allocator || words[i + 2] != pages || (uint8_t)words[i] > 1)
			continue;
		uint64_t *found = (uint8_t)words[i] ? &zgc->old_map : &zgc->young_map;
		*found = *found ? *found : memory_word(vm->memory, heap + 8 * (i + 3) + map);
	}
	if (!zgc->young_map || !zgc->old_map)
		zgc->young_map = zgc->old_map = 0;
}

/* In JDK 11 and 12 the map holds ZPages, each of which contains its forwarding table. */
static void find_page_table(struct zgc *zgc, const struct hotspot *vm)
{
	const struct memory *memory = vm->memory;
	uint64_t table = vmstructs_entry(zgc, vm, "ZPage::_forwarding");
	uint64_t globals =
		memory_word(memory, vmstructs_entry(zgc, vm, "ZGlobalsForVMStructs::_instance_p"));
	uint64_t small_shift_at = memory_word(
		memory,
		globals + vmstructs_entry(zgc, vm,
					  "ZGlobalsForVMStructs::_ZObjectAlignmentSmallShift"));
	zgc->has_tables_in_pages = true;
	zgc->page_type = vmstructs_entry(zgc, vm, "ZPage::_type");
	zgc->small_shift = memory_number(memory, small_shift_at, 4) % 64;
	zgc->start = vmstructs_entry(zgc, vm, "ZPage::_virtual");
	zgc->capacity = table + vmstructs_entry(zgc, vm, "ZForwardingTable::_size");
	zgc->entries = table + vmstructs_entry(zgc, vm, "ZForwardingTable::_table");
	zgc->color_mask_at = memory_word(
		memory,
		globals + vmstructs_entry(zgc, vm, "ZGlobalsForVMStructs::_ZAddressWeakBadMask"));
	zgc->old_map = memory_word(
		memory, memory_word(memory, vm->layout.java_heap_at) +
				vmstructs_entry(zgc, vm, "ZCollectedHeap::_heap") +
				vmstructs_entry(zgc, vm, "ZHeap::_pagetable") +
				vmstructs_entry(zgc, vm, "ZPageTable::_map") +
				vmstructs_entry(zgc, vm, "ZAddressRangeMapForPageTable::_map"));
}

static void find_tables(struct zgc *zgc, const struct hotspot *vm)
{
	const struct memory *memory = vm->memory;
	bool has_generations = zgc->kind == ZGC_GENERATIONAL;
	uint64_t map = vmstructs_entry(zgc, vm, "@GranuleMapForForwarding::_map");
	uint64_t color_mask =
		vmstructs_entry(zgc, vm,
				has_generations ? "@GlobalsForVMStructs::_@PointerLoadGoodMask"
						: "@GlobalsForVMStructs::_@AddressWeakBadMask");
	zgc->start = vmstructs_entry(zgc, vm, "@Forwarding::_virtual");
	zgc->shift = vmstructs_entry(zgc, vm, "@Forwarding::_object_alignment_shift");
	zgc->capacity = vmstructs_entry(zgc, vm, "@Forwarding::_entries");
	zgc->entries = vmstructs_entry(zgc, vm, "sizeof @Forwarding");
	if (!layout_has(map | color_mask | zgc->start | zgc->shift | zgc->capacity | zgc->entries))
		return;

	uint64_t globals =
		memory_word(memory, vmstructs_entry(zgc, vm, "@GlobalsForVMStructs::_instance_p"));
	uint64_t mask_at = memory_word(
		memory,
		globals + vmstructs_entry(zgc, vm, "@GlobalsForVMStructs::_@AddressOffsetMask"));
	uint64_t heap = memory_word(memory, vm->layout.java_heap_at) +
			vmstructs_entry(zgc, vm, "@CollectedHeap::_heap");
	if (!memory_word(memory, mask_at))
		return;
	zgc->offset_mask = memory_word(memory, mask_at);
	zgc->color_mask_at = memory_word(memory, globals + color_mask);
	if (has_generations)
		find_generations(zgc, vm, heap, map);
	else
		zgc->old_map = memory_word(
			memory, heap + vmstructs_entry(zgc, vm, "@Heap::_forwarding_table") + map);
}

void zgc_init(struct zgc *zgc, const struct hotspot *vm)
{
	const struct vmstructs *vmstructs = vm->source.vmstructs;
	*zgc = (struct zgc){.memory = vm->memory, .offset_mask = DEFAULT_OFFSET_MASK};
	if (vmstructs_flag(vmstructs, vm->memory, "UseZGC") != TRISTATE_YES)
		return;
	bool has_generations =
		release_has(vm->layout.major, FEATURE_ZGC_HAS_GENERATIONS) ||
		vmstructs_flag(vmstructs, vm->memory, "ZGenerational") == TRISTATE_YES;
	zgc->kind = has_generations ? ZGC_GENERATIONAL : ZGC_MULTI_MAPPED;
	if (layout_has(vmstructs_entry(zgc, vm, "ZPage::_forwarding")))
		find_page_table(zgc, vm);
	else
		find_tables(zgc, vm);
}

/* The first slot to probe in a forwarding table. This is Thomas Wang's 32-bit hash, as in ZHash. */
static uint32_t hash_index(uint32_t index)
{
	index = index * 32767 - 1;
	index = (index ^ index >> 12) * 5;
	index = (index ^ index >> 4) * 2057;
	return index ^ index >> 16;
}

static uint64_t forwarding_of(const struct zgc *zgc, uint64_t map, uint64_t address)
{
	uint64_t granule = (address & zgc->offset_mask) >> GRANULE_SHIFT;
	return map ? memory_word(zgc->memory, map + 8 * granule) : 0;
}

/* An object that has no entry has not been moved yet. */
static uint64_t forward(const struct zgc *zgc, uint64_t forwarding, uint64_t address)
{
	if (!forwarding)
		return address;
	const struct memory *memory = zgc->memory;
	uint64_t from = (address & zgc->offset_mask) - memory_word(memory, forwarding + zgc->start);
	from >>= memory_word(memory, forwarding + zgc->shift) % 64;
	uint64_t last = memory_word(memory, forwarding + zgc->capacity) - 1;
	for (uint64_t slot = hash_index((uint32_t)from), i = 0; i < PROBES_MAX; i++, slot++) {
		uint64_t entry = memory_word(memory, forwarding + zgc->entries + 8 * (slot & last));
		if (!(entry & ENTRY_USED))
			return address;
		if (entry >> ENTRY_FROM_SHIFT == from)
			return (address & ~zgc->offset_mask) | (entry >> 1 & ENTRY_TO_MASK);
	}
	return 0;
}

static uint64_t forward_in_page(const struct zgc *zgc, uint64_t page, uint64_t address)
{
	if (!(page & PAGE_IS_RELOCATING))
		return address;
	page -= PAGE_IS_RELOCATING;
	const struct memory *memory = zgc->memory;
	bool is_small = memory_number(memory, page + zgc->page_type, 1) == PAGE_TYPE_SMALL;
	uint64_t from = (address & zgc->offset_mask) - memory_word(memory, page + zgc->start);
	from >>= is_small ? zgc->small_shift : MEDIUM_OBJECT_SHIFT;
	uint64_t entries = memory_word(memory, page + zgc->entries);
	uint64_t last = memory_word(memory, page + zgc->capacity) - 1;
	for (uint64_t slot = hash_index((uint32_t)from), i = 0; i < PROBES_MAX; i++, slot++) {
		uint64_t entry;
		if (!memory_read(memory, entries + 8 * (slot & last), &entry, sizeof entry) ||
		    entry == PAGE_ENTRY_EMPTY)
			return address;
		if (entry >> PAGE_ENTRY_FROM_SHIFT == from)
			return (address & ~zgc->offset_mask) | (entry & zgc->offset_mask);
	}
	return 0;
}

static unsigned remap_parity(uint64_t color)
{
	return (unsigned)__builtin_ctz(arch_zgc_remapped_bits(color) | 1U << REMAPPED_BITS);
}

static uint64_t decode_generational(const struct zgc *zgc, uint64_t reference)
{
	if (!arch_zgc_remapped_bits(reference))
		return 0;
	uint64_t address = arch_zgc_uncolor(reference);
	unsigned stale_in = address ? remap_parity(reference) ^ remap_parity(zgc_phase(zgc)) : 0;

	/*
	 * A pointer that is stale for both generations can point into either, unless its
	 * "remembered" bits mark it as old-to-old.
	 */
	if (stale_in == (PARITY_YOUNG | PARITY_OLD) &&
	    (reference & REMEMBERED_MASK) == REMEMBERED_MASK)
		stale_in = PARITY_OLD;
	uint64_t forwarding =
		stale_in & PARITY_YOUNG ? forwarding_of(zgc, zgc->young_map, address) : 0;
	if (!forwarding && stale_in & PARITY_OLD)
		forwarding = forwarding_of(zgc, zgc->old_map, address);
	return forward(zgc, forwarding, address);
}

uint64_t zgc_decode(const struct zgc *zgc, uint64_t reference)
{
	if (zgc->kind == ZGC_GENERATIONAL)
		return decode_generational(zgc, reference);
	if (!reference || !(reference & zgc_phase(zgc)))
		return reference;
	uint64_t found = forwarding_of(zgc, zgc->old_map, reference);
	return zgc->has_tables_in_pages ? forward_in_page(zgc, found, reference)
					: forward(zgc, found, reference);
}

uint64_t zgc_forward_plain(const struct zgc *zgc, uint64_t address)
{
	uint64_t forwarding = forwarding_of(zgc, zgc->young_map, address);
	return forward(zgc, forwarding ? forwarding : forwarding_of(zgc, zgc->old_map, address),
		       address);
}

uint64_t zgc_phase(const struct zgc *zgc)
{
	return zgc->color_mask_at ? memory_word(zgc->memory, zgc->color_mask_at) : 0;
}
