/*
 * Reads HotSpot's code cache: finds the CodeBlob that contains a pc, and for an nmethod decodes the
 * PcDesc and ScopeDescs that give the Java frames at that pc. Results are cached in struct hotspot.
 */
#ifndef JDIAG_HOTSPOT_CODE_CACHE_H
#define JDIAG_HOTSPOT_CODE_CACHE_H

#include "hotspot/hotspot.h"

enum blob_kind {
	BLOB_NONE,
	BLOB_COMPILED,
	BLOB_NATIVE_WRAPPER,
	BLOB_UPCALL, /* an upcall stub of the foreign function API */
	BLOB_STUB,
};

struct blob {
	uint64_t address;
	uint64_t fingerprint; /* changes when the code cache uses the address again */
	uint32_t code_epoch;
	enum blob_kind kind;
	struct address_range code;
	uint64_t frame_bytes; /* with the return address; 0 if there is no fixed frame */
	uint64_t name;	      /* the address of its name, a C string */

	/* Only for an nmethod. */
	frame_id method;
	uint64_t method_address;
	uint64_t entry; /* the verified or OSR entry point */
	uint64_t stubs; /* the start of the stub section, whose code has no frame */
	uint64_t original_pc_offset;
	struct address_range pc_descs;
	uint64_t scopes;
	uint64_t metadata;
	uint64_t oops;

	uint64_t upcall_anchor_offset;
};

/* A decoded ScopeDesc: one Java frame of compiled code, which may be inlined. */
struct scope {
	frame_id frame;
	uint32_t monitors; /* the offset of its monitor list in the blob's scopes; 0 for none */
};

/* What is at one pc in generated code. The pointers are valid until the next code_cache_lookup. */
struct code_location {
	const struct blob *blob;
	bool is_exact; /* there is a PcDesc for exactly this pc, as there is after a Java call */
	uint32_t scope_count;
	const struct scope *scopes; /* innermost first; only the method if there is no PcDesc */
};

void code_cache_init(struct hotspot *vm);

/* Empties the caches if they are nearly full. Must not be called during a walk. */
void code_cache_trim_caches(struct hotspot *vm);

/*
 * For a return address, this uses the first PcDesc at or after `pc`. For interrupted code it uses
 * the first one after `pc`, because a PcDesc describes the instructions that precede it. In a loop
 * that has no PcDesc, the scopes can begin with frames of the kind FRAME_CANDIDATE.
 */
bool code_cache_lookup(struct hotspot *vm, uint64_t pc, bool is_return_address,
		       struct code_location *location);

/* Counts the nmethods that were checked. One without a PcDesc is not counted. */
struct nmethod_check {
	uint32_t passed; /* the outermost scope is the method itself */
	uint32_t failed;
};

/* For the self-check: decodes the first PcDesc of the first few nmethods in each code heap. */
struct nmethod_check code_cache_check_nmethods(struct hotspot *vm);

/* The frame for code that is not a Java method, such as "jbyte_arraycopy" or "vtable chunks". */
frame_id code_cache_stub_frame(struct hotspot *vm, const struct blob *blob, uint64_t pc);

#endif
