#include "hotspot/heap/class_table.h"

#include <string.h>

#include "hotspot/fields.h"

#define REFERENCE_FIELDS_MAX (8U << 20)
#define INSTANCE_MAX_BYTES (16U << 20)
#define ELEMENT_SHIFT_MASK 0x3f
#define ELEMENT_SHIFT_MAX 8

void class_table_init(struct class_table *table, struct objects *objects,
		      struct heap_schema *schema)
{
	table->objects = objects;
	table->schema = schema;
	table->layouts = table_of(sizeof(struct class_layout), sizeof(uint64_t), HEAP_MAX_CLASSES);
	table->fields = table_of(sizeof(struct reference_field), 0, REFERENCE_FIELDS_MAX);
}

void class_table_deinit(struct class_table *table)
{
	table_deinit(&table->layouts);
	table_deinit(&table->fields);
}

static void add_field(struct class_table *table, struct field_range *range,
		      struct reference_field field)
{
	range->count += field.field && table_append(&table->fields, &field) != TABLE_NONE;
}

static void add_declared(struct class_table *table, const struct class_layout *layout,
			 bool are_static, struct field_range *range)
{
	AUTO_FIELD_LIST struct field_list list;
	field_list_init(&list, table->objects->vm, layout->klass);
	char text[SYMBOL_MAX_BYTES];
	while (field_list_next(&list)) {
		if (list.is_static != are_static || list.is_flat ||
		    list.offset >= (are_static ? INSTANCE_MAX_BYTES : layout->bytes) ||
		    !field_list_signature(&list, text) || (text[0] != 'L' && text[0] != '['))
			continue;
		size_t length = field_list_name(&list, text);
		if (length && !strpbrk(text, ".;[/"))
			add_field(table, range,
				  (struct reference_field){
					  (uint32_t)list.offset,
					  heap_schema_add_field(table->schema, layout->id, text,
								length, are_static)});
	}
}

/* Reads the layout helper. A real InstanceKlass is the holder of its own ConstantPool. */
static bool read_shape(const struct objects *objects, const char *name, struct class_layout *layout)
{
	const struct hotspot *vm = objects->vm;
	uint64_t helper =
		memory_number(vm->memory, layout->klass + vm->layout.class_layout_helper, 4);
	if (name[0] == '[') {
		layout->shape = helper >> objects->array_tag_shift == objects->reference_array_tag
					? SHAPE_REFERENCE_ARRAY
					: SHAPE_OTHER_ARRAY;
		layout->bytes = (uint8_t)(helper >> ARRAY_HEADER_SHIFT);
		layout->element_shift = helper & ELEMENT_SHIFT_MASK;
		return helper > INT32_MAX && layout->element_shift <= ELEMENT_SHIFT_MAX &&
		       layout->bytes > objects_length_offset(objects);
	}
	layout->shape = strcmp(name, "java/lang/Class") == 0		  ? SHAPE_MIRROR
			: strcmp(name, "jdk/internal/vm/StackChunk") == 0 ? SHAPE_STACK_CHUNK
									  : SHAPE_INSTANCE;
	layout->bytes = (uint32_t)helper / 8 * 8;
	uint64_t pool = memory_word(vm->memory, layout->klass + vm->layout.class_pool);
	return layout->bytes && layout->bytes <= INSTANCE_MAX_BYTES &&
	       memory_word(vm->memory, pool + vm->layout.pool_holder) == layout->klass;
}

static const struct class_layout *known_class(const struct class_table *table, uint64_t klass)
{
	return table_row(&table->layouts, table_find(&table->layouts, &klass));
}

/* The superclass must be in the table already, unless it has none. */
static bool add_class(struct class_table *table, uint64_t klass, uint64_t super_klass)
{
	char name[SYMBOL_MAX_BYTES];
	size_t length = metadata_class_symbol(table->objects->vm, klass, name);
	struct class_layout layout = {.klass = klass, .fields.first = table->fields.count};
	if (!length || !read_shape(table->objects, name, &layout))
		return false;
	const struct class_layout *super = known_class(table, super_klass);
	layout.id = heap_schema_add_class(table->schema, name, length, super ? super->id : 0);
	if (layout.id && name[0] != '[') {
		const struct field_range inherited =
			super ? super->fields : (struct field_range){0};
		for (uint32_t i = 0; i < inherited.count; i++)
			add_field(table, &layout.fields,
				  *(struct reference_field *)table_row(&table->fields,
								       inherited.first + i));
		add_declared(table, &layout, false, &layout.fields);
		layout.statics.first = table->fields.count;
		add_declared(table, &layout, true, &layout.statics);
	}
	return layout.id && table_intern(&table->layouts, &layout) != TABLE_NONE;
}

static const struct class_layout *add_with_superclasses(struct class_table *table, uint64_t klass)
{
	const struct hotspot *vm = table->objects->vm;
	uint64_t chain[SUPERCLASSES_MAX + 1] = {klass};
	size_t count = 0;
	for (; chain[count] && !known_class(table, chain[count]) && count < SUPERCLASSES_MAX;
	     count++)
		chain[count + 1] = memory_word(vm->memory, chain[count] + vm->layout.class_super);

	/* An array's superclasses do not matter, and one of them may be an abstract array class. */
	while (count--)
		add_class(table, chain[count], chain[count + 1]);
	return known_class(table, klass);
}

bool class_table_can_unload(struct class_table *table, uint64_t klass)
{
	struct objects *objects = table->objects;
	uint64_t loader =
		objects_follow_field(objects, objects_mirror(objects, klass), "classLoader");
	const struct class_layout *of_loader =
		loader ? add_with_superclasses(table, objects_class(objects, loader)) : NULL;
	return of_loader && !heap_schema_is_built_in_loader(table->schema, of_loader->id);
}

bool class_table_load(struct class_table *table, uint64_t klass, struct class_layout *layout)
{
	char name[SYMBOL_MAX_BYTES];
	const struct class_layout *known = known_class(table, klass);
	if (!known && metadata_class_symbol(table->objects->vm, klass, name))
		known = add_with_superclasses(table, klass);
	if (!known)
		return false;
	struct class_layout found = *known;
	found.can_unload = class_table_can_unload(table, klass);
	*layout = found;
	return true;
}
