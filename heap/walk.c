#include "heap/walk.h"

#include <sys/param.h>

#include "heap/moves.h"
#include "heap/paths.h"
#include "heap/search.h"

/* Of a longer run of new levels, only the last few and those with a new field get a vertex. */
#define REMEMBER_ALL_LEVELS 12
#define REMEMBER_LAST_LEVELS 4
#define RECENT_FIELDS 256

/* An object that refers to a vertex gets one too, and so does one that refers to it, up to here. */
#define DISTANCE_MAX 3
#define EXTRA_EDGES_WANTED 3

/* With so many references to no object, and more for a large heap, the walk of a live heap is
 * reading garbage. */
#define INVALID_MAX 20000

#define LONG_ARRAY_SLOTS 4096
#define THREAD_LOCALS_MAX 8192

struct heap_walk {
	struct heap_graph *graph;
	struct heap_walk_totals totals;
	struct search search;
	struct subgraph subgraph;
	struct sampler sampler;
	struct table thread_locals; /* struct thread_local_key */
	uint32_t thread_local_count;

	uint64_t root_position;
	bool has_all_roots, has_ended;
	heap_field_id root_kind;
	vertex_id root_parent;	/* of the first level */
	vertex_id first_vertex; /* the current root's references to older vertices do not count */
	vertex_id first_vertex_of_kind;
	struct heap_object object;
};

struct heap_walk *heap_walk_create(struct heap_graph *graph, uint64_t max_bytes)
{
	struct heap_walk *walk = calloc(1, sizeof *walk);
	if (!walk)
		return NULL;
	walk->graph = graph;
	sampler_init(&walk->sampler, graph->expected_bytes);
	walk->thread_locals =
		table_of(sizeof(struct thread_local_key), sizeof(vertex_id), SUBGRAPH_MAX_VERTICES);
	if (search_init(&walk->search, graph, max_bytes) &&
	    subgraph_init(&walk->subgraph, graph->object_shift) && graph->schema.classes.count &&
	    graph->schema.fields.count >= HEAP_FIRST_FIELD)
		return walk;
	heap_walk_destroy(walk);
	return NULL;
}

void heap_walk_destroy(struct heap_walk *walk)
{
	if (!walk)
		return;
	search_deinit(&walk->search);
	subgraph_deinit(&walk->subgraph);
	sampler_deinit(&walk->sampler);
	table_deinit(&walk->thread_locals);
	free(walk);
}

void heap_walk_cleanup(struct heap_walk **walk)
{
	heap_walk_destroy(*walk);
	*walk = NULL;
}

static inline enum heap_field_role role_of(const struct heap_walk *walk, heap_field_id field)
{
	const struct heap_schema *schema = &walk->graph->schema;
	return field < schema->fields.count ? heap_schema_field(schema, field)->role
					    : FIELD_IGNORED;
}

static enum heap_trait trait_of(const struct heap_walk *walk, heap_class_id class)
{
	return heap_schema_class(&walk->graph->schema, class)->trait;
}

static void remember_thread_local(struct heap_walk *walk, vertex_id entry, uint64_t object)
{
	struct heap_object fields;
	if (!heap_graph_read(walk->graph, object, 0, &fields))
		return;
	for (uint32_t i = 0; i < fields.edge_count; i++)
		if (role_of(walk, fields.edges[i].field) == FIELD_REFERENT)
			table_intern(&walk->thread_locals,
				     &(struct thread_local_key){entry, 0, fields.edges[i].object});
}

/* A subclass of LinkedHashMap usually exists to remove the eldest entry. */
static bool is_lru_map(struct heap_walk *walk, const struct vertex *vertex)
{
	int64_t is_in_access_order;
	return !heap_schema_class(&walk->graph->schema, vertex->class)->is_container ||
	       (walk->graph->read_field(walk->graph, vertex->object, "accessOrder",
					&is_in_access_order) &&
		is_in_access_order);
}

static void describe_vertex(struct heap_walk *walk, vertex_id id, uint8_t distance)
{
	struct vertex *vertex = subgraph_vertex(&walk->subgraph, id);
	enum heap_trait trait = trait_of(walk, vertex->class);
	vertex->distance = distance;
	vertex->is_lru_map = trait == TRAIT_LINKED_MAP && is_lru_map(walk, vertex);
	if (trait == TRAIT_THREAD_LOCAL_ENTRY)
		remember_thread_local(walk, id, vertex->object);
}

/* Gives the current path its vertices. Returns the deepest. */
static vertex_id remember_path(struct heap_walk *walk, uint8_t distance)
{
	struct search *search = &walk->search;
	struct subgraph *subgraph = &walk->subgraph;
	bool is_short = search->depth - search->remembered <= REMEMBER_ALL_LEVELS;

	/* Long lists must leave room for the samples. */
	bool has_room = subgraph->vertices.count < SUBGRAPH_MAX_VERTICES / 4 * 3;
	heap_field_id recent[RECENT_FIELDS] = {0};
	for (; search->remembered < search->depth; search->remembered++) {
		struct search_level *level = &search->levels[search->remembered];
		heap_field_id *seen = &recent[level->edge.field % RECENT_FIELDS];
		uint32_t to_end = search->depth - search->remembered;
		if (*seen != level->edge.field || to_end == 1 ||
		    (has_room && (is_short || to_end <= REMEMBER_LAST_LEVELS))) {
			vertex_id id = subgraph_open(subgraph,
						     search->remembered ? subgraph_deepest(subgraph)
									: walk->root_parent,
						     &level->edge, level->class);
			if (id)
				describe_vertex(walk, id, distance);
		}
		*seen = level->edge.field;
		level->open_depth = subgraph->open.count;
	}
	return subgraph_deepest(subgraph);
}

/* A reference to an object that has been searched is a second path to it. */
static void note_second_path(struct heap_walk *walk, vertex_id to, const struct heap_edge *edge)
{
	struct subgraph *subgraph = &walk->subgraph;
	const struct search *search = &walk->search;
	struct vertex vertex = *subgraph_vertex(subgraph, to);
	if (vertex.is_open || to < walk->first_vertex) {
		const struct heap_field *field =
			heap_schema_field(&walk->graph->schema, edge->field);
		if (!vertex.alias && field->role == FIELD_PLAIN && !field->is_capture)
			subgraph_vertex(subgraph, to)->alias = edge->field;
		return;
	}
	if (subgraph_is_new_path(subgraph, to)) {
		if (vertex.distance < DISTANCE_MAX &&
		    subgraph->vertices.count < SUBGRAPH_MAX_VERTICES / 2)
			remember_path(walk, vertex.distance + 1);
	} else if (search->remembered < search->depth ||
		   vertex.extra_edges >=
			   EXTRA_EDGES_WANTED + (vertex.meeting == subgraph_deepest(subgraph))) {
		return;
	}
	bool is_direct =
		search->depth && subgraph_vertex(subgraph, subgraph_deepest(subgraph))->object ==
					 search->levels[search->depth - 1].edge.object;
	subgraph_add_edge(subgraph, to, edge->field, is_direct ? edge->slot : SLOT_UNKNOWN);
}

/* An object with a finalizer is only garbage until a collection finds it and queues it. */
static void defer_referent(struct heap_walk *walk, uint64_t referent)
{
	const struct heap_object *reference = &walk->object;
	enum heap_trait trait = trait_of(walk, reference->class);
	heap_field_id root = trait == TRAIT_SOFT_REFERENCE ? HEAP_ROOT_SOFT : HEAP_EDGE_NONE;
	for (uint32_t i = 0; trait == TRAIT_FINAL_REFERENCE && i < reference->edge_count; i++)
		if (role_of(walk, reference->edges[i].field) == FIELD_NEXT)
			root = HEAP_ROOT_FINALIZER;
	if (root)
		search_defer(&walk->search,
			     root == HEAP_ROOT_SOFT ? DEFERRED_SOFT : DEFERRED_FINALIZABLE,
			     &(struct deferred_edge){referent, root, 0});
}

/* Makes the references of `walk->object` the pending ones of the last level. */
static inline void push_references(struct heap_walk *walk)
{
	struct search *search = &walk->search;
	const struct heap_object *object = &walk->object;
	struct heap_edge *top = search->pending + search->pending_count;
	for (uint32_t i = object->edge_count; search->has_links && i--;)
		if (search_is_link(search, object->edges[i].field) &&
		    role_of(walk, object->edges[i].field) < FIELD_REFERENT)
			*top++ = object->edges[i];
	for (uint32_t i = object->edge_count; i--;) {
		const struct heap_edge *edge = &object->edges[i];
		enum heap_field_role role = role_of(walk, edge->field);
		if (role == FIELD_REFERENT)
			defer_referent(walk, edge->object);
		else if (role == FIELD_CLEANER)
			search_defer(search, DEFERRED_CLEANER,
				     &(struct deferred_edge){edge->object, HEAP_ROOT_CLEANER, 0});
		else if (role != FIELD_IGNORED &&
			 !(search->has_links && search_is_link(search, edge->field)))
			*top++ = *edge;
	}
	search->pending_count = (uint32_t)(top - search->pending);
	search->levels[search->depth - 1].next_slot = object->next_slot;
}

static void examine_jdk_object(struct heap_walk *walk, const struct heap_edge *edge,
			       enum heap_trait trait)
{
	if (trait == TRAIT_THREAD_LOCAL && walk->thread_local_count++ < THREAD_LOCALS_MAX)
		remember_path(walk, 0);
	uint64_t bytes;
	const struct search_level *owner = &walk->search.levels[walk->search.depth - 1];
	while (trait == TRAIT_BUFFER && owner > walk->search.levels &&
	       resource_is_reached_by_view(walk->graph, &owner->edge))
		owner--;
	enum resource_kind resource =
		resource_of(walk->graph, edge->object, owner->edge.field, trait, &bytes);
	if (resource != RESOURCE_NONE && sampler_count_resource(&walk->sampler, resource, bytes))
		sampler_take_resource(&walk->sampler, resource, remember_path(walk, 0));
}

static void end_walk(struct heap_walk *walk)
{
	walk->totals.dropped = search_count_missed(&walk->search);
	search_deinit(&walk->search);
	walk->has_ended = true;
}

/* Returns false if the reference leads to no object. */
static inline bool follow(struct heap_walk *walk, struct heap_edge edge)
{
	struct search *search = &walk->search;
	const struct heap_object *object = &walk->object;
	uint64_t mark = edge.object >> walk->graph->object_shift;
	if (marks_has(&search->marks, mark)) {
		if (search->depth && edge.object == search->levels[search->depth - 1].edge.object &&
		    edge.slot != SLOT_UNKNOWN)
			moves_follow_replacement(search);
		vertex_id known = subgraph_find(&walk->subgraph, edge.object);
		if (known)
			note_second_path(walk, known, &edge);
		return true;
	}
	if (!heap_graph_read(walk->graph, edge.object, 0, &walk->object))
		return false;
	if (!marks_set(&search->marks, mark)) {
		walk->totals.is_out_of_memory = true;
		end_walk(walk);
		return true;
	}
	walk->totals.objects++;
	walk->totals.bytes += object->bytes;
	bool is_sample = sampler_count(&walk->sampler, object->class, object->bytes);
	enum heap_trait trait = trait_of(walk, object->class);
	if (!is_sample && !trait && !object->edge_count && !object->next_slot)
		return true;

	search->levels[search->depth++] =
		(struct search_level){edge, object->class, .pending = search->pending_count};
	push_references(walk);
	if (is_sample)
		sampler_take(&walk->sampler, object->class, object->bytes, remember_path(walk, 0),
			     walk->totals.bytes);
	if (trait >= TRAIT_THREAD_LOCAL)
		examine_jdk_object(walk, &search->levels[search->depth - 1].edge, trait);
	return true;
}

static void cut_path(struct heap_walk *walk, uint32_t depth)
{
	struct search *search = &walk->search;
	search->depth = depth;
	if (search->remembered <= depth)
		return;
	search->remembered = depth;
	subgraph_close(&walk->subgraph, depth ? search->levels[depth - 1].open_depth : 1);
}

/* Reads the last level's references from this slot on. */
static bool read_on(struct heap_walk *walk, uint32_t slot)
{
	struct search_level *level = &walk->search.levels[walk->search.depth - 1];
	level->next_slot = 0;
	if (!heap_graph_read(walk->graph, level->edge.object, slot, &walk->object) ||
	    walk->object.class != level->class)
		return false;
	push_references(walk);
	if (!level->next_slot && slot >= LONG_ARRAY_SLOTS)
		moves_follow_replacement(&walk->search);
	return true;
}

static bool take_deferred(struct heap_walk *walk, enum deferral reason, struct heap_edge *root)
{
	struct deferred_edge edge;
	if (!search_take_deferred(&walk->search, reason, &edge))
		return false;
	*root = (struct heap_edge){edge.object, edge.field, 0};
	walk->root_parent = edge.parent;
	walk->first_vertex = walk->subgraph.vertices.count;
	return true;
}

/* All that a root reaches is searched before the next, so that the order of the roots holds. */
static bool next_root(struct heap_walk *walk, struct heap_edge *root)
{
	if (take_deferred(walk, DEFERRED_FOR_ROOM, root))
		return true;
	if (walk->root_kind < HEAP_ROOT_STACK && !walk->has_all_roots)
		walk->totals.strong_bytes = walk->totals.bytes;
	if (!walk->has_all_roots)
		walk->has_all_roots =
			!walk->graph->next_root(walk->graph, &walk->root_position, root);
	if (walk->has_all_roots)
		return take_deferred(walk, DEFERRED_SOFT, root) ||
		       take_deferred(walk, DEFERRED_CLEANER, root) ||
		       take_deferred(walk, DEFERRED_FINALIZABLE, root);

	if (root->field < HEAP_ROOT_CLASS || root->field > HEAP_ROOT_OTHER)
		root->field = HEAP_ROOT_OTHER;
	if (root->field != walk->root_kind && root->field >= HEAP_ROOT_STACK)
		walk->first_vertex_of_kind = walk->subgraph.vertices.count;
	walk->first_vertex = walk->first_vertex_of_kind;
	walk->root_kind = root->field;
	walk->root_parent = 0;
	return true;
}

bool heap_walk_step(struct heap_walk *walk, uint32_t edges)
{
	struct search *search = &walk->search;
	for (; edges && !walk->has_ended; edges--) {
		if (search_is_full(search)) {
			remember_path(walk, 0);
			search_shorten(search, &walk->subgraph);
		}
		struct heap_edge edge;
		if (search->depth) {
			const struct search_level *level = &search->levels[search->depth - 1];
			if (search->pending_count == level->pending) {
				if (level->next_slot)
					walk->totals.lost += !read_on(walk, level->next_slot);
				else
					cut_path(walk, search->depth - 1);
				continue;
			}
			edge = search->pending[--search->pending_count];
		} else if (!next_root(walk, &edge)) {
			end_walk(walk);
			break;
		}
		bool is_second_try = walk->totals.is_at_invalid;
		walk->totals.is_at_invalid = false;
		if (follow(walk, edge))
			continue;
		if (is_second_try || !search->depth) {
			if (++walk->totals.invalid > INVALID_MAX + walk->totals.objects / 8 &&
			    walk->graph->forget) {
				walk->totals.lost++;
				end_walk(walk);
			}
			continue;
		}
		search->pending_count++;
		walk->totals.is_at_invalid = true;
		break;
	}
	return !walk->has_ended;
}

void heap_walk_recover(struct heap_walk *walk)
{
	walk->subgraph.first_since_collection = walk->subgraph.vertices.count;
	walk->totals.lost += moves_recover_search(&walk->search);
}

bool heap_walk_drop_repeats(struct heap_walk *walk)
{
	return moves_drop_repeated_edges(walk->graph, &walk->subgraph);
}

double heap_walk_check_moves(struct heap_walk *walk)
{
	double share =
		moves_share_moved(walk->graph, &walk->subgraph, &walk->sampler, walk->totals.bytes);
	moves_drop_false_edges(walk->graph, &walk->subgraph, share > HEAP_WALK_ERROR_SHARE);
	return share;
}

const struct heap_walk_totals *heap_walk_totals(const struct heap_walk *walk)
{
	return &walk->totals;
}

int heap_walk_record(struct heap_walk *walk, const struct heap_walk_record *record,
		     struct model *model, struct error *err)
{
	if (!walk->has_ended)
		end_walk(walk);
	const struct table *tables[] = {&walk->sampler.classes,		 &walk->sampler.samples,
					&walk->sampler.resource_samples, &walk->subgraph.vertices,
					&walk->subgraph.edges,		 &walk->subgraph.open,
					&walk->subgraph.objects,	 &walk->thread_locals};
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		if (table_lacked_memory(tables[i]))
			return error_no_memory(err);
	sampler_finish(&walk->sampler);
	const struct paths_input input = {&walk->graph->schema, &walk->subgraph, &walk->sampler,
					  &walk->thread_locals};
	if (paths_record(&input, record->time_ns, model, err) < 0)
		return -1;
	model->profiles[PROFILE_RETAINED] = model->profiles[PROFILE_RESOURCES] =
		(struct profile){.taken = true,
				 .engine = model_intern(model, STRING_TRUSTED, record->engine),
				 .duration_ns = record->duration_ns};
	model->profiles[PROFILE_RETAINED].interval = (int64_t)walk->sampler.largest_interval;
	return 0;
}

static int largest_first(const void *one, const void *other)
{
	const struct class_count *a = one, *b = other;
	if (a->bytes != b->bytes)
		return a->bytes < b->bytes ? 1 : -1;
	return (a->name > b->name) - (a->name < b->name);
}

void heap_walk_histogram(const struct heap_walk *walk, struct model *model,
			 struct histogram *histogram)
{
	const struct heap_schema *schema = &walk->graph->schema;
	struct table *rows = &histogram->rows;
	table_deinit(rows);
	*rows = table_of(sizeof(struct class_count), 0, HISTOGRAM_MAX_ROWS);
	const struct sample_group *group;
	for (heap_class_id id = 0; (group = table_row(&walk->sampler.classes, id)); id++)
		if (group->objects)
			table_append(rows,
				     &(struct class_count){
					     paths_class_name(schema,
							      heap_schema_class(schema, id)->name,
							      model),
					     group->objects, group->bytes});
	if (rows->count)
		qsort(rows->rows, rows->count, rows->row_bytes, largest_first);
}
