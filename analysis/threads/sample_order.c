#include "analysis/threads/sample_order.h"

#include <string.h>

struct sorting {
	const struct model *model;
	const struct sample *samples;
	const uint64_t *hashes; /* by stack_id */
};

/* A step of FNV-1a; table_hash cannot be used, as it differs from run to run. */
static uint64_t hash_step(uint64_t hash, uint64_t part)
{
	return (hash ^ part) * 0x100000001b3U;
}

/* A hash of each stack's text, so that two stacks are compared in constant time. */
static uint64_t *hash_stacks(const struct model *model, const struct methods *methods)
{
	AUTO_FREE uint64_t *names = calloc(methods->rows.count, sizeof *names);
	uint64_t *hashes = names ? calloc(model_stack_count(model), sizeof *hashes) : NULL;
	if (!hashes)
		return NULL;
	for (method_id id = 0; id < methods->rows.count; id++)
		for (const char *at = methods_get(methods, id)->name; *at; at++)
			names[id] = hash_step(names[id], (uint8_t)*at);
	for (stack_id id = 1; id < model_stack_count(model); id++) {
		const struct stack_node *node = model_stack(model, id);
		hashes[id] = hash_step(
			hash_step(hashes[node->parent], names[methods->of_frame[node->frame]]),
			(uint64_t)model_frame(model, node->frame)->line);
	}
	return hashes;
}

static int compare_texts(const struct model *model, string_id a, string_id b)
{
	return a == b ? 0 : strcmp(model_text(model, a), model_text(model, b));
}

static int compare_contents(const struct sorting *sorting, const struct sample *a,
			    const struct sample *b)
{
	const struct model *model = sorting->model;
	const struct thread *x = model_thread(model, a->thread),
			    *y = model_thread(model, b->thread);
	const int64_t pairs[][2] = {
		{a->profile, b->profile},
		{x->tid, y->tid},
		{(int64_t)sorting->hashes[a->stack], (int64_t)sorting->hashes[b->stack]},
		{a->state, b->state},
		{a->weight, b->weight},
		{a->span_ns, b->span_ns},
		{a->count, b->count},
		{a->wakes, b->wakes},
		{a->waits.count, b->waits.count},
	};
	for (size_t i = 0; i < COUNT_OF(pairs); i++)
		if (pairs[i][0] != pairs[i][1])
			return pairs[i][0] < pairs[i][1] ? -1 : 1;
	int order = compare_texts(model, x->name, y->name);
	return order ? order : compare_texts(model, a->subject, b->subject);
}

static int compare(const void *left, const void *right, void *context)
{
	const struct sorting *sorting = context;
	const struct sample *a = &sorting->samples[*(const uint32_t *)left];
	const struct sample *b = &sorting->samples[*(const uint32_t *)right];
	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return compare_contents(sorting, a, b);
}

uint32_t *sample_order_of(const struct model *model, const struct methods *methods)
{
	uint32_t count = model->samples.count;
	AUTO_FREE uint64_t *hashes = hash_stacks(model, methods);
	uint32_t *order = hashes ? calloc((size_t)count + 1, sizeof *order) : NULL;
	if (!order)
		return NULL;
	for (uint32_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, count, sizeof *order, compare,
		&(struct sorting){model, model->samples.rows, hashes});
	return order;
}
