/*
 * Dumps in JSON. As a tree one would take ten times its size, so the text is only skimmed for the
 * arrays of threads, and jansson is given one thread at a time.
 */
#include "formats/import_limits.h"
#include "formats/threaddump/banner.h"
#include "formats/threaddump/json_thread.h"
#include "formats/threaddump/search.h"
#include "formats/threaddump/threaddump.h"

#define MAX_NESTING 2048 /* jansson's own limit */
#define NEXT_STEP "take the dump again, and copy it as it is"

struct reader {
	struct json_threads threads; /* its dump is NULL until the first thread */
	struct span rest;

	/* What the document in hand says of itself, in any order. */
	bool is_dump;
	struct span version;
	int64_t seconds;
};

/* Steps over white space and then `mark`, if that is next. */
static bool take_mark(struct span *rest, const char *mark)
{
	while (!span_is_empty(*rest) && span_find(span_of(" \t\r\n"), *rest->at))
		rest->at++;
	return span_take(rest, mark);
}

/* `rest` begins after an opening quote. */
static struct span take_string(struct span *rest)
{
	struct span string = {rest->at, rest->at};
	while (string.end < rest->end && *string.end != '"')
		string.end += *string.end == '\\' && string.end + 1 < rest->end ? 2 : 1;
	rest->at = string.end;
	span_take(rest, "\"");
	return string;
}

/* JDK 25.0.3 throws while it escapes a control character that has no short escape, such as ESC. */
static int cut_off(struct error *err)
{
	return error_set(err, ERROR_TRUNCATED,
			 "take it again; if that fails too, look for a control character in a "
			 "thread's name, at which JDK 25 stops writing",
			 "the JSON thread dump is cut off");
}

static int too_nested(struct error *err)
{
	return error_set(err, ERROR_LIMIT, NEXT_STEP,
			 "the JSON is nested deeper than the limit of %d levels", MAX_NESTING);
}

static int add_thread(struct reader *reader, const json_t *entry, struct error *err)
{
	struct json_threads *threads = &reader->threads;
	if (!json_thread_recognise(entry))
		return 0;
	if (!threads->dump)
		threads->dump = model_add_dump(threads->model, 0);
	if (threads->dump)
		json_thread_add(threads, entry);
	return threads->stack.too_deep ? import_error_too_deep(err)
				       : import_check_overflow(threads->model, err);
}

/* jansson's own messages quote the input, so they are not passed on. */
static int read_thread(struct reader *reader, struct error *err)
{
	size_t length = span_length(reader->rest);
	bool capped = length > THREADDUMP_MAX_JSON_THREAD_BYTES;
	json_error_t problem;
	json_auto_t *entry =
		json_loadb(reader->rest.at, capped ? THREADDUMP_MAX_JSON_THREAD_BYTES : length,
			   JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &problem);
	size_t taken = (size_t)problem.position;
	reader->rest.at += taken;
	if (entry)
		return add_thread(reader, entry, err);
	if (json_error_code(&problem) == json_error_stack_overflow)
		return too_nested(err);
	if (capped && taken == THREADDUMP_MAX_JSON_THREAD_BYTES)
		return error_set(err, ERROR_LIMIT, NEXT_STEP,
				 "a thread in the JSON dump is larger than the limit of %zu MiB",
				 THREADDUMP_MAX_JSON_THREAD_BYTES >> 20);
	if (taken == length || json_error_code(&problem) == json_error_premature_end_of_input)
		return cut_off(err);
	return error_set(err, ERROR_MALFORMED, NEXT_STEP,
			 "the JSON thread dump is damaged after %u threads",
			 reader->threads.dump ? reader->threads.dump->thread_count : 0);
}

static int read_threads(struct reader *reader, struct error *err)
{
	while (!take_mark(&reader->rest, "]")) {
		if (span_is_empty(reader->rest))
			return cut_off(err);
		if (read_thread(reader, err) < 0)
			return -1;
		take_mark(&reader->rest, ",");
	}
	return 0;
}

static int read_member(struct reader *reader, struct span key, struct error *err)
{
	struct span *rest = &reader->rest;
	if (span_equals(key, "threads") && take_mark(rest, "[")) {
		reader->is_dump = true;
		return read_threads(reader, err);
	}
	if (span_equals(key, "threadDump"))
		reader->is_dump = true;
	else if (span_equals(key, "runtimeVersion") && take_mark(rest, "\""))
		reader->version = take_string(rest);
	else if (span_equals(key, "time") && take_mark(rest, "\""))
		banner_parse_instant(take_string(rest), &reader->seconds);
	return 0;
}

/* The text begins after the brace that opens a document. */
static int scan_document(struct reader *reader, struct error *err)
{
	struct span *rest = &reader->rest;
	for (size_t open = 1; !span_is_empty(*rest);) {
		char c = *rest->at++;
		if (c == '{' && ++open > MAX_NESTING)
			return too_nested(err);
		if (c == '}' && --open == 0)
			return 0;
		if (c != '"')
			continue;
		struct span key = take_string(rest);
		if (take_mark(rest, ":") && read_member(reader, key, err) < 0)
			return -1;
	}
	return cut_off(err);
}

static struct reader *reader_create(struct model *model, struct span text)
{
	struct reader *reader = calloc(1, sizeof *reader);
	if (!reader)
		return NULL;
	reader->threads.model = reader->threads.stack.model = model;
	lock_holders_init(&reader->threads.holders);
	reader->rest = text;
	return reader;
}

static void finish_document(struct reader *reader)
{
	struct json_threads *threads = &reader->threads;
	lock_holders_apply(&threads->holders, threads->model, threads->dump);
	lock_holders_deinit(&threads->holders);
	if (threads->dump) {
		threads->dump->vm =
			model_intern_span(threads->model, STRING_VERSION, reader->version);
		threads->dump->local_seconds = reader->seconds;
	}
	threads->dump = NULL;
	reader->is_dump = false;
	reader->version = (struct span){0};
	reader->seconds = 0;
}

bool search_suspects_json(struct span text)
{
	return span_search(text, "\"threadDump\"") || span_search(text, "\"threadState\"") ||
	       span_search(text, "\"blockedCount\"");
}

/* Spring Boot 1 gives the threads as a bare array. Any line that opens no document is passed by. */
static int read_document(struct reader *reader, struct search_stats *stats, struct error *err)
{
	struct span *rest = &reader->rest;
	if (take_mark(rest, "{"))
		return scan_document(reader, err);
	struct span ahead = *rest;
	if (span_take(&ahead, "[") && take_mark(&ahead, "{")) {
		span_take(rest, "[");
		return read_threads(reader, err);
	}
	stats->other_lines += !span_is_empty(span_take_line(rest));
	return 0;
}

/* The next document begins at the left margin, where nothing of a damaged one does. */
static void skip_damage(struct span *rest)
{
	do
		span_take_line(rest);
	while (!span_is_empty(*rest) && *rest->at != '{' && *rest->at != '[');
}

int search_json(struct span text, struct model *model, struct search_stats *stats,
		struct error *err)
{
	AUTO_FREE struct reader *reader = reader_create(model, text);
	if (!reader)
		return error_no_memory(err);
	uint32_t before = model_dump_count(model);
	while (!span_is_empty(reader->rest)) {
		bool failed = read_document(reader, stats, err) < 0, is_dump = reader->is_dump;
		struct dump *dump = reader->threads.dump;
		finish_document(reader);
		if (!failed)
			continue;
		if ((err->code != ERROR_TRUNCATED && err->code != ERROR_MALFORMED) ||
		    (is_dump && model_dump_count(model) == before))
			return -1;
		if (dump)
			dump->flags |= DUMP_CUT_OFF;
		else
			stats->dumps_without_threads += is_dump;
		skip_damage(&reader->rest);
	}
	return import_check_overflow(model, err);
}
