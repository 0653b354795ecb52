/*
 * HotSpot's code cache: what the generated code at an address is, and which Java frames it means.
 */
#ifndef JDIAG_HOTSPOT_CODE_CACHE_H
#define JDIAG_HOTSPOT_CODE_CACHE_H

#include "hotspot/hotspot.h"

enum blob_kind {
	BLOB_NONE,
	BLOB_COMPILED,
	BLOB_NATIVE_WRAPPER,
	BLOB_UPCALL, /* native code's way into Java through the foreign function API */
	BLOB_STUB,
};

struct blob {
	uint64_t address;
	uint64_t fingerprint; /* changes when the code cache uses the address again */
	uint32_t code_epoch;
	enum blob_kind kind;
	struct address_range code;
	uint64_t frame_bytes; /* with the return address; 0 if there is no fixed frame */
	uint64_t name;	      /* the address of the text */

	/* Of a method. */
	frame_id method;
	uint64_t entry; /* where its frame is built */
	uint64_t stubs; /* from here on, the code has no frame */
	uint64_t original_pc_offset;
	struct address_range pc_descs;
	uint64_t scopes;
	uint64_t metadata;
	uint64_t oops;

	uint64_t upcall_anchor_offset;
};

/* One Java frame of compiled code. */
struct scope {
	frame_id frame;
	uint32_t monitors; /* where in the blob's scopes they are listed; 0 for none */
};

/* A program counter in generated code. Both pointers last until the next code_cache_lookup. */
struct code_location {
	const struct blob *blob;
	bool is_exact; /* the compiler has a record for this very address, as it has for a call */
	uint32_t scope_count;
	const struct scope *scopes; /* innermost first; the method alone if there is no record */
};

void code_cache_init(struct hotspot *vm);

/* Empties the caches if they are nearly full. Never in the middle of a walk. */
void code_cache_trim_caches(struct hotspot *vm);

/*
 * A return address has the compiler's first record at or after it. Code that was interrupted has
 * the first one after, since a record describes the instructions that lead up to it.
 */
bool code_cache_lookup(struct hotspot *vm, uint64_t pc, bool is_return_address,
		       struct code_location *location);

/* Of compiled methods whose first record could be looked at. */
struct nmethod_check {
	uint32_t passed; /* the outermost scope is the method itself */
	uint32_t failed;
};

/* Tries the decoding on the first compiled methods of each code heap. */
struct nmethod_check code_cache_check_nmethods(struct hotspot *vm);

/* Names code that is no method: "jbyte_arraycopy", "vtable chunks"... */
frame_id code_cache_stub_frame(struct hotspot *vm, const struct blob *blob, uint64_t pc);

#endif
