/*
 * What the graph of a heap dump keeps in memory. Only this folder uses it.
 *
 * An object in the store is a list of packed numbers. The first is its row in `shapes`. Then:
 *
 *     an instance            a code for each of its shape's slots; zeros at the end are left out
 *     a primitive array      its length
 *     a short object array   its length, and each element's difference from the one before
 *     a long object array    its length, and the first and the number of its rows in `groups`
 *     a Class                its row in `classes`
 *
 * Null elements are left out. The first element's difference is from the array itself.
 */
#ifndef JDIAG_FORMATS_HPROF_GRAPH_TABLES_H
#define JDIAG_FORMATS_HPROF_GRAPH_TABLES_H

#include "formats/hprof/graph/graph.h"
#include "formats/hprof/graph/packing.h"
#include "formats/hprof/graph/sizes.h"
#include "formats/hprof/graph/store.h"
#include "formats/hprof/reader.h"

#define SHORT_ARRAY_LENGTH HEAP_EDGES_AT_ONCE
#define NUMBER_BYTES 8 /* of addresses, between two object numbers */

/* The code of a reference in a slot. That of a counter is its value. */
enum {
	CODE_NULL,
	CODE_USUAL,	 /* the slot's `usual` object */
	CODE_ANY,	 /* the object's number follows */
	CODE_DIFFERENCE, /* and higher: this plus the difference from the instance */
};

enum shape_kind {
	SHAPE_INSTANCE,
	SHAPE_OBJECT_ARRAY,
	SHAPE_PRIMITIVE_ARRAY,
	SHAPE_CLASS,
};

/* The first rows of `shapes`: one for each type of primitive array, and then the one for Class. */
#define CLASS_SHAPE HPROF_PRIMITIVES

/* How the objects of one class are stored. */
struct shape {
	uint64_t class_id;
	uint32_t kind; /* enum shape_kind; the key ends here */
	heap_class_id class;
	uint32_t field_bytes;	/* of an instance in the dump */
	uint32_t element_bytes; /* of a primitive array; otherwise 0 */
	uint32_t first_slot, slot_count;
	uint64_t class_object; /* the number of its Class, if that can be unloaded; otherwise 0 */
	uint64_t bytes;	       /* of an instance in the JVM */
	uint64_t total_length; /* of its arrays */
	bool has_stack;	       /* a virtual thread's frames follow the fields */
	struct instance_sizes sizes;
};

/* A field that is kept: a reference or a counter. */
struct slot {
	uint64_t usual;	     /* the first object that it referred to, which is often a constant */
	const char *name;    /* owned by the schema, or static */
	heap_field_id field; /* 0 for a counter */
	uint32_t offset;     /* in an instance's record */
	uint8_t bytes;
	bool is_flag; /* a counter of which it only matters whether it is zero */
};

/* Up to HEAP_EDGES_AT_ONCE elements of a long array. */
struct group {
	uint32_t offset;
	uint16_t buffer; /* in `element_buffers` */
	uint16_t count;
};

/* A reference from a Class. */
struct class_edge {
	uint64_t object;
	uint64_t symbol; /* the name of a static field; 0 for the other references */
	heap_field_id field;
};

/* Its row is that of its struct hprof_class. */
struct dumped_class {
	uint64_t loader;
	uint32_t first_edge, edge_count;
	uint32_t static_primitive_bytes, static_references;
	heap_class_id class; /* 0 until it is in the schema */
	bool is_permanent;
};

struct symbol {
	uint64_t id;
	uint32_t offset, length; /* in `symbol_text` */
};

struct class_name {
	uint64_t class_id, symbol;
};

struct hprof_graph {
	struct heap_graph heap;
	struct hprof_reader reader;
	struct hprof_graph_facts facts;
	bool has_values; /* a scrubbed dump has none */

	struct object_store store;
	struct table shapes, slots, groups, classes, class_edges;
	struct table element_buffers;	      /* struct buffer */
	struct table roots[HPROF_ROOT_COUNT]; /* uint64_t, an object's number */
	struct size_inference sizes;

	/* Only while it loads. */
	struct table symbols, class_names;
	struct table field_symbols; /* uint64_t, in the order of the reader's `field_types` */
	struct buffer symbol_text;
};

static inline struct shape *graph_shape(const struct hprof_graph *graph, uint64_t row)
{
	return (struct shape *)graph->shapes.rows + row;
}

static inline struct slot *graph_slots(const struct hprof_graph *graph, const struct shape *shape)
{
	return table_row(&graph->slots, shape->first_slot);
}

/* classes.c: gives a shape its slots. The instance must match. Fails the reader's stream. */
void graph_describe_instance(struct hprof_graph *graph, struct shape *shape);

/* classes.c: after the store is indexed, names and sizes all shapes and classes. */
int graph_complete_classes(struct hprof_graph *graph, struct error *err);

/* read.c: sets the functions of `heap`. */
void graph_set_functions(struct hprof_graph *graph);

#endif
