/*
 * Reads thread dumps in JSON, as Thread.dump_to_file or Spring Actuator writes them. A parsed tree
 * of the whole dump would take ten times its size. So the text is scanned for the arrays of
 * threads, and jansson parses one thread at a time.
 */
#include <inttypes.h>
#include <jansson.h>

#include "formats/import_limits.h"
#include "formats/threaddump/banner.h"
#include "formats/threaddump/lines.h"
#include "formats/threaddump/lock_holders.h"
#include "formats/threaddump/search.h"
#include "formats/threaddump/stack_parser.h"
#include "formats/threaddump/threaddump.h"

struct json_threads {
	struct model *model;
	struct dump *dump;
	struct lock_holders holders;
	struct stack_parser stack;
};

/* ---- One thread ---- */

static struct span string_of(const json_t *value)
{
	return span_over(json_string_value(value), json_string_length(value));
}

static struct span string_at(const json_t *object, const char *key)
{
	return string_of(json_object_get(object, key));
}

/* The JDK writes most numbers as strings. A negative one, which means "none", gives 0. */
static uint64_t number_at(const json_t *object, const char *key)
{
	struct span digits = string_at(object, key);
	uint64_t number = 0;
	if (span_take_number(&digits, 10, &number))
		return number;
	double real = json_number_value(json_object_get(object, key));
	return real > 0 && real < (double)INT64_MAX ? (uint64_t)real : 0;
}

static bool json_thread_recognise(const json_t *entry)
{
	return (json_object_get(entry, "tid") && json_object_get(entry, "stack")) ||
	       (json_object_get(entry, "threadId") && json_object_get(entry, "threadState"));
}

/* JDK 21 does not say which threads are virtual; but only those run these methods. */
static bool is_virtual(const json_t *entry)
{
	static const char *const methods[] = {"run(", "park", "yieldContinuation("};
	const json_t *stack = json_object_get(entry, "stack");
	for (size_t i = 0; i < json_array_size(stack); i++) {
		struct span frame = string_of(json_array_get(stack, i));
		if (!span_take(&frame, "java.base/java.lang.VirtualThread."))
			continue;
		for (size_t k = 0; k < COUNT_OF(methods); k++)
			if (span_starts_with(frame, methods[k]))
				return true;
	}
	return json_is_true(json_object_get(entry, "virtual"));
}

static void append_field(struct buffer *out, const char *before, struct span text,
			 const char *after)
{
	if (span_is_empty(text))
		return;
	buffer_append_text(out, before);
	buffer_append(out, text.at, span_length(text));
	buffer_append_text(out, after);
}

/* Formats a structured frame as text, so that frame_parse alone decides what a valid frame is. */
static struct span format_frame(const json_t *frame, struct buffer *out)
{
	buffer_truncate(out, 0);
	struct span module = string_at(frame, "moduleName");
	if (!span_is_empty(module)) {
		append_field(out, "", module, "");
		append_field(out, "@", string_at(frame, "moduleVersion"), "");
		buffer_append_byte(out, '/');
	}
	append_field(out, "", string_at(frame, "className"), ".");
	append_field(out, "", string_at(frame, "methodName"), "(");
	if (json_is_true(json_object_get(frame, "nativeMethod")))
		buffer_append_text(out, "Native Method");
	else
		append_field(out, "", string_at(frame, "fileName"), "");
	if (number_at(frame, "lineNumber"))
		buffer_printf(out, ":%" PRIu64, number_at(frame, "lineNumber"));
	buffer_append_byte(out, ')');
	return span_over(buffer_text(out), out->length);
}

static stack_id read_stack(struct json_threads *threads, const json_t *frames)
{
	AUTO_BUFFER struct buffer text = {0};
	for (size_t i = 0; i < json_array_size(frames); i++) {
		const json_t *value = json_array_get(frames, i);
		frame_id frame = frame_parse(threads->model, json_is_object(value)
								     ? format_frame(value, &text)
								     : string_of(value));
		if (frame)
			stack_parser_add(&threads->stack, frame);
		else
			threads->dump->withheld_lines++;
	}
	return stack_parser_finish(&threads->stack);
}

/* `object` is "java.lang.Object@4755e56e", the same in two fields, or null. */
static void add_lock(struct json_threads *threads, struct dump_thread *thread, const json_t *object,
		     enum dump_lock_kind kind, uint64_t depth)
{
	if (!object || json_is_null(object))
		return;
	AUTO_BUFFER struct buffer text = {0};
	struct span identity = string_of(object);
	if (json_is_object(object)) {
		append_field(&text, "", string_at(object, "className"), "");
		buffer_printf(&text, "@%" PRIx64, number_at(object, "identityHashCode"));
		identity = span_over(buffer_text(&text), text.length);
	}
	struct dump_lock lock = {.kind = (uint8_t)kind,
				 .depth = depth < STACK_MAX_DEPTH ? (uint32_t)depth
								  : STACK_MAX_DEPTH};
	if (lock_parse_identity(threads->model, identity, &lock))
		model_add_dump_lock(threads->model, thread, &lock);
	else
		threads->dump->withheld_lines++;
}

static struct dump_thread *add_row(struct json_threads *threads, struct dump_thread *row,
				   struct span name, const json_t *state, const json_t *frames)
{
	struct model *model = threads->model;
	row->thread =
		model_intern_thread(model, model_intern_span(model, STRING_THREAD_NAME, name), 0);
	row->address = row->java_id;
	row->stack = read_stack(threads, frames);
	enum thread_state named = json_is_string(state)
					  ? thread_state_named(json_string_value(state))
					  : STATE_UNKNOWN;
	if (named != STATE_UNKNOWN && named <= STATE_TERMINATED)
		row->state = (uint8_t)named;
	else if (json_is_string(state))
		threads->dump->withheld_lines++;
	return model_add_dump_thread(model, threads->dump, row);
}

static void add_listed_thread(struct json_threads *threads, const json_t *entry)
{
	struct dump_thread row = {.java_id = number_at(entry, "tid")};
	if (is_virtual(entry))
		row.flags = DUMP_THREAD_VIRTUAL | DUMP_THREAD_DAEMON;
	struct dump_thread *thread =
		add_row(threads, &row, string_at(entry, "name"), json_object_get(entry, "state"),
			json_object_get(entry, "stack"));

	const json_t *blocker = json_object_get(entry, "parkBlocker");
	add_lock(threads, thread, json_object_get(blocker, "object"), LOCK_PARKED_ON, 0);
	add_lock(threads, thread, json_object_get(entry, "blockedOn"), LOCK_ENTERING, 0);
	add_lock(threads, thread, json_object_get(entry, "waitingOn"), LOCK_WAITING_ON, 0);
	const json_t *owned = json_object_get(entry, "monitorsOwned");
	for (size_t i = 0; i < json_array_size(owned); i++) {
		const json_t *locks = json_object_get(json_array_get(owned, i), "locks");
		uint64_t depth = number_at(json_array_get(owned, i), "depth");
		for (size_t k = 0; k < json_array_size(locks); k++)
			add_lock(threads, thread, json_array_get(locks, k), LOCK_HELD, depth);
	}
	/* The owner is there from JDK 26 (JDK-8365057). */
	lock_holders_finish_thread(&threads->holders, threads->model, thread,
				   number_at(blocker, "owner"));
}

static void add_thread_info(struct json_threads *threads, const json_t *entry)
{
	const json_t *synchronizers = json_object_get(entry, "lockedSynchronizers");
	struct dump_thread row = {.java_id = number_at(entry, "threadId"),
				  .priority = (uint8_t)number_at(entry, "priority")};
	if (json_is_true(json_object_get(entry, "daemon")))
		row.flags |= DUMP_THREAD_DAEMON;
	if (json_is_array(synchronizers))
		row.flags |= DUMP_THREAD_LISTS_SYNCHRONIZERS;
	struct dump_thread *thread = add_row(threads, &row, string_at(entry, "threadName"),
					     json_object_get(entry, "threadState"),
					     json_object_get(entry, "stackTrace"));

	add_lock(threads, thread, json_object_get(entry, "lockInfo"), LOCK_WAITING_ON, 0);
	const json_t *monitors = json_object_get(entry, "lockedMonitors");
	for (size_t i = 0; i < json_array_size(monitors); i++) {
		const json_t *monitor = json_array_get(monitors, i);
		add_lock(threads, thread, monitor, LOCK_HELD,
			 number_at(monitor, "lockedStackDepth"));
	}
	for (size_t i = 0; i < json_array_size(synchronizers); i++)
		add_lock(threads, thread, json_array_get(synchronizers, i), LOCK_SYNCHRONIZER, 0);
	lock_holders_finish_thread(&threads->holders, threads->model, thread,
				   number_at(entry, "lockOwnerId"));
}

static void json_thread_add(struct json_threads *threads, const json_t *entry)
{
	if (json_object_get(entry, "threadId"))
		add_thread_info(threads, entry);
	else
		add_listed_thread(threads, entry);
}

/* ---- The document ---- */

#define MAX_NESTING 2048 /* jansson's own limit */
#define NEXT_STEP "take the thread dump again, and copy it unchanged"

struct reader {
	struct json_threads threads; /* its dump is NULL until the first thread */
	struct span rest;

	/* The metadata of the current document, whose keys can come in any order. */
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
			 "thread's name: JDK 25 stops writing when it meets one",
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

bool search_may_be_json(struct span text)
{
	return span_search(text, "\"threadDump\"") || span_search(text, "\"threadState\"") ||
	       span_search(text, "\"blockedCount\"");
}

/* Spring Boot 1 gives the threads as a bare array. Any line that opens no document is skipped. */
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

/* The next document starts in the first column. No inner line of the damaged one does. */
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
