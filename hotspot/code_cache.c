#include "hotspot/code_cache.h"

#include <string.h>

#include "hotspot/loop_candidates.h"
#include "hotspot/metadata.h"

#define BLOBS_MAX (1U << 16)
#define LOCATIONS_MAX (1U << 18)
#define SCOPES_MAX (1U << 20)
#define STUB_NAMES_MAX 4096
#define NAME_BYTES 96

#define BLOB_MAX_BYTES (UINT64_C(64) << 20)
#define FRAME_MAX_WORDS 65536
#define TRAP_MAX_BYTES 64

/* The numbers of a ScopeDesc, in the order in which they are encoded. */
enum {
	SCOPE_SENDER, /* the offset of the scope that this one is inlined into; 0 for none */
	SCOPE_METHOD, /* an index into the nmethod's metadata, from 1 */
	SCOPE_BCI,    /* plus one */
	SCOPE_LOCALS,
	SCOPE_EXPRESSIONS,
	SCOPE_MONITORS,
	SCOPE_NUMBER_COUNT,
};
#define SCOPE_MAX_BYTES (5 * SCOPE_NUMBER_COUNT)

/* Each byte of the segment map says how many segments to go back towards the start of the block. */
#define SEGMENT_FREE 0xff
#define SEGMENT_MAX_HOPS 8192
#define SEGMENT_READ_BYTES 1024

#define CHECK_MAX_BLOCKS 4096 /* both limits apply to each code heap */
#define CHECK_MAX_NMETHODS 64

/* In the key of the location that all addresses of one loop share. */
#define LOOP_KEY (UINT64_C(1) << 63)

struct cached_location {
	uint64_t key; /* the pc, doubled, plus one for a return address */
	uint64_t fingerprint;
	uint32_t blob;
	uint32_t first_scope;
	uint32_t scope_count;
	bool is_exact;
};

struct stub_name {
	struct address_range code;
	uint64_t name;
};

/*
 * VMStructs does not describe StubCodeDesc. Its code range is recognised as the fields that point
 * into the code cache.
 */
static void read_stub_names(struct hotspot *vm)
{
	struct {
		uint64_t next, group, name, rest[3];
	} desc = {.next = memory_word(vm->memory, vm->source.stub_list_at)};
	for (int i = 0;
	     i < STUB_NAMES_MAX && memory_read(vm->memory, desc.next, &desc, sizeof desc); i++) {
		const uint64_t *code =
			hotspot_code_heap_of(vm, desc.rest[0]) ? desc.rest : desc.rest + 1;
		if (hotspot_code_heap_of(vm, code[0]))
			table_append(&vm->stub_names,
				     &(struct stub_name){{code[0], code[1]}, desc.name});
	}
}

void code_cache_init(struct hotspot *vm)
{
	vm->blobs = table_of(sizeof(struct blob), sizeof(uint64_t), BLOBS_MAX);
	vm->locations = table_of(sizeof(struct cached_location), sizeof(uint64_t), LOCATIONS_MAX);
	vm->scopes = table_of(sizeof(struct scope), 0, SCOPES_MAX);
	vm->stub_names = table_of(sizeof(struct stub_name), 0, STUB_NAMES_MAX);
	read_stub_names(vm);
}

void code_cache_trim_caches(struct hotspot *vm)
{
	if (vm->blobs.count > BLOBS_MAX / 4 * 3 || vm->locations.count > LOCATIONS_MAX / 4 * 3 ||
	    vm->scopes.count > SCOPES_MAX / 4 * 3) {
		table_deinit(&vm->blobs);
		table_deinit(&vm->locations);
		table_deinit(&vm->scopes);
	}
}

/* The CodeBlob that contains the pc, or 0. */
static uint64_t find_blob_address(const struct hotspot *vm, uint64_t pc)
{
	const struct code_heap *heap = hotspot_code_heap_of(vm, pc);
	if (!heap)
		return 0;
	uint8_t map_part[SEGMENT_READ_BYTES] = {0};
	uint64_t segment = (pc - heap->range.begin) >> heap->segment_shift, first = UINT64_MAX;
	for (int hops = 0; hops < SEGMENT_MAX_HOPS; hops++) {
		if (segment < first) {
			first = segment < sizeof map_part ? 0 : segment - sizeof map_part + 1;
			if (!memory_read(vm->memory, heap->segment_map + first, map_part,
					 segment - first + 1))
				return 0;
		}
		uint8_t back = map_part[segment - first];
		if (back == SEGMENT_FREE || back > segment)
			return 0;
		if (!back)
			return heap->range.begin + (segment << heap->segment_shift) +
			       vm->layout.heap_block_bytes;
		segment -= back;
	}
	return 0;
}

static uint64_t offset_field(struct cursor header, uint64_t offset)
{
	return hotspot_field(header, offset, 4);
}

static void locate_tables(const struct layout *layout, struct cursor header, struct blob *blob)
{
	uint64_t pcs_offset = offset_field(header, layout->nmethod_pcs_offset);
	if (layout_has(layout->nmethod_immutable)) {
		uint64_t immutable = hotspot_field(header, layout->nmethod_immutable, 8);
		blob->scopes = immutable + offset_field(header, layout->nmethod_scopes_offset);
		blob->pc_descs = (struct address_range){immutable + pcs_offset, blob->scopes};
		blob->oops = blob->address + offset_field(header, layout->blob_data_offset);
		blob->metadata =
			layout_has(layout->blob_mutable_data)
				? hotspot_field(header, layout->blob_mutable_data, 8) +
					  offset_field(header, layout->blob_relocation_size)
				: blob->oops + hotspot_field(header, layout->nmethod_metadata, 2);
		return;
	}
	blob->scopes =
		layout_has(layout->nmethod_scopes_begin)
			? hotspot_field(header, layout->nmethod_scopes_begin, 8)
			: blob->address + offset_field(header, layout->nmethod_scopes_offset);
	blob->pc_descs = (struct address_range){
		blob->address + pcs_offset,
		blob->address + offset_field(header, layout->nmethod_dependencies)};
	blob->metadata = blob->address + offset_field(header, layout->nmethod_metadata);
	blob->oops = blob->address + offset_field(header, layout->nmethod_oops_offset);
}

static enum blob_kind describe_nmethod(struct hotspot *vm, struct cursor header, struct blob *blob)
{
	const struct layout *layout = &vm->layout;
	const struct java_method *method =
		metadata_method(vm, hotspot_field(header, layout->nmethod_method, 8));
	if (!method)
		return BLOB_NONE;
	blob->method = metadata_frame(vm, method, BCI_ENTRY);
	blob->method_address = method->address;
	if ((int32_t)offset_field(header, layout->nmethod_entry_bci) != BCI_ENTRY)
		blob->entry = hotspot_field(header, layout->nmethod_osr_entry, 8);
	else if (layout_has(layout->nmethod_entry))
		blob->entry = hotspot_field(header, layout->nmethod_entry, 8);
	else
		blob->entry =
			blob->code.begin + hotspot_field(header, layout->nmethod_entry_offset, 2);
	if (method->frame.line == LINE_NATIVE_METHOD)
		return BLOB_NATIVE_WRAPPER;

	blob->stubs = blob->address + offset_field(header, layout->nmethod_stub_offset);
	blob->original_pc_offset = offset_field(header, layout->nmethod_original_pc);
	locate_tables(layout, header, blob);
	return blob->pc_descs.end - blob->pc_descs.begin <= BLOB_MAX_BYTES ? BLOB_COMPILED
									   : BLOB_NONE;
}

static bool is_nmethod_name(const struct hotspot *vm, uint64_t address)
{
	char name[NAME_BYTES];
	hotspot_read_constant(vm, address, name, sizeof name);
	return strcmp(name, "nmethod") == 0 || strcmp(name, "native nmethod") == 0;
}

static enum blob_kind describe_blob(struct hotspot *vm, struct cursor header, struct blob *blob)
{
	const struct layout *layout = &vm->layout;
	uint64_t size = offset_field(header, layout->blob_size);
	uint64_t frame_words = offset_field(header, layout->blob_frame_words);
	blob->name = hotspot_field(header, layout->blob_name, 8);
	blob->code.begin = layout_has(layout->blob_code_begin)
				   ? hotspot_field(header, layout->blob_code_begin, 8)
				   : blob->address + offset_field(header, layout->blob_code_offset);
	blob->stubs = blob->code.end = blob->address + size;
	blob->frame_bytes = frame_words <= FRAME_MAX_WORDS ? 8 * frame_words : 0;
	if (size > BLOB_MAX_BYTES || blob->code.begin <= blob->address ||
	    blob->code.begin > blob->code.end)
		return BLOB_NONE;

	if (is_nmethod_name(vm, blob->name))
		return describe_nmethod(vm, header, blob);
	char name[NAME_BYTES];
	hotspot_read_constant(vm, blob->name, name, sizeof name);
	if (!layout_has(layout->upcall_frame_data) ||
	    strncmp(name, "upcall", strlen("upcall")) != 0)
		return BLOB_STUB;
	blob->upcall_anchor_offset = offset_field(header, layout->upcall_frame_data);
	return BLOB_UPCALL;
}

/* Refreshes a cached blob if its address has been reused. Returns whether it holds valid code. */
static bool validate_blob(struct hotspot *vm, struct blob *blob)
{
	if (blob->code_epoch == vm->code_epoch)
		return blob->kind != BLOB_NONE;
	const struct layout *layout = &vm->layout;
	uint8_t bytes[LAYOUT_MAX_OFFSET];
	struct cursor header =
		hotspot_copy_metadata(vm, blob->address, bytes, layout->nmethod_bytes);

	/* Compile ids are unique, and a stub is never replaced by another of the same name. */
	const uint64_t fields[] = {
		hotspot_field(header, layout->blob_name, 8),
		offset_field(header, layout->blob_size),
		offset_field(header, layout->nmethod_compile_id),
	};
	uint64_t fingerprint = table_hash(fields, sizeof fields);
	if (fingerprint != blob->fingerprint || blob->kind == BLOB_NONE) {
		*blob = (struct blob){.address = blob->address, .fingerprint = fingerprint};
		blob->kind = describe_blob(vm, header, blob);
	}
	blob->code_epoch = vm->code_epoch;
	return blob->kind != BLOB_NONE;
}

struct pc_desc {
	uint64_t pc;
	uint32_t scope; /* the offset of its ScopeDesc; 0 if there is none */
};

/* The last PcDesc before a pc, and the first at or after it. */
struct pc_desc_pair {
	struct pc_desc before, after;
};

static struct pc_desc_pair find_pc_descs(const struct hotspot *vm, const struct blob *blob,
					 uint64_t pc)
{
	const struct layout *layout = &vm->layout;
	struct pc_desc_pair found = {0};
	uint64_t count = (blob->pc_descs.end - blob->pc_descs.begin) / layout->pc_desc_bytes;
	for (uint64_t low = 0, high = count; low < high;) {
		uint64_t middle = low + (high - low) / 2;
		uint8_t bytes[LAYOUT_MAX_OFFSET];
		struct cursor desc = hotspot_copy_metadata(
			vm, blob->pc_descs.begin + middle * layout->pc_desc_bytes, bytes,
			layout->pc_desc_bytes);
		uint64_t at = blob->code.begin +
			      (uint64_t)(int32_t)hotspot_field(desc, layout->pc_desc_offset, 4);
		struct pc_desc row = {at, (uint32_t)hotspot_field(desc, layout->pc_desc_scope, 4)};
		if (at < pc) {
			low = middle + 1;
			found.before = row;
		} else {
			high = middle;
			found.after = row;
		}
	}
	return found;
}

static struct pc_desc find_pc_desc(const struct hotspot *vm, const struct blob *blob, uint64_t pc)
{
	return find_pc_descs(vm, blob, pc).after;
}

/*
 * A call to an intrinsic stub, such as an array copy or a checksum, has no PcDesc, and the next
 * PcDesc can belong to another inlined method. But the checks that guard the call jump to uncommon
 * traps, and a trap's PcDesc has the scope of the stub's caller.
 */
static uint32_t scope_of_leaf_call(const struct hotspot *vm, const struct blob *blob, uint64_t pc,
				   struct pc_desc next)
{
	uint64_t guard = arch_last_guard_target(&vm->arch, blob->code, pc);
	/* A PcDesc exactly at `guard` belongs to the previous trap, whose call ends there. */
	struct pc_desc trap = guard ? find_pc_desc(vm, blob, guard + 1) : next;
	return trap.scope && trap.pc - guard <= TRAP_MAX_BYTES ? trap.scope : next.scope;
}

struct scope_desc {
	uint64_t method; /* 0 if it is not valid */
	int32_t bci;
	uint32_t sender, monitors;
};

static struct scope_desc read_scope(const struct hotspot *vm, const struct blob *blob,
				    uint32_t offset)
{
	uint8_t bytes[SCOPE_MAX_BYTES];
	struct cursor stream =
		hotspot_copy_metadata(vm, blob->scopes + offset, bytes, sizeof bytes);
	uint32_t numbers[SCOPE_NUMBER_COUNT];
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		numbers[i] = hotspot_read_uint(vm, &stream);
	uint64_t index = numbers[SCOPE_METHOD];
	return (struct scope_desc){
		index ? memory_word(vm->memory, blob->metadata + 8 * (index - 1)) : 0,
		(int32_t)(numbers[SCOPE_BCI] - 1), numbers[SCOPE_SENDER], numbers[SCOPE_MONITORS]};
}

static bool add_scope(struct hotspot *vm, struct scope_desc desc, enum frame_kind kind,
		      struct cached_location *location)
{
	const struct java_method *method = metadata_method(vm, desc.method);
	if (!method || location->scope_count == INLINE_MAX_DEPTH)
		return false;
	struct frame candidate = method->frame;
	candidate.kind = kind;
	struct scope scope = {kind == FRAME_JAVA ? metadata_frame(vm, method, desc.bci)
						 : model_intern_frame(vm->model, &candidate),
			      desc.monitors};
	if (table_append(&vm->scopes, &scope) == TABLE_NONE)
		return false;
	location->scope_count++;
	return true;
}

/* Decodes the chain of ScopeDescs that starts at `offset`, innermost first. */
static bool add_scopes(struct hotspot *vm, const struct blob *blob, uint32_t offset,
		       struct cached_location *location)
{
	while (offset) {
		struct scope_desc desc = read_scope(vm, blob, offset);
		if (!add_scope(vm, desc, FRAME_JAVA, location))
			return false;
		offset = desc.sender;
	}
	return true;
}

static void read_chain(const struct hotspot *vm, const struct blob *blob, uint32_t offset,
		       struct inline_chain *chain)
{
	size_t first = INLINE_MAX_DEPTH;
	while (offset && first) {
		struct scope_desc desc = read_scope(vm, blob, offset);
		chain->frames[--first] =
			(struct code_position){desc.method, desc.bci < 0 ? 0 : (uint32_t)desc.bci};
		offset = desc.sender;
	}
	chain->count = offset ? 0 : INLINE_MAX_DEPTH - first;
	memmove(chain->frames, chain->frames + first, chain->count * sizeof *chain->frames);
}

/* For a loop between two PcDescs. Adds nothing if the second is the best that is known. */
static bool add_loop_scopes(struct hotspot *vm, const struct blob *blob, struct pc_desc_pair around,
			    struct cached_location *location)
{
	struct inline_chain before, after;
	struct loop_candidates found;
	read_chain(vm, blob, around.before.scope, &before);
	read_chain(vm, blob, around.after.scope, &after);
	loop_candidates_find(vm, blob->method_address, &before, &after, &found);
	for (size_t i = 0; i < found.count; i++)
		if (!add_scope(vm, (struct scope_desc){.method = found.methods[i]}, FRAME_CANDIDATE,
			       location))
			return false;
	for (size_t i = found.certain.count; i--;) {
		struct code_position at = found.certain.frames[i];
		if (!add_scope(vm, (struct scope_desc){.method = at.method, .bci = (int32_t)at.bci},
			       FRAME_JAVA, location))
			return false;
	}
	return true;
}

/* The search is slow, so all addresses of a loop share one cached location. */
static bool decode_interrupted(struct hotspot *vm, const struct blob *blob, uint64_t pc,
			       struct cached_location *location)
{
	struct pc_desc_pair around = find_pc_descs(vm, blob, pc + 1);
	struct address_range gap = {around.before.scope ? around.before.pc + 1 : blob->code.begin,
				    around.after.scope ? around.after.pc : blob->stubs};
	uint64_t end = vm->source.loops_have_pc_descs ? 0 : arch_find_loop_end(&vm->arch, gap, pc);
	if (!end)
		return add_scopes(vm, blob, around.after.scope, location);

	struct cached_location *shared = table_row(
		&vm->locations,
		table_intern(&vm->locations, &(struct cached_location){.key = 2 * end | LOOP_KEY}));
	if (shared && shared->scope_count && shared->fingerprint == location->fingerprint) {
		location->first_scope = shared->first_scope;
		location->scope_count = shared->scope_count;
		return true;
	}
	if (!add_loop_scopes(vm, blob, around, location) ||
	    (!location->scope_count && !add_scopes(vm, blob, around.after.scope, location)) ||
	    (!location->scope_count &&
	     !add_scope(vm, (struct scope_desc){.method = blob->method_address}, FRAME_JAVA,
			location)))
		return false;
	if (shared) {
		*shared = *location;
		shared->key = 2 * end | LOOP_KEY;
	}
	return true;
}

static bool decode_location(struct hotspot *vm, uint64_t pc, bool is_return_address,
			    struct cached_location *location)
{
	struct blob fresh = {.address = find_blob_address(vm, pc)};
	location->blob = fresh.address ? table_intern(&vm->blobs, &fresh) : TABLE_NONE;
	struct blob *blob = table_row(&vm->blobs, location->blob);
	if (!blob || !validate_blob(vm, blob) || !range_has(blob->code, pc))
		return false;
	location->fingerprint = blob->fingerprint;
	location->first_scope = vm->scopes.count;

	if (blob->kind == BLOB_COMPILED && !is_return_address) {
		if (!decode_interrupted(vm, blob, pc, location))
			return false;
	} else if (blob->kind == BLOB_COMPILED) {
		struct pc_desc pc_desc = find_pc_desc(vm, blob, pc);
		location->is_exact = pc_desc.scope && pc_desc.pc == pc;
		uint32_t scope = location->is_exact ? pc_desc.scope
						    : scope_of_leaf_call(vm, blob, pc, pc_desc);
		if (!add_scopes(vm, blob, scope, location))
			return false;
	}
	if (location->scope_count || !blob->method)
		return true;
	location->scope_count = 1;
	return table_append(&vm->scopes, &(struct scope){.frame = blob->method}) != TABLE_NONE;
}

bool code_cache_lookup(struct hotspot *vm, uint64_t pc, bool is_return_address,
		       struct code_location *location)
{
	if (!hotspot_code_heap_of(vm, pc))
		return false;
	struct cached_location fresh = {.key = 2 * pc + is_return_address};
	struct cached_location *cached =
		table_row(&vm->locations, table_find(&vm->locations, &fresh.key));
	struct blob *blob = cached ? table_row(&vm->blobs, cached->blob) : NULL;
	if (!blob || !validate_blob(vm, blob) || blob->fingerprint != cached->fingerprint) {
		if (!decode_location(vm, pc, is_return_address, &fresh))
			return false;
		cached = table_row(&vm->locations, table_intern(&vm->locations, &fresh));
		if (cached)
			*cached = fresh;
		cached = &fresh;
	}
	*location = (struct code_location){table_row(&vm->blobs, cached->blob), cached->is_exact,
					   cached->scope_count,
					   table_row(&vm->scopes, cached->first_scope)};
	return true;
}

static void check_nmethod(struct hotspot *vm, uint64_t address, struct nmethod_check *check)
{
	struct blob blob = {.address = address};
	if (!validate_blob(vm, &blob)) {
		check->failed += is_nmethod_name(vm, blob.name);
		return;
	}
	struct pc_desc pc_desc = blob.kind == BLOB_COMPILED ? find_pc_desc(vm, &blob, blob.entry)
							    : (struct pc_desc){0};
	if (!pc_desc.scope)
		return;
	struct cached_location location = {0};
	const struct scope *outermost = add_scopes(vm, &blob, pc_desc.scope, &location)
						? table_row(&vm->scopes, vm->scopes.count - 1)
						: NULL;
	bool has_passed = outermost && range_has(blob.code, pc_desc.pc) &&
			  model_frame(vm->model, outermost->frame)->name ==
				  model_frame(vm->model, blob.method)->name;
	check->passed += has_passed;
	check->failed += !has_passed;
}

struct nmethod_check code_cache_check_nmethods(struct hotspot *vm)
{
	const struct layout *layout = &vm->layout;
	struct nmethod_check check = {0};
	for (size_t i = 0; i < vm->heap_count && layout_has(layout->heap_block_segments); i++) {
		const struct code_heap *heap = &vm->heaps[i];
		uint64_t at = heap->range.begin, segments = 1;
		uint32_t stop_count = check.passed + check.failed + CHECK_MAX_NMETHODS;
		for (int blocks = 0;
		     blocks < CHECK_MAX_BLOCKS && segments && range_has(heap->range, at) &&
		     check.passed + check.failed < stop_count;
		     blocks++) {
			segments = memory_number(vm->memory, at + layout->heap_block_segments, 4);
			if (memory_number(vm->memory, at + layout->heap_block_is_used, 1))
				check_nmethod(vm, at + layout->heap_block_bytes, &check);
			at += segments << heap->segment_shift;
		}
	}
	return check;
}

frame_id code_cache_stub_frame(struct hotspot *vm, const struct blob *blob, uint64_t pc)
{
	uint64_t name = blob->name;
	const struct stub_name *stub;
	for (uint32_t i = 0; (stub = table_row(&vm->stub_names, i)); i++)
		if (range_has(stub->code, pc))
			name = stub->name;

	char text[NAME_BYTES];
	bool is_named = hotspot_read_constant(vm, name, text, sizeof text);
	struct frame frame = {
		.kind = FRAME_STUB,
		.name = model_intern(vm->model, STRING_SYMBOL, is_named ? text : "stub")};
	return model_intern_frame(vm->model, &frame);
}
