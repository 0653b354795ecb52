#include "heap/paths.h"

#include <math.h>
#include <sys/param.h>

#include "core/model/java_names.h"
#include "core/model/retention_path.h"

#define PATH_MAX_STEPS 40
#define SHARED_MAX_STEPS 10
#define NODES_MAX (4U << 20)

/* A path with less than this part of the heap is cut back to one that has more. */
#define SMALLEST_PART 20000

/* A static field with this part of the heap begins a path, even if a class loader keeps it. */
#define STATIC_ROOT_PART 200

enum marker {
	SHARED = HEAP_FIRST_FIELD,
	THREAD_LOCAL,
	LRU_MAP,
	MARKER_END,
};

static const char *const markers[MARKER_END] = {
	[HEAP_ROOT_CLASS] = MARKER_CLASSES,
	[HEAP_ROOT_THREAD] = MARKER_THREADS,
	[HEAP_ROOT_JNI] = MARKER_JNI,
	[HEAP_ROOT_STACK] = MARKER_STACKS,
	[HEAP_ROOT_OTHER] = MARKER_OTHER_ROOTS,
	[HEAP_ROOT_SOFT] = MARKER_SOFT,
	[HEAP_ROOT_FINALIZER] = MARKER_FINALIZER,
	[SHARED] = MARKER_SHARED,
	[THREAD_LOCAL] = MARKER_THREAD_LOCAL,
	[LRU_MAP] = MARKER_LRU,
	[HEAP_ROOT_CLEANER] = MARKER_CLEANERS,
};

/* Paths form a tree of nodes. Node 0 is the empty path, and a parent has a lower id. */
typedef uint32_t node_id;

struct node {
	node_id parent;
	uint32_t kind;	/* enum frame_kind */
	uint32_t value; /* a heap_field_id, a class's name in the schema, or a marker */
	uint32_t steps;
	uint64_t bytes;
	stack_id stack; /* once it is in the model */
};

struct vertex_paths {
	node_id route;	   /* its best path from a root */
	node_id retention; /* its retention path */
	uint64_t retained_bytes;
};

struct paths {
	const struct paths_input *input;
	const struct heap_schema *schema;
	struct dominators dominators;
	struct table nodes;
	struct vertex_paths *of;
	uint8_t *static_counts; /* by field: how many vertices it leads to, up to 2 */
	struct model *model;
	bool lacked_memory;
};

static struct node *node_at(const struct paths *paths, node_id id)
{
	return (struct node *)paths->nodes.rows + id;
}

static const struct subgraph_edge *edge_at(const struct paths *paths, uint32_t index)
{
	return table_row(&paths->input->subgraph->edges, index);
}

static heap_class_id class_of(const struct paths *paths, vertex_id id)
{
	return subgraph_vertex(paths->input->subgraph, id)->class;
}

static bool is_field(const struct node *node)
{
	return node->kind == FRAME_FIELD || node->kind == FRAME_STATIC_FIELD;
}

/* A step that is already on the path leads back to there, which folds recursive structures. */
static node_id add_step(struct paths *paths, node_id path, enum frame_kind kind, uint32_t value)
{
	bool folds = kind == FRAME_MARKER ? value == LRU_MAP : kind != FRAME_OTHER_FIELD;
	for (node_id at = path; folds && at; at = node_at(paths, at)->parent)
		if (node_at(paths, at)->kind == kind && node_at(paths, at)->value == value)
			return at;
	struct node node = {path, kind, value, .steps = node_at(paths, path)->steps + 1};
	node_id id = node.steps <= PATH_MAX_STEPS ? table_intern(&paths->nodes, &node) : TABLE_NONE;
	return id == TABLE_NONE ? path : id;
}

static node_id add_field(struct paths *paths, node_id path, heap_field_id field)
{
	return add_step(paths, path,
			heap_schema_field(paths->schema, field)->is_static ? FRAME_STATIC_FIELD
									   : FRAME_FIELD,
			field);
}

static node_id add_element(struct paths *paths, node_id path, vertex_id id)
{
	const struct heap_class *class = heap_schema_class(paths->schema, class_of(paths, id));
	return class->is_container ? path : add_step(paths, path, FRAME_ELEMENT, class->name);
}

static bool is_root(heap_field_id field)
{
	return field >= HEAP_ROOT_CLASS && field < HEAP_FIRST_FIELD;
}

/* Extends the path of an edge's start to its end. */
static node_id add_edge(struct paths *paths, node_id path, const struct subgraph_edge *edge)
{
	if (is_root(edge->field)) {
		path = add_step(paths, 0, FRAME_MARKER, edge->field);
		return edge->field == HEAP_ROOT_CLASS ? path : add_element(paths, path, edge->to);
	}
	const struct heap_field *field = heap_schema_field(paths->schema, edge->field);
	if (field->role != FIELD_PLAIN)
		return add_element(paths, path, edge->to);

	/* The next node of a list is of the same kind as this one. */
	if (!field->is_static && class_of(paths, edge->from) == class_of(paths, edge->to))
		return path;
	return add_field(paths, path, edge->field);
}

static bool is_static(const struct paths *paths, const struct subgraph_edge *edge)
{
	return heap_schema_field(paths->schema, edge->field)->is_static;
}

/* The nearest field on a path; 0 if there is none. */
static heap_field_id last_field(const struct paths *paths, node_id path)
{
	while (path && !is_field(node_at(paths, path)))
		path = node_at(paths, path)->parent;
	return node_at(paths, path)->value;
}

/* For an edge to a thread-local value: the field that has the ThreadLocal. Otherwise 0. */
static heap_field_id thread_local_field(const struct paths *paths, const struct subgraph_edge *edge)
{
	const struct table *keys = paths->input->thread_locals;
	const struct thread_local_key *key = table_row(keys, table_find(keys, &edge->from));
	vertex_id vertex = key ? subgraph_find(paths->input->subgraph, key->object) : 0;
	return vertex ? last_field(paths, paths->of[vertex].route) : 0;
}

/* The steps of `route` that `start` does not have, nearest to its end first. */
static size_t steps_after(const struct paths *paths, node_id route, node_id start,
			  node_id steps[SHARED_MAX_STEPS], bool *has_field)
{
	size_t count = 0;
	*has_field = false;
	for (; count < SHARED_MAX_STEPS; route = node_at(paths, route)->parent) {
		while (start > route)
			start = node_at(paths, start)->parent;
		if (start == route)
			break;
		steps[count++] = route;
		*has_field |= is_field(node_at(paths, route));
	}
	return count;
}

static node_id shared_path(struct paths *paths, vertex_id id)
{
	const struct dominator *dominator = &paths->dominators.of[id];
	const struct vertex_paths *above = &paths->of[dominator->parent];
	node_id steps[SHARED_MAX_STEPS], route = paths->of[id].route, path = above->retention;
	bool has_field;
	size_t count = steps_after(paths, route, above->route, steps, &has_field);

	/* Paths that differ only inside a collection are one path. */
	if (!has_field)
		return dominator->parent ? add_element(paths, path, id) : route;

	heap_field_id other = 0;
	const struct subgraph_edge *edge = edge_at(paths, dominator->other_edge);
	if (edge && heap_schema_field(paths->schema, edge->field)->role == FIELD_PLAIN)
		other = edge->field;
	else if (edge && paths->of[edge->from].route != above->route)
		other = last_field(paths, paths->of[edge->from].route);

	/* The other field follows the last field, and so comes before an element. */
	size_t last = !is_field(node_at(paths, steps[0]));
	path = add_step(paths, path, FRAME_MARKER, SHARED);
	while (count--) {
		struct node step = *node_at(paths, steps[count]);
		if (step.kind != FRAME_MARKER || !dominator->parent)
			path = add_step(paths, path, step.kind, step.value);
		if (count == last && other && other != step.value)
			path = add_step(paths, path, FRAME_OTHER_FIELD, other);
	}
	return path;
}

static bool begins_path(const struct paths *paths, const struct subgraph_edge *edge)
{
	if (!is_static(paths, edge))
		return false;
	const struct subgraph_edge *to_class =
		edge_at(paths, paths->dominators.of[edge->from].best_edge);
	return to_class->field == HEAP_ROOT_CLASS ||
	       (paths->static_counts[edge->field] == 1 &&
		paths->of[edge->to].retained_bytes >=
			paths->of[0].retained_bytes / STATIC_ROOT_PART);
}

static node_id retention_path(struct paths *paths, vertex_id id)
{
	const struct dominator *dominator = &paths->dominators.of[id];
	const struct subgraph_edge *edge = edge_at(paths, dominator->best_edge);
	const struct subgraph_edge *other = edge_at(paths, dominator->other_edge);
	if (is_root(edge->field))
		return paths->of[id].route;

	/* A field of the dominator retains the object, unless a second one has it too. */
	if (edge->from != dominator->parent ||
	    (other && other->from == edge->from && other->field != edge->field))
		return shared_path(paths, id);

	/* A captured variable's name says little, so a named field is shown too. */
	heap_field_id alias = subgraph_vertex(paths->input->subgraph, id)->alias;
	if (alias && heap_schema_field(paths->schema, edge->field)->is_capture) {
		node_id path =
			add_step(paths, paths->of[edge->from].retention, FRAME_MARKER, SHARED);
		return add_step(paths, add_field(paths, path, edge->field), FRAME_OTHER_FIELD,
				alias);
	}
	if (begins_path(paths, edge))
		return paths->of[id].route;
	heap_field_id key = thread_local_field(paths, edge);
	node_id path = key ? add_field(paths, add_step(paths, 0, FRAME_MARKER, THREAD_LOCAL), key)
			   : paths->of[edge->from].retention;
	return key ? add_element(paths, path, id) : add_edge(paths, path, edge);
}

static void find_paths(struct paths *paths)
{
	const struct dominators *dominators = &paths->dominators;
	const struct heap_sample *sample;
	for (uint32_t i = 0; (sample = table_row(&paths->input->sampler->samples, i)); i++)
		paths->of[sample->vertex].retained_bytes += sample->bytes;
	for (uint32_t i = dominators->count; --i;) {
		vertex_id id = dominators->order[i];
		paths->of[dominators->of[id].parent].retained_bytes += paths->of[id].retained_bytes;
	}

	for (uint32_t i = 1; i < dominators->count; i++) {
		const struct subgraph_edge *edge =
			edge_at(paths, dominators->of[dominators->order[i]].best_edge);
		bool restarts = is_static(paths, edge);
		paths->of[edge->to].route =
			add_edge(paths, restarts ? 0 : paths->of[edge->from].route, edge);
		if (restarts && paths->static_counts[edge->field] < 2)
			paths->static_counts[edge->field]++;
	}
	for (uint32_t i = 1; i < dominators->count; i++) {
		vertex_id id = dominators->order[i];
		node_id path = retention_path(paths, id);
		paths->of[id].retention = subgraph_vertex(paths->input->subgraph, id)->is_lru_map
						  ? add_step(paths, path, FRAME_MARKER, LRU_MAP)
						  : path;
	}

	for (uint32_t i = 0; (sample = table_row(&paths->input->sampler->samples, i)); i++)
		node_at(paths, paths->of[sample->vertex].retention)->bytes += sample->bytes;
	for (node_id id = paths->nodes.count; --id;)
		node_at(paths, node_at(paths, id)->parent)->bytes += node_at(paths, id)->bytes;
}

string_id paths_class_name(const struct heap_schema *schema, string_id name, struct model *model)
{
	const struct string *text = strings_get(&schema->names, name);
	return java_class_name(model, text->text, text->length);
}

static frame_id frame_of(const struct paths *paths, const struct node *node)
{
	struct model *model = paths->model;
	struct frame frame = {.kind = node->kind};
	if (node->kind == FRAME_MARKER) {
		frame.name = model_intern(model, STRING_TRUSTED, markers[node->value]);
	} else if (node->kind == FRAME_ELEMENT) {
		frame.class_name = paths_class_name(paths->schema, node->value, model);
	} else {
		const struct heap_field *field = heap_schema_field(paths->schema, node->value);
		frame.class_name = paths_class_name(paths->schema, field->class_name, model);
		frame.name = model_intern(model, STRING_METHOD,
					  strings_get(&paths->schema->names, field->name)->text);
	}
	return model_intern_frame(model, &frame);
}

static stack_id stack_of(struct paths *paths, node_id id)
{
	node_id missing[PATH_MAX_STEPS];
	size_t count = 0;
	for (; id && !node_at(paths, id)->stack; id = node_at(paths, id)->parent)
		missing[count++] = id;
	stack_id stack = node_at(paths, id)->stack;
	while (count--) {
		struct node *node = node_at(paths, missing[count]);
		stack = node->stack = model_push_frame(paths->model, stack, frame_of(paths, node));
	}
	return stack;
}

/* A marker is never small, and a small static field counts as a part of the classes. */
static node_id without_small_steps(struct paths *paths, node_id path)
{
	uint64_t least_bytes = node_at(paths, 0)->bytes / SMALLEST_PART;
	for (; path; path = node_at(paths, path)->parent) {
		const struct node *node = node_at(paths, path);
		if (node->bytes >= least_bytes || (node->kind == FRAME_MARKER && !node->parent))
			return path;
	}
	return add_step(paths, 0, FRAME_MARKER, HEAP_ROOT_CLASS);
}

struct path_total {
	stack_id stack;
	string_id subject;
	uint64_t bytes;
	double objects;
};

static void add_samples(struct paths *paths, const struct table *samples, bool are_resources,
			struct sample pattern)
{
	struct model *model = paths->model;
	AUTO_TABLE struct table totals =
		table_of(sizeof(struct path_total), offsetof(struct path_total, bytes), NODES_MAX);
	const struct heap_sample *sample;
	for (uint32_t i = 0; (sample = table_row(samples, i)); i++) {
		node_id path = paths->of[sample->vertex].retention;
		struct path_total key = {
			stack_of(paths, are_resources ? path : without_small_steps(paths, path)),
			.subject = are_resources ? model_intern(model, STRING_TRUSTED,
								resource_kind_name(sample->group))
						 : paths_class_name(paths->schema,
								    heap_schema_class(paths->schema,
										      sample->group)
									    ->name,
								    model)};
		struct path_total *total = table_row(&totals, table_intern(&totals, &key));
		if (total) {
			total->bytes += sample->bytes;
			total->objects += sample->objects;
		}
	}
	const struct path_total *total;
	for (uint32_t i = 0; (total = table_row(&totals, i)); i++) {
		pattern.stack = total->stack;
		pattern.subject = total->subject;
		pattern.weight = (int64_t)MIN(total->bytes, INT64_MAX);
		pattern.count = (uint32_t)fmin(fmax(round(total->objects), 1), UINT32_MAX);
		model_add_sample(model, &pattern);
	}
	paths->lacked_memory |= table_lacked_memory(&totals);
}

static void paths_deinit(struct paths *paths)
{
	dominators_deinit(&paths->dominators);
	table_deinit(&paths->nodes);
	free(paths->of);
	free(paths->static_counts);
}

int paths_record(const struct paths_input *input, int64_t time_ns, struct model *model,
		 struct error *err)
{
	__attribute__((cleanup(paths_deinit))) struct paths paths = {
		.input = input,
		.schema = input->schema,
		.nodes = table_of(sizeof(struct node), offsetof(struct node, steps), NODES_MAX),
		.of = calloc(input->subgraph->vertices.count, sizeof *paths.of),
		.static_counts = calloc(input->schema->fields.count, 1),
		.model = model,
	};
	if (!paths.of || !paths.static_counts ||
	    table_intern(&paths.nodes, &(struct node){0}) == TABLE_NONE ||
	    !dominators_init(&paths.dominators, input->subgraph, input->schema))
		return error_no_memory(err);
	find_paths(&paths);
	add_samples(&paths, &input->sampler->samples, false,
		    (struct sample){.time_ns = time_ns, .profile = PROFILE_RETAINED});
	add_samples(&paths, &input->sampler->resource_samples, true,
		    (struct sample){.time_ns = time_ns, .profile = PROFILE_RESOURCES});
	return paths.lacked_memory || table_lacked_memory(&paths.nodes) ? error_no_memory(err) : 0;
}
