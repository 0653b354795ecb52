#include "analysis/ranking/ranking.h"

#include <string.h>

#include "analysis/threads/thread_analysis.h"

#define RANKING_MAX_ROWS STACKS_MAX_ROWS
#define PASS_THROUGH_SHARE 0.9

/* The samples of one thread in one stack and state: far fewer rows to walk than the samples. */
struct sum {
	struct {
		stack_id stack;
		thread_id thread;
		uint32_t state;
	} key;
	struct weight_sum sum;
};

struct stack_key {
	struct stack_summary summary;
	uint32_t state;
	thread_id thread;
};

struct stack_member {
	uint32_t rank; /* the row of the ranked stack */
	uint32_t tid;
	thread_id thread; /* only where the tid is unknown */
};

/* Many threads have the same stack, which is summarised only once. */
struct summarised_stack {
	stack_id stack;
	struct stack_summary summary;
};

/*
 * A method's main callee: the next method outside the JDK in most of its weight, if there is such
 * a one. The first pass finds it by Boyer and Moore's majority vote, and the second weighs it.
 */
struct main_call {
	method_id callee;
	int64_t weight;
};

static void add(struct weight_sum *sum, struct weight_sum part)
{
	sum->weight += part.weight;
	sum->samples += part.samples;
}

static struct weight_sum sum_of(const struct ranking *ranking, const struct sample *sample)
{
	return (struct weight_sum){ranking->by_samples ? sample->count : sample->weight,
				   sample->count};
}

struct weight_sum ranking_whole(const struct ranking *ranking)
{
	const struct profile_totals *totals = &ranking->view->totals[ranking->profile];
	return (struct weight_sum){ranking->by_samples ? (int64_t)totals->samples : totals->total,
				   totals->samples};
}

static int heavier_first(int64_t a, int64_t b)
{
	return (a < b) - (a > b);
}

static void sort(const struct ranking *ranking, struct table *table,
		 int (*compare)(const void *, const void *, void *ranking))
{
	if (table->count)
		qsort_r(table->rows, table->count, table->row_bytes, compare, (void *)ranking);
}

static int compare_method_names(const struct ranking *ranking, method_id a, method_id b)
{
	return strcmp(methods_get(ranking->methods, a)->name,
		      methods_get(ranking->methods, b)->name);
}

static int compare_texts(const struct ranking *ranking, string_id a, string_id b)
{
	return strcmp(model_text(&ranking->view->model, a), model_text(&ranking->view->model, b));
}

static int compare_thread_names(const struct ranking *ranking, thread_id a, thread_id b)
{
	const struct model *model = &ranking->view->model;
	return compare_texts(ranking, model_thread(model, a)->name, model_thread(model, b)->name);
}

static int sum_samples(const struct ranking *ranking, bool by_thread, struct table *sums,
		       struct error *err)
{
	const struct model *model = &ranking->view->model;
	*sums = table_of(sizeof(struct sum), sizeof((struct sum){0}.key), SAMPLES_MAX_ROWS);
	for (uint32_t i = 0; i < model->samples.count; i++) {
		const struct sample *sample = model_sample(model, i);
		if (sample->profile != ranking->profile)
			continue;
		struct sum row = {.key = {sample->stack, by_thread ? sample->thread : 0,
					  sample->profile == PROFILE_WALL ? sample->state : 0}};
		struct sum *sum = table_row(sums, table_intern(sums, &row));
		if (!sum)
			return error_no_memory(err);
		add(&sum->sum, sum_of(ranking, sample));
	}
	return 0;
}

static int compare_stacks(const void *left, const void *right, void *ranking)
{
	const struct ranked_stack *a = left, *b = right;
	int order = heavier_first(a->sum.weight, b->sum.weight);
	for (size_t i = 0; !order && i < STACK_SUMMARY_MAX_STEPS; i++) {
		const struct stack_summary_step *step = &a->summary.steps[i],
						*other = &b->summary.steps[i];
		order = compare_method_names(ranking, step->method, other->method);
		order = order ? order : heavier_first(step->line, other->line);
		order = order ? order : heavier_first(step->after_gap, other->after_gap);
	}
	order = order ? order : heavier_first(a->state, b->state);
	return order ? order : compare_thread_names(ranking, a->thread, b->thread);
}

static struct stack_summary summarise(const struct ranking *ranking, struct table *known,
				      stack_id stack)
{
	const struct summarised_stack *row = table_row(known, table_find(known, &stack));
	if (row)
		return row->summary;
	struct summarised_stack fresh = {
		stack, stack_summary_of(&ranking->view->model, ranking->methods, stack)};
	table_intern(known, &fresh);
	return fresh.summary;
}

int ranking_stacks(const struct ranking *ranking, struct table *stacks, struct error *err)
{
	const struct model *model = &ranking->view->model;
	AUTO_TABLE struct table sums = {0};
	if (sum_samples(ranking, true, &sums, err) < 0)
		return -1;

	*stacks = table_of(sizeof(struct ranked_stack), 0, RANKING_MAX_ROWS);
	AUTO_TABLE struct table keys =
		table_of(sizeof(struct stack_key), sizeof(struct stack_key), RANKING_MAX_ROWS);
	AUTO_TABLE struct table members = table_of(sizeof(struct stack_member),
						   sizeof(struct stack_member), RANKING_MAX_ROWS);
	AUTO_TABLE struct table summaries =
		table_of(sizeof(struct summarised_stack), sizeof(stack_id), RANKING_MAX_ROWS);
	for (uint32_t i = 0; i < sums.count; i++) {
		const struct sum *sum = table_row(&sums, i);
		thread_id thread = sum->key.thread;
		struct stack_key key = {summarise(ranking, &summaries, sum->key.stack),
					sum->key.state, ranking->by_thread ? thread : 0};
		uint32_t rank = table_intern(&keys, &key);
		if (rank == stacks->count)
			table_append(stacks, &(struct ranked_stack){.summary = key.summary,
								    .state = key.state,
								    .thread = thread});

		uint32_t tid = model_thread(model, thread)->tid, known = members.count;
		struct stack_member member = {rank, tid, tid ? 0 : thread};
		struct ranked_stack *stack = table_row(stacks, rank);
		if (!stack || table_intern(&members, &member) == TABLE_NONE)
			return error_no_memory(err);
		add(&stack->sum, sum->sum);
		stack->thread_count += members.count - known;
		if (compare_thread_names(ranking, thread, stack->thread) < 0)
			stack->thread = thread;
	}
	sort(ranking, stacks, compare_stacks);
	return 0;
}

static int compare_classes(const void *left, const void *right, void *ranking)
{
	const struct ranked_class *a = left, *b = right;
	int order = heavier_first(a->sum.weight, b->sum.weight);
	return order ? order : compare_texts(ranking, a->name, b->name);
}

int ranking_classes(const struct ranking *ranking, struct table *classes, struct error *err)
{
	const struct model *model = &ranking->view->model;
	AUTO_TABLE struct table names =
		table_of(sizeof(string_id), sizeof(string_id), RANKING_MAX_ROWS);
	*classes = table_of(sizeof(struct ranked_class), 0, RANKING_MAX_ROWS);
	for (uint32_t i = 0; i < model->samples.count; i++) {
		const struct sample *sample = model_sample(model, i);
		if (sample->profile != ranking->profile || !sample->subject)
			continue;
		uint32_t rank = table_intern(&names, &sample->subject);
		if (rank == classes->count)
			table_append(classes, &(struct ranked_class){.name = sample->subject});
		struct ranked_class *row = table_row(classes, rank);
		if (!row)
			return error_no_memory(err);
		add(&row->sum, sum_of(ranking, sample));
	}
	sort(ranking, classes, compare_classes);
	return 0;
}

static int compare_pools(const void *left, const void *right, void *ranking)
{
	(void)ranking;
	const struct ranked_pool *a = left, *b = right;
	int order = heavier_first(a->sum.weight, b->sum.weight);
	return order ? order : strcmp(a->name, b->name);
}

int ranking_pools(const struct ranking *ranking, struct table *pools, struct error *err)
{
	const struct model *model = &ranking->view->model;
	AUTO_TABLE struct table pool_names =
		table_of(sizeof(uint64_t), sizeof(uint64_t), RANKING_MAX_ROWS);
	AUTO_TABLE struct table members =
		table_of(2 * sizeof(uint64_t), 2 * sizeof(uint64_t), RANKING_MAX_ROWS);
	*pools = table_of(sizeof(struct ranked_pool), 0, RANKING_MAX_ROWS);
	for (uint32_t i = 0; i < model->samples.count; i++) {
		const struct sample *sample = model_sample(model, i);
		if (sample->profile != ranking->profile)
			continue;
		const char *name = model_text(model, model_thread(model, sample->thread)->name);
		struct ranked_pool fresh = {name, .stem_length = thread_pool_name_length(name)};
		uint64_t member[] = {table_hash(name, fresh.stem_length),
				     thread_key(model, sample->thread)};
		uint32_t rank = table_intern(&pool_names, member), known = members.count;
		if (rank == pools->count)
			table_append(pools, &fresh);
		struct ranked_pool *row = table_row(pools, rank);
		if (!row)
			return error_no_memory(err);
		add(&row->sum, sum_of(ranking, sample));
		row->thread_count += table_intern(&members, member) == known;
		row->name = strcmp(name, row->name) < 0 ? name : row->name;
	}
	sort(ranking, pools, compare_pools);
	return 0;
}

/* The state of one pass over the stacks. The arrays are by method_id. */
struct method_pass {
	const struct ranking *ranking;
	struct ranked_method *rows;
	uint32_t *last_visit;
	struct main_call *calls;
	bool is_second;
};

static void vote(struct main_call *call, method_id callee, int64_t weight)
{
	if (call->callee == callee)
		call->weight += weight;
	else if (call->weight >= weight)
		call->weight -= weight;
	else
		*call = (struct main_call){callee, weight - call->weight};
}

static void visit_stack(struct method_pass *pass, const struct sum *sum, uint32_t visit)
{
	const struct model *model = &pass->ranking->view->model;
	const struct methods *methods = pass->ranking->methods;
	method_id callee = 0;

	/* Most waits end in the same few kernel functions, which would say little. */
	stack_id user = model_user_stack(model, sum->key.stack);
	stack_id self =
		user && profile_kinds[pass->ranking->profile].is_span ? user : sum->key.stack;
	for (stack_id node = sum->key.stack; node; node = model_stack(model, node)->parent) {
		method_id id = methods->of_frame[model_stack(model, node)->frame];
		if (node == self && !pass->is_second)
			add(&pass->rows[id].self, sum->sum);
		if (pass->last_visit[id] == visit)
			continue;
		pass->last_visit[id] = visit;
		if (!pass->is_second)
			add(&pass->rows[id].total, sum->sum);
		if (!pass->rows[id].is_notable)
			continue;

		if (!pass->is_second)
			vote(&pass->calls[id], callee, sum->sum.weight);
		else if (pass->calls[id].callee == callee)
			pass->calls[id].weight += sum->sum.weight;
		callee = id;
	}
}

static int compare_totals(const void *left, const void *right, void *ranking)
{
	const struct ranked_method *a = left, *b = right;
	int order = heavier_first(a->total.weight, b->total.weight);
	return order ? order : compare_method_names(ranking, a->method, b->method);
}

static int compare_selves(const void *left, const void *right, void *ranking)
{
	const struct ranked_method *a = left, *b = right;
	int order = heavier_first(a->self.weight, b->self.weight);
	return order ? order : compare_totals(left, right, ranking);
}

int ranking_methods(const struct ranking *ranking, struct table *methods, struct error *err)
{
	AUTO_TABLE struct table sums = {0};
	if (sum_samples(ranking, false, &sums, err) < 0)
		return -1;
	uint32_t count = ranking->methods->rows.count;
	AUTO_FREE struct ranked_method *rows = calloc(count, sizeof *rows);
	AUTO_FREE uint32_t *last_visit = calloc(count, sizeof *last_visit);
	AUTO_FREE struct main_call *calls = calloc(count, sizeof *calls);
	if (!rows || !last_visit || !calls)
		return error_no_memory(err);
	for (method_id id = 0; id < count; id++) {
		rows[id].method = id;
		rows[id].is_notable = methods_get(ranking->methods, id)->vendor != 0;
	}

	struct method_pass pass = {ranking, rows, last_visit, calls, false};
	for (uint32_t i = 0; i < sums.count; i++)
		visit_stack(&pass, table_row(&sums, i), i + 1);
	for (method_id id = 0; id < count; id++)
		calls[id].weight = 0;
	pass.is_second = true;
	for (uint32_t i = 0; i < sums.count; i++)
		visit_stack(&pass, table_row(&sums, i), sums.count + i + 1);
	for (method_id id = 0; id < count; id++)
		if (calls[id].callee &&
		    (double)calls[id].weight >= PASS_THROUGH_SHARE * (double)rows[id].total.weight)
			rows[id].is_notable = false;

	*methods = table_of(sizeof *rows, 0, count);
	for (method_id id = 0; id < count; id++)
		if (rows[id].total.weight && table_append(methods, &rows[id]) == TABLE_NONE)
			return error_no_memory(err);
	sort(ranking, methods, compare_selves);
	return 0;
}

void ranking_sort_by_total(const struct ranking *ranking, struct table *methods)
{
	sort(ranking, methods, compare_totals);
}
