/*
 * A walk samples each class by itself, and knows each class's total. So a path is uncertain only in
 * the classes that it shares with other paths: with b of a class's T bytes, and s bytes for each
 * sample, the variance is at most s * b * (1 - b / T). Where a path begins and ends, one sample of
 * each class can also be on the wrong side.
 */
#include "analysis/memory/walk_noise.h"

#include <math.h>
#include <sys/param.h>

#define SAMPLES_PER_WALK 16000
#define EXACT_RESOURCES 512 /* up to this number, every object of a resource is sampled */
#define SIGMAS 3

/* Past this many steps, classes are not told apart, which gives a larger estimate. */
#define MAX_STEPS (2U << 20)

/* The bytes of one class at a node and below it. */
struct class_bytes {
	uint32_t node;
	string_id class_name;
	int64_t bytes;
};

double walk_sample_bytes(const struct model *model, enum profile_kind kind, int64_t heap_bytes)
{
	return fmax((double)model->profiles[kind].interval, (double)heap_bytes / SAMPLES_PER_WALK);
}

static bool add_up_classes(const struct retention_tree *tree, const uint32_t *nodes,
			   enum profile_kind kind, struct table *classes)
{
	uint32_t steps = 0;
	const struct sample *sample;
	for (uint32_t i = 0; (sample = table_row(&tree->model->samples, i)); i++) {
		for (uint32_t at = nodes[sample->stack]; sample->profile == kind;
		     at = retention_node(tree, at)->parent) {
			const struct class_bytes key = {at, sample->subject, 0};
			struct class_bytes *row = table_row(classes, table_intern(classes, &key));
			if (!row || ++steps > MAX_STEPS)
				return false;
			row->bytes += sample->weight;
			if (!at)
				break;
		}
	}
	return true;
}

static void add_variances(struct retention_tree *tree, const uint32_t *nodes,
			  enum profile_kind kind)
{
	struct retention_node *rows = tree->nodes.rows;
	bool is_first = profile_is_of_first_walk(kind);
	double sample_bytes = walk_sample_bytes(
		tree->model, kind, (is_first ? rows->before : rows->now)[RETENTION_HEAP].bytes);
	AUTO_TABLE struct table classes = table_of(sizeof(struct class_bytes),
						   offsetof(struct class_bytes, bytes), MAX_STEPS);
	bool by_class = add_up_classes(tree, nodes, kind, &classes);
	for (uint32_t i = 0; i < tree->nodes.count; i++) {
		int64_t bytes = (is_first ? rows[i].before : rows[i].now)[RETENTION_HEAP].bytes;
		rows[i].noise_bytes +=
			sample_bytes * (sample_bytes + (by_class ? 0 : (double)bytes));
	}
	const struct class_bytes *row;
	for (uint32_t i = 0; by_class && (row = table_row(&classes, i)); i++) {
		const struct class_bytes key = {0, row->class_name, 0};
		const struct class_bytes *all = table_row(&classes, table_find(&classes, &key));
		double bytes = (double)row->bytes, share = bytes / fmax((double)all->bytes, 1);
		rows[row->node].noise_bytes +=
			sample_bytes * (bytes * (1 - share) + fmin(bytes, sample_bytes));
	}
}

void walk_noise_fill(struct retention_tree *tree, const uint32_t *nodes)
{
	add_variances(tree, nodes, PROFILE_RETAINED);
	add_variances(tree, nodes, PROFILE_RETAINED_BEFORE);
	struct retention_node *node;
	for (uint32_t i = 0; (node = table_row(&tree->nodes, i)); i++)
		node->noise_bytes = SIGMAS * sqrt(node->noise_bytes);
}

double walk_noise_of_resource(int64_t total_count)
{
	return total_count > EXACT_RESOURCES ? SIGMAS * (double)total_count / EXACT_RESOURCES : 0;
}
