#include "report/page/capture_data.h"

#include <string.h>
#include <sys/param.h>

#include "core/clock.h"
#include "core/grouping.h"

static const enum metric_id charted[] = {
	METRIC_PROCESS_CPU, METRIC_CPU_PERIODS, METRIC_THROTTLED_PERIODS,
	METRIC_GC_TIME,	    METRIC_HEAP_USED,	METRIC_THREADS,
};

/* One thread, under whatever names. The study's people lack those that only allocated, say. */
struct lane {
	uint64_t key;
	const char *name; /* the shortest */
};

/* A stack of the model, below a root of the book. */
struct copy {
	uint32_t root;
	stack_id stack;
	uint32_t node;
};

/* The last sample that was placed, of those with one stack. */
struct placing {
	uint32_t node; /* 0 if there is none */
	string_id subject;
	thread_id thread;
};

struct filler {
	struct book *book;
	const struct study *study;
	const struct model *model;
	uint32_t *frames;  /* the book's, by frame_id; 0 until needed */
	uint32_t *threads; /* the rows of the sheet, by thread_id, plus one */
	struct table copies;
	struct table path;
	struct table lanes;
	struct sheet thread_sheet;
};

static uint32_t method_of(struct filler *filler, method_id id)
{
	const struct cast *cast = &filler->study->cast;
	const struct method *method = methods_get(&cast->methods, id);
	return book_method(filler->book, method->name, method->short_name,
			   book_hue(id ? method->kind : FRAME_BROKEN, cast->traits[id].maker));
}

static uint32_t frame_of(struct filler *filler, frame_id id)
{
	const struct frame *frame = model_frame(filler->model, id);
	if (!filler->frames[id])
		filler->frames[id] = book_frame(
			filler->book, method_of(filler, filler->study->cast.methods.of_frame[id]),
			model_text(filler->model, frame->file), frame->line);
	return filler->frames[id];
}

static uint32_t copy_stack(struct filler *filler, uint32_t root, stack_id stack)
{
	const struct copy *known = NULL;
	filler->path.count = 0;
	for (; stack && !known; stack = model_stack(filler->model, stack)->parent) {
		known = table_row(&filler->copies,
				  table_find(&filler->copies, &(struct copy){root, stack, 0}));
		if (!known)
			table_append(&filler->path, &stack);
	}
	uint32_t node = known ? known->node : root;
	for (uint32_t i = filler->path.count; i--;) {
		stack = ((const stack_id *)filler->path.rows)[i];
		node = book_push(filler->book, node,
				 frame_of(filler, model_stack(filler->model, stack)->frame));
		table_intern(&filler->copies, &(struct copy){root, stack, node});
	}
	return node;
}

static uint32_t push_label(struct book *book, uint32_t node, const char *name,
			   const char *short_name)
{
	return book_push(book, node,
			 book_frame(book, book_method(book, name, short_name, HUE_LABEL), "", 0));
}

static const char *name_of(const struct filler *filler, thread_id thread)
{
	return model_text(filler->model, model_thread(filler->model, thread)->name);
}

/* With the same first and last frames as in folded output. */
static uint32_t node_of(struct filler *filler, const struct sample *sample, bool by_thread,
			string_id subject_id)
{
	uint32_t node = 0;
	if (by_thread) {
		const char *name = name_of(filler, sample->thread);
		AUTO_BUFFER struct buffer label = {0};
		buffer_printf(&label, "[%s]", *name ? name : "unnamed thread");
		node = push_label(filler->book, 0, buffer_text(&label), buffer_text(&label));
	}
	node = sample->stack ? copy_stack(filler, node, sample->stack)
			     : book_push(filler->book, node, frame_of(filler, 0));
	const char *subject = model_text(filler->model, subject_id);
	if (!*subject)
		return node;
	const char *dot = strrchr(subject, '.');
	return push_label(filler->book, node, subject, dot ? dot + 1 : subject);
}

static uint32_t thread_of(struct filler *filler, thread_id thread)
{
	if (filler->threads[thread])
		return filler->threads[thread] - 1;
	const char *name = name_of(filler, thread);
	uint32_t index = table_intern(
		&filler->lanes, &(struct lane){study_key_of_thread(filler->model, thread), name});
	struct lane *lane = table_row(&filler->lanes, index);
	if (lane && study_prefers_name(name, lane->name))
		lane->name = name;
	SHEET_ADD(&filler->thread_sheet, book_text(filler->book, name), index);
	filler->threads[thread] = filler->thread_sheet.rows;
	return filler->threads[thread] - 1;
}

/* Fills in each sample's node, and the order in which the script adds them up fastest. */
static bool arrange(struct filler *filler, bool by_thread, uint32_t *nodes, uint32_t *order)
{
	const struct model *model = filler->model;
	uint32_t count = model->samples.count;
	AUTO_FREE struct placing *placings = calloc(model_stack_count(model), sizeof *placings);
	AUTO_FREE uint32_t *profiles = calloc((size_t)count + 1, sizeof *profiles);
	if (!placings || !profiles)
		return false;
	for (uint32_t i = 0; i < count; i++) {
		const struct sample *sample = model_sample(model, i);
		struct placing *last = &placings[sample->stack];
		bool has_subject = profile_has_class(sample->profile);
		string_id subject = has_subject ? sample->subject : 0;
		thread_id thread = by_thread ? sample->thread : 0;
		if (!last->node || last->subject != subject || last->thread != thread)
			*last = (struct placing){node_of(filler, sample, by_thread, subject),
						 subject, thread};
		nodes[i] = last->node;
		profiles[i] = sample->profile;
		order[i] = i;
	}
	return grouping_sort(order, count, nodes, filler->book->nodes.count + 1) &&
	       grouping_sort(order, count, profiles, PROFILE_COUNT);
}

static int64_t floor_ms(int64_t ns)
{
	return ns / NS_PER_MS - (ns % NS_PER_MS < 0);
}

/* The page selects whole milliseconds, so only a span, which may be cut, needs its exact start. */
static int put_samples(struct filler *filler, bool by_thread, struct error *err)
{
	const struct model *model = filler->model;
	AUTO_FREE uint32_t *nodes = calloc((size_t)model->samples.count + 1, sizeof *nodes);
	AUTO_FREE uint32_t *order = calloc((size_t)model->samples.count + 1, sizeof *order);
	if (!nodes || !order || !arrange(filler, by_thread, nodes, order))
		return error_no_memory(err);

	AUTO_SHEET struct sheet sheet = {.names = {"profile", "+ms", "ns", "span", "excess",
						   "count", "draws", "thread", "+node", "state",
						   "idle"}};
	for (uint32_t i = 0; i < model->samples.count; i++) {
		const struct sample *sample = model_sample(model, order[i]);
		int64_t span_ns = MAX(sample->span_ns, 0);
		uint32_t thread = thread_of(filler, sample->thread);
		SHEET_ADD(&sheet, sample->profile, floor_ms(sample->time_ns),
			  span_ns ? (sample->time_ns % NS_PER_MS + NS_PER_MS) % NS_PER_MS : 0,
			  span_ns, sample->weight - span_ns, sample->count, sample_draws(sample),
			  thread, nodes[order[i]], sample->state,
			  study_finds_idle(filler->study, sample));
	}
	book_put_sheet(filler->book, "samples", &sheet);
	return 0;
}

static void put_threads(struct filler *filler)
{
	AUTO_SHEET struct sheet sheet = {.names = {"+name", "+pool"}};
	AUTO_BUFFER struct buffer pool = {0};
	const struct lane *lane;
	for (uint32_t i = 0; (lane = table_row(&filler->lanes, i)); i++) {
		buffer_truncate(&pool, 0);
		buffer_append(&pool, lane->name, study_pool_name_length(lane->name));
		uint32_t name = book_text(filler->book, lane->name);
		SHEET_ADD(&sheet, name, book_text(filler->book, buffer_text(&pool)));
	}
	book_put_sheet(filler->book, "lanes", &sheet);
	book_put_sheet(filler->book, "threads", &filler->thread_sheet);
}

static void put_series(struct filler *filler)
{
	struct book *book = filler->book;
	json_t *series = put(&book->writer, book->root, "series", json_object());
	for (size_t m = 0; m < COUNT_OF(charted); m++) {
		AUTO_SHEET struct sheet sheet = {.names = {"+ms", "+value"}};
		const struct point *point;
		for (uint32_t i = 0; (point = table_row(&filler->model->points, i)); i++)
			if (point->metric == charted[m] && !point->thread &&
			    load_covers(filler->study->view, point))
				SHEET_ADD(&sheet, floor_ms(point->time_ns), point->value);
		put(&book->writer, series, metric_definition(charted[m])->name,
		    sheet_to_json(&sheet));
	}
}

/* A holder that the view leaves out keeps its place in the chain, without its name or stack. */
static int put_dump(struct filler *filler, json_t *object, const struct dump *dump,
		    struct error *err)
{
	struct book *book = filler->book;
	AUTO_MOMENT struct moment moment = {0};
	if (moment_init(&moment, filler->model, dump, err) < 0)
		return -1;
	AUTO_SHEET struct sheet sheet = {
		.names = {"+thread", "node", "state", "idle", "holder", "subject", "fleeting"}};
	for (uint32_t n = 0; n < moment.count; n++) {
		const struct node *node = &moment.nodes[n];
		if (!view_has_thread(filler->study->view, node->thread->thread)) {
			SHEET_ADD(&sheet, -1, 0, 0, 0, -1);
			continue;
		}
		uint32_t thread = thread_of(filler, node->thread->thread);
		uint32_t stack = copy_stack(filler, 0, node->stack);
		SHEET_ADD(&sheet, thread, stack, node->state,
			  !study_node_is_working(filler->study, &moment, n),
			  node->holder == TABLE_NONE ? -1 : (int64_t)node->holder,
			  book_text(book, model_text(filler->model, node->subject)),
			  node->is_sampled && !node->is_steady);
	}
	put(&book->writer, object, "ms", json_integer(floor_ms(dump->time_ns)));
	put(&book->writer, object, "threads", sheet_to_json(&sheet));
	return 0;
}

static int put_dumps(struct filler *filler, struct error *err)
{
	struct writer *writer = &filler->book->writer;
	json_t *dumps = put(writer, filler->book->root, "dumps", json_array());
	uint32_t count = filler->study->dumps, shown = MIN(count, PAGE_MAX_DUMPS);
	for (uint32_t i = 0, number = 0, taken = 0; i < model_dump_count(filler->model); i++) {
		const struct dump *dump = model_dump(filler->model, i);
		if (!view_has_dump(filler->study->view, dump) ||
		    number++ < taken * (count - 1) / MAX(shown - 1, 1))
			continue;
		taken++;
		json_t *object = push(writer, dumps, json_object());
		put(writer, object, "number", json_integer(number));
		if (put_dump(filler, object, dump, err) < 0)
			return -1;
	}
	return 0;
}

static void put_focuses(struct filler *filler, const struct verdict *verdict)
{
	struct writer *writer = &filler->book->writer;
	json_t *focuses = put(writer, filler->book->root, "focuses", json_array());
	for (size_t i = 0; i < verdict->finding_count; i++) {
		const struct finding *finding = &verdict->findings[i];
		json_t *object = push(writer, focuses, json_object());
		put(writer, object, "profile", json_string(profile_name(finding->profile)));
		json_t *methods = put(writer, object, "methods", json_array());
		for (size_t k = 0; k < finding->site_count; k++)
			push(writer, methods, json_integer(method_of(filler, finding->sites[k])));
	}
}

static void put_settings(struct filler *filler, const struct page_style *style)
{
	struct writer *writer = &filler->book->writer;
	json_t *root = filler->book->root;
	const struct view *view = filler->study->view;
	json_t *profiles = put(writer, root, "profiles", json_array());
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		if (view->model.profiles[kind].taken &&
		    (profile_kinds[kind].is_primary || view->totals[kind].samples))
			push(writer, profiles,
			     json_pack("{sissss}", "id", kind, "name", profile_name(kind), "unit",
				       model_profile_unit(filler->model, kind)));
	json_t *states = put(writer, root, "states", json_array());
	for (enum thread_state state = 0; state < STATE_COUNT; state++)
		push(writer, states, json_string(state ? thread_state_name(state) : ""));
	put(writer, root, "fromMs", json_integer(floor_ms(view->filter.from_ns)));
	put(writer, root, "toMs",
	    json_integer(-floor_ms(-MAX(MIN(view->model.duration_ns, view->filter.to_ns), 0))));
	put(writer, root, "start",
	    json_pack("{ssssss}", "profile",
		      style->profile == PROFILE_COUNT ? "" : profile_name(style->profile), "idle",
		      style->idle ? "1" : "", "value", style->by_samples ? "samples" : "total"));
}

static void filler_deinit(struct filler *filler)
{
	free(filler->frames);
	free(filler->threads);
	table_deinit(&filler->copies);
	table_deinit(&filler->path);
	table_deinit(&filler->lanes);
	sheet_deinit(&filler->thread_sheet);
}

int capture_data_fill(struct book *book, const struct verdict *verdict,
		      const struct page_style *style, struct error *err)
{
	const struct model *model = verdict->study.model;
	__attribute__((cleanup(filler_deinit))) struct filler filler = {
		.book = book,
		.study = &verdict->study,
		.model = model,
		.frames = calloc(model_frame_count(model), sizeof(uint32_t)),
		.threads = calloc(model_thread_count(model), sizeof(uint32_t)),
		.copies = table_of(sizeof(struct copy), offsetof(struct copy, node),
				   4 * STACKS_MAX_ROWS),
		.path = table_of(sizeof(stack_id), 0, STACKS_MAX_ROWS),
		.lanes = table_of(sizeof(struct lane), sizeof(uint64_t), THREADS_MAX_ROWS + 1),
		.thread_sheet = {.names = {"+name", "+lane"}},
	};
	if (!filler.frames || !filler.threads)
		return error_no_memory(err);
	put_settings(&filler, style);
	if (put_samples(&filler, style->by_thread, err) < 0 || put_dumps(&filler, err) < 0)
		return -1;
	put_threads(&filler);
	put_series(&filler);
	put_focuses(&filler, verdict);
	return filler.path.overflow || filler.lanes.overflow ? error_no_memory(err) : 0;
}
