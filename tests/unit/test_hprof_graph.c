#include <stdio.h>

#include "formats/hprof/graph/graph.h"
#include "formats/hprof/graph/store.h"
#include "formats/hprof/scrubber.h"
#include "tests/unit/gate_helpers.h"
#include "tests/unit/hprof_writer.h"

#define FIELDS(...)                                                                                \
	(const struct written_field[]){__VA_ARGS__},                                               \
		sizeof((const struct written_field[]){__VA_ARGS__}) / sizeof(struct written_field)

static int load_bytes(const void *bytes, size_t count, bool accepts_cut_off,
		      struct hprof_graph **graph, struct error *err)
{
	struct fd_source in = source_of(bytes, count, -1);
	return hprof_graph_load(&in.source, accepts_cut_off, graph, err);
}

static void scrub(struct buffer *dump, const char *policy_text)
{
	AUTO_BUFFER struct buffer raw = buffer_take(dump), metadata = {0}, heap = {0};
	struct buffer_sink sinks[] = {sink_to_buffer(&metadata), sink_to_buffer(&heap),
				      sink_to_buffer(dump)};
	AUTO_POLICY struct policy policy = {0};
	AUTO_GATE struct gate gate = {0};
	AUTO_HPROF_SCRUBBER struct hprof_scrubber scrubber;
	struct error err;
	assert_int_equal(policy_parse(policy_text, strlen(policy_text), &policy, &err), 0);
	gate_init(&gate, &policy);
	hprof_scrubber_init(&scrubber, &sinks[0].sink, &sinks[1].sink);
	struct fd_source in = source_of(raw.data, raw.length, -1);
	assert_int_equal(hprof_scrub(&scrubber, &in.source, &err), 0);
	in = source_of(metadata.data, metadata.length, -1);
	assert_int_equal(hprof_redact_metadata(&scrubber, &in.source, &gate.redact_hook,
					       &sinks[2].sink, &err),
			 0);
	buffer_append(dump, heap.data, heap.length);
}

/* With a policy's text, the dump is scrubbed first. */
static struct hprof_graph *load(const struct hprof_writer *writer, const char *policy_text)
{
	AUTO_BUFFER struct buffer dump = {0};
	writer_finish(writer, &dump);
	if (policy_text)
		scrub(&dump, policy_text);
	struct hprof_graph *graph = NULL;
	struct error err;
	assert_int_equal(load_bytes(dump.data, dump.length, false, &graph, &err), 0);
	return graph;
}

static struct heap_object read_id(struct hprof_graph *graph, uint64_t id, uint32_t slot)
{
	struct heap_graph *heap = hprof_graph_heap(graph);
	struct heap_object object;
	assert_true(heap->read(heap, hprof_object_number(id), slot, &object));
	return object;
}

static const char *text_of(struct hprof_graph *graph, string_id id)
{
	return strings_get(&hprof_graph_heap(graph)->schema.names, id)->text;
}

static const char *class_name(struct hprof_graph *graph, uint64_t id)
{
	return text_of(graph, heap_schema_class(&hprof_graph_heap(graph)->schema,
						read_id(graph, id, 0).class)
				      ->name);
}

static const char *field_name(struct hprof_graph *graph, heap_field_id field)
{
	return text_of(graph, heap_schema_field(&hprof_graph_heap(graph)->schema, field)->name);
}

/* ---- Random heaps ---- */

#define CLASSES 24
#define OBJECTS 3000
#define MAX_VALUES 300
#define OWN_FIELDS 6

struct jvm_layout {
	uint32_t id_bytes, header, array_header, reference, alignment;
};

static const struct jvm_layout layouts[] = {
	{8, 12, 16, 4, 8}, {8, 12, 16, 8, 8}, {8, 8, 12, 4, 8},	  {8, 8, 12, 8, 8},
	{8, 16, 24, 8, 8}, {8, 16, 20, 8, 8}, {8, 12, 16, 4, 16}, {4, 8, 12, 4, 8},
};

struct random_class {
	struct written_class written;
	char name[16];
	struct written_field fields[MAX_VALUES]; /* with those of its ancestors */
	size_t field_count;
};

struct random_object {
	uint64_t id, bytes;
	const struct random_class *class; /* NULL for an array */
	uint8_t type;
	size_t length;
	uint64_t values[MAX_VALUES];
};

struct random_heap {
	struct jvm_layout layout;
	uint64_t seed;
	struct random_class classes[CLASSES];
	struct random_object objects[OBJECTS];
	char field_names[MAX_VALUES][8];
};

#define ARRAY_CLASS 0x800

static uint8_t any_type(struct random_heap *heap)
{
	return (uint8_t)(random_below(&heap->seed, 2) ? 4 + random_below(&heap->seed, 8)
						      : TYPE_OBJECT);
}

static uint64_t bytes_in_jvm(const struct random_heap *heap, uint8_t type)
{
	return type == TYPE_OBJECT ? heap->layout.reference : 1U << type % 4;
}

/* The last class has more references than one read gives. */
static void make_classes(struct random_heap *heap)
{
	for (uint32_t i = 0; i < MAX_VALUES; i++)
		snprintf(heap->field_names[i], sizeof heap->field_names[i], "f%u", i);
	for (uint32_t i = 0; i < CLASSES; i++) {
		struct random_class *class = &heap->classes[i];
		const struct random_class *super =
			i && random_below(&heap->seed, 2)
				? &heap->classes[random_below(&heap->seed, i)]
				: NULL;
		size_t own = i == CLASSES - 1 ? 160 : random_below(&heap->seed, OWN_FIELDS);
		size_t inherited = super ? super->field_count : 0;
		for (size_t k = 0; k < own; k++)
			class->fields[k] = (struct written_field){heap->field_names[inherited + k],
								  any_type(heap), 0};
		for (size_t k = 0; k < inherited; k++)
			class->fields[own + k] = super->fields[k];
		class->field_count = own + inherited;
		snprintf(class->name, sizeof class->name, "shop/Item%u", i);
		class->written = (struct written_class){.id = 0x1000 + 0x100 * i,
							.super = super ? super->written.id : 0,
							.name = class->name,
							.fields = class->fields,
							.field_count = own};
	}
}

static void make_objects(struct random_heap *heap, bool has_holes)
{
	const struct jvm_layout *layout = &heap->layout;
	uint64_t address = layout->id_bytes == 4 ? 0x10000000 : UINT64_C(0x7f0000000000) - 4096;
	for (struct random_object *object = heap->objects; object < heap->objects + OBJECTS;
	     object++) {
		*object = (struct random_object){.id = address, .type = any_type(heap)};
		if (random_below(&heap->seed, 3)) {
			object->class = &heap->classes[random_below(&heap->seed, CLASSES)];
			object->length = object->class->field_count;
			object->bytes = layout->header;
			for (size_t i = 0; i < object->length; i++)
				object->bytes += bytes_in_jvm(heap, object->class->fields[i].type);
		} else {
			object->length = random_below(
				&heap->seed, random_below(&heap->seed, 3) ? 12 : MAX_VALUES);
			object->bytes = layout->array_header +
					object->length * bytes_in_jvm(heap, object->type);
		}
		object->bytes = (object->bytes + layout->alignment - 1) / layout->alignment *
				layout->alignment;
		address += object->bytes;
		if (has_holes && !random_below(&heap->seed, 3))
			address += UINT64_C(16) *
				   random_below(&heap->seed,
						random_below(&heap->seed, 50) ? 20 : 1000000);
	}
	for (struct random_object *object = heap->objects; object < heap->objects + OBJECTS;
	     object++) {
		uint32_t null_odds = random_below(&heap->seed, 3),
			 targets = random_below(&heap->seed, 4) ? OBJECTS : 2;
		for (size_t i = 0; i < object->length; i++)
			object->values[i] =
				random_below(&heap->seed, 2) < null_odds
					? 0
					: heap->objects[random_below(&heap->seed, targets)].id;
	}
}

static void write_classes(const struct random_heap *heap, struct hprof_writer *writer)
{
	for (size_t i = CLASSES; i--;)
		writer_class(writer, &heap->classes[i].written);
	writer_class(writer, &(struct written_class){.id = ARRAY_CLASS, .name = "[Lshop/Item0;"});
}

static void write_object(const struct random_object *object, struct hprof_writer *writer)
{
	if (object->class) {
		struct written_field fields[MAX_VALUES];
		for (size_t i = 0; i < object->length; i++)
			fields[i] = (struct written_field){NULL, object->class->fields[i].type,
							   object->values[i]};
		writer_instance(writer, object->id, object->class->written.id, fields,
				object->length);
	} else if (object->type == TYPE_OBJECT) {
		writer_object_array(writer, object->id, ARRAY_CLASS, object->values,
				    object->length);
	} else {
		writer_primitive_array(writer, object->id, object->type, object->length);
	}
}

static void check_object(struct hprof_graph *graph, const struct random_object *object)
{
	const char primitive[] = {'[', "....ZCFDBSIJ"[object->type], 0};
	assert_string_equal(class_name(graph, object->id), object->class ? object->class->name
							   : object->type == TYPE_OBJECT
								   ? "[Lshop/Item0;"
								   : primitive);
	struct heap_object read = read_id(graph, object->id, 0);
	assert_int_equal(read.bytes, object->bytes);
	uint32_t index = 0;
	for (size_t i = 0; i < object->length; i++) {
		uint8_t type = object->class ? object->class->fields[i].type : object->type;
		if (type != TYPE_OBJECT || !object->values[i])
			continue;
		if (index == read.edge_count) {
			assert_int_not_equal(read.next_slot, 0);
			read = read_id(graph, object->id, read.next_slot);
			index = 0;
		}
		assert_true(index < read.edge_count);
		struct heap_edge edge = read.edges[index++];
		assert_int_equal(edge.object, hprof_object_number(object->values[i]));
		if (object->class)
			assert_string_equal(field_name(graph, edge.field),
					    object->class->fields[i].name);
		else
			assert_int_equal(edge.field, HEAP_EDGE_ELEMENT);
		struct heap_edge again = read_id(graph, object->id, edge.slot).edges[0];
		assert_memory_equal(&again, &edge, sizeof edge);
	}
	assert_int_equal(index, read.edge_count);
	assert_int_equal(read.next_slot, 0);

	struct heap_graph *heap = hprof_graph_heap(graph);
	for (uint64_t offset = 1; offset < object->bytes && offset < 40;
	     offset += offset == 1 ? 7 : 8)
		assert_false(heap->read(heap, hprof_object_number(object->id + offset), 0, &read));
}

static void the_graph_is_the_heap_in_any_order_and_layout(void **state)
{
	(void)state;
	AUTO_FREE struct random_heap *heap = malloc(sizeof *heap);
	assert_non_null(heap);
	for (uint32_t round = 0; round < 4 * COUNT_OF(layouts); round++) {
		heap->seed = round + 1;
		heap->layout = layouts[round / 4];
		bool is_shuffled = round % 2, has_late_classes = round % 4 == 3,
		     is_scrubbed = round % 4 == 2;
		make_classes(heap);
		make_objects(heap, round % 4 != 0);

		AUTO_HPROF_WRITER struct hprof_writer writer = {.id_bytes = heap->layout.id_bytes};
		if (!has_late_classes)
			write_classes(heap, &writer);
		const size_t prime = 1009;
		for (size_t i = 0; i < OBJECTS; i++)
			write_object(&heap->objects[is_shuffled ? i * prime % OBJECTS : i],
				     &writer);
		if (has_late_classes)
			write_classes(heap, &writer);

		AUTO_HPROF_GRAPH struct hprof_graph *graph =
			load(&writer, is_scrubbed ? "{}" : NULL);
		assert_int_equal(hprof_graph_facts(graph)->objects, OBJECTS + CLASSES + 1);
		for (size_t i = 0; i < OBJECTS; i++)
			check_object(graph, &heap->objects[i]);
	}
}

/* ---- Single cases ---- */

static void add_class(struct hprof_writer *writer, uint64_t id, uint64_t super, const char *name,
		      const struct written_field *fields, size_t count)
{
	writer_class(writer, &(struct written_class){.id = id,
						     .super = super,
						     .name = name,
						     .fields = fields,
						     .field_count = count});
}

static void only_the_built_in_loaders_classes_are_roots(void **state)
{
	(void)state;
	enum {
		APP_TYPE = 0x100,
		OTHER_TYPE = 0x200,
		MAIN = 0x300,
		PLUGIN = 0x400
	};
	enum {
		APP = 0x1000,
		OTHER = 0x1010,
		ITEM = 0x1020,
		DATA = 0x1030
	};
	AUTO_HPROF_WRITER struct hprof_writer writer = {.id_bytes = 8};
	const struct written_field statics[] = {{"<resolved_references>", TYPE_OBJECT, APP},
						{"CACHE", TYPE_OBJECT, DATA}};
	add_class(&writer, APP_TYPE, 0, "jdk/internal/loader/ClassLoaders$AppClassLoader", NULL, 0);
	add_class(&writer, OTHER_TYPE, 0, "java/net/URLClassLoader", NULL, 0);
	writer_class(&writer, &(struct written_class){.id = MAIN, .loader = APP, .name = "Main"});
	for (int twice = 0; twice < 2; twice++)
		writer_class(&writer, &(struct written_class){PLUGIN, MAIN, OTHER, "Plugin",
							      statics, .static_count = 2});
	writer_root(&writer, ROOT_MONITOR, DATA);
	writer_root(&writer, ROOT_FRAME, ITEM);
	writer_root(&writer, ROOT_JNI, OTHER);
	writer_root(&writer, ROOT_THREAD, APP);
	writer_instance(&writer, APP, APP_TYPE, NULL, 0);
	writer_instance(&writer, OTHER, OTHER_TYPE, NULL, 0);
	writer_instance(&writer, ITEM, PLUGIN, NULL, 0);
	writer_instance(&writer, DATA, MAIN, NULL, 0);
	AUTO_HPROF_GRAPH struct hprof_graph *graph = load(&writer, NULL);

	const uint64_t roots[][2] = {{APP_TYPE, HEAP_ROOT_CLASS}, {OTHER_TYPE, HEAP_ROOT_CLASS},
				     {MAIN, HEAP_ROOT_CLASS},	  {APP, HEAP_ROOT_THREAD},
				     {OTHER, HEAP_ROOT_JNI},	  {ITEM, HEAP_ROOT_STACK},
				     {DATA, HEAP_ROOT_OTHER}};
	struct heap_graph *heap = hprof_graph_heap(graph);
	struct heap_edge root;
	uint64_t position = 0;
	for (size_t i = 0; i < COUNT_OF(roots); i++) {
		assert_true(heap->next_root(heap, &position, &root));
		assert_int_equal(root.object, hprof_object_number(roots[i][0]));
		assert_int_equal(root.field, roots[i][1]);
	}
	assert_false(heap->next_root(heap, &position, &root));

	assert_int_equal(read_id(graph, DATA, 0).edge_count, 0);
	struct heap_object item = read_id(graph, ITEM, 0), plugin = read_id(graph, PLUGIN, 0);
	assert_int_equal(item.edge_count, 1);
	assert_int_equal(item.edges[0].object, hprof_object_number(PLUGIN));
	assert_string_equal(class_name(graph, PLUGIN), "java/lang/Class");
	assert_int_equal(plugin.edge_count, 3);
	assert_int_equal(plugin.edges[0].field, HEAP_EDGE_CLASS);
	assert_string_equal(field_name(graph, plugin.edges[1].field), "CACHE");
	assert_int_equal(plugin.edges[2].object, hprof_object_number(OTHER));
}

#define UNKNOWN INT64_MIN

static int64_t field_of(struct hprof_graph *graph, uint64_t id, const char *name)
{
	struct heap_graph *heap = hprof_graph_heap(graph);
	int64_t value;
	return heap->read_field(heap, hprof_object_number(id), name, &value) ? value : UNKNOWN;
}

static void only_the_jdks_counters_are_kept_and_a_scrubbed_dump_has_none(void **state)
{
	(void)state;
	AUTO_HPROF_WRITER struct hprof_writer writer = {.id_bytes = 8};
	add_class(&writer, 0x100, 0, "java/nio/Buffer",
		  FIELDS({"capacity", TYPE_INT, 0}, {"limit", TYPE_INT, 0}));
	add_class(&writer, 0x200, 0x100, "java/nio/DirectByteBuffer",
		  FIELDS({"att", TYPE_OBJECT, 0}));
	add_class(&writer, 0x300, 0, "java/io/FileDescriptor", FIELDS({"fd", TYPE_INT, 0}));
	add_class(&writer, 0x400, 0, "java/util/zip/ZStreamRef", FIELDS({"address", TYPE_LONG, 0}));
	add_class(&writer, 0x500, 0, "shop/Tank", FIELDS({"capacity", TYPE_INT, 0}));
	writer_instance(
		&writer, 0x1000, 0x200,
		FIELDS({NULL, TYPE_OBJECT, 0x2000}, {NULL, TYPE_INT, 4096}, {NULL, TYPE_INT, 7}));
	writer_instance(&writer, 0x2000, 0x300, FIELDS({NULL, TYPE_INT, UINT32_MAX}));
	writer_instance(&writer, 0x3000, 0x400, FIELDS({NULL, TYPE_LONG, 0x7f001234}));
	writer_instance(&writer, 0x4000, 0x400, FIELDS({NULL, TYPE_LONG, 0}));
	writer_instance(&writer, 0x5000, 0x500, FIELDS({NULL, TYPE_INT, 9}));
	for (int is_scrubbed = 0; is_scrubbed < 2; is_scrubbed++) {
		AUTO_HPROF_GRAPH struct hprof_graph *graph =
			load(&writer, is_scrubbed ? "{}" : NULL);
		assert_int_equal(field_of(graph, 0x1000, "att"), hprof_object_number(0x2000));
		assert_int_equal(field_of(graph, 0x1000, "capacity"), is_scrubbed ? UNKNOWN : 4096);
		assert_int_equal(field_of(graph, 0x1000, "limit"), UNKNOWN);
		assert_int_equal(field_of(graph, 0x2000, "fd"), is_scrubbed ? UNKNOWN : -1);
		assert_int_equal(field_of(graph, 0x3000, "address"), is_scrubbed ? UNKNOWN : 1);
		assert_int_equal(field_of(graph, 0x4000, "address"), is_scrubbed ? UNKNOWN : 0);
		assert_int_equal(field_of(graph, 0x5000, "capacity"), UNKNOWN);
	}
}

static void redacted_names_of_the_jdks_fields_are_noticed(void **state)
{
	(void)state;
	AUTO_HPROF_WRITER struct hprof_writer writer = {.id_bytes = 8};
	add_class(&writer, 0x100, 0, "java/lang/ref/Reference",
		  FIELDS({"referent", TYPE_OBJECT, 0}));
	writer_instance(&writer, 0x1000, 0x100, FIELDS({NULL, TYPE_OBJECT, 0}));
	AUTO_HPROF_GRAPH struct hprof_graph
		*usual = load(&writer, "{}"),
		*redacted = load(&writer, "{\"redaction\": {\"remove\": [\"referent\"]}}");
	assert_false(hprof_graph_facts(usual)->lacks_field_names);
	assert_true(hprof_graph_facts(redacted)->lacks_field_names);
}

/* A gap can be a field that the dump does not declare, or a dead object after each instance. */
static void gaps_count_as_hidden_fields_only_in_the_jdks_classes_of_a_dense_heap(void **state)
{
	(void)state;
	for (uint64_t hole = 0; hole <= 32; hole += 32) {
		AUTO_HPROF_WRITER struct hprof_writer writer = {.id_bytes = 8};
		add_class(&writer, 0x100, 0, "java/lang/Integer", FIELDS({"value", TYPE_INT, 0}));
		add_class(&writer, 0x208, 0, "java/lang/Thread", NULL, 0);
		writer_class(&writer,
			     &(struct written_class){.id = 0x300, .loader = 8, .name = "Job"});
		writer_instance(&writer, 0x1000, 0x208, NULL, 0);
		writer_instance(&writer, 0x1080, 0x300, NULL, 0);
		for (uint64_t i = 0; i < 100; i++)
			writer_instance(&writer, 0x1100 + i * (16 + hole), 0x100,
					FIELDS({NULL, TYPE_INT, 1}));
		AUTO_HPROF_GRAPH struct hprof_graph *graph = load(&writer, NULL);
		assert_int_equal(read_id(graph, 0x1000, 0).bytes, hole ? 16 : 128);
		assert_int_equal(read_id(graph, 0x1080, 0).bytes, 16);
		assert_int_equal(read_id(graph, 0x1100, 0).bytes, 16);
	}
}

static void the_hprof_agents_names_and_serial_numbers_are_understood(void **state)
{
	(void)state;
	AUTO_HPROF_WRITER struct hprof_writer writer = {.id_bytes = 4};
	writer_instance(&writer, 0x50000003, 0x50000001, FIELDS({NULL, TYPE_OBJECT, 0x50000004}));
	writer_object_array(&writer, 0x50000004, 0x50000002, (uint64_t[]){0x50000003}, 1);
	add_class(&writer, 0x50000001, 0, "shop.Till", FIELDS({"drawers", TYPE_OBJECT, 0}));
	add_class(&writer, 0x50000002, 0, "shop.Till[]", NULL, 0);
	AUTO_HPROF_GRAPH struct hprof_graph *graph = load(&writer, NULL);
	assert_string_equal(class_name(graph, 0x50000003), "shop/Till");
	assert_string_equal(class_name(graph, 0x50000004), "[Lshop/Till;");
	assert_int_equal(read_id(graph, 0x50000003, 0).bytes, 16);
	assert_int_equal(read_id(graph, 0x50000003, 0).edges[0].object,
			 hprof_object_number(0x50000004));
}

static void references_at_the_greatest_distance_are_kept(void **state)
{
	(void)state;
	AUTO_HPROF_WRITER struct hprof_writer writer = {.id_bytes = 8};
	const uint64_t targets[] = {0x800, 0x1008 | 4, 0x1010 | 4, UINT64_MAX, 1};
	add_class(&writer, 0x100, 0, "Node", FIELDS({"next", TYPE_OBJECT, 0}));
	for (size_t i = 0; i < COUNT_OF(targets); i++)
		writer_instance(&writer, 0x1000 + 8 * i, 0x100,
				FIELDS({NULL, TYPE_OBJECT, targets[i]}));
	AUTO_HPROF_GRAPH struct hprof_graph *graph = load(&writer, NULL);
	for (size_t i = 0; i < COUNT_OF(targets); i++)
		assert_int_equal(read_id(graph, 0x1000 + 8 * i, 0).edges[0].object,
				 hprof_object_number(targets[i]));
}

static void a_dump_that_is_cut_off_has_its_whole_objects(void **state)
{
	(void)state;
	AUTO_HPROF_WRITER struct hprof_writer writer = {.id_bytes = 8};
	add_class(&writer, 0x100, 0, "Node", FIELDS({"next", TYPE_OBJECT, 0}));
	size_t ends[6];
	for (uint64_t i = 0; i < COUNT_OF(ends); i++) {
		if (i % 2)
			writer_object_array(&writer, 0x1000 + 32 * i, 0x200, (uint64_t[]){8, 16},
					    2);
		else
			writer_instance(&writer, 0x1000 + 32 * i, 0x100,
					FIELDS({NULL, TYPE_OBJECT, 8}));
		ends[i] = HPROF_HEADER_BYTES + writer.metadata.length + writer.heap.length;
	}
	AUTO_BUFFER struct buffer dump = {0};
	writer_finish(&writer, &dump);
	for (size_t count = 0, whole = 0; count < dump.length; count++) {
		whole += whole < COUNT_OF(ends) && count == ends[whole];
		AUTO_HPROF_GRAPH struct hprof_graph *graph = NULL;
		struct error err;
		assert_int_equal(load_bytes(dump.data, count, false, &graph, &err), -1);
		assert_int_equal(err.code, ERROR_TRUNCATED);
		assert_int_equal(load_bytes(dump.data, count, true, &graph, &err), whole ? 0 : -1);
		if (!whole)
			continue;
		assert_true(hprof_graph_facts(graph)->is_cut_off);
		assert_int_equal(hprof_graph_facts(graph)->objects, 1 + whole);
	}
}

static void an_instance_that_does_not_match_its_class_is_left_out(void **state)
{
	(void)state;
	AUTO_HPROF_WRITER struct hprof_writer writer = {.id_bytes = 8};
	add_class(&writer, 0x100, 0x100, "Circular", NULL, 0);
	add_class(&writer, 0x200, 0, "Node", FIELDS({"next", TYPE_OBJECT, 0}));
	writer_instance(&writer, 0x1000, 0x100, FIELDS({NULL, TYPE_INT, 1}));
	writer_instance(&writer, 0x1010, 0x200, FIELDS({NULL, TYPE_OBJECT, 0}));
	writer_instance(&writer, 0x1020, 0x200, FIELDS({NULL, TYPE_BYTE, 1}));
	writer_instance(&writer, 0x1030, 0x300, NULL, 0);
	AUTO_HPROF_GRAPH struct hprof_graph *graph = load(&writer, NULL);
	assert_int_equal(hprof_graph_facts(graph)->objects_without_class, 3);
	assert_int_equal(hprof_graph_facts(graph)->objects, 3);
}

static void assert_over_limit(const struct hprof_writer *writer, const char *words)
{
	AUTO_BUFFER struct buffer dump = {0};
	writer_finish(writer, &dump);
	struct hprof_graph *graph = NULL;
	struct error err;
	assert_int_equal(load_bytes(dump.data, dump.length, true, &graph, &err), -1);
	assert_int_equal(err.code, ERROR_LIMIT);
	assert_non_null(strstr(err.message, words));
}

static void a_dump_beyond_a_limit_is_refused(void **state)
{
	(void)state;
	AUTO_HPROF_WRITER struct hprof_writer wide = {.id_bytes = 8}, scattered = {.id_bytes = 8};
	size_t count = HPROF_MAX_REFERENCES + 1;
	AUTO_FREE struct written_field *fields = calloc(count, sizeof *fields);
	assert_non_null(fields);
	for (size_t i = 0; i < count; i++)
		fields[i] = (struct written_field){"field", TYPE_OBJECT, 8};
	add_class(&wide, 0x100, 0, "Wide", fields, count);
	writer_instance(&wide, 0x1000, 0x100, fields, count);
	assert_over_limit(&wide, "references in one instance");

	for (uint64_t i = 0; i <= STORE_MAX_REGIONS; i++)
		writer_primitive_array(&scattered, 8 + (i << 30), TYPE_BYTE, 0);
	assert_over_limit(&scattered, "ranges of addresses");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_graph_is_the_heap_in_any_order_and_layout),
		cmocka_unit_test(only_the_built_in_loaders_classes_are_roots),
		cmocka_unit_test(only_the_jdks_counters_are_kept_and_a_scrubbed_dump_has_none),
		cmocka_unit_test(redacted_names_of_the_jdks_fields_are_noticed),
		cmocka_unit_test(
			gaps_count_as_hidden_fields_only_in_the_jdks_classes_of_a_dense_heap),
		cmocka_unit_test(the_hprof_agents_names_and_serial_numbers_are_understood),
		cmocka_unit_test(references_at_the_greatest_distance_are_kept),
		cmocka_unit_test(a_dump_that_is_cut_off_has_its_whole_objects),
		cmocka_unit_test(an_instance_that_does_not_match_its_class_is_left_out),
		cmocka_unit_test(a_dump_beyond_a_limit_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
