#include "formats/hprof/graph/sizes.h"

#include "core/cleanup.h"

#define MIN_ALIGNMENT 8
#define MAX_ALIGNMENT 256

/* No object can overlap the next, so a size that is too large counts heavily against a layout. */
#define OVERLAP_PENALTY 4

#define DENSE_PERCENT 95

/* Extra space below this is padding between fields, because it is too small for a dead object. */
#define MIN_OBJECT_BYTES 16
#define MAX_HIDDEN_BYTES 1024

/* The first one wins a tie, also in a dump whose ids are not addresses. */
static const struct object_layout wide_layouts[] = {
	{12, 16, 4, 0}, {12, 16, 8, 0}, /* with and without compressed references */
	{8, 12, 4, 0},	{8, 12, 8, 0},	/* compact headers */
	{16, 24, 8, 0}, {16, 24, 4, 0}, /* no compressed class pointers */
	{16, 20, 8, 0}, {16, 20, 4, 0}, /* the same from JDK 23 (JDK-8139457) */
};
static const struct object_layout narrow_layout = {8, 12, 4, 0};

struct classes {
	const struct instance_sizes *first;
	size_t count, stride;
};

static const struct instance_sizes *class_at(const struct classes *classes, size_t index)
{
	return (const void *)((const char *)classes->first + index * classes->stride);
}

static uint64_t declared_bytes(const struct object_layout *layout,
			       const struct instance_sizes *class)
{
	return sizes_align(layout, (uint64_t)layout->header_bytes + class->primitive_bytes +
					   (uint64_t) class->references * layout->reference_bytes);
}

static int vote(const struct smallest_gap *gap, uint64_t bytes)
{
	return !gap->bytes || gap->bytes > bytes ? 0 : gap->bytes == bytes ? 1 : -OVERLAP_PENALTY;
}

static int64_t count_votes(const struct size_inference *sizes, const struct classes *classes,
			   const struct object_layout *layout)
{
	int64_t votes = 0;
	for (size_t i = 0; i < classes->count; i++)
		votes += vote(&class_at(classes, i)->gap,
			      declared_bytes(layout, class_at(classes, i)));
	for (uint32_t element = 0; element < SIZES_ELEMENT_KINDS; element++)
		for (uint32_t length = 0; length < SIZES_ARRAY_LENGTHS; length++)
			votes += vote(&sizes->arrays[element][length],
				      sizes_of_array(layout, element, length));
	return votes;
}

static bool are_addresses(const struct size_inference *sizes)
{
	return sizes->id_bits % MIN_ALIGNMENT == 0;
}

static void choose_layout(struct size_inference *sizes, const struct classes *classes)
{
	uint32_t alignment = MIN_ALIGNMENT;
	while (alignment < MAX_ALIGNMENT && sizes->id_bits % (2 * alignment) == 0)
		alignment *= 2;
	sizes->layout = sizes->id_bytes == 4 ? narrow_layout : wide_layouts[0];
	sizes->layout.alignment = alignment;
	if (sizes->id_bytes == 4 || !are_addresses(sizes))
		return;
	int64_t most = INT64_MIN;
	for (size_t i = 0; i < COUNT_OF(wide_layouts); i++) {
		struct object_layout layout = wide_layouts[i];
		layout.alignment = alignment;
		int64_t votes = count_votes(sizes, classes, &layout);
		if (votes > most) {
			most = votes;
			sizes->layout = layout;
		}
	}
}

void sizes_infer(struct size_inference *sizes, const struct instance_sizes *classes, size_t count,
		 size_t stride)
{
	const struct classes all = {classes, count, stride};
	choose_layout(sizes, &all);
	uint64_t objects = 0, adjacent = 0;
	for (size_t i = 0; i < count; i++) {
		const struct instance_sizes *class = class_at(&all, i);
		objects += class->gap.bytes ? class->count : 0;
		if (class->gap.bytes < declared_bytes(&sizes->layout, class) + MIN_OBJECT_BYTES)
			adjacent += class->gap.count;
	}
	sizes->is_dense = are_addresses(sizes) && adjacent * 100 >= objects * DENSE_PERCENT;
}

uint64_t sizes_of_instance(const struct size_inference *sizes, const struct instance_sizes *class)
{
	uint64_t declared = declared_bytes(&sizes->layout, class);
	uint64_t max_extra = sizes->is_dense && class->may_have_hidden_fields ? MAX_HIDDEN_BYTES
									      : MIN_OBJECT_BYTES;

	/* With compact headers, a dead object can be as small as that padding. */
	bool is_usual = class->gap.count * 2 > class->count;
	return are_addresses(sizes) && is_usual && class->gap.bytes > declared &&
			       class->gap.bytes < declared + max_extra
		       ? class->gap.bytes
		       : declared;
}
