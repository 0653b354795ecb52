/*
 * Infers the shallow sizes of objects, which a heap dump does not have. An object's id is its
 * address, so the smallest gap from the objects of a class to their neighbours shows their size.
 * The classes then vote for one of HotSpot's layouts.
 */
#ifndef JDIAG_FORMATS_HPROF_GRAPH_SIZES_H
#define JDIAG_FORMATS_HPROF_GRAPH_SIZES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SIZES_ARRAY_LENGTHS 16 /* only shorter arrays vote */
#define SIZES_ELEMENT_KINDS 9  /* a reference, or a primitive of 1 to 8 bytes */

struct object_layout {
	uint32_t header_bytes, array_header_bytes, reference_bytes, alignment;
};

struct smallest_gap {
	uint64_t bytes; /* 0 if none was seen */
	uint64_t count; /* of the objects that have it */
};

/* The instances of one class. */
struct instance_sizes {
	uint32_t primitive_bytes, references; /* with those of its ancestors */
	bool may_have_hidden_fields; /* the JVM adds fields and padding to a few of its classes */
	uint64_t count;
	struct smallest_gap gap;
};

struct size_inference {
	struct smallest_gap arrays[SIZES_ELEMENT_KINDS][SIZES_ARRAY_LENGTHS];
	uint64_t id_bits; /* all ids, joined with "or" */
	uint32_t id_bytes;

	/* The results of sizes_infer. */
	struct object_layout layout;
	bool is_dense; /* nearly every object is directly followed by another */
};

/* A gap of 0 is one that is not known. */
static inline void sizes_note_gap(struct smallest_gap *smallest, uint64_t gap)
{
	if (gap && (gap < smallest->bytes || !smallest->bytes))
		*smallest = (struct smallest_gap){gap, 0};
	smallest->count += gap && gap == smallest->bytes;
}

/* `element_bytes` is 0 for references. */
static inline void sizes_note_array(struct size_inference *sizes, uint32_t element_bytes,
				    uint64_t length, uint64_t gap)
{
	if (length < SIZES_ARRAY_LENGTHS)
		sizes_note_gap(&sizes->arrays[element_bytes][length], gap);
}

static inline uint64_t sizes_align(const struct object_layout *layout, uint64_t bytes)
{
	return (bytes + layout->alignment - 1) & -(uint64_t)layout->alignment;
}

static inline uint64_t sizes_of_array(const struct object_layout *layout, uint32_t element_bytes,
				      uint64_t length)
{
	return sizes_align(
		layout, layout->array_header_bytes +
				length * (element_bytes ? element_bytes : layout->reference_bytes));
}

/* `classes` are `count` structs that start `stride` bytes apart. */
void sizes_infer(struct size_inference *sizes, const struct instance_sizes *classes, size_t count,
		 size_t stride);

uint64_t sizes_of_instance(const struct size_inference *sizes, const struct instance_sizes *class);

#endif
