#include "formats/threaddump/entry.h"

#include <ctype.h>

#include "core/text.h"

struct numbered_stack {
	uint32_t number; /* the key */
	stack_id stack;
};

void entry_reader_init(struct entry_reader *reader, struct model *model)
{
	reader->model = reader->stack.model = model;
	lock_holders_init(&reader->holders);
	reader->numbered_stacks =
		table_of(sizeof(struct numbered_stack), sizeof(uint32_t), DUMP_THREADS_MAX_ROWS);
}

void entry_reader_deinit(struct entry_reader *reader)
{
	lock_holders_deinit(&reader->holders);
	table_deinit(&reader->numbered_stacks);
}

static void finish_stack(struct entry_reader *reader)
{
	struct entry *entry = &reader->entry;
	stack_id stack =
		entry->same_stack ? entry->same_stack : stack_parser_finish(&reader->stack);
	struct numbered_stack numbered = {entry->stack_number, stack};
	if (numbered.number && stack)
		table_intern(&reader->numbered_stacks, &numbered);
	entry->stack_number = 0;
	entry->same_stack = 0;
	if (reader->entry.in_mounted_stack)
		reader->entry.thread->mounted_stack = stack;
	else
		reader->entry.thread->stack = stack;
}

void entry_finish(struct entry_reader *reader)
{
	struct entry *entry = &reader->entry;
	if (entry->thread)
		finish_stack(reader);
	if (entry->dialect != DIALECT_HOTSPOT)
		lock_holders_finish_thread(&reader->holders, reader->model, entry->thread,
					   entry->owner_java_id);
	*entry = (struct entry){0};
}

/* The id that ends a line about an owner, in any of its spellings. */
static bool read_owner_id(struct span line, uint64_t *java_id)
{
	span_take_last(&line, " (in native)");
	span_take_last(&line, " (suspended)");
	struct span digits = {line.end, line.end};
	while (digits.at > line.at && isdigit((unsigned char)digits.at[-1]))
		digits.at--;
	line.end = digits.at;
	return (span_take_last(&line, "\" t@") || span_take_last(&line, "\" Id=") ||
		span_take_last(&line, " id=") || span_take_last(&line, "owner #")) &&
	       span_take_number(&digits, 10, java_id);
}

/* An owner's name may have line breaks too, and its lines must not be read as frames. */
static void read_owner(struct entry_reader *reader, struct span text, struct span *rest)
{
	uint64_t *java_id = &reader->entry.owner_java_id;
	if (!span_search(text, "owne") || read_owner_id(text, java_id) || !span_find(text, '"') ||
	    reader->has_unterminated_owner)
		return;
	for (struct span ahead = *rest;
	     !span_is_empty(ahead) && ahead.at - rest->at < ENTRY_MAX_OWNER_BYTES;) {
		struct span line = span_take_line(&ahead);
		if (!span_search(line, "owned by") && read_owner_id(line, java_id)) {
			*rest = ahead;
			return;
		}
	}
	reader->has_unterminated_owner = true;
}

static void add_lock(struct entry_reader *reader, struct dump_lock *lock)
{
	uint32_t frames = reader->stack.depth;
	if (lock->kind != LOCK_SYNCHRONIZER) {
		lock->depth = frames ? frames - 1 : 0;
		lock->mounted = reader->entry.in_mounted_stack;
	}
	model_add_dump_lock(reader->model, reader->entry.thread, lock);
}

void entry_begin(struct entry_reader *reader, struct dump *dump, string_id name,
		 const struct header *header, struct span *rest)
{
	struct model *model = reader->model;
	struct dump_thread row = header->thread;
	row.thread = model_intern_thread(model, name, header->nid);
	row.status = model_intern_span(model, STRING_DUMP_PHRASE, header->status);
	reader->entry = (struct entry){.thread = model_add_dump_thread(model, dump, &row),
				       .dialect = header->dialect};

	struct dump_lock lock = {.kind = LOCK_WAITING_ON};
	if (lock_parse_identity(model, header->awaited, &lock)) {
		reader->entry.awaited = lock.object;
		add_lock(reader, &lock);
	}
	read_owner(reader, header->owner, rest);
}

static bool read_java_style_lock(struct entry_reader *reader, struct span line, struct span *rest)
{
	struct entry *entry = &reader->entry;
	struct dump_lock lock = {0};
	if (!lock_take_java_style(reader->model, &line, &lock))
		return false;
	if (entry->in_synchronizers &&
	    lock.kind == LOCK_HELD) /* VisualVM says "locked" there too */
		lock.kind = LOCK_SYNCHRONIZER;
	if (lock.kind == LOCK_SYNCHRONIZER ? !entry->in_synchronizers : entry->stack_closed)
		return false;
	read_owner(reader, line, rest);

	bool is_wait = lock.kind == LOCK_ENTERING || lock.kind == LOCK_WAITING_ON ||
		       lock.kind == LOCK_PARKED_ON;
	/* The header may already have given this wait. Dropwizard repeats it as "locked". */
	if (entry->awaited && lock.object == entry->awaited && (is_wait || !reader->stack.depth))
		return true;
	if (is_wait)
		entry->awaited = lock.object;
	add_lock(reader, &lock);
	return true;
}

static bool read_lock(struct entry_reader *reader, struct span line)
{
	struct dump_lock lock = {0};
	if (!lock_parse(reader->model, line, &lock) ||
	    (reader->entry.stack_closed && lock.kind != LOCK_SYNCHRONIZER))
		return false;
	add_lock(reader, &lock);
	return true;
}

static bool read_frame(struct entry_reader *reader, struct span text)
{
	if (reader->entry.stack_closed || reader->entry.same_stack)
		return false;
	frame_id frame = stack_parser_parse(&reader->stack, span_trimmed(text));
	if (frame)
		stack_parser_add(&reader->stack, frame);
	return frame;
}

static bool read_java_style_line(struct entry_reader *reader, struct span line, struct span *rest)
{
	struct entry *entry = &reader->entry;
	if (span_starts_with(line, "- "))
		return read_java_style_lock(reader, line, rest);
	if (entry->dialect == DIALECT_PLAIN)
		return line_is_of_an_entry(line) && read_frame(reader, line);
	if (span_equals(line, "...") && !entry->stack_closed) { /* toString stops at 8 frames */
		reader->stack.truncated = true;
		entry->stack_closed = true;
		return true;
	}
	return span_starts_with(line, "owned by ") && read_owner_id(line, &entry->owner_java_id);
}

static bool take_ordinal(struct span *line, const char *label, uint32_t *ordinal)
{
	uint64_t number;
	if (!span_take(line, label) || !span_take_number(line, 10, &number) || !number ||
	    number > UINT32_MAX)
		return false;
	*ordinal = (uint32_t)number;
	return true;
}

static bool read_lock_in_frame(struct entry_reader *reader, struct span line)
{
	uint32_t frame;
	struct dump_lock lock = {0};
	if (!take_ordinal(&line, TEXT_IN_FRAME, &frame) || !span_take(&line, "]") ||
	    !lock_parse(reader->model, span_trimmed(line), &lock) || lock.kind == LOCK_SYNCHRONIZER)
		return false;
	lock.depth = frame - 1;
	lock.mounted = reader->entry.in_mounted_stack;
	model_add_dump_lock(reader->model, reader->entry.thread, &lock);
	return true;
}

static bool read_numbered_stack_line(struct entry_reader *reader, struct span line)
{
	struct entry *entry = &reader->entry;
	struct table *stacks = &reader->numbered_stacks;
	if (entry->stack_closed || reader->stack.depth || entry->stack_number)
		return false;
	if (entry->same_stack)
		return read_lock_in_frame(reader, line);
	if (span_starts_with(line, TEXT_STACK))
		return take_ordinal(&line, TEXT_STACK, &entry->stack_number);
	uint32_t number;
	if (!take_ordinal(&line, TEXT_SAME_STACK, &number) || !span_equals(line, "]"))
		return false;
	const struct numbered_stack *known = table_row(stacks, table_find(stacks, &number));
	entry->same_stack = known ? known->stack : 0;
	return known;
}

static bool read_hotspot_line(struct entry_reader *reader, struct span line)
{
	struct entry *entry = &reader->entry;
	struct dump_thread *thread = entry->thread;
	if (span_starts_with(line, "["))
		return read_numbered_stack_line(reader, line);
	if (span_equals(line, TEXT_IDLE_COMPILER)) {
		thread->flags |= DUMP_THREAD_IDLE_COMPILER;
		return true;
	}
	if (span_take(&line, TEXT_CARRYING))
		return span_take_number(&line, 10, &thread->mounted_java_id);
	if (!entry->in_mounted_stack && span_take(&line, TEXT_MOUNTED)) {
		finish_stack(reader);
		entry->in_mounted_stack = true;
		return span_take_number(&line, 10, &thread->mounted_java_id);
	}
	return read_lock(reader, line) || compile_task_parse(reader->model, line, &thread->task);
}

static bool is_about_synchronizers(struct span line)
{
	return span_equals(line, TEXT_SYNCHRONIZERS) || span_equals(line, TEXT_NO_SYNCHRONIZERS) ||
	       span_starts_with(line, "Number of locked synchronizers = ") ||
	       span_starts_with(line, "Locked synchronizers: count = ");
}

static bool read_line(struct entry_reader *reader, struct span line, struct span *rest)
{
	struct entry *entry = &reader->entry;
	if (span_take(&line, "at "))
		return read_frame(reader, line);
	if (is_about_synchronizers(line)) {
		entry->thread->flags |= DUMP_THREAD_LISTS_SYNCHRONIZERS;
		entry->in_synchronizers = entry->stack_closed = true;
		return true;
	}
	if (!entry->stack_closed && state_parse(reader->model, line, entry->thread))
		return true;
	return entry->dialect == DIALECT_HOTSPOT ? read_hotspot_line(reader, line)
						 : read_java_style_line(reader, line, rest);
}

bool entry_read_line(struct entry_reader *reader, struct span line, struct span *rest)
{
	if (!reader->entry.thread || !read_line(reader, line, rest))
		return false;
	reader->entry.after_blank = false;
	return true;
}

static bool has_reached_base(const struct entry_reader *reader)
{
	const struct stack_parser *stack = &reader->stack;
	const struct model *model = reader->model;
	const struct frame *last =
		model_frame(model, stack->depth ? stack->frames[stack->depth - 1] : 0);
	const char *method = model_text(model, last->name);
	return strcmp(method, "main") == 0 ||
	       (strcmp(method, "run") == 0 &&
		text_ends_with(model_text(model, last->class_name), "Thread"));
}

static bool is_base_line(struct span line)
{
	return span_search(line, "Thread.run(") || span_search(line, ".main(");
}

/*
 * An exception's frames look like the thread's own. They end at "... 12 more", or at a base frame
 * such as Thread.run. But if the thread has no base frame yet and no frame follows, these frames
 * were the thread's own.
 */
static uint64_t skip_trace(const struct entry_reader *reader, struct span *rest)
{
	struct span ahead = *rest;
	for (uint64_t count = 1;; count++) {
		struct span line = span_take_line(&ahead), next = peek_line(ahead);
		bool is_elision = span_starts_with(line, "... ");
		if (!is_elision && !span_starts_with(line, "at "))
			return 0;
		bool continues =
			span_starts_with(next, "at ") || span_starts_with(next, "Caused by");
		if (is_elision || (is_base_line(line) && (continues || has_reached_base(reader)))) {
			*rest = ahead;
			return count;
		}
	}
}

uint64_t entry_skip_log_lines(struct entry_reader *reader, struct span line, struct span *rest)
{
	struct entry *entry = &reader->entry;
	entry->stack_closed |= entry->after_blank;
	bool is_exception = span_search(line, "Exception") || span_search(line, "Error") ||
			    span_search(line, "Throwable");
	if (!entry->thread || entry->stack_closed || !is_exception || span_starts_with(line, "at "))
		return 0;
	return skip_trace(reader, rest);
}

bool entry_is_unfinished(const struct entry_reader *reader, bool expects_state)
{
	const struct entry *entry = &reader->entry;
	if (!entry->thread || entry->after_blank || entry->stack_closed)
		return false;
	return reader->stack.depth ? !has_reached_base(reader) : expects_state;
}
