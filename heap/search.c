#include "heap/search.h"

#include <string.h>
#include <sys/param.h>

#include "core/cleanup.h"

/* The levels at the two ends of the path, which shortening leaves as they are. */
#define KEPT_FIRST 2048
#define KEPT_LAST 64

/* A field that is on the path so many times links a list. */
#define LINK_REPEATS 200

bool search_init(struct search *search, struct heap_graph *graph, uint64_t max_mark_bytes)
{
	search->graph = graph;
	marks_init(&search->marks, max_mark_bytes);
	search->levels = malloc(SEARCH_MAX_DEPTH * sizeof *search->levels);
	search->pending = malloc(SEARCH_MAX_PENDING * sizeof *search->pending);
	for (enum deferral reason = 0; reason < DEFERRAL_COUNT; reason++)
		search->deferred[reason].edges =
			table_of(sizeof(struct deferred_edge), 0, SEARCH_MAX_DEFERRED);
	return search->levels && search->pending;
}

void search_deinit(struct search *search)
{
	marks_deinit(&search->marks);
	free(search->levels);
	free(search->pending);
	for (enum deferral reason = 0; reason < DEFERRAL_COUNT; reason++)
		table_deinit(&search->deferred[reason].edges);
	search->levels = NULL;
	search->pending = NULL;
	search->depth = search->remembered = search->pending_count = 0;
}

static void prune(struct search *search, struct deferred_edges *deferred)
{
	struct deferred_edge *edges = deferred->edges.rows;
	uint32_t kept = 0;
	for (uint32_t i = 0; i < deferred->edges.count; i++)
		if (!search_has_marked(search, edges[i].object))
			edges[kept++] = edges[i];
	deferred->edges.count = kept;
	deferred->since_pruning = 0;
}

bool search_take_deferred(struct search *search, enum deferral reason, struct deferred_edge *edge)
{
	struct table *edges = &search->deferred[reason].edges;
	if (!edges->count)
		return false;
	*edge = ((const struct deferred_edge *)edges->rows)[--edges->count];
	return true;
}

void search_defer(struct search *search, enum deferral reason, const struct deferred_edge *edge)
{
	struct deferred_edges *deferred = &search->deferred[reason];
	if (search_has_marked(search, edge->object))
		return;
	if (++deferred->since_pruning >= SEARCH_MAX_DEFERRED / 2 &&
	    deferred->edges.count == SEARCH_MAX_DEFERRED)
		prune(search, deferred);
	if (table_append(&deferred->edges, edge) != TABLE_NONE)
		return;

	/* Reservoir sampling. */
	uint64_t index = search->dropped++;
	if (index >= SEARCH_DROPPED_KEPT)
		index = (edge->object * UINT64_C(0x9e3779b97f4a7c15) >> 16) % search->dropped;
	if (index < SEARCH_DROPPED_KEPT)
		search->dropped_sample[index] = edge->object;
}

uint64_t search_count_missed(struct search *search)
{
	uint64_t kept = MIN(search->dropped, SEARCH_DROPPED_KEPT), missed = 0;
	for (uint64_t i = 0; i < kept; i++)
		missed += !search_has_marked(search, search->dropped_sample[i]);
	return search->unfinished + (kept ? search->dropped * missed / kept : 0);
}

static void find_links(struct search *search)
{
	AUTO_FREE uint8_t *repeats = calloc(SEARCH_LINK_BITS, 1);
	for (uint32_t i = 0; repeats && i < search->depth; i++) {
		heap_field_id field = search->levels[i].edge.field;
		uint32_t bit = field % SEARCH_LINK_BITS;
		if (field >= HEAP_FIRST_FIELD && ++repeats[bit] == LINK_REPEATS)
			search->links[bit / 64] |= UINT64_C(1) << bit % 64;
	}
	search->has_links = true;
}

void search_shorten(struct search *search, const struct subgraph *subgraph)
{
	find_links(search);
	struct search_level *levels = search->levels;
	uint32_t depth = 0, pending = 0;
	bool has_gap = false;
	for (uint32_t i = 0; i < search->depth; i++) {
		struct search_level level = levels[i];
		uint32_t first = level.pending, end = i + 1 < search->depth ? levels[i + 1].pending
									    : search->pending_count;
		bool is_at_end = i < KEPT_FIRST || i + KEPT_LAST >= search->depth;
		level.pending = pending;
		if (is_at_end) {
			memmove(search->pending + pending, search->pending + first,
				(end - first) * sizeof *search->pending);
			pending += end - first;
		}
		vertex_id parent = subgraph_open_at(subgraph, level.open_depth);
		for (uint32_t k = first; !is_at_end && k < end; k++)
			search_defer(search, DEFERRED_FOR_ROOM,
				     &(struct deferred_edge){search->pending[k].object,
							     search->pending[k].field, parent});

		/* The rest of an array cannot be deferred. */
		if (is_at_end || (level.next_slot && depth < SEARCH_MAX_DEPTH / 2)) {
			level.edge.slot = has_gap ? SLOT_UNKNOWN : level.edge.slot;
			levels[depth++] = level;
			has_gap = false;
		} else {
			search->unfinished += level.next_slot != 0;
			has_gap = true;
		}
	}
	search->depth = search->remembered = depth;
	search->pending_count = pending;
}
