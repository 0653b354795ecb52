#include "hotspot/objects.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "core/encoding.h"
#include "core/text.h"
#include "hotspot/fields.h"

#define FIELDS_CACHED_MAX 65536

struct field {
	uint64_t class;
	uint64_t name; /* a hash */
	uint64_t offset;
};

static uint64_t read_variable(const struct hotspot *vm, const char *names, size_t width)
{
	return memory_number(vm->memory, vmstructs_value(vm->source.vmstructs, names), width);
}

static bool is_flag_on(const struct hotspot *vm, const char *name)
{
	return vmstructs_flag(vm->source.vmstructs, vm->memory, name) == TRISTATE_YES;
}

/* From JDK 27, class pointers are always compressed: the flag and the wide field are gone. */
static bool has_narrow_classes(const struct hotspot *vm)
{
	return !layout_has(vmstructs_value(vm->source.vmstructs, "oopDesc::_metadata._klass")) ||
	       is_flag_on(vm, "UseCompressedClassPointers");
}

/* The base and the shift have three different names, depending on the release. */
static uint64_t encoding_variable(const struct hotspot *vm, const char *type, const char *group,
				  const char *field, size_t width)
{
	char names[192];
	snprintf(names, sizeof names, "%s::%s|%s::%s.%s|Universe::%s.%s", type, field, type, group,
		 field, group, field);
	return read_variable(vm, names, width);
}

static struct narrow_encoding read_encoding(const struct hotspot *vm, bool used, const char *type,
					    const char *group)
{
	return (struct narrow_encoding){
		.used = used,
		.base = encoding_variable(vm, type, group, "_base", 8),
		.shift = (unsigned)encoding_variable(vm, type, group, "_shift", 4) % 32};
}

void objects_init(struct objects *objects, struct hotspot *vm)
{
	*objects = (struct objects){
		.vm = vm,
		.references = read_encoding(vm, is_flag_on(vm, "UseCompressedOops"),
					    "CompressedOops", "_narrow_oop"),
		.classes = read_encoding(vm, has_narrow_classes(vm), "CompressedKlassPointers",
					 "_narrow_klass"),
		.compact_headers = is_flag_on(vm, "UseCompactObjectHeaders"),
		.has_forwarding_pointers = is_flag_on(vm, "UseShenandoahGC"),
		.mirror_is_handle = vmstructs_has_type(vm->source.vmstructs, "Klass::_java_mirror",
						       "OopHandle"),
		.heap = memory_word(vm->memory, vm->layout.java_heap_at),
		.thread_class = memory_word(vm->memory, vm->layout.thread_class_at),
		.string_class = memory_word(vm->memory, vm->layout.string_class_at),
		.mirrored_class_offset = read_variable(vm, "java_lang_Class::_klass_offset", 4),
		.fields = table_of(sizeof(struct field), offsetof(struct field, offset),
				   FIELDS_CACHED_MAX),
	};
	const struct vmstructs *vmstructs = vm->source.vmstructs;
	objects->array_tag_shift =
		vmstructs_value(vmstructs, "const Klass::_lh_array_tag_shift") % 32;
	objects->reference_array_tag =
		vmstructs_value(vmstructs, "const Klass::_lh_array_tag_ref_value|const "
					   "Klass::_lh_array_tag_obj_value") &
		UINT32_MAX >> objects->array_tag_shift;
	zgc_init(&objects->zgc, vm);
}

void objects_deinit(struct objects *objects)
{
	table_deinit(&objects->fields);
}

uint64_t objects_gc_epoch(const struct objects *objects)
{
	const struct hotspot *vm = objects->vm;
	const struct layout *layout = &vm->layout;
	memory_cache_invalidate(vm->memory);
	if (layout_has(layout->java_heap_in_gc_pause) &&
	    memory_number(vm->memory, objects->heap + layout->java_heap_in_gc_pause, 1))
		return GC_EPOCH_IN_PAUSE;
	return zgc_phase(&objects->zgc) ^
	       memory_number(vm->memory, objects->heap + layout->java_heap_collections, 4) << 16;
}

static uint64_t decode_narrow(const struct narrow_encoding *encoding, uint64_t narrow)
{
	return narrow ? encoding->base + (narrow << encoding->shift) : 0;
}

static uint64_t follow_forwarding_pointer(const struct objects *objects, uint64_t object)
{
	uint64_t mark =
		objects->has_forwarding_pointers ? memory_word(objects->vm->memory, object) : 0;
	return (mark & MARK_LOCK_MASK) == MARK_FORWARDED && mark / 8 ? mark / 8 * 8 : object;
}

uint64_t objects_decode_narrow(const struct objects *objects, uint64_t narrow)
{
	return follow_forwarding_pointer(objects, decode_narrow(&objects->references, narrow));
}

uint64_t objects_decode(const struct objects *objects, uint64_t reference)
{
	return follow_forwarding_pointer(objects, zgc_decode(&objects->zgc, reference));
}

/*
 * In generational ZGC, the references on a thread's stack have no color. They are updated only when
 * the thread returns to that frame or the next collection begins. So a reference does not show
 * whether it is stale, or whether its page has been reused. It is taken as stale if the forwarding
 * table leads to an object that is locked.
 */
uint64_t objects_decode_locked(const struct objects *objects, uint64_t reference)
{
	if (objects->zgc.kind != ZGC_GENERATIONAL)
		return objects_decode(objects, reference);
	uint64_t moved = zgc_forward_plain(&objects->zgc, reference);
	bool is_stale = moved && moved != reference &&
			(memory_word(objects->vm->memory, moved) & MARK_LOCK_MASK) != MARK_UNLOCKED;
	return is_stale ? moved : reference;
}

uint64_t objects_canonical_address(const struct objects *objects, uint64_t object)
{
	return objects->zgc.kind == ZGC_MULTI_MAPPED ? object & objects->zgc.offset_mask : object;
}

/*
 * Above the age bits, the mark word has the ObjectMonitor's address, or the identity hash by which
 * HotSpot finds the monitor.
 */
uint64_t objects_monitor_key(const struct objects *objects, uint64_t object)
{
	uint64_t mark = memory_word(objects->vm->memory, object);
	return (mark & MARK_LOCK_MASK) == MARK_HAS_MONITOR ? mark >> MARK_AGE_END : 0;
}

uint64_t objects_class(const struct objects *objects, uint64_t object)
{
	const struct memory *memory = objects->vm->memory;
	if (!object || object % 8)
		return 0;
	if (objects->compact_headers)
		return decode_narrow(&objects->classes,
				     memory_word(memory, object) >> COMPACT_CLASS_SHIFT);
	if (objects->classes.used)
		return decode_narrow(&objects->classes,
				     memory_number(memory, object + MARK_BYTES, 4));
	return memory_word(memory, object + MARK_BYTES);
}

static uint64_t declared_offset(const struct objects *objects, uint64_t class, const char *name)
{
	AUTO_FIELD_LIST struct field_list list;
	field_list_init(&list, objects->vm, class);
	char text[SYMBOL_MAX_BYTES];
	while (field_list_next(&list))
		if (field_list_name(&list, text) && strcmp(text, name) == 0)
			return list.offset;
	return 0;
}

static uint64_t field_offset(struct objects *objects, uint64_t class, const char *name)
{
	const struct hotspot *vm = objects->vm;
	struct field field = {class, table_hash(name, strlen(name)), 0};
	const struct field *known =
		table_row(&objects->fields, table_find(&objects->fields, &field));
	if (known)
		return known->offset;
	for (int i = 0; class && !field.offset && i < SUPERCLASSES_MAX; i++) {
		field.offset = declared_offset(objects, class, name);
		class = memory_word(vm->memory, class + vm->layout.class_super);
	}
	table_intern(&objects->fields, &field);
	return field.offset;
}

bool objects_has_field(struct objects *objects, uint64_t class, const char *field)
{
	return field_offset(objects, class, field) != 0;
}

uint64_t objects_number_field(struct objects *objects, uint64_t object, uint64_t class,
			      const char *field, size_t width)
{
	uint64_t offset = object ? field_offset(objects, class, field) : 0;
	return offset ? memory_number(objects->vm->memory, object + offset, width) : 0;
}

uint64_t objects_reference_field(struct objects *objects, uint64_t object, uint64_t class,
				 const char *field)
{
	if (objects->references.used)
		return objects_decode_narrow(
			objects, objects_number_field(objects, object, class, field, 4));
	return objects_decode(objects, objects_number_field(objects, object, class, field, 8));
}

uint64_t objects_follow_field(struct objects *objects, uint64_t object, const char *field)
{
	return objects_reference_field(objects, object, objects_class(objects, object), field);
}

uint64_t objects_mirror(const struct objects *objects, uint64_t class)
{
	const struct hotspot *vm = objects->vm;
	uint64_t mirror = class ? memory_word(vm->memory, class + vm->layout.class_mirror) : 0;
	return objects_decode(objects,
			      objects->mirror_is_handle ? memory_word(vm->memory, mirror) : mirror);
}

uint64_t objects_length_offset(const struct objects *objects)
{
	if (objects->compact_headers)
		return MARK_BYTES;
	return MARK_BYTES + (objects->classes.used ? 4 : 8);
}

/* An array class's Klass::_layout_helper holds a type tag and the offset of the first element. */
static uint64_t layout_helper(const struct objects *objects, uint64_t array)
{
	const struct hotspot *vm = objects->vm;
	return memory_number(vm->memory,
			     objects_class(objects, array) + vm->layout.class_layout_helper, 4);
}

static uint64_t elements_of(const struct objects *objects, uint64_t array)
{
	return array + (uint8_t)(layout_helper(objects, array) >> ARRAY_HEADER_SHIFT);
}

uint32_t objects_array_length(const struct objects *objects, uint64_t array)
{
	return (uint32_t)memory_number(objects->vm->memory, array + objects_length_offset(objects),
				       4);
}

static bool is_reference_array(const struct objects *objects, uint64_t array)
{
	return layout_helper(objects, array) >> objects->array_tag_shift ==
	       objects->reference_array_tag;
}

uint32_t objects_array_elements(const struct objects *objects, uint64_t array, uint32_t first,
				uint64_t elements[OBJECT_ELEMENTS_AT_ONCE])
{
	uint32_t length = objects_array_length(objects, array);
	size_t count = first < length ? MIN(length - first, OBJECT_ELEMENTS_AT_ONCE) : 0;
	size_t width = objects->references.used ? 4 : 8;
	uint8_t bytes[8 * OBJECT_ELEMENTS_AT_ONCE];
	struct cursor copy = hotspot_copy(objects->vm, elements_of(objects, array) + first * width,
					  bytes, count * width);
	for (size_t i = 0; i < count; i++)
		elements[i] = objects->references.used
				      ? objects_decode_narrow(objects, cursor_le(&copy, width))
				      : objects_decode(objects, cursor_le(&copy, width));
	return !copy.failed && is_reference_array(objects, array) ? (uint32_t)count : 0;
}

/* String.value is a char[] or a byte[], and the same for all strings of one JVM. */
static bool is_string_array(struct objects *objects, uint64_t array)
{
	const struct hotspot *vm = objects->vm;
	uint64_t class = objects_class(objects, array);
	if (class && class == objects->string_array_class)
		return true;
	const char *name = model_text(vm->model, metadata_class_name(vm, class));
	bool is_chars = strcmp(name, "char[]") == 0;
	if (!is_chars && strcmp(name, "byte[]") != 0)
		return false;
	objects->string_array_class = class;
	objects->has_char_strings = is_chars;
	return true;
}

bool objects_append_string(struct objects *objects, uint64_t string, struct buffer *out)
{
	const struct hotspot *vm = objects->vm;
	uint64_t class = objects->string_class;
	if (!class || objects_class(objects, string) != class)
		return false;
	uint64_t array = objects_reference_field(objects, string, class, "value");
	if (!is_string_array(objects, array))
		return false;

	bool is_chars = objects->has_char_strings;
	bool is_wide = is_chars || objects_number_field(objects, string, class, "coder", 1);
	uint64_t count = (uint64_t)objects_array_length(objects, array) << is_chars;
	uint64_t limit = (uint64_t)OBJECT_STRING_MAX_CHARACTERS << is_wide;

	uint8_t bytes[2 * OBJECT_STRING_MAX_CHARACTERS];
	struct cursor text =
		hotspot_copy(vm, elements_of(objects, array), bytes, MIN(count, limit));
	if (is_wide)
		encoding_append_utf16(out, text.at, text.left, false);
	while (!is_wide && text.left)
		text_append_character(out, (uint32_t)cursor_le(&text, 1));
	return true;
}

bool objects_describe_lock(const struct objects *objects, uint64_t object, struct dump_lock *lock)
{
	const struct hotspot *vm = objects->vm;
	lock->object = objects_canonical_address(objects, object);
	lock->class_name = metadata_class_name(vm, objects_class(objects, object));
	lock->is_class = false;
	if (strcmp(model_text(vm->model, lock->class_name), "java.lang.Class") == 0) {
		string_id mirrored = metadata_class_name(
			vm, memory_word(vm->memory, object + objects->mirrored_class_offset));
		lock->is_class = mirrored != 0;
		lock->class_name = mirrored ? mirrored : lock->class_name;
	}
	return lock->class_name != 0;
}
