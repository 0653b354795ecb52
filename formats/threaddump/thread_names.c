#include "formats/threaddump/thread_names.h"

#include "core/text.h"
#include "formats/threaddump/banner.h"

#define SPACING_SAMPLE_THREADS 32

struct listed_address {
	uint64_t address;
	bool seen;
};

void thread_names_init(struct thread_names *names)
{
	*names = (struct thread_names){
		.addresses = table_of(sizeof(struct listed_address), sizeof(uint64_t),
				      DUMP_THREADS_MAX_ROWS),
		.multiline = table_of(sizeof(struct span), 0, NAMES_MAX_MULTILINE),
	};
}

void thread_names_deinit(struct thread_names *names)
{
	table_deinit(&names->addresses);
	table_deinit(&names->multiline);
}

bool thread_names_read_addresses(struct thread_names *names, struct span line)
{
	if (span_equals(line, TEXT_ADDRESSES) || span_equals(line, "}") ||
	    span_take_last(&line, "elements={"))
		return true;
	if (!span_starts_with(line, "0x"))
		return false;
	while (!span_is_empty(line)) {
		struct span item = span_trimmed(span_take_until(&line, ','));
		struct listed_address listed = {0};
		if (!take_address(&item, &listed.address) || !span_is_empty(item))
			return false;
		table_intern(&names->addresses, &listed);
		names->unseen_count = names->addresses.count;
	}
	return true;
}

static bool ends_a_name(const struct thread_names *names, struct span line, struct header *header)
{
	if (names->plain)
		return header_parse_plain(line, header);
	return names->is_imported ? header_parse_imported(line, header)
				  : header_parse(line, header);
}

static bool passes_check(const struct thread_names *names, const struct header *header)
{
	return !names->check || names->addresses.count ||
	       names->check->may_be_thread(names->check, header->thread.address);
}

/* In a log, an unclosed quote must not make the next dump part of a name. */
static bool take_next_header(const struct thread_names *names, struct span *rest,
			     struct header *header)
{
	while (!span_is_empty(*rest)) {
		struct span line = span_take_line(rest);
		if (ends_a_name(names, line, header) && passes_check(names, header))
			return true;
		if (names->is_imported && banner_begins_dump(line))
			break;
	}
	return false;
}

/* This fails at most once per dump and crosses few banners, so the look-ahead is not quadratic. */
static bool take_listed_header(struct thread_names *names, struct span *rest, struct header *header)
{
	unsigned banners = 0;
	for (struct span ahead = *rest;
	     names->unseen_count && !span_is_empty(ahead) && banners <= NAMES_MAX_BANNERS;) {
		struct span line = span_take_line(&ahead);
		if (!header_parse(line, header)) {
			banners += banner_begins_dump(line);
			continue;
		}
		struct listed_address *listed = table_row(
			&names->addresses, table_find(&names->addresses, &header->thread.address));
		if (!listed)
			continue;
		if (listed->seen) /* this is the next dump of the same JVM */
			break;
		listed->seen = true;
		names->unseen_count--;
		*rest = ahead;
		return true;
	}
	names->lacks_threads |= names->unseen_count > 0;
	names->unseen_count = 0;
	return false;
}

static bool ends_the_threads(const struct thread_names *names, struct span line)
{
	return span_starts_with(line, TEXT_JNI) || span_starts_with(line, TEXT_DEADLOCK) ||
	       (names->is_imported ? banner_begins_dump(line)
				   : span_starts_with(line, TEXT_BANNER));
}

/* `closing` is the quote that ends a name in this line, or NULL. */
static bool opens_a_name(const struct thread_names *names, struct span line, const char *closing)
{
	const char *quote = span_find(line, '"');
	uint64_t java_id;
	if (!quote || quote == closing)
		return false;
	if (names->plain)
		return header_find_plain_id(line, quote, &java_id) == line.at;
	return quote == line.at || (names->is_imported && closing);
}

/* A blank line still counts as a separator when log lines follow it. */
static bool leaves_a_gap(const struct thread_names *names, struct span line, bool had_gap)
{
	return span_is_empty(line) || (names->is_imported && had_gap);
}

/* Log lines can look like the less specific headers, so those cannot replace a specific one. */
static bool takes_precedence(const struct header *later, const struct header *header)
{
	if (later->dialect == DIALECT_PLAIN)
		return later->thread.state || !header->thread.state;
	return later->dialect == DIALECT_HOTSPOT || header->dialect != DIALECT_HOTSPOT;
}

/* A header ending with no opening quote before it shows that the name had not ended yet. */
static void take_unopened_headers(const struct thread_names *names, struct span *rest,
				  struct header *header)
{
	bool may_begin = true, gap = false;
	for (struct span ahead = *rest; !span_is_empty(ahead);) {
		struct span line = span_take_line(&ahead);
		struct header later;
		bool is_header = ends_a_name(names, line, &later);
		bool opens = opens_a_name(names, line, is_header ? later.quote : NULL);
		if ((opens && may_begin) || ends_the_threads(names, line))
			return;
		if (is_header && takes_precedence(&later, header)) {
			*header = later;
			*rest = ahead;
		}
		gap = !is_header && leaves_a_gap(names, line, gap);
		may_begin = is_header || gap || !names->spaced;
	}
}

/*
 * A dump inside a name looks valid. The only sign of it is the real end of the name: a header
 * ending with no opening quote. `name` is the part of the name that has been read, up to `rest`.
 */
static bool take_distant_ending(struct thread_names *names, struct span name, struct span *rest,
				struct header *header)
{
	unsigned banners = span_search(name, TEXT_BANNER) ? NAMES_MAX_BANNERS : 0;
	if (names->addresses.count || names->plain ||
	    !(span_find(name, '\n') || span_find(name, '"')) ||
	    (!banners && names->checked_until && rest->at < names->checked_until))
		return false;
	struct span ahead = *rest;
	for (bool is_open = false;
	     !span_is_empty(ahead) && ahead.at - rest->at < NAMES_MAX_EMBEDDED_BYTES;) {
		struct span line = span_take_line(&ahead);
		struct header later;
		if (header_parse(line, &later)) {
			if (!is_open && span_find(line, '"') == later.quote) {
				*header = later;
				*rest = ahead;
				return true;
			}
			is_open = false;
		} else if (banner_begins_dump(line) && !banners--) {
			break;
		} else if (span_starts_with(line, "\"") && !span_take_last(&line, "\":")) {
			is_open = true; /* a name in a deadlock report ends in the same line */
		}
	}
	/* A search that stopped at its size limit proves nothing about later names. */
	names->checked_until = ahead.at - rest->at < NAMES_MAX_EMBEDDED_BYTES
				       ? ahead.at
				       : rest->at + NAMES_MAX_EMBEDDED_BYTES / 2;
	return false;
}

void thread_names_detect_spacing(struct thread_names *names, struct span rest)
{
	unsigned spaced = 0, tight = 0;
	for (bool gap = true; !span_is_empty(rest) && spaced + tight < SPACING_SAMPLE_THREADS;) {
		struct span line = span_take_line(&rest);
		struct header header;
		if (ends_the_threads(names, line))
			break;
		bool is_header = header_find(line, rest, &header);
		spaced += is_header && gap;
		tight += is_header && !gap;
		gap = !is_header && leaves_a_gap(names, line, gap);
	}
	names->spaced = tight * 4 <= spaced;
}

/*
 * If the first line has a pair of quotes but no header, and the last line is a complete header,
 * then the first is a log line. Dropping the text before that header is as safe as redacting it as
 * a name.
 */
static void drop_leading_log_lines(const struct thread_names *names, struct span *name)
{
	struct span first = peek_line(*name);
	struct span last = span_trimmed((struct span){span_find_last(*name, '\n') + 1, name->end});
	struct header header;
	if (span_find(first, '"') && !ends_a_name(names, first, &header) && span_take(&last, "\""))
		name->at = last.at;
}

static bool take_bare_header(const struct thread_names *names, struct span *rest,
			     struct header *header)
{
	struct span after = {rest->at - 1, rest->end};
	struct span line = span_take_line(&after);
	if (!names->is_imported || names->plain || !header_parse_bare(line, after, header))
		return false;
	*rest = after;
	return true;
}

bool thread_names_take_header(struct thread_names *names, struct span *rest, struct span *name,
			      struct header *header)
{
	struct span after = *rest;
	if (!take_listed_header(names, &after, header)) {
		bool is_bare = !ends_a_name(names, peek_line(after), header) &&
			       take_bare_header(names, &after, header);
		bool has_end = is_bare || take_next_header(names, &after, header);
		if (has_end)
			take_unopened_headers(names, &after, header);
		struct span so_far = {rest->at, has_end ? header->quote : after.at};
		if (!take_distant_ending(names, so_far, &after, header) && !has_end)
			return false;
	}
	*name = (struct span){rest->at, header->quote};
	if (names->is_imported && span_find(*name, '\n'))
		drop_leading_log_lines(names, name);
	if (span_find(*name, '\n'))
		table_append(&names->multiline, name);
	*rest = after;
	return true;
}

/* Takes a line that is a name and `closing`, but for the name's first `skipped` bytes. */
static bool take_closed(struct span *rest, size_t skipped, const char *closing, struct span *name)
{
	struct span after = {rest->at + skipped, rest->end};
	struct span line = span_take_line(&after);
	if (!span_take_last(&line, closing) || (skipped && !span_is_empty(line)))
		return false;
	*name = (struct span){rest->at, line.end};
	*rest = after;
	return true;
}

bool thread_names_take_in_report(const struct thread_names *names, struct span *rest,
				 const char *closing, struct span *name)
{
	if (names->multiline.overflow)
		return false;
	size_t longest = 0;
	for (uint32_t i = 0; i < names->multiline.count; i++) {
		const struct span *known = table_row(&names->multiline, i);
		size_t length = span_length(*known);
		struct span trial = *rest;
		if (length > longest && length <= span_length(trial) &&
		    memcmp(trial.at, known->at, length) == 0 &&
		    take_closed(&trial, length, closing, name))
			longest = length;
	}
	return take_closed(rest, longest, closing, name);
}

static bool take_unicode_escape(struct span *text, uint64_t *character)
{
	if (span_length(*text) < 6 || !span_starts_with(*text, "\\u"))
		return false;
	struct span digits = {text->at + 2, text->at + 6};
	if (!span_take_number(&digits, 16, character) || !span_is_empty(digits))
		return false;
	text->at = digits.end;
	return true;
}

/* A character above U+FFFF is written as two escapes. */
static void append_escaped_character(struct buffer *out, uint64_t unit, struct span *rest)
{
	struct span after_next = *rest;
	uint64_t next_unit;
	if (!take_unicode_escape(&after_next, &next_unit))
		next_unit = 0;
	if (text_append_utf16(out, (uint16_t)unit, (uint16_t)next_unit) == 2)
		*rest = after_next;
}

string_id thread_names_intern(const struct thread_names *names, struct model *model,
			      struct span name)
{
	if (!names->escaped)
		return model_intern_span(model, STRING_THREAD_NAME, name);
	AUTO_BUFFER struct buffer plain = {0};
	while (!span_is_empty(name)) {
		uint64_t character;
		if (span_take(&name, "\\n"))
			buffer_append_byte(&plain, '\n');
		else if (span_take(&name, "\\\\"))
			buffer_append_byte(&plain, '\\');
		else if (take_unicode_escape(&name, &character))
			append_escaped_character(&plain, character, &name);
		else
			buffer_append_byte(&plain, (uint8_t)*name.at++);
	}
	model->strings.rows.overflow += plain.failure != ERROR_NONE;
	return strings_intern(&model->strings, STRING_THREAD_NAME, buffer_text(&plain),
			      plain.length);
}

bool thread_name_needs_escapes(const char *name)
{
	return !text_is_printable(name);
}

void thread_name_print(const char *name, bool escaped, struct buffer *out)
{
	AUTO_BUFFER struct buffer doubled = {0};
	for (const char *at = name; escaped && *at; at++) {
		if (*at == '\\')
			buffer_append_byte(&doubled, '\\');
		buffer_append_byte(&doubled, (uint8_t)*at);
	}
	buffer_append_byte(out, '"');
	text_append_printable(out, escaped ? buffer_text(&doubled) : name);
	buffer_propagate_failure(out, &doubled);
	buffer_append_byte(out, '"');
}
