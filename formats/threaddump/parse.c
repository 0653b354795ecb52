/* Parses text that contains only HotSpot's thread dumps, from a JVM or from an artifact. */
#include "core/secret.h"
#include "formats/threaddump/banner.h"
#include "formats/threaddump/parser.h"
#include "formats/threaddump/threaddump.h"

#define WINDOW_BYTES ((size_t)1 << 20)

static void withhold_the_rest(struct parser *parser)
{
	while (!span_is_empty(parser->rest))
		if (!span_is_empty(span_take_line(&parser->rest)))
			parser->dump->withheld_lines++;
}

static bool read_dump_line(struct parser *parser, struct span line)
{
	struct header header;
	if (*line.at != '"')
		return parser_read_line(parser, line);
	if (parser->section == SECTION_TRAILER && !header_parse(line, &header))
		return false;
	if (parser_read_header(parser, line, line.at))
		return true;
	withhold_the_rest(parser); /* the text ends inside a name */
	return false;
}

static void read_lines(struct parser *parser)
{
	int64_t local_seconds = 0;
	while (!span_is_empty(parser->rest)) {
		struct span line = span_take_line(&parser->rest);
		if (span_is_empty(line) || banner_parse_stamp(line, &local_seconds))
			continue;
		if (span_take(&line, TEXT_BANNER)) {
			span_take_last(&line, ":");
			parser_begin_dump(parser, line, local_seconds);
			local_seconds = 0;
		} else if (parser->dump && !read_dump_line(parser, line)) {
			parser->dump->withheld_lines++;
		}
	}
}

bool threaddump_is_text(const void *text, size_t length)
{
	for (struct span rest = span_over(text, length); !span_is_empty(rest);)
		if (span_starts_with(span_take_line(&rest), TEXT_BANNER))
			return true;
	return false;
}

int threaddump_parse(const void *text, size_t length, int64_t time_ns, struct raw_capture *raw,
		     struct error *err)
{
	return threaddump_parse_checked(text, length, time_ns, NULL, raw, err);
}

static int check_banner(const void *text, size_t length, struct error *err)
{
	if (threaddump_is_text(text, length))
		return 0;
	return error_set(err, ERROR_MALFORMED,
			 "give the output of jstack or of jcmd PID Thread.print",
			 "not a thread dump: no line begins with \"" TEXT_BANNER "\"");
}

int threaddump_parse_checked(const void *text, size_t length, int64_t time_ns,
			     struct thread_check *check, struct raw_capture *raw, struct error *err)
{
	if (length > THREADDUMP_MAX_BYTES)
		return error_set(err, ERROR_LIMIT, "split the file at the start of a thread dump",
				 "the thread dump is larger than %zu MiB",
				 THREADDUMP_MAX_BYTES >> 20);
	if (check_banner(text, length, err) < 0)
		return -1;

	AUTO_FREE struct parser *parser = calloc(1, sizeof *parser);
	if (!parser)
		return error_no_memory(err);
	parser->model = &raw->model;
	parser->rest = span_over(text, length);
	parser->time_ns = time_ns;
	parser->check = check;
	read_lines(parser);
	parser_finish_dump(parser);
	return 0;
}

/* The offset of the last complete header line that begins after `from`, or 0 if there is none. */
static size_t find_last_header(const struct buffer *text, size_t from)
{
	const char *start = buffer_text(text);
	const char *end = span_find_last((struct span){start + from, start + text->length}, '\n');
	for (const char *before;
	     end && (before = span_find_last((struct span){start + from, end}, '\n'));
	     end = before) {
		struct header header;
		if (before[1] == '"' &&
		    header_parse(span_trimmed((struct span){before + 1, end}), &header))
			return (size_t)(before + 1 - start);
	}
	return 0;
}

/* jdiag prints each name on one line, so the parser needs no text beyond the current thread's. */
static int read_windows(struct parser *parser, struct source *in, struct error *err)
{
	AUTO_BUFFER struct buffer text = secret_buffer();
	for (bool is_first = true, is_last = false; !is_last;) {
		size_t searched = text.length;
		if (searched > THREADDUMP_MAX_BYTES)
			return error_set(err, ERROR_LIMIT, NULL,
					 "one thread or deadlock report is larger than %zu MiB",
					 THREADDUMP_MAX_BYTES >> 20);
		ssize_t got = source_append(in, &text, WINDOW_BYTES, err);
		if (got < 0)
			return -1;
		is_last = (size_t)got < WINDOW_BYTES;
		size_t length = is_last ? text.length : find_last_header(&text, searched);
		if (!length && !is_last)
			continue;
		if (is_first && check_banner(buffer_text(&text), length, err) < 0)
			return -1;
		is_first = false;
		parser->rest = span_over(buffer_text(&text), length);
		read_lines(parser);
		parser_release_text(parser);
		buffer_consume(&text, length);
	}
	return 0;
}

int threaddump_read(struct source *text, int64_t time_ns, struct raw_capture *raw,
		    struct error *err)
{
	AUTO_FREE struct parser *parser = calloc(1, sizeof *parser);
	if (!parser)
		return error_no_memory(err);
	parser->model = &raw->model;
	parser->time_ns = time_ns;
	int result = read_windows(parser, text, err);
	parser_finish_dump(parser);
	return result;
}
