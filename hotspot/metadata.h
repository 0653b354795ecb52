/*
 * Reads names from HotSpot's metadata: Symbols, Klasses, and Methods with their line number tables.
 * Methods are cached in struct hotspot.
 */
#ifndef JDIAG_HOTSPOT_METADATA_H
#define JDIAG_HOTSPOT_METADATA_H

#include "hotspot/hotspot.h"

#define SYMBOL_MAX_BYTES 1024
#define BCI_ENTRY (-1)

struct java_method {
	uint64_t address;
	uint64_t fingerprint; /* changes if the address is reused for another method */
	struct address_range bytecodes;
	uint64_t lines_end; /* the end of the line table, which follows the bytecodes; 0 if none */
	uint32_t class_epoch;
	uint32_t serial; /* unique for each method that was cached; 0 if the row is not valid */
	struct frame frame;
};

void metadata_init(struct hotspot *vm);

/* Empties the caches if they are nearly full. Must not be called during a walk. */
void metadata_trim_caches(struct hotspot *vm);

/* The Method at this address, or NULL if there is none. Valid until the next call. */
const struct java_method *metadata_method(struct hotspot *vm, uint64_t address);

frame_id metadata_frame(struct hotspot *vm, const struct java_method *method, int32_t bci);

/* Reads the Symbol at an index of a ConstantPool. Returns its length, or 0 on failure. */
size_t metadata_pool_symbol(const struct hotspot *vm, uint64_t pool, uint64_t index,
			    char text[SYMBOL_MAX_BYTES]);

/* The same for an index of vmSymbols. */
size_t metadata_vm_symbol(const struct hotspot *vm, uint64_t index, char text[SYMBOL_MAX_BYTES]);

/* A class's internal name, and its Java name. Both give 0 if the address is not that of a Klass. */
size_t metadata_class_symbol(const struct hotspot *vm, uint64_t class, char text[SYMBOL_MAX_BYTES]);
string_id metadata_class_name(const struct hotspot *vm, uint64_t class);

#endif
