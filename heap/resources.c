#include "heap/resources.h"

#include "core/text.h"

/* A field that cannot be read, as in a scrubbed heap dump, has the value `unknown`. */
static int64_t field_of(struct heap_graph *graph, int64_t object, const char *name, int64_t unknown)
{
	int64_t value;
	return object && graph->read_field(graph, (uint64_t)object, name, &value) ? value : unknown;
}

static enum resource_kind buffer_resource(struct heap_graph *graph, int64_t buffer, bool is_of_jdk,
					  uint64_t *bytes)
{
	/* A slice or a duplicate has the buffer that owns the memory as its attachment. */
	if (field_of(graph, buffer, "att", 0))
		return RESOURCE_NONE;

	/* A Cleaner that has run points to itself. */
	int64_t cleaner = field_of(graph, buffer, "cleaner", 0);
	if (cleaner && field_of(graph, cleaner, "prev", 0) == cleaner)
		return RESOURCE_NONE;
	int64_t capacity = field_of(graph, buffer, "capacity", 0);
	*bytes = capacity > 0 && capacity <= INT32_MAX ? (uint64_t)capacity : 0;

	/* The JDK has such buffers over its module image and its counters. */
	if (!cleaner && is_of_jdk)
		return RESOURCE_NONE;
	return field_of(graph, buffer, "fd", 0) ? RESOURCE_KIND_MAPPED_BUFFER
						: RESOURCE_KIND_DIRECT_BUFFER;
}

static const char *class_of_field(const struct heap_schema *schema, heap_field_id id)
{
	string_id name = id < schema->fields.count ? heap_schema_field(schema, id)->class_name : 0;
	return strings_get(&schema->names, name)->text;
}

bool resource_is_reached_by_view(const struct heap_graph *graph, const struct heap_edge *edge)
{
	const char *class = class_of_field(&graph->schema, edge->field);
	return text_starts_with(class, "java/nio/DirectByteBuffer") ||
	       text_starts_with(class, "java/nio/DirectIntBuffer");
}

static bool is_jdk_internal(const struct heap_schema *schema, heap_field_id id)
{
	const char *class = class_of_field(schema, id);
	return text_starts_with(class, "jdk/internal/") ||
	       text_starts_with(class, "java/nio/DirectLongBuffer");
}

/* end() sets the address of zlib's stream to 0. */
static bool has_stream(struct heap_graph *graph, int64_t object)
{
	return field_of(graph, field_of(graph, object, "zsRef", 0), "address", 1) != 0;
}

enum resource_kind resource_of(struct heap_graph *graph, uint64_t object, heap_field_id owner,
			       enum heap_trait trait, uint64_t *bytes)
{
	*bytes = 0;
	switch (trait) {
	case TRAIT_BUFFER:
		return buffer_resource(graph, (int64_t)object,
				       is_jdk_internal(&graph->schema, owner), bytes);
	case TRAIT_INFLATER:
		return has_stream(graph, (int64_t)object) ? RESOURCE_KIND_INFLATER : RESOURCE_NONE;
	case TRAIT_DEFLATER:
		return has_stream(graph, (int64_t)object) ? RESOURCE_KIND_DEFLATER : RESOURCE_NONE;
	case TRAIT_CLASS_LOADER:
		return RESOURCE_KIND_CLASS_LOADER;
	case TRAIT_DESCRIPTOR:
		return field_of(graph, (int64_t)object, "fd", 0) >= 0 ? RESOURCE_KIND_DESCRIPTOR
								      : RESOURCE_NONE;
	default:
		return RESOURCE_NONE;
	}
}
