#include "hotspot/heap/live_graph.h"

#include <sys/param.h>

#include "hotspot/fields.h"
#include "hotspot/heap/page_cache.h"
#include "hotspot/heap/roots.h"

#define SLOTS_AT_ONCE 8192
#define NAMED_FIELDS_MAX 65536
#define ALIGNMENT_MAX 256
#define ZGC_VIEWS 4
#define ADDRESS_MAX_BITS 48

/* No mark word of an unlocked object has one of these bits, unless headers are compact. */
#define MARK_UNUSED_BITS (~UINT64_C(0) << 48)

/* A larger object that only a word on a stack leads to must also fit its place in the heap. */
#define GUESS_MAX_BYTES 4096
#define REGION_MIN_BYTES (256 << 10)

struct named_field {
	uint64_t klass;
	uint64_t name; /* a hash */
	uint64_t offset;
	char type; /* the first letter of its signature; 0 if there is no such field */
};

struct live_graph {
	struct heap_graph graph;
	struct objects *direct;

	/* Copies that read through the cache. */
	struct page_cache cache;
	struct hotspot vm;
	struct objects objects;

	struct class_table classes;
	struct roots roots;
	struct table named_fields;
	uint64_t guesses[3]; /* the references that the current word of a stack may hold */
	size_t guess_count;

	struct address_range heap;
	uint64_t alignment;
	uint64_t length_offset;
	uint64_t mirror_words_offset;
	bool is_plain; /* references need no barrier */
};

/* Non-generational ZGC maps the heap three times. Only one of those is used here. */
static uint64_t in_one_view(const struct live_graph *live, uint64_t object)
{
	const struct zgc *zgc = &live->objects.zgc;
	return object && zgc->kind == ZGC_MULTI_MAPPED
		       ? live->heap.begin | (object & zgc->offset_mask)
		       : object;
}

static uint64_t decode_with_barrier(struct live_graph *live, uint64_t reference)
{
	const struct objects *objects = &live->objects;
	return in_one_view(live, objects->references.used
					 ? objects_decode_narrow(objects, reference)
					 : objects_decode(objects, reference));
}

static inline uint64_t load_reference(struct live_graph *live, uint64_t address)
{
	const struct narrow_encoding *encoding = &live->objects.references;
	uint64_t reference = page_cache_number(&live->cache, address, encoding->used);
	if (!reference)
		return 0;
	if (!live->is_plain)
		return decode_with_barrier(live, reference);
	return encoding->used ? encoding->base + (reference << encoding->shift) : reference;
}

static inline uint64_t klass_of(struct live_graph *live, uint64_t object)
{
	const struct narrow_encoding *encoding = &live->objects.classes;
	uint64_t value =
		live->objects.compact_headers
			? page_cache_number(&live->cache, object, false) >> COMPACT_CLASS_SHIFT
			: page_cache_number(&live->cache, object + MARK_BYTES, encoding->used);
	return value && encoding->used ? encoding->base + (value << encoding->shift) : value;
}

/* The object or its class may be newer than the copy of its page. */
static const struct class_layout *find_new_class(struct live_graph *live, uint64_t object)
{
	page_cache_forget(&live->cache, object);
	page_cache_forget(&live->cache, object + MARK_BYTES);
	uint64_t klass = klass_of(live, object);
	page_cache_forget(&live->cache, klass);
	return class_table_find(&live->classes, klass);
}

static inline bool is_in_heap(const struct live_graph *live, uint64_t object)
{
	return range_has(live->heap, object) && !(object & (live->alignment - 1));
}

/* Returns false, and says where to read on, if there is no room for the edge. */
static inline bool add_edge(struct heap_object *out, uint64_t object, heap_field_id field,
			    uint32_t slot)
{
	if (!object)
		return true;
	if (out->edge_count == HEAP_EDGES_AT_ONCE) {
		out->next_slot = slot;
		return false;
	}
	out->edges[out->edge_count++] = (struct heap_edge){object, field, slot};
	return true;
}

/* The fields have the slots from `base` on. */
static inline bool add_fields(struct live_graph *live, uint64_t object, struct field_range range,
			      uint32_t base, uint32_t first_slot, struct heap_object *out)
{
	const struct reference_field *fields = live->classes.fields.rows;
	for (uint32_t i = MAX(first_slot, base) - base; i < range.count; i++) {
		const struct reference_field *field = &fields[range.first + i];
		if (!add_edge(out, load_reference(live, object + field->offset), field->field,
			      base + i))
			return false;
	}
	return true;
}

static uint64_t size_of(struct live_graph *live, uint64_t object, const struct class_layout *layout,
			uint64_t *length);

static bool is_likely_object(struct live_graph *live, uint64_t object)
{
	if (!is_in_heap(live, object))
		return false;
	uint64_t mark = page_cache_number(&live->cache, object, false), length;
	const struct class_layout *layout =
		class_table_find(&live->classes, klass_of(live, object));
	if (!layout || (mark & MARK_LOCK_MASK) == MARK_FORWARDED ||
	    (!live->objects.compact_headers && mark & MARK_UNUSED_BITS))
		return false;
	uint64_t bytes = size_of(live, object, layout, &length);
	if (bytes <= GUESS_MAX_BYTES || object % REGION_MIN_BYTES == 0)
		return true;

	/* Another object follows, or the end of what is allocated. */
	uint64_t next = klass_of(live, object + bytes);
	return next ? class_table_find(&live->classes, next) != NULL
		    : !live->objects.compact_headers && mark;
}

/* A word of a stack can be a full reference, or hold two compressed ones. Returns the count. */
static size_t guess_references(struct live_graph *live, uint64_t word, bool may_be_narrow,
			       uint64_t found[3])
{
	const struct objects *objects = &live->objects;
	const struct narrow_encoding *encoding = &objects->references;
	uint64_t views = word / (objects->zgc.offset_mask + 1), candidates[3] = {0};
	if (objects->zgc.kind == ZGC_GENERATIONAL) {
		candidates[0] = word;
		candidates[1] = word > live->heap.end ? objects_decode(objects, word) : 0;

		/* The stack of a thread that waits keeps its old addresses after a relocation. */
		uint64_t moved =
			is_in_heap(live, word) ? zgc_forward_plain(&objects->zgc, word) : word;
		candidates[2] = moved != word ? moved : 0;
	} else if (objects->zgc.kind ? views && views <= ZGC_VIEWS : is_in_heap(live, word)) {
		candidates[0] = in_one_view(live, objects_decode(objects, word));
	}
	for (unsigned half = 0; encoding->used && may_be_narrow && half < 2; half++) {
		uint64_t narrow = word >> 32 * half & UINT32_MAX;
		if (narrow && is_in_heap(live, encoding->base + (narrow << encoding->shift)))
			candidates[1 + half] = objects_decode_narrow(objects, narrow);
	}
	size_t count = 0;
	for (size_t i = 0; i < 3; i++)
		if (is_likely_object(live, candidates[i]))
			found[count++] = candidates[i];
	return count;
}

static const struct named_field *find_field(struct live_graph *live, uint64_t klass,
					    const char *name)
{
	struct named_field field = {klass, table_hash(name, strlen(name)), 0, 0};
	uint32_t index = table_find(&live->named_fields, &field);
	for (int i = 0; index == TABLE_NONE && klass && !field.type && i < SUPERCLASSES_MAX; i++) {
		AUTO_FIELD_LIST struct field_list list;
		field_list_init(&list, &live->vm, klass);
		char text[SYMBOL_MAX_BYTES];
		while (!field.type && field_list_next(&list)) {
			if (!list.is_static && field_list_name(&list, text) &&
			    strcmp(text, name) == 0 && field_list_signature(&list, text)) {
				field.offset = list.offset;
				field.type = text[0];
			}
		}
		klass = memory_word(live->vm.memory, klass + live->vm.layout.class_super);
	}
	return table_row(&live->named_fields,
			 index == TABLE_NONE ? table_intern(&live->named_fields, &field) : index);
}

static bool read_field(struct heap_graph *graph, uint64_t object, const char *name, int64_t *value)
{
	struct live_graph *live = (struct live_graph *)graph;
	uint64_t klass = is_in_heap(live, object) ? klass_of(live, object) : 0;
	const struct named_field *field =
		class_table_find(&live->classes, klass) ? find_field(live, klass, name) : NULL;
	uint64_t address = field ? object + field->offset : 0;
	switch (field ? field->type : 0) {
	case 'L':
		*value = (int64_t)load_reference(live, address);
		return true;
	case 'Z':
		*value = (int64_t)memory_number(live->vm.memory, address, 1);
		return true;
	case 'I':
		*value = (int32_t)memory_number(live->vm.memory, address, 4);
		return true;
	case 'J':
		*value = (int64_t)memory_word(live->vm.memory, address);
		return true;
	default:
		return false;
	}
}

static uint64_t chunk_words(struct live_graph *live, uint64_t chunk, const char *field)
{
	int64_t words;
	return read_field(&live->graph, chunk, field, &words) && words > 0 ? (uint64_t)words : 0;
}

/* `length` is that of an array, or the words of a stack chunk. */
static inline uint64_t size_of(struct live_graph *live, uint64_t object,
			       const struct class_layout *layout, uint64_t *length)
{
	uint64_t bytes = layout->bytes;
	*length = 0;
	if (layout->shape >= SHAPE_REFERENCE_ARRAY) {
		*length = page_cache_number(&live->cache, object + live->length_offset, true);
		bytes += *length << layout->element_shift;
	} else if (layout->shape == SHAPE_MIRROR) {
		uint64_t words =
			page_cache_number(&live->cache, object + live->mirror_words_offset, true);
		bytes = MAX(bytes, 8 * words);
	} else if (layout->shape == SHAPE_STACK_CHUNK) {
		/* A bitmap follows the stack, with a bit for each place that a reference can have.
		 */
		*length = chunk_words(live, object, "size");
		bytes += 8 * (*length + ((*length << live->objects.references.used) + 63) / 64);
	}
	return (bytes + live->alignment - 1) & ~(live->alignment - 1);
}

static void add_elements(struct live_graph *live, uint64_t first_element, uint64_t length,
			 uint32_t base, uint32_t first_slot, struct heap_object *out)
{
	uint64_t width = live->objects.references.used ? 4 : 8;
	uint32_t from = MAX(first_slot, base) - base;
	uint32_t end = (uint32_t)MIN(length, (uint64_t)from + SLOTS_AT_ONCE);
	for (uint32_t i = from; i < end; i++)
		if (!add_edge(out, load_reference(live, first_element + i * width),
			      HEAP_EDGE_ELEMENT, base + i))
			return;
	out->next_slot = end < length ? base + end : 0;
}

/* A virtual thread's frames are scanned conservatively, like a platform thread's. */
static void add_frames(struct live_graph *live, uint64_t chunk, uint64_t first_word, uint64_t words,
		       uint32_t base, uint32_t first_slot, struct heap_object *out)
{
	uint64_t from = MAX(MAX(first_slot, base) - base, chunk_words(live, chunk, "sp"));
	for (uint64_t i = from; i < words; i++) {
		uint64_t found[3];
		if (out->edge_count + COUNT_OF(found) > HEAP_EDGES_AT_ONCE ||
		    i - from == SLOTS_AT_ONCE) {
			out->next_slot = base + (uint32_t)i;
			return;
		}
		size_t count = guess_references(
			live, page_cache_number(&live->cache, first_word + 8 * i, false), true,
			found);
		while (count--)
			add_edge(out, found[count], HEAP_EDGE_ELEMENT, base + (uint32_t)i);
	}
}

static bool read_other_object(struct live_graph *live, uint64_t object,
			      const struct class_layout *layout, uint32_t first_slot,
			      struct heap_object *out)
{
	uint64_t length;
	out->bytes = size_of(live, object, layout, &length);
	if (out->bytes > live->heap.end - object || length > INT32_MAX)
		return false;

	if (layout->can_unload && !first_slot)
		add_edge(out, in_one_view(live, objects_mirror(&live->objects, layout->klass)),
			 HEAP_EDGE_CLASS, 0);
	uint32_t base = 1 + layout->fields.count;
	if (!add_fields(live, object, layout->fields, 1, first_slot, out))
		return true;
	if (layout->shape == SHAPE_REFERENCE_ARRAY) {
		add_elements(live, object + layout->bytes, length, base, first_slot, out);
	} else if (layout->shape == SHAPE_STACK_CHUNK) {
		add_frames(live, object, object + layout->bytes, length, base, first_slot, out);
	} else if (layout->shape == SHAPE_MIRROR) {
		uint64_t klass = page_cache_number(
			&live->cache, object + live->objects.mirrored_class_offset, false);
		const struct class_layout *found = class_table_find(&live->classes, klass);
		if (found)
			add_fields(live, object, found->statics, base, first_slot, out);
	}
	return true;
}

/* Slot 0 is the object's class. Then come its fields, and then its elements or static fields. */
static bool read_object(struct heap_graph *graph, uint64_t object, uint32_t first_slot,
			struct heap_object *out)
{
	struct live_graph *live = (struct live_graph *)graph;
	if (!is_in_heap(live, object))
		return false;
	const struct class_layout *found = class_table_find(&live->classes, klass_of(live, object));
	if (!found && !(found = find_new_class(live, object)))
		return false;
	out->class = found->id;
	out->edge_count = out->next_slot = 0;
	if (found->shape != SHAPE_INSTANCE || found->can_unload)
		return read_other_object(live, object, found, first_slot, out);
	out->bytes = found->bytes;
	add_fields(live, object, found->fields, 1, first_slot, out);
	return true;
}

/*
 * A stack is full of addresses of code, stacks and metadata. Half of such a word would often pass
 * for a compressed reference to garbage.
 */
static bool is_like_address(uint64_t word)
{
	return word >> ADDRESS_MAX_BITS == 0 && word >> (ADDRESS_MAX_BITS - 2);
}

static bool next_root(struct heap_graph *graph, uint64_t *position, struct heap_edge *root)
{
	struct live_graph *live = (struct live_graph *)graph;
	uint64_t word;
	while (!live->guess_count) {
		if (!roots_next(&live->roots, &word))
			return false;
		live->guesses[0] = in_one_view(live, word);
		live->guess_count = live->roots.kind == HEAP_ROOT_STACK
					    ? guess_references(live, word, !is_like_address(word),
							       live->guesses)
					    : is_in_heap(live, live->guesses[0]);
	}
	*root = (struct heap_edge){live->guesses[--live->guess_count], live->roots.kind, 0};
	++*position;
	return true;
}

/*
 * A copying collector leaves the new address in the mark word of the old copy. During a pause, the
 * same bits can mean only that the object is marked.
 */
static uint64_t forward(struct heap_graph *graph, uint64_t object)
{
	struct live_graph *live = (struct live_graph *)graph;
	if (live->objects.zgc.kind)
		return zgc_forward_plain(&live->objects.zgc, object);
	uint64_t mark =
		is_in_heap(live, object) ? page_cache_number(&live->cache, object, false) : 0;
	return (mark & MARK_LOCK_MASK) == MARK_FORWARDED && is_in_heap(live, mark / 8 * 8)
		       ? mark / 8 * 8
		       : object;
}

static void forget(struct heap_graph *graph, uint64_t object)
{
	struct live_graph *live = (struct live_graph *)graph;
	page_cache_forget(&live->cache, object);
	page_cache_forget(&live->cache, object + MEMORY_PAGE_BYTES - 1);
}

static struct address_range find_heap(struct objects *objects)
{
	const struct hotspot *vm = objects->vm;
	const struct vmstructs *vmstructs = vm->source.vmstructs;
	if (objects->zgc.kind) {
		/* The lowest view of non-generational ZGC is at the same address as the other's
		 * heap. */
		uint64_t begin = objects->zgc.offset_mask + 1;
		return (struct address_range){begin, 2 * begin};
	}
	uint64_t region = objects->heap + vmstructs_value(vmstructs, "CollectedHeap::_reserved");
	uint64_t begin =
		memory_word(vm->memory, region + vmstructs_value(vmstructs, "MemRegion::_start"));
	uint64_t words = memory_word(vm->memory,
				     region + vmstructs_value(vmstructs, "MemRegion::_word_size"));
	return (struct address_range){begin, begin + 8 * words};
}

struct live_graph *live_graph_create(struct objects *objects, uint64_t expected_bytes,
				     size_t cache_bytes)
{
	struct live_graph *live = calloc(1, sizeof *live);
	if (!live || !page_cache_init(&live->cache, objects->vm->memory, cache_bytes)) {
		free(live);
		return NULL;
	}
	const struct hotspot *vm = objects->vm;
	const struct vmstructs *vmstructs = vm->source.vmstructs;
	live->direct = objects;
	live->vm = (struct hotspot){
		.source = vm->source, .memory = &live->cache.memory, .layout = vm->layout};
	live->objects = *objects;
	live->objects.vm = &live->vm;
	live->objects.zgc.memory = live->vm.memory;
	live->objects.fields = table_of(objects->fields.row_bytes, objects->fields.key_bytes,
					objects->fields.max_rows);
	live->named_fields = table_of(sizeof(struct named_field),
				      offsetof(struct named_field, offset), NAMED_FIELDS_MAX);

	uint64_t alignment = memory_number(
		vm->memory, vmstructs_flag_address(vmstructs, vm->memory, "ObjectAlignmentInBytes"),
		4);
	live->alignment =
		alignment > 8 && alignment <= ALIGNMENT_MAX && powerof2(alignment) ? alignment : 8;
	live->heap = find_heap(objects);
	live->length_offset = objects_length_offset(objects);
	live->mirror_words_offset = memory_number(
		vm->memory, vmstructs_value(vmstructs, "java_lang_Class::_oop_size_offset"), 4);
	live->is_plain = !objects_move_concurrently(objects);

	/* Only with compact headers can an object be smaller than 16 bytes. */
	uint64_t least_bytes = MAX(live->alignment, objects->compact_headers ? 8 : 16);
	live->graph = (struct heap_graph){.object_shift = (unsigned)__builtin_ctzll(least_bytes),
					  .expected_bytes = expected_bytes,
					  .next_root = next_root,
					  .read = read_object,
					  .read_field = read_field,
					  .forward = forward,
					  .forget = forget};
	heap_schema_init(&live->graph.schema);
	class_table_init(&live->classes, &live->objects, &live->graph.schema);
	return live;
}

void live_graph_destroy(struct live_graph *live)
{
	if (!live)
		return;
	roots_deinit(&live->roots);
	class_table_deinit(&live->classes);
	heap_schema_deinit(&live->graph.schema);
	table_deinit(&live->named_fields);
	objects_deinit(&live->objects);
	page_cache_deinit(&live->cache);
	free(live);
}

struct heap_graph *live_graph_base(struct live_graph *live)
{
	return &live->graph;
}

void live_graph_rewind(struct live_graph *live)
{
	live_graph_refresh(live);
	roots_deinit(&live->roots);
	roots_init(&live->roots, live->direct, &live->classes);
}

void live_graph_refresh(struct live_graph *live)
{
	page_cache_forget_all(&live->cache);
	roots_reread(&live->roots);
	live->guess_count = 0;
}
