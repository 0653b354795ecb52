/*
 * Container logs, which keep standard output and error in one file and split long lines:
 *   2027-01-14T09:30:00.123456789Z stdout P the first part
 *   {"log":"the whole, or the last part\n","stream":"stdout","time":"..."}
 */
#include <inttypes.h>
#include <jansson.h>

#include "formats/log/log.h"

static const char *const text_keys[] = {"log", "message", "MESSAGE", "msg", "textPayload", "line"};
static const char *const source_keys[] = {"container_id", "container_name", "pod_name", "_PID"};
/*
 * Most JSON logs are application logs, where a dump is between the records. These markers show that
 * it is inside them.
 */
static const char *const dump_markers[] = {"nid=", "Thread.State", " Id=", "{\"log\":"};

struct record {
	struct span text;
	uint64_t source;
	bool is_error;	 /* from standard error */
	bool is_partial; /* the line continues in the stream's next record */
};

struct unwrapper {
	struct buffer out;
	bool keeps_line_ends; /* Docker does; a record without one is a partial line */
	struct {
		struct buffer text;
		uint64_t source;
	} pending[2]; /* by is_error */
};

static bool parse_cri(struct span line, struct record *record)
{
	struct span time = span_take_until(&line, ' ');
	*record = (struct record){.is_error = span_take(&line, "stderr ")};
	if (!record->is_error && !span_take(&line, "stdout "))
		return false;
	struct span tag = span_take_until(&line, ' ');
	record->is_partial = span_equals(tag, "P");
	record->text = line;
	return span_find(time, 'T') && (record->is_partial || span_equals(tag, "F"));
}

static struct span string_at(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);
	return span_over(json_string_value(value), json_string_length(value));
}

static uint64_t hash_source(const json_t *object)
{
	uint64_t hash = 0;
	for (size_t i = 0; i < COUNT_OF(source_keys); i++) {
		struct span name = string_at(object, source_keys[i]);
		hash = hash * 31 + table_hash(name.at, span_length(name));
	}
	return hash;
}

/* The record borrows from `object`. */
static bool parse_json(const struct unwrapper *unwrapper, const json_t *object,
		       struct record *record)
{
	size_t key = 0;
	while (key < COUNT_OF(text_keys) &&
	       !json_is_string(json_object_get(object, text_keys[key])))
		key++;
	if (key == COUNT_OF(text_keys))
		return false;
	*record = (struct record){
		.text = string_at(object, text_keys[key]),
		.source = hash_source(object) * 31 +
			  hash_source(json_object_get(object, "kubernetes")),
		.is_error = span_equals(string_at(object, "stream"), "stderr"),
	};
	bool has_end = span_take_last(&record->text, "\n");
	struct span tag = string_at(object, "logtag");
	record->is_partial = span_is_empty(tag) ? key == 0 && unwrapper->keeps_line_ends && !has_end
						: span_equals(tag, "P");
	return true;
}

static void flush(struct unwrapper *unwrapper, bool is_error)
{
	struct buffer *text = &unwrapper->pending[is_error].text;
	struct span rest = log_span(text);
	do {
		struct span line = span_take_until(&rest, '\n');
		buffer_printf(&unwrapper->out, "%c%" PRIx64 "| ", is_error ? 'e' : 'o',
			      unwrapper->pending[is_error].source);
		buffer_append(&unwrapper->out, line.at, span_length(line));
		buffer_append_byte(&unwrapper->out, '\n');
	} while (!span_is_empty(rest) && !unwrapper->out.failure);
	buffer_propagate_failure(&unwrapper->out, text);
	buffer_truncate(text, 0);
}

static void unwrap_line(struct unwrapper *unwrapper, struct span line)
{
	json_auto_t *object = span_starts_with(line, "{")
				      ? json_loadb(line.at, span_length(line), JSON_ALLOW_NUL, NULL)
				      : NULL;
	struct record record;
	if (!parse_json(unwrapper, object, &record) && !parse_cri(line, &record)) {
		buffer_append(&unwrapper->out, line.at, span_length(line));
		buffer_append_byte(&unwrapper->out, '\n');
		return;
	}
	buffer_append(&unwrapper->pending[record.is_error].text, record.text.at,
		      span_length(record.text));
	unwrapper->pending[record.is_error].source = record.source;
	if (!record.is_partial)
		flush(unwrapper, record.is_error);
}

static bool has_records(struct span text)
{
	while (!span_is_empty(text)) {
		struct span line = span_take_until(&text, '\n');
		struct record record;
		if (parse_cri(line, &record))
			return true;
		for (size_t i = 0; span_starts_with(line, "{") && i < COUNT_OF(dump_markers); i++)
			if (span_search(line, dump_markers[i]))
				return true;
	}
	return false;
}

int log_unwrap_records(struct buffer *text, struct error *err)
{
	struct span rest = log_span(text);
	if (!has_records(rest))
		return 0;
	struct unwrapper unwrapper = {.keeps_line_ends = span_search(rest, "\\n\"")};
	while (!span_is_empty(rest) && !unwrapper.out.failure)
		unwrap_line(&unwrapper, span_take_until(&rest, '\n'));
	for (size_t i = 0; i < COUNT_OF(unwrapper.pending); i++) {
		if (unwrapper.pending[i].text.length)
			flush(&unwrapper, i);
		buffer_deinit(&unwrapper.pending[i].text);
	}
	buffer_deinit(text);
	*text = unwrapper.out;
	log_normalise(text);
	return buffer_check(text, err);
}
