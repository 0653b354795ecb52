/* Names from HotSpot's metadata: symbols, classes, and methods with their lines. */
#ifndef JDIAG_HOTSPOT_METADATA_H
#define JDIAG_HOTSPOT_METADATA_H

#include "hotspot/hotspot.h"

#define SYMBOL_MAX_BYTES 1024
#define BCI_ENTRY (-1)

struct java_method {
	uint64_t address;
	uint64_t fingerprint; /* changes if the address comes to hold another method */
	struct address_range bytecodes;
	uint64_t lines_end; /* the line table follows the bytecodes; 0 if there is none */
	uint32_t class_epoch;
	uint32_t serial; /* differs for each method that a row has held; 0 if it holds none */
	struct frame frame;
};

void metadata_init(struct hotspot *vm);

/* Empties the caches if they are nearly full. Never in the middle of a walk. */
void metadata_trim_caches(struct hotspot *vm);

/* The Method at this address, or NULL if it is none. Valid until the next call. */
const struct java_method *metadata_method(struct hotspot *vm, uint64_t address);

frame_id metadata_frame(struct hotspot *vm, const struct java_method *method, int32_t bci);

/* The text of an entry of a constant pool. Returns its length, or 0. */
size_t metadata_pool_symbol(const struct hotspot *vm, uint64_t pool, uint64_t index,
			    char text[SYMBOL_MAX_BYTES]);

/* The same for one of the VM's own symbols, by its number. */
size_t metadata_vm_symbol(const struct hotspot *vm, uint64_t index, char text[SYMBOL_MAX_BYTES]);

/* 0 if the address is no Klass. */
string_id metadata_class_name(const struct hotspot *vm, uint64_t class);

#endif
