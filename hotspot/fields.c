#include "hotspot/fields.h"

#include <sys/param.h>

#define LIST_MAX_BYTES (1 << 20) /* enough for the 65,535 fields of a class file */
#define ARRAY_DATA 4		 /* the offset of the data in HotSpot's Array<u1> and Array<u2> */
#define ACC_STATIC 0x8

/* Up to JDK 20, a FieldInfo is six u2: flags, name, type, initial value, and a two-part offset. */
#define FIELD_BYTES 12
#define FIELD_NAME 2
#define FIELD_SIGNATURE 4
#define FIELD_OFFSET 8
#define FIELD_TAG_BITS 2

void field_list_init(struct field_list *list, const struct hotspot *vm, uint64_t class)
{
	const struct layout *layout = &vm->layout;
	bool is_array = layout_has(layout->class_fields);
	uint64_t fields = memory_word(
		vm->memory, class + (is_array ? layout->class_fields : layout->class_field_stream));
	uint64_t length = memory_number(vm->memory, fields, 4) * (is_array ? 2 : 1);
	length = MIN(length, LIST_MAX_BYTES);
	*list = (struct field_list){.vm = vm,
				    .pool = memory_word(vm->memory, class + layout->class_pool),
				    .bytes = length ? malloc(length) : NULL};
	if (!list->bytes)
		return;
	list->rest = hotspot_copy(vm, fields + ARRAY_DATA, list->bytes, length);
	list->declared = is_array ? memory_number(vm->memory, class + layout->class_field_count, 2)
				  : hotspot_read_uint(vm, &list->rest);
	list->count = list->declared + (is_array ? 0 : hotspot_read_uint(vm, &list->rest));
}

void field_list_deinit(struct field_list *list)
{
	free(list->bytes);
	list->bytes = NULL;
}

static bool has_flag(uint32_t flags, uint64_t bit)
{
	return bit < 32 && flags >> bit & 1;
}

/* From JDK 21, the list is a stream of numbers, and some flags add a number to a field's entry. */
static void read_from_stream(struct field_list *list)
{
	const struct layout *layout = &list->vm->layout;
	list->name_index = hotspot_read_uint(list->vm, &list->rest);
	list->signature_index = hotspot_read_uint(list->vm, &list->rest);
	list->offset = hotspot_read_uint(list->vm, &list->rest);
	list->is_static = hotspot_read_uint(list->vm, &list->rest) & ACC_STATIC;
	uint32_t flags = hotspot_read_uint(list->vm, &list->rest);
	list->is_flat = has_flag(flags, layout->field_is_flat);
	const uint64_t optional[] = {layout->field_is_initialized, layout->field_is_generic,
				     layout->field_is_contended, layout->field_is_flat,
				     layout->field_has_null_marker};
	for (size_t i = 0; i < COUNT_OF(optional); i++)
		if (has_flag(flags, optional[i]))
			hotspot_read_uint(list->vm, &list->rest);
}

bool field_list_next(struct field_list *list)
{
	if (list->index++ >= list->count)
		return false;
	if (layout_has(list->vm->layout.class_fields)) {
		struct cursor field = cursor_split(&list->rest, FIELD_BYTES);
		list->is_static = hotspot_field(field, 0, 2) & ACC_STATIC;
		list->name_index = hotspot_field(field, FIELD_NAME, 2);
		list->signature_index = hotspot_field(field, FIELD_SIGNATURE, 2);
		list->offset = hotspot_field(field, FIELD_OFFSET, 4) >> FIELD_TAG_BITS;
	} else {
		read_from_stream(list);
	}
	return !list->rest.failed;
}

/* An injected field's texts are indexes of vmSymbols. */
static size_t symbol_of(const struct field_list *list, uint64_t index, char text[SYMBOL_MAX_BYTES])
{
	return list->index <= list->declared
		       ? metadata_pool_symbol(list->vm, list->pool, index, text)
		       : metadata_vm_symbol(list->vm, index, text);
}

size_t field_list_name(const struct field_list *list, char text[SYMBOL_MAX_BYTES])
{
	return symbol_of(list, list->name_index, text);
}

size_t field_list_signature(const struct field_list *list, char text[SYMBOL_MAX_BYTES])
{
	return symbol_of(list, list->signature_index, text);
}
