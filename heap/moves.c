#include "heap/moves.h"

#include <stddef.h>
#include <sys/param.h>

#define SELF_LINKS_MAX 64
#define PROBES 512
#define EDGES_CHECKED_MAX 50000

static bool has_class(struct heap_graph *graph, uint64_t object, heap_class_id class)
{
	struct heap_object found;
	return object && heap_graph_read(graph, object, SLOT_UNKNOWN, &found) &&
	       found.class == class;
}

static uint64_t forward(struct heap_graph *graph, uint64_t object)
{
	return graph->forward ? graph->forward(graph, object) : object;
}

static bool is_in_place(struct heap_graph *graph, uint64_t object, heap_class_id class)
{
	return forward(graph, object) == object && has_class(graph, object, class);
}

/* Sets `target` to what a slot refers to, or to 0. Fails if there is no such object. */
static bool read_slot(struct heap_graph *graph, uint64_t object, heap_class_id class, uint32_t slot,
		      uint64_t *target)
{
	struct heap_object found;
	if (!heap_graph_read(graph, object, slot, &found) || found.class != class)
		return false;
	*target = found.edge_count && found.edges[0].slot == slot ? found.edges[0].object : 0;
	return true;
}

/* The program may have changed the reference to an object, so that counts only if it has moved. */
static void find_again(struct search *search, uint32_t depth)
{
	struct heap_graph *graph = search->graph;
	struct search_level *level = &search->levels[depth];
	if (is_in_place(graph, level->edge.object, level->class))
		return;
	uint64_t found = forward(graph, level->edge.object);
	if (!has_class(graph, found, level->class) &&
	    !(depth && level->edge.slot != SLOT_UNKNOWN &&
	      read_slot(graph, level[-1].edge.object, level[-1].class, level->edge.slot, &found) &&
	      has_class(graph, found, level->class)))
		return;
	level->edge.object = found;
	marks_set(&search->marks, found >> graph->object_shift);
}

uint64_t moves_recover_search(struct search *search)
{
	uint64_t lost = 0;
	uint32_t found = 0; /* the levels below this have been dealt with */
	for (uint32_t depth = 0; depth < search->depth; depth++) {
		const struct search_level *level = &search->levels[depth];
		uint32_t end = depth + 1 < search->depth ? level[1].pending : search->pending_count;
		if (end == level->pending && !level->next_slot)
			continue;

		/* A level with nothing left to follow matters only as the way to one that has
		 * moved. */
		uint32_t first = depth;
		while (first > found &&
		       !is_in_place(search->graph, search->levels[first].edge.object,
				    search->levels[first].class))
			first--;
		for (; first <= depth; first++)
			find_again(search, first);
		found = depth + 1;
		for (uint32_t i = level->pending; i < end; i++) {
			struct heap_edge *edge = &search->pending[i];
			uint64_t target = 0;
			if (edge->slot == SLOT_UNKNOWN)
				continue;
			lost += !read_slot(search->graph, level->edge.object, level->class,
					   edge->slot, &target);

			/* A reference that is gone becomes one to the object itself, which is
			 * marked. */
			*edge = target ? (struct heap_edge){target, edge->field, edge->slot}
				       : (struct heap_edge){level->edge.object, edge->field,
							    SLOT_UNKNOWN};
		}
	}
	return lost;
}

void moves_follow_replacement(struct search *search)
{
	struct heap_graph *graph = search->graph;
	const struct search_level *last = &search->levels[search->depth - 1];
	if (!graph->forget || search->pending_count == SEARCH_MAX_PENDING ||
	    !heap_schema_class(&graph->schema, last->class)->is_container)
		return;
	for (const struct search_level *level = last;
	     level > search->levels && last - level < SELF_LINKS_MAX &&
	     level->edge.slot != SLOT_UNKNOWN;
	     level--) {
		uint64_t parent = level[-1].edge.object, target;
		graph->forget(graph, parent);
		if (!read_slot(graph, parent, level[-1].class, level->edge.slot, &target) ||
		    !target)
			return;
		if (target == parent ||
		    (search_has_marked(search, target) && level[-1].class == last->class))
			continue;
		if (!search_has_marked(search, target))
			search->pending[search->pending_count++] =
				(struct heap_edge){target, last->edge.field, SLOT_UNKNOWN};
		return;
	}
}

void moves_drop_false_edges(struct heap_graph *graph, struct subgraph *subgraph, bool many_moved)
{
	struct subgraph_edge *edges = subgraph->edges.rows;
	uint32_t kept = 0, checked = 0;
	for (uint32_t i = 0; i < subgraph->edges.count; i++) {
		const struct vertex *from = subgraph_vertex(subgraph, edges[i].from);
		uint64_t target;
		if (many_moved && edges[i].spans_collection)
			continue;
		if (edges[i].slot == SLOT_UNKNOWN || checked++ >= EDGES_CHECKED_MAX ||
		    !read_slot(graph, from->object, from->class, edges[i].slot, &target) ||
		    has_class(graph, target, subgraph_vertex(subgraph, edges[i].to)->class))
			edges[kept++] = edges[i];
	}
	subgraph->edges.count = kept;
}

/* The first edge to a vertex through one field of one class. */
struct similar_edge {
	vertex_id to;
	heap_field_id field;
	heap_class_id class;
	vertex_id from;
};

bool moves_drop_repeated_edges(struct heap_graph *graph, struct subgraph *subgraph)
{
	AUTO_TABLE struct table firsts =
		table_of(sizeof(struct similar_edge), offsetof(struct similar_edge, from),
			 EDGES_CHECKED_MAX);
	struct subgraph_edge *edges = subgraph->edges.rows;
	uint32_t count = subgraph->edges.count, kept = 0, checked = 0;
	for (uint32_t i = 0; i < count; i++) {
		const struct subgraph_edge edge = edges[i];
		const struct vertex *from = subgraph_vertex(subgraph, edge.from);
		const struct similar_edge key = {edge.to, edge.field, from->class, edge.from};
		const struct similar_edge *first =
			edge.from && subgraph_vertex(subgraph, edge.to)->extra_edges
				? table_row(&firsts, table_intern(&firsts, &key))
				: NULL;
		if (!first || first->from == edge.from || checked++ >= EDGES_CHECKED_MAX ||
		    forward(graph, subgraph_vertex(subgraph, first->from)->object) != from->object)
			edges[kept++] = edge;
	}
	subgraph->edges.count = kept;
	return kept < count;
}

double moves_share_moved(struct heap_graph *graph, const struct subgraph *subgraph,
			 const struct sampler *sampler, uint64_t bytes)
{
	uint64_t step = MAX(bytes / PROBES, 1), passed = 0, moved = 0, probes = 0;
	const struct heap_sample *sample;
	for (uint32_t i = 0; (sample = table_row(&sampler->samples, i)); i++) {
		uint64_t weight = (passed + sample->bytes) / step - passed / step;
		passed += sample->bytes;
		if (!weight || !sample->vertex)
			continue;
		const struct vertex *vertex = subgraph_vertex(subgraph, sample->vertex);
		probes += weight;
		moved += is_in_place(graph, vertex->object, vertex->class) ? 0 : weight;
	}
	return probes ? (double)moved / (double)probes : 0;
}
