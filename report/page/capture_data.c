#include "report/page/capture_data.h"

#include <string.h>
#include <sys/param.h>

#include "core/clock.h"
#include "core/counting_sort.h"

static const enum metric_id charted[] = {
	METRIC_PROCESS_CPU, METRIC_CPU_PERIODS, METRIC_THROTTLED_PERIODS, METRIC_GC_TIME,
	METRIC_HEAP_USED,   METRIC_THREADS,	METRIC_RESIDENT,
};

/*
 * One thread on the timeline, even if its name changed. The thread analysis cannot supply this
 * list, because it omits some threads, such as those with only allocation samples.
 */
struct lane {
	uint64_t key;
	const char *name; /* the shortest */
};

/* The leaf or the root that is added for a class or a thread. */
struct labels {
	uint32_t *subjects; /* the page's frame, by string_id; 0 until it is needed */
	uint32_t *threads;  /* the page's node, by thread_id; likewise */
};

struct exporter {
	struct page_tables *tables;
	const struct thread_analysis *analysis;
	const struct model *model;
	uint32_t *frames;  /* the page's frame for each frame_id; 0 until it is needed */
	uint32_t *threads; /* by thread_id: the row in thread_columns, plus one */
	uint32_t *nodes;   /* by stack_id: the node under the root 0; 0 until it is needed */
	struct labels labels;
	struct table path;
	struct table lanes;
	struct column_table thread_columns;
};

static uint32_t method_of(struct exporter *exporter, method_id id)
{
	const struct classifier *classifier = &exporter->analysis->classifier;
	const struct method *method = methods_get(&classifier->methods, id);
	return page_tables_method(exporter->tables, method->name, method->short_name,
				  frame_category_of(id ? method->kind : FRAME_BROKEN,
						    classifier->method_info[id].code_origin));
}

static uint32_t frame_of(struct exporter *exporter, frame_id id)
{
	const struct frame *frame = model_frame(exporter->model, id);
	if (!exporter->frames[id])
		exporter->frames[id] = page_tables_frame(
			exporter->tables,
			method_of(exporter, exporter->analysis->classifier.methods.of_frame[id]),
			model_text(exporter->model, frame->file), frame->line);
	return exporter->frames[id];
}

static uint32_t copy_stack(struct exporter *exporter, uint32_t root, stack_id stack)
{
	exporter->path.count = 0;
	for (; stack && (root || !exporter->nodes[stack]);
	     stack = model_stack(exporter->model, stack)->parent)
		table_append(&exporter->path, &stack);
	uint32_t node = stack ? exporter->nodes[stack] : root;
	for (uint32_t i = exporter->path.count; i--;) {
		stack = ((const stack_id *)exporter->path.rows)[i];
		node = page_tables_push(
			exporter->tables, node,
			frame_of(exporter, model_stack(exporter->model, stack)->frame));
		if (!root)
			exporter->nodes[stack] = node;
	}
	return node;
}

static uint32_t label_frame(struct page_tables *tables, const char *name, const char *short_name)
{
	return page_tables_frame(
		tables, page_tables_method(tables, name, short_name, CATEGORY_LABEL), "", 0);
}

static const char *name_of(const struct exporter *exporter, thread_id thread)
{
	return model_text(exporter->model, model_thread(exporter->model, thread)->name);
}

static uint32_t root_of(struct exporter *exporter, thread_id thread)
{
	uint32_t *root = &exporter->labels.threads[thread];
	if (!*root) {
		const char *name = name_of(exporter, thread);
		AUTO_BUFFER struct buffer label = {0};
		buffer_printf(&label, "[%s]", *name ? name : "unnamed thread");
		*root = page_tables_push(
			exporter->tables, 0,
			label_frame(exporter->tables, buffer_text(&label), buffer_text(&label)));
	}
	return *root;
}

/* Adds the thread as the root and the class as the leaf, as the folded format does. */
static uint32_t node_of(struct exporter *exporter, const struct sample *sample, bool by_thread)
{
	uint32_t node = by_thread ? root_of(exporter, sample->thread) : 0;
	node = sample->stack ? copy_stack(exporter, node, sample->stack)
			     : page_tables_push(exporter->tables, node, frame_of(exporter, 0));
	const char *subject = model_text(exporter->model, sample->subject);
	if (!*subject || !profile_has_class(sample->profile))
		return node;
	uint32_t *frame = &exporter->labels.subjects[sample->subject];
	if (!*frame) {
		const char *dot = strrchr(subject, '.');
		*frame = label_frame(exporter->tables, subject, dot ? dot + 1 : subject);
	}
	return page_tables_push(exporter->tables, node, *frame);
}

static uint32_t thread_of(struct exporter *exporter, thread_id thread)
{
	if (exporter->threads[thread])
		return exporter->threads[thread] - 1;
	const char *name = name_of(exporter, thread);
	uint32_t index = table_intern(&exporter->lanes,
				      &(struct lane){thread_key(exporter->model, thread), name});
	struct lane *lane = table_row(&exporter->lanes, index);
	if (lane && thread_name_is_better(name, lane->name))
		lane->name = name;
	COLUMN_TABLE_ADD(&exporter->thread_columns, page_tables_text(exporter->tables, name),
			 index);
	exporter->threads[thread] = exporter->thread_columns.rows;
	return exporter->threads[thread] - 1;
}

/* Under the roots of threads no node is cached, so equal stacks should follow each other. */
static bool order_for_copying(const struct model *model, bool by_thread, uint32_t *keys,
			      uint32_t *order)
{
	uint32_t count = model->samples.count;
	for (uint32_t i = 0; i < count; i++) {
		order[i] = i;
		keys[i] = model_sample(model, i)->stack;
	}
	if (!by_thread)
		return true;
	if (!counting_sort(order, count, keys, model_stack_count(model)))
		return false;
	for (uint32_t i = 0; i < count; i++)
		keys[i] = model_sample(model, i)->thread;
	return counting_sort(order, count, keys, model_thread_count(model));
}

/* Fills in each sample's node, and sorts by profile and node, which the script sums fastest. */
static bool sort_samples(struct exporter *exporter, bool by_thread, uint32_t *nodes,
			 uint32_t *order)
{
	const struct model *model = exporter->model;
	uint32_t count = model->samples.count;
	AUTO_FREE uint32_t *profiles = calloc((size_t)count + 1, sizeof *profiles);
	if (!profiles || !order_for_copying(model, by_thread, nodes, order))
		return false;
	const struct sample *last = NULL;
	for (uint32_t i = 0; i < count && !exporter->tables->nodes.overflow; i++) {
		const struct sample *sample = model_sample(model, order[i]);
		bool is_same = last && last->stack == sample->stack &&
			       last->thread == sample->thread && last->subject == sample->subject &&
			       last->profile == sample->profile;
		nodes[order[i]] =
			is_same ? nodes[order[i - 1]] : node_of(exporter, sample, by_thread);
		profiles[order[i]] = sample->profile;
		last = sample;
	}
	return counting_sort(order, count, nodes, exporter->tables->nodes.count + 1) &&
	       counting_sort(order, count, profiles, PROFILE_COUNT);
}

static int64_t floor_ms(int64_t ns)
{
	return ns / NS_PER_MS - (ns % NS_PER_MS < 0);
}

/*
 * The page selects time ranges in whole milliseconds. So only a sample with a span, which a range
 * can cut, needs its exact start time.
 */
static int put_samples(struct exporter *exporter, bool by_thread, struct error *err)
{
	const struct model *model = exporter->model;
	AUTO_FREE uint32_t *nodes = calloc((size_t)model->samples.count + 1, sizeof *nodes);
	AUTO_FREE uint32_t *order = calloc((size_t)model->samples.count + 1, sizeof *order);
	if (!nodes || !order || !sort_samples(exporter, by_thread, nodes, order))
		return error_no_memory(err);

	AUTO_COLUMN_TABLE struct column_table columns = {
		.names = {"profile", "+ms", "ns", "span", "excess", "count", "effectiveCount",
			  "thread", "+node", "state", "idle"}};
	for (uint32_t i = 0; i < model->samples.count; i++) {
		const struct sample *sample = model_sample(model, order[i]);
		int64_t span_ns = MAX(sample->span_ns, 0);
		uint32_t thread = thread_of(exporter, sample->thread);
		COLUMN_TABLE_ADD(&columns, sample->profile, floor_ms(sample->time_ns),
				 span_ns ? (sample->time_ns % NS_PER_MS + NS_PER_MS) % NS_PER_MS
					 : 0,
				 span_ns, sample->weight - span_ns, sample->count,
				 sample_effective_count(sample), thread, nodes[order[i]],
				 sample->state, wall_sample_is_idle(exporter->analysis, sample));
	}
	page_tables_put(exporter->tables, "samples", &columns);
	return 0;
}

static void put_threads(struct exporter *exporter)
{
	AUTO_COLUMN_TABLE struct column_table columns = {.names = {"+name", "+pool"}};
	AUTO_BUFFER struct buffer pool = {0};
	const struct lane *lane;
	for (uint32_t i = 0; (lane = table_row(&exporter->lanes, i)); i++) {
		buffer_truncate(&pool, 0);
		buffer_append(&pool, lane->name, thread_pool_name_length(lane->name));
		uint32_t name = page_tables_text(exporter->tables, lane->name);
		COLUMN_TABLE_ADD(&columns, name,
				 page_tables_text(exporter->tables, buffer_text(&pool)));
	}
	page_tables_put(exporter->tables, "lanes", &columns);
	page_tables_put(exporter->tables, "threads", &exporter->thread_columns);
}

static void put_series(struct exporter *exporter)
{
	struct page_tables *tables = exporter->tables;
	json_t *series = json_put(&tables->json, tables->root, "series", json_object());
	for (size_t m = 0; m < COUNT_OF(charted); m++) {
		AUTO_COLUMN_TABLE struct column_table columns = {.names = {"+ms", "+value"}};
		const struct point *point;
		for (uint32_t i = 0; (point = table_row(&exporter->model->points, i)); i++)
			if (point->metric == charted[m] && !point->thread &&
			    view_has_point(exporter->analysis->view, point))
				COLUMN_TABLE_ADD(&columns, floor_ms(point->time_ns), point->value);
		json_put(&tables->json, series, metric_definition(charted[m])->name,
			 column_table_to_json(&columns));
	}
}

/* A lock holder that the filter excludes stays in the wait-for graph, without its name or stack. */
static int put_dump(struct exporter *exporter, json_t *object, const struct dump *dump,
		    struct error *err)
{
	struct page_tables *tables = exporter->tables;
	AUTO_DUMP_GRAPH struct dump_graph graph = {0};
	if (dump_graph_init(&graph, exporter->model, dump, err) < 0)
		return -1;
	AUTO_COLUMN_TABLE struct column_table columns = {
		.names = {"+thread", "node", "state", "idle", "holder", "subject", "uncertain"}};
	for (uint32_t n = 0; n < graph.count; n++) {
		const struct dump_node *node = &graph.nodes[n];
		if (!view_has_thread(exporter->analysis->view, node->thread->thread)) {
			COLUMN_TABLE_ADD(&columns, -1, 0, 0, 0, -1);
			continue;
		}
		uint32_t thread = thread_of(exporter, node->thread->thread);
		uint32_t stack = copy_stack(exporter, 0, node->stack);
		COLUMN_TABLE_ADD(
			&columns, thread, stack, node->state,
			!dump_node_is_working(exporter->analysis, &graph, n),
			node->holder == TABLE_NONE ? -1 : (int64_t)node->holder,
			page_tables_text(tables, model_text(exporter->model, node->subject)),
			node->is_sampled && !node->is_steady);
	}
	json_put(&tables->json, object, "ms", json_integer(floor_ms(dump->time_ns)));
	json_put(&tables->json, object, "threads", column_table_to_json(&columns));
	return 0;
}

static int put_dumps(struct exporter *exporter, struct error *err)
{
	struct json_state *json = &exporter->tables->json;
	json_t *dumps = json_put(json, exporter->tables->root, "dumps", json_array());
	uint32_t count = exporter->analysis->dumps, shown = MIN(count, PAGE_MAX_DUMPS);
	for (uint32_t i = 0, number = 0, taken = 0; i < model_dump_count(exporter->model); i++) {
		const struct dump *dump = model_dump(exporter->model, i);
		if (!view_has_dump(exporter->analysis->view, dump) ||
		    number++ < taken * (count - 1) / MAX(shown - 1, 1))
			continue;
		taken++;
		json_t *object = json_push(json, dumps, json_object());
		json_put(json, object, "number", json_integer(number));
		if (put_dump(exporter, object, dump, err) < 0)
			return -1;
	}
	return 0;
}

static void put_focuses(struct exporter *exporter, const struct verdict *verdict)
{
	struct json_state *json = &exporter->tables->json;
	json_t *focuses = json_put(json, exporter->tables->root, "focuses", json_array());
	for (size_t i = 0; i < verdict->finding_count; i++) {
		const struct finding *finding = &verdict->findings[i];
		json_t *object = json_push(json, focuses, json_object());
		json_put(json, object, "profile", json_string(profile_name(finding->profile)));
		json_t *methods = json_put(json, object, "methods", json_array());
		for (size_t k = 0; k < finding->site_count; k++)
			json_push(json, methods,
				  json_integer(method_of(exporter, finding->sites[k])));
	}
}

static void put_settings(struct exporter *exporter, const struct page_style *style)
{
	struct json_state *json = &exporter->tables->json;
	json_t *root = exporter->tables->root;
	const struct view *view = exporter->analysis->view;
	json_t *profiles = json_put(json, root, "profiles", json_array());
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		if (view->model.profiles[kind].taken &&
		    (profile_kinds[kind].is_primary || view->totals[kind].samples ||
		     view->totals[kind].total) &&
		    (!profile_is_of_first_walk(kind) || kind == style->profile))
			json_push(json, profiles,
				  json_pack("{sisssssb}", "id", kind, "name", profile_name(kind),
					    "unit", model_profile_unit(exporter->model, kind),
					    "isWalk", profile_kinds[kind].is_heap_walk));
	json_t *states = json_put(json, root, "states", json_array());
	for (enum thread_state state = 0; state < STATE_COUNT; state++)
		json_push(json, states, json_string(state ? thread_state_name(state) : ""));
	json_put(json, root, "fromMs", json_integer(floor_ms(view->filter.from_ns)));
	json_put(
		json, root, "toMs",
		json_integer(-floor_ms(-MAX(MIN(view->model.duration_ns, view->filter.to_ns), 0))));
	json_put(json, root, "start",
		 json_pack("{ssssss}", "profile",
			   style->profile == PROFILE_COUNT ? "" : profile_name(style->profile),
			   "idle", style->idle ? "1" : "", "value",
			   style->by_samples ? "samples" : "total"));
}

static void exporter_deinit(struct exporter *exporter)
{
	free(exporter->frames);
	free(exporter->threads);
	free(exporter->nodes);
	free(exporter->labels.subjects);
	free(exporter->labels.threads);
	table_deinit(&exporter->path);
	table_deinit(&exporter->lanes);
	column_table_deinit(&exporter->thread_columns);
}

int capture_data_fill(struct page_tables *tables, const struct verdict *verdict,
		      const struct page_style *style, struct error *err)
{
	const struct model *model = verdict->analysis.model;
	__attribute__((cleanup(exporter_deinit))) struct exporter exporter = {
		.tables = tables,
		.analysis = &verdict->analysis,
		.model = model,
		.frames = calloc(model_frame_count(model), sizeof(uint32_t)),
		.threads = calloc(model_thread_count(model), sizeof(uint32_t)),
		.nodes = calloc(model_stack_count(model), sizeof(uint32_t)),
		.labels = {calloc(strings_count(&model->strings), sizeof(uint32_t)),
			   calloc(model_thread_count(model), sizeof(uint32_t))},
		.path = table_of(sizeof(stack_id), 0, STACKS_MAX_ROWS),
		.lanes = table_of(sizeof(struct lane), sizeof(uint64_t), THREADS_MAX_ROWS + 1),
		.thread_columns = {.names = {"+name", "+lane"}},
	};
	if (!exporter.frames || !exporter.threads || !exporter.nodes || !exporter.labels.subjects ||
	    !exporter.labels.threads)
		return error_no_memory(err);
	put_settings(&exporter, style);
	if (put_samples(&exporter, style->by_thread, err) < 0 || put_dumps(&exporter, err) < 0)
		return -1;
	put_threads(&exporter);
	put_series(&exporter);
	put_focuses(&exporter, verdict);
	return exporter.path.overflow || exporter.lanes.overflow ? error_no_memory(err) : 0;
}
