/* Gives the classes and fields of a heap dump their names, and their objects a size. */
#include "core/model/java_names.h"
#include "formats/hprof/graph/tables.h"

#define UNKNOWN_NAME "unknown"

/* The only primitive fields that are kept. heap/resources.c and heap/walk.c ask for them. */
static const struct {
	const char *class, *field;
	bool is_flag;
} counters[] = {
	{"java/nio/Buffer", "capacity", false},
	{"java/io/FileDescriptor", "fd", false},
	{"java/util/LinkedHashMap", "accessOrder", true},
	{"java/util/zip/ZStreamRef", "address", true},
	{"java/util/zip/Inflater$InflaterZStreamRef", "address", true},
	{"java/util/zip/Deflater$DeflaterZStreamRef", "address", true},
};

static struct span symbol_text(const struct hprof_graph *graph, uint64_t id)
{
	const struct symbol *symbol = table_row(&graph->symbols, table_find(&graph->symbols, &id));
	return symbol && symbol->length
		       ? span_over(graph->symbol_text.data + symbol->offset, symbol->length)
		       : span_of(UNKNOWN_NAME);
}

static const char *schema_text(const struct hprof_graph *graph, string_id id)
{
	return strings_get(&graph->heap.schema.names, id)->text;
}

static const char *class_text(const struct hprof_graph *graph, heap_class_id class)
{
	return schema_text(graph, heap_schema_class(&graph->heap.schema, class)->name);
}

static heap_class_id add_named_class(struct hprof_graph *graph, uint64_t id, heap_class_id super)
{
	const struct class_name *named =
		table_row(&graph->class_names, table_find(&graph->class_names, &id));
	struct span name = named ? symbol_text(graph, named->symbol) : span_of(UNKNOWN_NAME);
	AUTO_BUFFER struct buffer source = {0}, internal = {0};
	if (hprof_is_source_name(name.at, span_length(name))) {
		buffer_append(&source, name.at, span_length(name));
		java_append_internal_name(&internal, buffer_text(&source));
		if (source.failure || internal.failure)
			return 0;
		name = span_of(buffer_text(&internal));
	}
	return heap_schema_add_class(&graph->heap.schema, name.at, span_length(name), super);
}

/* Adds the class and its ancestors to the schema, if they are not there. Returns 0 on failure. */
static heap_class_id schema_class(struct hprof_graph *graph, uint32_t row)
{
	const struct hprof_class *declared = graph->reader.classes.rows;
	struct dumped_class *classes = graph->classes.rows;
	if (!declared || !classes)
		return 0;
	uint32_t missing[HPROF_MAX_ANCESTORS], count = 0, ancestor = row;
	for (; ancestor != TABLE_NONE && !classes[ancestor].class && count < COUNT_OF(missing);
	     ancestor = table_find(&graph->reader.classes, &declared[ancestor].super))
		missing[count++] = ancestor;
	heap_class_id super = ancestor == TABLE_NONE ? 0 : classes[ancestor].class;
	while (count--) {
		struct dumped_class *class = &classes[missing[count]];
		if (!class->class)
			class->class = add_named_class(graph, declared[missing[count]].id, super);
		super = class->class;
	}
	return classes[row].class;
}

/* ---- The slots of an instance ---- */

struct description {
	struct hprof_graph *graph;
	struct shape *shape;
	bool has_failed;
};

static void describe_field(void *context, const struct hprof_field *field)
{
	struct description *description = context;
	struct hprof_graph *graph = description->graph;
	struct instance_sizes *sizes = &description->shape->sizes;
	heap_class_id class = schema_class(graph, field->class);
	struct span name =
		symbol_text(graph, ((const uint64_t *)graph->field_symbols.rows)[field->index]);
	struct slot slot = {.offset = field->offset, .bytes = (uint8_t)field->bytes};
	if (field->type == HPROF_TYPE_OBJECT) {
		struct heap_schema *schema = &graph->heap.schema;
		slot.field =
			heap_schema_add_field(schema, class, name.at, span_length(name), false);
		slot.name =
			slot.field ? schema_text(graph, heap_schema_field(schema, slot.field)->name)
				   : NULL;
		description->has_failed |= !slot.field;
		sizes->references++;
	} else {
		sizes->primitive_bytes += field->bytes;
	}
	for (size_t i = 0; class && field->type != HPROF_TYPE_OBJECT && i < COUNT_OF(counters);
	     i++) {
		if (span_equals(name, counters[i].field) &&
		    strcmp(class_text(graph, class), counters[i].class) == 0) {
			slot.name = counters[i].field;
			slot.is_flag = counters[i].is_flag;
		}
	}
	if (slot.name)
		table_append(&graph->slots, &slot);
}

static int error_schema_full(struct error *err)
{
	return error_set(
		err, ERROR_LIMIT, "a class histogram has no such limit",
		"the names of the heap dump's classes and fields do not fit in memory, or in "
		"the limits of %u names and %zu MiB",
		STRINGS_MAX_ROWS, STRINGS_MAX_TOTAL_BYTES >> 20);
}

void graph_describe_instance(struct hprof_graph *graph, struct shape *shape)
{
	struct description description = {.graph = graph, .shape = shape};
	shape->first_slot = graph->slots.count;
	hprof_for_each_field(&graph->reader, shape->class_id, shape->field_bytes, describe_field,
			     &description);
	shape->slot_count = graph->slots.count - shape->first_slot;
	if (!description.has_failed)
		return;
	error_schema_full(graph->reader.stream.err);
	hprof_stream_fail(&graph->reader.stream);
}

/* ---- After the whole dump has been read ---- */

static bool name_static_fields(struct hprof_graph *graph, const struct dumped_class *class)
{
	for (uint32_t i = 0; i < class->edge_count; i++) {
		struct class_edge *edge = table_row(&graph->class_edges, class->first_edge + i);
		struct span name = symbol_text(graph, edge->symbol);

		/* HotSpot writes its own references as fields, such as <resolved_references>. */
		if (edge->symbol && *name.at != '<')
			edge->field = heap_schema_add_field(&graph->heap.schema, class->class,
							    name.at, span_length(name), true);
		if (!edge->field)
			return false;
	}
	return true;
}

static heap_class_id class_of_shape(struct hprof_graph *graph, const struct shape *shape)
{
	static const char letters[HPROF_PRIMITIVES + 1] = "ZCFDBSIJ";
	struct heap_schema *schema = &graph->heap.schema;
	if (shape->kind == SHAPE_CLASS)
		return heap_schema_add_class(schema, "java/lang/Class", strlen("java/lang/Class"),
					     0);
	if (shape->kind == SHAPE_PRIMITIVE_ARRAY)
		return heap_schema_add_class(schema, (char[]){'[', letters[shape->class_id]}, 2, 0);
	uint32_t row = table_find(&graph->reader.classes, &shape->class_id);
	return row == TABLE_NONE ? add_named_class(graph, shape->class_id, 0)
				 : schema_class(graph, row);
}

static bool name_classes(struct hprof_graph *graph)
{
	const struct dumped_class *class;
	for (uint32_t i = 0; (class = table_row(&graph->classes, i)); i++)
		if (!schema_class(graph, i) || !name_static_fields(graph, class))
			return false;
	struct shape *shape;
	for (uint32_t i = 0; (shape = table_row(&graph->shapes, i)); i++)
		if (!(shape->class = class_of_shape(graph, shape)))
			return false;
	return true;
}

/* A dump that is cut off may lack the loader. Its classes' static fields must still be roots. */
static bool is_permanent(struct hprof_graph *graph, const struct dumped_class *class)
{
	struct stored_object loader;
	if (!class->loader || !object_store_find(&graph->store, class->loader, &loader))
		return true;
	return heap_schema_is_built_in_loader(&graph->heap.schema,
					      graph_shape(graph, unpack_number(&loader.at))->class);
}

static bool has_slot(const struct hprof_graph *graph, const struct shape *shape, const char *name)
{
	for (uint32_t i = 0; i < shape->slot_count; i++)
		if (strcmp(graph_slots(graph, shape)[i].name, name) == 0)
			return true;
	return false;
}

static void complete_shape(struct hprof_graph *graph, struct shape *shape)
{
	const struct dumped_class *class =
		table_row(&graph->classes, table_find(&graph->reader.classes, &shape->class_id));
	if (class && !class->is_permanent && shape->kind <= SHAPE_OBJECT_ARRAY)
		shape->class_object = hprof_object_number(shape->class_id);
	if (!class || shape->kind != SHAPE_INSTANCE)
		return;
	shape->sizes.may_have_hidden_fields = !class->loader;
	shape->bytes = sizes_of_instance(&graph->sizes, &shape->sizes);

	const char *name = class_text(graph, shape->class);
	shape->has_stack = strcmp(name, "jdk/internal/vm/StackChunk") == 0;
	if (strcmp(name, "java/lang/Class") == 0) /* those of the primitive types are instances */
		graph_shape(graph, CLASS_SHAPE)->bytes = shape->bytes;
	if (heap_schema_class(&graph->heap.schema, shape->class)->trait == TRAIT_WEAK_REFERENCE)
		graph->facts.lacks_field_names |= !has_slot(graph, shape, "referent");
}

/* For arrays it assumes the average padding. */
static uint64_t total_bytes(const struct hprof_graph *graph, const struct shape *shape)
{
	const struct object_layout *layout = &graph->sizes.layout;
	if (shape->kind == SHAPE_INSTANCE || shape->kind == SHAPE_CLASS)
		return shape->sizes.count * shape->bytes;
	return shape->sizes.count * (layout->array_header_bytes + layout->alignment / 2) +
	       shape->total_length *
		       (shape->element_bytes ? shape->element_bytes : layout->reference_bytes);
}

int graph_complete_classes(struct hprof_graph *graph, struct error *err)
{
	if (!name_classes(graph))
		return error_schema_full(err);
	struct dumped_class *class;
	for (uint32_t i = 0; (class = table_row(&graph->classes, i)); i++)
		class->is_permanent = is_permanent(graph, class);

	sizes_infer(&graph->sizes, &graph_shape(graph, 0)->sizes, graph->shapes.count,
		    sizeof(struct shape));
	graph_shape(graph, CLASS_SHAPE)->bytes = graph->sizes.layout.header_bytes;
	for (uint32_t i = 0; i < graph->shapes.count; i++)
		complete_shape(graph, graph_shape(graph, i));
	for (uint32_t i = 0; i < graph->shapes.count; i++)
		graph->heap.expected_bytes += total_bytes(graph, graph_shape(graph, i));
	return 0;
}
