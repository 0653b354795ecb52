/*
 * The state for reading a running HotSpot JVM from another process: its layout, its code heaps and
 * interpreter, and the caches of metadata.h and code_cache.h. Only one thread may use it.
 *
 * Any value that is read may be stale or garbage, so every function in hotspot/ validates what it
 * reads, limits its loops, and fails instead of guessing. Nothing here can affect the JVM.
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

/*
 * What the caller provides. The pointers are borrowed. The `_at` addresses come from libjvm's
 * symbols, and are 0 if it is stripped.
 */
struct hotspot_source {
	struct memory *memory;
	const struct vmstructs *vmstructs;
	struct model *model; /* receives the names and frames */
	int major;
	struct address_range
		/* libjvm's addresses. A stub's name is trusted only if it is stored there. */
		library;
	uint64_t stub_list_at;
	uint64_t return_barrier_at;

	/* From the JVM's flags. */
	bool loops_have_pc_descs; /* every long loop has one, in it or at its safepoint poll */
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
	uint64_t return_barrier; /* the return pc of a virtual thread's oldest mounted frame */

	/*
	 * A cached blob is validated once in each code epoch, and a method once in each class
	 * epoch.
	 */
	uint32_t code_epoch;
	uint32_t class_epoch;
	uint32_t method_serial;
	struct table methods;
	struct table method_frames;
	struct table blobs;
	struct table locations;
	struct table scopes;
	struct table stub_names;
	struct table method_entries;  /* struct arch_method_entry */
	struct call_site *call_sites; /* see call_sites.h */
	uint32_t call_site_epoch;
};

/* Fails if the JVM's layout is not known. hotspot_deinit accepts a failed or zeroed struct. */
bool hotspot_init(struct hotspot *vm, const struct hotspot_source *source);
void hotspot_deinit(struct hotspot *vm);

/*
 * Starts a new code epoch, because compiled code may have been freed. With `unloading`, also starts
 * a new class epoch and clears the cache of call sites.
 */
void hotspot_refresh(struct hotspot *vm, bool unloading);

/* The code heap that holds the address, or NULL. */
const struct code_heap *hotspot_code_heap_of(const struct hotspot *vm, uint64_t pc);

/* The interpreter's method entry that contains the address, or NULL. */
const struct arch_method_entry *hotspot_method_entry_at(const struct hotspot *vm, uint64_t pc);

/* Reads a string constant. Fails unless the address is inside libjvm. */
bool hotspot_read_constant(const struct hotspot *vm, uint64_t address, char *text, size_t size);

/* Reads one number from a CompressedStream. */
uint32_t hotspot_read_uint(const struct hotspot *vm, struct cursor *stream);

/* Copies as much as can be read of `count` bytes, and returns a cursor over that. */
struct cursor hotspot_copy(const struct hotspot *vm, uint64_t address, uint8_t *bytes,
			   size_t count);

/* The same for metadata and debug information, which may come from the memory's read cache. */
struct cursor hotspot_copy_metadata(const struct hotspot *vm, uint64_t address, uint8_t *bytes,
				    size_t count);

/* Reads a field from the copy of a structure; 0 if the field is outside the copy. */
uint64_t hotspot_field(struct cursor copy, uint64_t offset, size_t width);

#endif
