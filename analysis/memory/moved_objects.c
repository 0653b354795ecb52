#include "analysis/memory/moved_objects.h"

#include <math.h>

#define EVERY_NODE UINT32_MAX

enum measure {
	BYTES,
	OBJECTS,
	MEASURE_COUNT,
};

/* One class or resource at one node. For EVERY_NODE, the sums of what has appeared and has gone. */
struct cell {
	uint32_t node;
	string_id subject;
	uint32_t kind; /* enum resource_kind or RETENTION_HEAP */
	uint32_t unused;
	double growth[MEASURE_COUNT];
	double appeared[MEASURE_COUNT];
	double gone[MEASURE_COUNT];
};

static struct cell *cell_at(struct table *cells, uint32_t node, string_id subject, uint32_t kind)
{
	const struct cell key = {.node = node, .subject = subject, .kind = kind};
	return table_row(cells, table_intern(cells, &key));
}

static void add_samples(const struct model *model, const uint32_t *nodes, struct table *cells)
{
	const struct sample *sample;
	for (uint32_t i = 0; (sample = table_row(&model->samples, i)); i++) {
		bool is_resource = profile_is_of_resources(sample->profile);
		uint32_t kind = is_resource ? resource_named(model_text(model, sample->subject))
					    : RETENTION_HEAP;
		if (!profile_kinds[sample->profile].is_heap_walk ||
		    (is_resource && kind == RESOURCE_KIND_COUNT))
			continue;
		cell_at(cells, EVERY_NODE, sample->subject, kind);
		struct cell *cell = cell_at(cells, nodes[sample->stack], sample->subject, kind);
		if (!cell)
			return;
		double sign = profile_is_of_first_walk(sample->profile) ? -1 : 1;
		cell->growth[BYTES] += sign * (double)sample->weight;
		cell->growth[OBJECTS] += sign * sample->count;
	}
}

/* Sampling alone makes many small paths shrink a little. They must not hide a new leak. */
static bool has_shrunk(const struct retention_tree *tree, uint32_t index, uint32_t kind)
{
	for (; index && kind == RETENTION_HEAP; index = retention_node(tree, index)->parent) {
		const struct retention_node *node = retention_node(tree, index);
		if ((double)(node->before[kind].bytes - node->now[kind].bytes) > node->noise_bytes)
			return true;
	}
	return kind != RETENTION_HEAP;
}

static void find_candidates(const struct retention_tree *tree, struct table *cells)
{
	struct cell *cell;
	for (uint32_t i = 0; (cell = table_row(cells, i)); i++) {
		if (cell->node == EVERY_NODE)
			continue;
		const struct retained *before =
			&retention_node(tree, cell->node)->before[cell->kind];
		bool is_new = !before->bytes && !before->objects;
		bool is_source = !is_new && has_shrunk(tree, cell->node, cell->kind);
		struct cell *sum = cell_at(cells, EVERY_NODE, cell->subject, cell->kind);
		for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
			cell->appeared[measure] = is_new ? cell->growth[measure] : 0;
			cell->gone[measure] = is_source ? fmax(-cell->growth[measure], 0) : 0;
			sum->appeared[measure] += cell->appeared[measure];
			sum->gone[measure] += cell->gone[measure];
		}
	}
}

/* What the cell gains in the first walk. */
static int64_t moved_into(const struct cell *cell, const struct cell *sum, enum measure measure)
{
	double moved = fmin(sum->appeared[measure], sum->gone[measure]);
	if (moved <= 0)
		return 0;
	return llround(moved * (cell->appeared[measure] / sum->appeared[measure] -
				cell->gone[measure] / sum->gone[measure]));
}

/* A file can have any sizes, and rounding must not take one out of range. */
static void move(int64_t *amount, int64_t change, int64_t total)
{
	*amount = change > total - *amount ? total : change < -*amount ? 0 : *amount + change;
}

int moved_objects_follow(struct retention_tree *tree, const uint32_t *nodes, struct error *err)
{
	AUTO_TABLE struct table cells =
		table_of(sizeof(struct cell), offsetof(struct cell, growth), 2 * SAMPLES_MAX_ROWS);
	add_samples(tree->model, nodes, &cells);
	if (cells.overflow)
		return error_no_memory(err);
	find_candidates(tree, &cells);

	struct retention_node *rows = tree->nodes.rows;
	const struct cell *cell;
	for (uint32_t i = 0; (cell = table_row(&cells, i)); i++) {
		if (cell->node == EVERY_NODE)
			continue;
		const struct cell *sum = cell_at(&cells, EVERY_NODE, cell->subject, cell->kind);
		const struct retained *total = &rows->before[cell->kind];
		int64_t bytes = moved_into(cell, sum, BYTES),
			objects = moved_into(cell, sum, OBJECTS);
		for (uint32_t at = cell->node; at && (bytes || objects); at = rows[at].parent) {
			move(&rows[at].before[cell->kind].bytes, bytes, total->bytes);
			move(&rows[at].before[cell->kind].objects, objects, total->objects);
		}
	}
	return 0;
}
