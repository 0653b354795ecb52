/* Parses text that contains only HotSpot's thread dumps, from a JVM or from an artifact. */
#include "formats/threaddump/banner.h"
#include "formats/threaddump/parser.h"
#include "formats/threaddump/threaddump.h"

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
	parser_finish_dump(parser);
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

int threaddump_parse_checked(const void *text, size_t length, int64_t time_ns,
			     struct thread_check *check, struct raw_capture *raw, struct error *err)
{
	if (length > THREADDUMP_MAX_BYTES)
		return error_set(err, ERROR_LIMIT, "split the file at the start of a thread dump",
				 "the thread dump is larger than %zu MiB",
				 THREADDUMP_MAX_BYTES >> 20);
	if (!threaddump_is_text(text, length))
		return error_set(err, ERROR_MALFORMED,
				 "give the output of jstack or of jcmd PID Thread.print",
				 "not a thread dump: no line begins with \"" TEXT_BANNER "\"");

	AUTO_FREE struct parser *parser = calloc(1, sizeof *parser);
	if (!parser)
		return error_no_memory(err);
	parser->model = &raw->model;
	parser->rest = span_over(text, length);
	parser->time_ns = time_ns;
	parser->check = check;
	read_lines(parser);
	return 0;
}
