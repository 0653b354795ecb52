/*
 * A thread's first two lines:
 *   "main" #3 [7056] prio=5 os_prio=0 cpu=8.47ms elapsed=2.96s tid=0x7f56 nid=7056 runnable [0x7f5]
 *      java.lang.Thread.State: RUNNABLE
 * Each JDK has added fields, so they are read in any order and an unknown one is stepped over.
 */
#include <inttypes.h>

#include "core/clock.h"
#include "core/text.h"
#include "formats/threaddump/lines.h"

#define PHRASE_MAX_BYTES 48
/* jdiag's extension. It goes at the start of the status, which other tools read as free text. */
#define VIRTUAL_MARK "virtual"

static const char size_units[] = "BKMG";

static bool is_phrase(struct span text)
{
	return span_length(text) <= PHRASE_MAX_BYTES && span_is_alnum_or(text, " .()_-");
}

/* HotSpot ends each status with a space, but for these. */
static int spaces_in_status(struct span status)
{
	return !span_equals(status, "sleeping") && !span_equals(status, "at breakpoint") &&
	       !span_equals(status, "zombie");
}

static bool read_number(struct span text, uint64_t most, uint64_t *value)
{
	return span_take_number(&text, 10, value) && span_is_empty(text) && *value <= most;
}

/* "84.71ms". HotSpot writes the decimal mark of the process's locale. */
static bool read_time(struct span text, const char *unit, int64_t unit_ns, int64_t *time_ns)
{
	uint64_t whole, hundredths;
	if (!span_take_last(&text, unit) || !span_take_number(&text, 10, &whole) ||
	    whole >= (uint64_t)(INT64_MAX / unit_ns) ||
	    !(span_take(&text, ".") || span_take(&text, ",")) || span_length(text) != 2 ||
	    !read_number(text, 99, &hundredths))
		return false;
	*time_ns = (int64_t)whole * unit_ns + (int64_t)hundredths * (unit_ns / 100);
	return true;
}

/* "1161K" */
static bool read_size(struct span text, uint64_t *bytes)
{
	uint64_t count;
	if (!span_take_number(&text, 10, &count) || span_length(text) != 1)
		return false;
	const char *unit = span_find(span_of(size_units), *text.at);
	return unit && !__builtin_mul_overflow(count, 1U << (10 * (unit - size_units)), bytes);
}

static bool read_nid(struct span text, struct header *header)
{
	bool hex = span_take(&text, "0x");
	uint64_t nid;
	if (!span_take_number(&text, hex ? 16 : 10, &nid) || !span_is_empty(text))
		return false;
	if (hex)
		header->format_flags |= DUMP_HEX_NID;
	if (header->thread.java_id && nid && !header->nid)
		header->format_flags |= DUMP_NO_BRACKETED_NID;
	header->nid = nid <= UINT32_MAX ? (uint32_t)nid : 0; /* an address, on old macOS */
	return true;
}

/* One "key=value" other than the tid. */
static bool read_field(struct span field, struct header *header)
{
	struct dump_thread *thread = &header->thread;
	struct span key = span_take_until(&field, '=');
	uint64_t number;
	if (span_equals(key, "prio") && read_number(field, UINT8_MAX, &number)) {
		thread->priority = (uint8_t)number;
	} else if (span_equals(key, "os_prio")) {
		bool negative = span_take(&field, "-");
		if (!read_number(field, INT16_MAX, &number))
			return false;
		thread->os_priority = (int16_t)(negative ? -(int)number : (int)number);
		thread->flags |= DUMP_THREAD_HAS_OS_PRIORITY;
	} else if (span_equals(key, "cpu") && read_time(field, "ms", NS_PER_MS, &thread->cpu_ns)) {
		thread->flags |= DUMP_THREAD_HAS_CPU;
	} else if (span_equals(key, "elapsed") &&
		   read_time(field, "s", NS_PER_SECOND, &thread->elapsed_ns)) {
		thread->flags |= DUMP_THREAD_HAS_ELAPSED;
	} else if (span_equals(key, "allocated") && read_size(field, &thread->allocated_bytes)) {
		thread->flags |= DUMP_THREAD_HAS_ALLOCATED;
	} else if (span_equals(key, "defined_classes") && read_number(field, UINT32_MAX, &number)) {
		thread->defined_classes = (uint32_t)number;
		thread->flags |= DUMP_THREAD_HAS_DEFINED_CLASSES;
	} else if (span_equals(key, "nid")) {
		header->has_nid = true;
		return read_nid(field, header);
	} else {
		return span_equals(key, "lwp_id"); /* HP-UX's second id for a thread */
	}
	return true;
}

/* "#3", "[7056]", "daemon" or "virtual" */
static bool read_identity(struct span word, struct header *header)
{
	uint64_t nid;
	if (span_take(&word, "#"))
		return read_number(word, UINT64_MAX, &header->thread.java_id);
	if (span_take(&word, "[")) {
		if (!span_take_last(&word, "]") || !read_number(word, UINT32_MAX, &nid))
			return false;
		header->nid = (uint32_t)nid;
		return true;
	}
	if (span_equals(word, "daemon"))
		header->thread.flags |= DUMP_THREAD_DAEMON;
	else if (span_equals(word, VIRTUAL_MARK))
		header->thread.flags |= DUMP_THREAD_VIRTUAL;
	else
		return false;
	return true;
}

/* "waiting on condition  [0x00007f56883fe000]"; old JVMs give a range in the brackets. */
static void read_status(struct span text, struct header *header)
{
	struct span spaced = span_take_until(&text, '[');
	header->status = span_trimmed(spaced);
	if (take_address(&text, &header->thread.stack_pointer)) {
		header->thread.flags |= DUMP_THREAD_HAS_STACK_POINTER;
		if (!span_is_empty(header->status) &&
		    spaced.end - header->status.end == spaces_in_status(header->status))
			header->format_flags |= DUMP_ONE_SPACE_AFTER_STATUS;
	}
	if (span_take(&header->status, VIRTUAL_MARK)) {
		header->thread.flags |= DUMP_THREAD_VIRTUAL;
		header->status = span_trimmed(header->status);
	}
	if (!is_phrase(header->status)) {
		header->status.at = header->status.end;
		header->incomplete = true;
	}
}

bool header_parse(struct span line, struct header *header)
{
	const char *quote = span_find_last(line, '"');
	if (!quote)
		return false;
	*header = (struct header){.quote = quote};
	struct span rest = {quote + 1, line.end};
	if (!span_take(&rest, " "))
		return false;

	bool has_address = false;
	while (!span_is_empty(rest)) {
		struct span after = rest;
		struct span word = span_take_until(&after, ' ');
		if (span_take(&word, "tid=")) {
			has_address = take_address(&word, &header->thread.address);
		} else if (span_find(word, '=')) {
			header->incomplete |= !read_field(word, header);
		} else if (has_address) {
			break;
		} else if (!span_is_empty(word)) {
			header->incomplete |= !read_identity(word, header);
		}
		rest = after;
	}
	read_status(rest, header);
	return has_address;
}

static void print_time(struct buffer *out, const char *key, int64_t time_ns, int64_t unit_ns,
		       const char *unit)
{
	int64_t hundredths = time_ns / (unit_ns / 100);
	buffer_printf(out, " %s=%" PRId64 ".%02d%s", key, hundredths / 100, (int)(hundredths % 100),
		      unit);
}

/* HotSpot moves to the next unit at a hundred of it. An exact count stays exact. */
static void print_allocated(struct buffer *out, uint64_t count)
{
	size_t unit = 0;
	for (; size_units[unit + 1] && count % 1024 == 0 && count / 1024 >= 100; unit++)
		count /= 1024;
	buffer_printf(out, " allocated=%" PRIu64 "%c", count, size_units[unit]);
}

static void print_measures(const struct dump_thread *thread, struct buffer *out)
{
	if (thread->priority)
		buffer_printf(out, " prio=%u", thread->priority);
	if (thread->flags & DUMP_THREAD_HAS_OS_PRIORITY)
		buffer_printf(out, " os_prio=%d", thread->os_priority);
	if (thread->flags & DUMP_THREAD_HAS_CPU)
		print_time(out, "cpu", thread->cpu_ns, NS_PER_MS, "ms");
	if (thread->flags & DUMP_THREAD_HAS_ELAPSED)
		print_time(out, "elapsed", thread->elapsed_ns, NS_PER_SECOND, "s");
	if (thread->flags & DUMP_THREAD_HAS_ALLOCATED)
		print_allocated(out, thread->allocated_bytes);
	if (thread->flags & DUMP_THREAD_HAS_DEFINED_CLASSES)
		buffer_printf(out, " defined_classes=%" PRIu32, thread->defined_classes);
}

void header_print(const struct model *model, const struct dump *dump,
		  const struct dump_thread *thread, struct buffer *out)
{
	uint32_t nid = model_thread(model, thread->thread)->tid;
	bool bracketed = thread->java_id && nid && !(dump->flags & DUMP_NO_BRACKETED_NID);
	if (thread->java_id)
		buffer_printf(out, " #%" PRIu64, thread->java_id);
	if (bracketed)
		buffer_printf(out, " [%" PRIu32 "]", nid);
	if (thread->flags & DUMP_THREAD_DAEMON)
		buffer_append_text(out, " daemon");
	print_measures(thread, out);
	buffer_printf(out, " tid=0x%016" PRIx64 " ", thread->address);

	bool bare_carrier = thread->mounted_java_id && !thread->status && bracketed;
	if (!bare_carrier)
		buffer_printf(out, dump->flags & DUMP_HEX_NID ? "nid=0x%x " : "nid=%u ", nid);
	if (thread->flags & DUMP_THREAD_VIRTUAL)
		buffer_append_text(out, VIRTUAL_MARK " ");
	if (thread->status) {
		const char *status = model_text(model, thread->status);
		text_append_printable(out, status);
		buffer_append_text(out, spaces_in_status(span_of(status)) ? " " : "");
	}
	if (!(dump->flags & DUMP_ONE_SPACE_AFTER_STATUS))
		buffer_append_byte(out, ' ');
	if (thread->flags & DUMP_THREAD_HAS_STACK_POINTER)
		buffer_printf(out, "[0x%016" PRIx64 "]", thread->stack_pointer);
	buffer_append_byte(out, '\n');
}

bool state_parse(struct model *model, struct span line, struct dump_thread *thread)
{
	if (!span_take(&line, TEXT_STATE))
		return false;
	line = span_trimmed(line);
	struct span name = span_take_until(&line, ' ');
	line = span_trimmed(line);
	if (!span_is_empty(line) &&
	    !(span_take(&line, "(") && span_take_last(&line, ")") && is_phrase(line)))
		return false;
	for (enum thread_state state = STATE_UNKNOWN; state <= STATE_TERMINATED; state++) {
		if (span_equals(name, thread_state_name(state))) {
			thread->state = (uint8_t)state;
			thread->state_detail = model_intern_span(model, STRING_DUMP_PHRASE, line);
			return true;
		}
	}
	return false;
}

void state_print(const struct model *model, const struct dump_thread *thread, struct buffer *out)
{
	if (thread->state == STATE_UNKNOWN)
		return;
	buffer_append_text(out, "   " TEXT_STATE);
	buffer_append_text(out, thread_state_name(thread->state));
	if (thread->state_detail) {
		buffer_append_text(out, " (");
		text_append_printable(out, model_text(model, thread->state_detail));
		buffer_append_byte(out, ')');
	}
	buffer_append_byte(out, '\n');
}
