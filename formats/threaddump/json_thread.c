#include "formats/threaddump/json_thread.h"

#include <inttypes.h>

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

bool json_thread_recognise(const json_t *entry)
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

/* A frame in fields goes by way of its text, so that one function decides what a frame is. */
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

void json_thread_add(struct json_threads *threads, const json_t *entry)
{
	if (json_object_get(entry, "threadId"))
		add_thread_info(threads, entry);
	else
		add_listed_thread(threads, entry);
}
