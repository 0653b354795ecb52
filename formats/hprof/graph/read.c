/* The functions of heap/graph.h, over the tables of a heap dump. */
#include "formats/hprof/graph/tables.h"

/* A Class has its static fields in the first slots, and then these. */
enum {
	LINK_SUPER,
	LINK_LOADER,
	LINK_COUNT
};

/* Returns false, and says where to read on, if there is no room. */
static inline bool add_edge(struct heap_object *out, uint64_t object, heap_field_id field,
			    uint32_t slot)
{
	if (out->edge_count == HEAP_EDGES_AT_ONCE) {
		out->next_slot = slot;
		return false;
	}
	out->edges[out->edge_count++] = (struct heap_edge){object, field, slot};
	return true;
}

/* The edge to an object's Class has the slot after all the others. */
static inline void add_class_edge(const struct shape *shape, uint32_t first_slot, uint32_t slot,
				  struct heap_object *out)
{
	if (shape->class_object && !out->next_slot && slot >= first_slot)
		add_edge(out, shape->class_object, HEAP_EDGE_CLASS, slot);
}

static inline uint64_t unpack_slot(const uint8_t **at, const struct slot *slot, uint64_t object)
{
	uint64_t code = unpack_number(at);
	if (code == CODE_NULL || !slot->field)
		return code;
	if (code >= CODE_DIFFERENCE)
		return add_difference(object, code - CODE_DIFFERENCE);
	return code == CODE_USUAL ? slot->usual : unpack_number(at);
}

static void read_instance(const struct hprof_graph *graph, const struct shape *shape,
			  uint64_t object, struct stored_object stored, uint32_t first_slot,
			  struct heap_object *out)
{
	uint64_t gap = shape->has_stack && graph->sizes.is_dense
			       ? object_store_distance(&stored) * NUMBER_BYTES
			       : 0;
	out->bytes = gap ? gap : shape->bytes;
	const struct slot *slots = graph_slots(graph, shape);
	for (uint32_t i = 0; stored.at < stored.end; i++) {
		uint64_t value = unpack_slot(&stored.at, &slots[i], object);
		if (value && slots[i].field && i >= first_slot &&
		    !add_edge(out, value, slots[i].field, i))
			return;
	}
	add_class_edge(shape, first_slot, shape->slot_count, out);
}

/* An element's slot is its index among those that are not null. */
static void read_elements(const struct hprof_graph *graph, const struct shape *shape,
			  uint64_t object, struct stored_object stored, uint32_t first_slot,
			  struct heap_object *out)
{
	uint64_t length = unpack_number(&stored.at), element = object;
	out->bytes = sizes_of_array(&graph->sizes.layout, 0, length);
	uint32_t slot = 0;
	if (length <= SHORT_ARRAY_LENGTH) {
		for (; stored.at < stored.end; slot++) {
			element = add_difference(element, unpack_number(&stored.at));
			if (slot >= first_slot)
				add_edge(out, element, HEAP_EDGE_ELEMENT, slot);
		}
		add_class_edge(shape, first_slot, slot, out);
		return;
	}

	uint64_t first_group = unpack_number(&stored.at), group_count = unpack_number(&stored.at);
	uint32_t index = first_slot / HEAP_EDGES_AT_ONCE;
	if (index < group_count) {
		const struct group *group =
			(struct group *)graph->groups.rows + first_group + index;
		const struct buffer *buffers = graph->element_buffers.rows;
		const uint8_t *at = buffers[group->buffer].data + group->offset;
		for (uint32_t i = 0; i < group->count; i++) {
			element = add_difference(element, unpack_number(&at));
			slot = index * HEAP_EDGES_AT_ONCE + i;
			if (slot >= first_slot)
				add_edge(out, element, HEAP_EDGE_ELEMENT, slot);
		}
		out->next_slot = index + 1 < group_count ? slot + 1 : 0;
	}
	add_class_edge(shape, first_slot, (uint32_t)group_count * HEAP_EDGES_AT_ONCE, out);
}

static void read_class(const struct hprof_graph *graph, uint32_t row, uint32_t first_slot,
		       struct heap_object *out)
{
	const struct dumped_class *class = (struct dumped_class *)graph->classes.rows + row;
	const struct object_layout *layout = &graph->sizes.layout;
	out->bytes = sizes_align(
		layout, graph_shape(graph, CLASS_SHAPE)->bytes + class->static_primitive_bytes +
				class->static_references * layout->reference_bytes);
	const struct class_edge *edges = table_row(&graph->class_edges, class->first_edge);
	for (uint32_t i = first_slot; i < class->edge_count; i++)
		if (!add_edge(out, edges[i].object, edges[i].field, i))
			return;
	if (class->is_permanent)
		return;
	uint64_t super_id = ((struct hprof_class *)graph->reader.classes.rows)[row].super;
	const struct dumped_class *super =
		table_row(&graph->classes, table_find(&graph->reader.classes, &super_id));
	const uint64_t links[LINK_COUNT] = {
		[LINK_SUPER] = super && !super->is_permanent ? hprof_object_number(super_id) : 0,
		[LINK_LOADER] = class->loader,
	};
	for (uint32_t i = 0, slot = class->edge_count; i < LINK_COUNT; i++, slot++)
		if (links[i] && slot >= first_slot &&
		    !add_edge(out, links[i], HEAP_EDGE_CLASS, slot))
			return;
}

static bool read_object(struct heap_graph *heap, uint64_t object, uint32_t first_slot,
			struct heap_object *out)
{
	struct hprof_graph *graph = (struct hprof_graph *)heap;
	struct stored_object stored;
	if (!object_store_find(&graph->store, object, &stored))
		return false;
	const struct shape *shape = graph_shape(graph, unpack_number(&stored.at));
	out->class = shape->class;
	out->edge_count = out->next_slot = 0;
	if (shape->kind == SHAPE_INSTANCE)
		read_instance(graph, shape, object, stored, first_slot, out);
	else if (shape->kind == SHAPE_PRIMITIVE_ARRAY)
		out->bytes = sizes_of_array(&graph->sizes.layout, shape->element_bytes,
					    unpack_number(&stored.at));
	else if (shape->kind == SHAPE_OBJECT_ARRAY)
		read_elements(graph, shape, object, stored, first_slot, out);
	else
		read_class(graph, (uint32_t)unpack_number(&stored.at), first_slot, out);
	return true;
}

static bool read_field(struct heap_graph *heap, uint64_t object, const char *name, int64_t *value)
{
	struct hprof_graph *graph = (struct hprof_graph *)heap;
	struct stored_object stored;
	if (!object_store_find(&graph->store, object, &stored))
		return false;
	const struct shape *shape = graph_shape(graph, unpack_number(&stored.at));
	const struct slot *slot = graph_slots(graph, shape);
	for (uint32_t left = shape->slot_count; left; left--, slot++) {
		uint64_t found = stored.at < stored.end ? unpack_slot(&stored.at, slot, object) : 0;
		if (strcmp(slot->name, name) != 0)
			continue;
		bool is_int = !slot->field && slot->bytes == sizeof(int32_t);
		*value = is_int ? (int32_t)found : (int64_t)found;
		return slot->field || graph->has_values;
	}
	return false;
}

/* A position counts the classes first, and then the roots of each kind. */
static bool next_root(struct heap_graph *heap, uint64_t *position, struct heap_edge *root)
{
	static const heap_field_id fields[HPROF_ROOT_COUNT] = {
		[HPROF_ROOT_THREAD] = HEAP_ROOT_THREAD,
		[HPROF_ROOT_JNI] = HEAP_ROOT_JNI,
		[HPROF_ROOT_STACK] = HEAP_ROOT_STACK,
		[HPROF_ROOT_OTHER] = HEAP_ROOT_OTHER,
	};
	const struct hprof_graph *graph = (struct hprof_graph *)heap;
	const struct dumped_class *classes = graph->classes.rows;
	const struct hprof_class *declared = graph->reader.classes.rows;
	while (*position < graph->classes.count) {
		uint64_t row = (*position)++;
		*root = (struct heap_edge){hprof_object_number(declared[row].id), HEAP_ROOT_CLASS,
					   0};
		if (root->object && classes[row].is_permanent)
			return true;
	}
	uint64_t index = *position - graph->classes.count;
	for (size_t kind = 0; kind < HPROF_ROOT_COUNT; index -= graph->roots[kind++].count) {
		if (index < graph->roots[kind].count) {
			const uint64_t *objects = graph->roots[kind].rows;
			*root = (struct heap_edge){objects[index], fields[kind], 0};
			++*position;
			return true;
		}
	}
	return false;
}

void graph_set_functions(struct hprof_graph *graph)
{
	graph->heap.next_root = next_root;
	graph->heap.read = read_object;
	graph->heap.read_field = read_field;
}
