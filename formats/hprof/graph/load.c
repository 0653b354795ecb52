/* Fills the graph's tables from the records of a heap dump. */
#include <stddef.h>

#include "core/secret.h"
#include "formats/hprof/graph/tables.h"

#define ELEMENT_BUFFER_BYTES (64U << 20)
#define MAX_ELEMENT_BUFFERS (HPROF_MAX_GRAPH_BYTES / ELEMENT_BUFFER_BYTES)
#define MAX_GROUPS (1U << 30)
#define MAX_SLOTS (HPROF_MAX_REFERENCES + 8) /* with the counters */
#define RECENT_SHAPES 256

struct early_instance {
	uint64_t id, class_id, count; /* its fields follow */
};

/* The graph, and what is needed only while its records are read. */
struct loader {
	struct hprof_graph graph;
	uint32_t recent_shapes[RECENT_SHAPES]; /* a direct-mapped cache */
	struct dumped_class class;	       /* the one that is being read */
	struct buffer early_instances;
	bool has_all_classes;

	/* The elements of the current array that are not in a group yet. */
	uint8_t elements[HEAP_EDGES_AT_ONCE * PACKED_MAX_BYTES];
	size_t element_bytes;
	uint16_t element_count;
	uint64_t last_element;
	uint32_t grouped; /* the groups of earlier arrays */

	uint8_t packed[(1 + MAX_SLOTS) * (1 + PACKED_MAX_BYTES)];
};

static struct loader *loader_of(struct hprof_reader *reader)
{
	return (struct loader *)((char *)reader - offsetof(struct loader, graph.reader));
}

static void check_table(struct hprof_reader *reader, const struct table *table, const char *rows)
{
	if (table->overflow && table->count == table->max_rows)
		hprof_stream_fail_too_many(&reader->stream, rows, table->max_rows);
	else if (table->overflow)
		hprof_stream_fail_no_memory(&reader->stream);
}

static void check_buffer(struct hprof_reader *reader, const struct buffer *buffer, size_t limit,
			 const char *bytes)
{
	if (buffer->length > limit)
		hprof_stream_fail_too_many(&reader->stream, bytes, limit);
	else if (buffer->failure)
		hprof_stream_fail_no_memory(&reader->stream);
}

/* ---- Names and roots ---- */

static void add_symbol(struct hprof_reader *reader, uint64_t id, const char *text, size_t length)
{
	struct hprof_graph *graph = &loader_of(reader)->graph;
	bool is_method_descriptor = length && text[0] == '(';
	if (is_method_descriptor || length > STRING_MAX_BYTES)
		return;
	table_intern(&graph->symbols,
		     &(struct symbol){id, (uint32_t)graph->symbol_text.length, (uint32_t)length});
	buffer_append(&graph->symbol_text, text, length);
	check_table(reader, &graph->symbols, "symbols");
	check_buffer(reader, &graph->symbol_text, HPROF_MAX_SYMBOL_BYTES, "bytes of symbols");
}

static void add_class_name(struct hprof_reader *reader, uint64_t class_id, uint64_t symbol)
{
	struct table *names = &loader_of(reader)->graph.class_names;
	table_intern(names, &(struct class_name){class_id, symbol});
	check_table(reader, names, "classes");
}

static void add_root(struct hprof_reader *reader, uint64_t id, enum hprof_root kind)
{
	struct table *roots = &loader_of(reader)->graph.roots[kind];
	if (id)
		table_append(roots, &(uint64_t){hprof_object_number(id)});
	check_table(reader, roots, "GC roots of one kind");
}

/* ---- Objects ---- */

static void store_packed(struct loader *loader, uint64_t id, const uint8_t *end)
{
	struct hprof_graph *graph = &loader->graph;
	struct hprof_stream *stream = &graph->reader.stream;
	graph->sizes.id_bits |= id;
	graph->facts.objects++;
	enum error_code failure = object_store_add(&graph->store, hprof_object_number(id),
						   loader->packed, (size_t)(end - loader->packed));
	if (failure == ERROR_LIMIT)
		hprof_stream_fail_too_many(stream, "8 MiB ranges of addresses", STORE_MAX_REGIONS);
	else if (failure)
		hprof_stream_fail_no_memory(stream);
	else if (graph->store.bytes > HPROF_MAX_GRAPH_BYTES)
		hprof_stream_fail_too_many(stream, "bytes of packed objects",
					   HPROF_MAX_GRAPH_BYTES);
}

static inline uint32_t find_shape(struct loader *loader, uint64_t class_id, enum shape_kind kind)
{
	uint32_t *recent = &loader->recent_shapes[class_id * UINT64_C(0x9e3779b97f4a7c15) >> 56];
	const struct shape *shape = table_row(&loader->graph.shapes, *recent);
	if (!shape || shape->class_id != class_id || shape->kind != kind)
		*recent = table_find(&loader->graph.shapes,
				     &(struct shape){.class_id = class_id, .kind = kind});
	return *recent;
}

static uint32_t add_shape(struct hprof_graph *graph, const struct shape *shape)
{
	uint32_t row = table_intern(&graph->shapes, shape);
	check_table(&graph->reader, &graph->shapes, "classes");
	return row;
}

static void ignore_field(void *context, const struct hprof_field *field)
{
	(void)context;
	(void)field;
}

/* For the first instance of a class. Returns TABLE_NONE if it cannot be stored now. */
static uint32_t add_instance_shape(struct loader *loader, const struct early_instance *instance,
				   const uint8_t *fields)
{
	struct hprof_graph *graph = &loader->graph;
	struct hprof_reader *reader = &graph->reader;
	enum hprof_match match =
		table_find(&reader->classes, &instance->class_id) == TABLE_NONE
			? HPROF_CLASS_MISSING
			: hprof_for_each_field(reader, instance->class_id, instance->count,
					       ignore_field, NULL);
	if (match == HPROF_MATCHES) {
		struct shape shape = {.class_id = instance->class_id,
				      .kind = SHAPE_INSTANCE,
				      .field_bytes = (uint32_t)instance->count};
		graph_describe_instance(graph, &shape);
		if (shape.slot_count > MAX_SLOTS || shape.sizes.references > HPROF_MAX_REFERENCES)
			hprof_stream_fail_too_many(&reader->stream, "references in one instance",
						   HPROF_MAX_REFERENCES);
		check_table(reader, &graph->slots, "fields");
		return reader->stream.has_failed ? TABLE_NONE : add_shape(graph, &shape);
	}
	if (match == HPROF_CLASS_MISSING && !loader->has_all_classes) {
		buffer_append(&loader->early_instances, instance, sizeof *instance);
		buffer_append(&loader->early_instances, fields, instance->count);
		check_buffer(reader, &loader->early_instances, HPROF_MAX_EARLY_BYTES,
			     "bytes of instances before their classes");
	} else {
		graph->facts.objects_without_class++;
	}
	return TABLE_NONE;
}

static inline uint8_t *pack_reference(uint8_t *to, struct slot *slot, uint64_t from, uint64_t id)
{
	uint64_t object = hprof_object_number(id), difference = difference_of(object, from);
	if (!slot->usual)
		slot->usual = object;
	if (object == slot->usual)
		return pack_number(to, CODE_USUAL);
	if (difference > UINT64_MAX - CODE_DIFFERENCE)
		return pack_number(pack_number(to, CODE_ANY), object);
	return pack_number(to, CODE_DIFFERENCE + difference);
}

static void add_instance(struct hprof_reader *reader, uint64_t id, uint64_t class_id,
			 uint8_t *fields, size_t count)
{
	struct loader *loader = loader_of(reader);
	struct hprof_graph *graph = &loader->graph;
	uint32_t row = find_shape(loader, class_id, SHAPE_INSTANCE);
	if (row == TABLE_NONE)
		row = add_instance_shape(loader, &(struct early_instance){id, class_id, count},
					 fields);
	if (row == TABLE_NONE)
		return;
	const struct shape *shape = graph_shape(graph, row);
	if (count != shape->field_bytes) {
		graph->facts.objects_without_class++;
		return;
	}
	uint8_t *at = pack_number(loader->packed, row), *end = at;
	struct slot *slot = graph_slots(graph, shape);
	for (uint32_t left = shape->slot_count; left; left--, slot++) {
		uint64_t value = hprof_number(fields + slot->offset, slot->bytes);
		if (!value) {
			*at++ = CODE_NULL;
		} else if (slot->field) {
			end = at = pack_reference(at, slot, hprof_object_number(id), value);
		} else {
			end = at = pack_number(at, slot->is_flag ? 1 : value);
			graph->has_values = true;
		}
	}
	store_packed(loader, id, end);
}

static void end_group(struct loader *loader)
{
	struct hprof_graph *graph = &loader->graph;
	struct table *buffers = &graph->element_buffers;
	struct buffer *buffer = table_row(buffers, buffers->count - 1);
	if (!buffer || buffer->length >= ELEMENT_BUFFER_BYTES) {
		const struct buffer empty = secret_buffer();
		buffer = table_row(buffers, table_append(buffers, &empty));
	}
	if (buffer) {
		table_append(&graph->groups, &(struct group){(uint32_t)buffer->length,
							     (uint16_t)(buffers->count - 1),
							     loader->element_count});
		buffer_append(buffer, loader->elements, loader->element_bytes);
		check_buffer(&graph->reader, buffer, BUFFER_MAX_BYTES, "bytes of packed arrays");
	}
	check_table(&graph->reader, buffers, "64 MiB blocks of packed arrays");
	check_table(&graph->reader, &graph->groups, "groups of 64 references in arrays");
	loader->element_bytes = loader->element_count = 0;
}

static void add_elements(struct hprof_reader *reader, const struct hprof_array *array,
			 const uint8_t *ids, size_t count)
{
	struct loader *loader = loader_of(reader);
	for (size_t i = 0, id_bytes = reader->id_bytes; i < count; i++) {
		uint64_t object = hprof_object_number(hprof_number(ids + i * id_bytes, id_bytes));
		if (!object)
			continue;
		if (loader->element_count == HEAP_EDGES_AT_ONCE)
			end_group(loader);
		uint64_t base = loader->element_count++ ? loader->last_element
							: hprof_object_number(array->id);
		loader->element_bytes =
			(size_t)(pack_number(loader->elements + loader->element_bytes,
					     difference_of(object, base)) -
				 loader->elements);
		loader->last_element = object;
	}
}

static void add_array(struct hprof_reader *reader, const struct hprof_array *array)
{
	struct loader *loader = loader_of(reader);
	struct hprof_graph *graph = &loader->graph;
	bool is_of_objects = array->type == HPROF_TYPE_OBJECT;
	uint32_t row = is_of_objects ? find_shape(loader, array->class_id, SHAPE_OBJECT_ARRAY)
				     : (uint32_t)array->type - HPROF_FIRST_PRIMITIVE;
	if (row == TABLE_NONE)
		row = add_shape(graph, &(struct shape){.class_id = array->class_id,
						       .kind = SHAPE_OBJECT_ARRAY});
	uint8_t *end = pack_number(pack_number(loader->packed, row), array->length);
	if (is_of_objects && array->length > SHORT_ARRAY_LENGTH) {
		if (loader->element_count)
			end_group(loader);
		end = pack_number(pack_number(end, loader->grouped),
				  graph->groups.count - loader->grouped);
		loader->grouped = graph->groups.count;
	} else if (is_of_objects) {
		end = mempcpy(end, loader->elements, loader->element_bytes);
		loader->element_bytes = loader->element_count = 0;
	}
	if (!reader->stream.has_failed)
		store_packed(loader, array->id, end);
}

/* ---- Classes ---- */

static void add_class_edge(struct loader *loader, uint64_t id, uint64_t symbol)
{
	struct table *edges = &loader->graph.class_edges;
	if (!id)
		return;
	table_append(edges, &(struct class_edge){hprof_object_number(id), symbol, HEAP_EDGE_CLASS});
	check_table(&loader->graph.reader, edges, "static fields");
}

static void add_static_field(struct hprof_reader *reader, uint64_t symbol, uint8_t type,
			     uint64_t value)
{
	struct loader *loader = loader_of(reader);
	if (type == HPROF_TYPE_OBJECT) {
		add_class_edge(loader, value, symbol);
		loader->class.static_references++;
	} else {
		loader->class.static_primitive_bytes += (uint32_t)hprof_type_bytes(reader, type);
		loader->graph.has_values |= value != 0;
	}
}

static void add_instance_field(struct hprof_reader *reader, uint64_t symbol)
{
	struct table *symbols = &loader_of(reader)->graph.field_symbols;
	table_append(symbols, &symbol);
	check_table(reader, symbols, "fields");
}

static void add_class(struct hprof_reader *reader, uint64_t id,
		      const struct hprof_class_links *links)
{
	struct loader *loader = loader_of(reader);
	struct hprof_graph *graph = &loader->graph;
	add_class_edge(loader, links->signers, 0);
	add_class_edge(loader, links->protection_domain, 0);
	loader->class.loader = hprof_object_number(links->loader);
	loader->class.edge_count = graph->class_edges.count - loader->class.first_edge;
	uint32_t row = table_append(&graph->classes, &loader->class);
	loader->class = (struct dumped_class){.first_edge = graph->class_edges.count};
	check_table(reader, &graph->classes, "classes");
	store_packed(loader, id, pack_number(pack_number(loader->packed, CLASS_SHAPE), row));
}

static const struct hprof_visitor visitor = {
	.symbol = add_symbol,
	.class_name = add_class_name,
	.root = add_root,
	.static_field = add_static_field,
	.instance_field = add_instance_field,
	.class = add_class,
	.instance = add_instance,
	.elements = add_elements,
	.array = add_array,
};

/* ---- The whole dump ---- */

static bool graph_init(struct hprof_graph *graph)
{
	heap_schema_init(&graph->heap.schema);
	graph_set_functions(graph);
	hprof_reader_init(&graph->reader, &visitor);
	object_store_init(&graph->store);
	graph->shapes =
		table_of(sizeof(struct shape), offsetof(struct shape, class), HPROF_MAX_CLASSES);
	graph->slots = table_of(sizeof(struct slot), 0, HPROF_MAX_FIELDS);
	graph->groups = table_of(sizeof(struct group), 0, MAX_GROUPS);
	graph->classes = table_of(sizeof(struct dumped_class), 0, HPROF_MAX_CLASSES);
	graph->class_edges = table_of(sizeof(struct class_edge), 0, HPROF_MAX_FIELDS);
	graph->element_buffers = table_of(sizeof(struct buffer), 0, MAX_ELEMENT_BUFFERS);
	for (size_t kind = 0; kind < HPROF_ROOT_COUNT; kind++)
		graph->roots[kind] = table_of(sizeof(uint64_t), 0, HPROF_MAX_ROOTS);
	graph->symbols = table_of(sizeof(struct symbol), sizeof(uint64_t), HPROF_MAX_SYMBOLS);
	graph->class_names =
		table_of(sizeof(struct class_name), sizeof(uint64_t), HPROF_MAX_CLASSES);
	graph->field_symbols = table_of(sizeof(uint64_t), 0, HPROF_MAX_FIELDS);
	graph->symbol_text = secret_buffer();

	for (uint32_t row = 0; row < HPROF_PRIMITIVES; row++)
		table_intern(&graph->shapes,
			     &(struct shape){.class_id = row,
					     .kind = SHAPE_PRIMITIVE_ARRAY,
					     .element_bytes = (uint32_t)hprof_type_bytes(
						     &graph->reader, HPROF_FIRST_PRIMITIVE + row)});
	table_intern(&graph->shapes, &(struct shape){.kind = SHAPE_CLASS});
	return !graph->shapes.overflow;
}

static void forget_symbols(struct hprof_graph *graph)
{
	table_deinit(&graph->symbols);
	table_deinit(&graph->class_names);
	table_deinit(&graph->field_symbols);
	buffer_deinit(&graph->symbol_text);
}

void hprof_graph_cleanup(struct hprof_graph **graph)
{
	struct hprof_graph *old = *graph;
	if (!old)
		return;
	forget_symbols(old);
	heap_schema_deinit(&old->heap.schema);
	hprof_reader_deinit(&old->reader);
	object_store_deinit(&old->store);
	struct buffer *buffer;
	for (uint32_t i = 0; (buffer = table_row(&old->element_buffers, i)); i++)
		buffer_deinit(buffer);
	struct table *const tables[] = {&old->shapes,  &old->slots,	  &old->groups,
					&old->classes, &old->class_edges, &old->element_buffers};
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		table_deinit(tables[i]);
	for (size_t kind = 0; kind < HPROF_ROOT_COUNT; kind++)
		table_deinit(&old->roots[kind]);
	free(old);
	*graph = NULL;
}

static int add_early_instances(struct loader *loader)
{
	struct hprof_reader *reader = &loader->graph.reader;
	struct buffer *early = &loader->early_instances;
	loader->has_all_classes = true;
	reader->stream.has_failed = false;
	struct early_instance instance;
	for (size_t at = 0; at < early->length && !reader->stream.has_failed;
	     at += sizeof instance + instance.count) {
		memcpy(&instance, early->data + at, sizeof instance);
		add_instance(reader, instance.id, instance.class_id,
			     early->data + at + sizeof instance, instance.count);
	}
	return reader->stream.has_failed ? -1 : 0;
}

static void measure_object(void *context, const struct stored_object *object)
{
	struct hprof_graph *graph = context;
	const uint8_t *at = object->at;
	struct shape *shape = graph_shape(graph, unpack_number(&at));
	uint64_t gap = object_store_distance(object) * NUMBER_BYTES;
	shape->sizes.count++;
	if (shape->kind == SHAPE_INSTANCE) {
		sizes_note_gap(&shape->sizes.gap, gap);
	} else if (shape->kind != SHAPE_CLASS) {
		uint64_t length = unpack_number(&at);
		shape->total_length += length;
		sizes_note_array(&graph->sizes, shape->element_bytes, length, gap);
	}
}

static int read_dump(struct loader *loader, struct source *in, bool accepts_cut_off,
		     struct error *err)
{
	struct hprof_graph *graph = &loader->graph;
	if (hprof_reader_read(&graph->reader, in, err) < 0) {
		if (!accepts_cut_off || err->code != ERROR_TRUNCATED || !graph->classes.count ||
		    graph->facts.objects == graph->classes.count)
			return -1;
		graph->facts.is_cut_off = true;
		*err = (struct error){0};
	}
	graph->facts.bytes = graph->reader.bytes;
	graph->facts.time_unix_ms = graph->reader.time_unix_ms;
	graph->sizes.id_bytes = graph->reader.id_bytes;
	return add_early_instances(loader);
}

int hprof_graph_load(struct source *in, bool accepts_cut_off, struct hprof_graph **graph,
		     struct error *err)
{
	struct loader *loader = calloc(1, sizeof *loader);
	if (!loader)
		return error_no_memory(err);
	AUTO_HPROF_GRAPH struct hprof_graph *loaded = &loader->graph;
	if (!graph_init(loaded))
		return error_no_memory(err);
	loader->early_instances = secret_buffer();
	int result = read_dump(loader, in, accepts_cut_off, err);
	buffer_deinit(&loader->early_instances);
	if (result < 0)
		return -1;
	if (!object_store_index(&loaded->store, measure_object, loaded))
		return error_no_memory(err);
	if (graph_complete_classes(loaded, err) < 0)
		return -1;
	forget_symbols(loaded);
	*graph = loaded;
	loaded = NULL;
	return 0;
}

struct heap_graph *hprof_graph_heap(struct hprof_graph *graph)
{
	return &graph->heap;
}

const struct hprof_graph_facts *hprof_graph_facts(const struct hprof_graph *graph)
{
	return &graph->facts;
}
