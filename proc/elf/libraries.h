/*
 * The shared libraries of a process: maps an address to its library and its symbol name. Headers
 * and symbols are read on first use. `memory` is borrowed.
 */
#ifndef JDIAG_PROC_ELF_LIBRARIES_H
#define JDIAG_PROC_ELF_LIBRARIES_H

#include "core/model/model.h"
#include "proc/elf/image.h"
#include "proc/maps.h"

#define LIBRARIES_MAX_COUNT 8192
#define LIBRARIES_MAX_SYMBOL_BYTES ((size_t)48 << 20) /* over all libraries */
#define LIBRARIES_MAX_CACHED_FRAMES (1U << 18)

struct library {
	uint64_t start;
	uint64_t end;
	uint64_t inode;
	char *path;
	bool image_read;
	bool symbols_read;
	struct image image;
	struct symbols symbols;
};

struct libraries {
	struct memory *memory;
	int (*open_file)(void *context, const char *path);
	void *context;

	struct table rows; /* struct library, sorted by address */
	struct table frames;
	size_t symbol_bytes;
	uint32_t generation; /* advances when a library is unloaded */
};

void libraries_init(struct libraries *libraries, struct memory *memory,
		    int (*open_file)(void *context, const char *path), void *context);
void libraries_deinit(struct libraries *libraries);

/* Updates the list from `maps`. Libraries that are still loaded keep their cached data. */
void libraries_update(struct libraries *libraries, const struct maps *maps);

/* The library at the address, with its `image` read; or NULL. Valid until the next update. */
struct library *libraries_at(struct libraries *libraries, uint64_t address);

/* The address of a symbol in the process, or 0. Uses the file's .symtab if there is one. */
uint64_t libraries_find_symbol(struct libraries *libraries, struct library *library,
			       const char *name);

/* The same with the symbol's size. The range is empty if there is no such symbol. */
struct address_range libraries_find_object(struct libraries *libraries, struct library *library,
					   const char *name);

/* The native frame for an address. Frames are cached, so always pass the same model. */
frame_id libraries_frame(struct libraries *libraries, uint64_t address, struct model *model);

#endif
