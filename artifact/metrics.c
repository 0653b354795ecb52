#include "artifact/metrics.h"

#include <string.h>

#include "core/cursor.h"
#include "core/json.h"

/* Keeps each series within METRICS_MAX_SERIES_BYTES. A longer one is written in several parts. */
#define SERIES_MAX_POINTS 65536

static bool is_same_series(const struct point *a, const struct point *b)
{
	return a->metric == b->metric && a->thread == b->thread;
}

static int compare_points(const void *first, const void *second)
{
	const struct point *a = *(const struct point *const *)first;
	const struct point *b = *(const struct point *const *)second;
	if (a->metric != b->metric)
		return a->metric < b->metric ? -1 : 1;
	if (a->thread != b->thread)
		return a->thread < b->thread ? -1 : 1;
	return (a > b) - (a < b);
}

static int append_series(const struct model *model, const struct point *const *points, size_t count,
			 struct buffer *out, struct error *err)
{
	struct json_state state = {0};
	json_auto_t *series = json_object();
	const struct metric_definition *metric = metric_definition(points[0]->metric);
	json_put_text(&state, series, "name", metric->name);
	json_put_text(&state, series, "unit", metric->unit);
	json_put(&state, series, "cumulative", json_boolean(metric->cumulative));
	if (points[0]->thread) {
		const struct thread *thread = model_thread(model, points[0]->thread);
		const struct string *name = strings_get(&model->strings, thread->name);
		json_put_text(&state, series, "thread", name->text);
		if (name->kind == STRING_KERNEL_NAME)
			json_put_text(&state, series, "thread_kind", string_kind_name(name->kind));
		json_put_number(&state, series, "tid", thread->tid);
	}
	json_t *times = json_put(&state, series, "time_ns", json_array());
	json_t *values = json_put(&state, series, "values", json_array());
	for (size_t i = 0; i < count; i++) {
		json_put_number(&state, times, NULL, points[i]->time_ns);
		json_put_number(&state, values, NULL, points[i]->value);
	}
	json_append(out, series, JSON_COMPACT);
	return json_state_check(&state, METRICS_MEMBER, err);
}

int metrics_write(const struct capture *capture, struct sink *out, struct error *err)
{
	const struct model *model = capture_model(capture);
	size_t count = model->points.count;
	AUTO_FREE const struct point **points = calloc(count + 1, sizeof(struct point *));
	if (!points)
		return error_no_memory(err);
	for (uint32_t i = 0; i < count; i++)
		points[i] = table_row(&model->points, i);
	qsort(points, count, sizeof(struct point *), compare_points);

	AUTO_BUFFER struct buffer text = {0};
	buffer_append_text(&text, "{\"series\":[");
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && end - first < SERIES_MAX_POINTS &&
		       is_same_series(points[first], points[end]))
			end++;
		buffer_append_text(&text, first ? ",\n" : "\n");
		if (append_series(model, points + first, end - first, &text, err) < 0 ||
		    sink_drain_when_full(out, &text, err) < 0)
			return -1;
	}
	buffer_append_text(&text, "\n]}\n");
	return sink_drain(out, &text, err);
}

static thread_id read_thread(struct json_state *state, const json_t *series, struct model *model)
{
	if (!json_get(state, series, "tid", JSON_INTEGER))
		return 0;
	bool from_kernel = strcmp(json_get_text(state, series, "thread_kind"),
				  string_kind_name(STRING_KERNEL_NAME)) == 0;
	string_id name = model_intern(model, from_kernel ? STRING_KERNEL_NAME : STRING_THREAD_NAME,
				      json_get_text(state, series, "thread"));
	return model_intern_thread(model, name,
				   (uint32_t)json_get_count(state, series, "tid", UINT32_MAX));
}

static void read_series(struct json_state *state, const json_t *series, struct model *model)
{
	const char *name = json_get_text(state, series, "name");
	enum metric_id metric = 0;
	while (metric < METRIC_COUNT && strcmp(metric_definition(metric)->name, name) != 0)
		metric++;
	if (metric == METRIC_COUNT)
		return;

	thread_id thread = read_thread(state, series, model);
	const json_t *times = json_get(state, series, "time_ns", JSON_ARRAY);
	const json_t *values = json_get(state, series, "values", JSON_ARRAY);
	json_require(state, json_array_size(times) == json_array_size(values), "values");
	for (size_t i = 0; i < json_array_size(times); i++) {
		const json_t *time = json_array_get(times, i), *value = json_array_get(values, i);
		json_require(state, json_is_integer(time) && json_is_integer(value), "values");
		model_add_point(model, metric, thread, json_integer_value(time),
				json_integer_value(value));
	}
}

/* Steps over white space, and over `mark` if it is next. */
static bool take_mark(struct cursor *cursor, char mark)
{
	while (cursor->left && *cursor->at && strchr(" \t\r\n", *cursor->at))
		cursor_bytes(cursor, 1);
	return cursor->left && *cursor->at == (uint8_t)mark && cursor_bytes(cursor, 1);
}

/* Returns NULL and fails the cursor if the next value is invalid or too large. */
static json_t *take_value(struct cursor *cursor)
{
	json_error_t where;
	size_t count =
		cursor->left < METRICS_MAX_SERIES_BYTES ? cursor->left : METRICS_MAX_SERIES_BYTES;
	json_t *value = json_loadb((const char *)cursor->at, count,
				   JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &where);
	cursor_bytes(cursor, value ? (size_t)where.position : SIZE_MAX);
	return value;
}

static bool take_all_series(struct cursor *cursor, struct json_state *state, struct model *model)
{
	if (take_mark(cursor, ']'))
		return true;
	do {
		json_auto_t *series = take_value(cursor);
		read_series(state, series, model);
	} while (take_mark(cursor, ','));
	return take_mark(cursor, ']');
}

/*
 * The two outer levels are parsed here, because jansson's tree of the whole document would take ten
 * times the size of its text.
 */
static bool take_document(struct cursor *cursor, struct json_state *state, struct model *model)
{
	if (!take_mark(cursor, '{'))
		return false;
	do {
		json_auto_t *key = take_value(cursor);
		if (!json_is_string(key) || !take_mark(cursor, ':'))
			return false;
		if (strcmp(json_string_value(key), "series") != 0)
			json_decref(take_value(cursor));
		else if (!take_mark(cursor, '[') || !take_all_series(cursor, state, model))
			return false;
	} while (take_mark(cursor, ','));
	return take_mark(cursor, '}') && !take_mark(cursor, '}') && !cursor->left;
}

int metrics_read(const void *bytes, size_t count, struct raw_capture *raw, struct error *err)
{
	struct json_state state = {0};
	struct cursor cursor = cursor_over(bytes, count);
	json_require(&state, take_document(&cursor, &state, &raw->model), "series");
	return json_state_check(&state, METRICS_MEMBER, err);
}
