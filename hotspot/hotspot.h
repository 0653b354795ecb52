/*
 * A HotSpot JVM seen through its memory, while it runs. Anything read may be stale or garbage:
 * every function checks, caps, and fails rather than guesses. Nothing here can affect the JVM.
 */
#ifndef JDIAG_HOTSPOT_HOTSPOT_H
#define JDIAG_HOTSPOT_HOTSPOT_H

#include "arch/arch.h"
#include "core/cursor.h"
#include "core/model/model.h"
#include "hotspot/layout.h"

#define HOTSPOT_MAX_CODE_HEAPS 8

struct code_heap {
	struct address_range range;
	uint64_t segment_map;
	unsigned segment_shift;
};

/* What the caller knows beyond HotSpot's tables. An address is 0 if libjvm has no symbols. */
struct hotspot_source {
	struct memory *memory;
	const struct vmstructs *vmstructs;
	struct model *model; /* takes the names and frames */
	int major;
	struct address_range
		library; /* libjvm: the only place from which a stub's name is believed */
	uint64_t stub_list_at;
	uint64_t return_barrier_at;
};

struct hotspot {
	struct hotspot_source source;
	struct memory *memory;
	struct model *model;
	struct layout layout;
	struct arch_vm arch; /* points back to this struct, which therefore must not be moved */

	struct code_heap heaps[HOTSPOT_MAX_CODE_HEAPS];
	size_t heap_count;
	struct address_range interpreter;
	uint64_t call_stub_return;
	uint64_t return_barrier; /* ends the part of a virtual thread's stack that is mounted */

	/* A cached row is checked against the JVM once in each round, or epoch for a method. */
	uint32_t code_epoch;
	uint32_t class_epoch;
	uint32_t method_serial;
	struct table methods;
	struct table method_frames;
	struct table blobs;
	struct table locations;
	struct table scopes;
	struct table stub_names;
	struct table method_entries; /* struct arch_method_entry */
};

/* Fails on a layout that is not known. Deinit accepts a failed or zeroed one. */
bool hotspot_init(struct hotspot *vm, const struct hotspot_source *source);
void hotspot_deinit(struct hotspot *vm);

/* Time has passed, in which compiled code may have been freed, and classes if `unloading`. */
void hotspot_refresh(struct hotspot *vm, bool unloading);

/* The code heap that holds the address, or NULL. */
const struct code_heap *hotspot_code_heap_of(const struct hotspot *vm, uint64_t pc);

/* The interpreter's method entry that contains the address, or NULL. */
const struct arch_method_entry *hotspot_method_entry_at(const struct hotspot *vm, uint64_t pc);

/* A string constant of libjvm. */
bool hotspot_read_constant(const struct hotspot *vm, uint64_t address, char *text, size_t size);

/* One number of a CompressedStream. */
uint32_t hotspot_read_uint(const struct hotspot *vm, struct cursor *stream);

/* Copies as much as can be read of `count` bytes, and returns a cursor over that. */
struct cursor hotspot_copy(const struct hotspot *vm, uint64_t address, uint8_t *bytes,
			   size_t count);

/* A field of a structure that has been copied; 0 if it lies outside the copy. */
uint64_t hotspot_field(struct cursor copy, uint64_t offset, size_t width);

#endif
