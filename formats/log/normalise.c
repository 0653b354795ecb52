#include "core/encoding.h"
#include "formats/log/log.h"

#define SAMPLE_BYTES ((size_t)64 * 1024)
#define NO_BREAK_SPACE "\xc2\xa0"

/* Whether lines end in a lone CR. In other files, a lone CR can be part of a thread's name. */
static bool ends_lines_with_return(const struct buffer *text)
{
	size_t returns = 0, feeds = 0;
	for (size_t i = 0; i < text->length && i < SAMPLE_BYTES; i++) {
		feeds += text->data[i] == '\n';
		returns += text->data[i] == '\r' && text->data[i + 1] != '\n' &&
			   text->data[i + 1] != '\r';
	}
	return returns > feeds;
}

static bool take_colour_code(struct span *text)
{
	struct span rest = *text;
	if (!span_take(&rest, "\033["))
		return false;
	while (!span_is_empty(rest) && span_find(span_of("0123456789;"), *rest.at))
		rest.at++;
	if (!span_take(&rest, "m") && !span_take(&rest, "K"))
		return false;
	*text = rest;
	return true;
}

/* `out` must not be after the start of the line. Returns the end of the output. */
static char *normalise_line(struct span line, char *out)
{
	/* A log that was truncated while its writer had it open begins with NULs. */
	while (!span_is_empty(line) && !*line.at)
		line.at++;
	span_take(&line, ENCODING_UTF8_BOM);
	while (span_take_last(&line, "\r"))
		continue;
	if (!span_find(line, '\033') && !span_find(line, *NO_BREAK_SPACE)) {
		memmove(out, line.at, span_length(line));
		return out + span_length(line);
	}

	const char *opening = span_find(line, '"'), *closing = span_find_last(line, '"');
	while (!span_is_empty(line)) {
		bool quoted = opening && line.at > opening && line.at < closing;
		if (span_take(&line, NO_BREAK_SPACE))
			*out++ = ' ';
		else if (quoted || !take_colour_code(&line))
			*out++ = *line.at++;
	}
	return out;
}

void log_normalise(struct buffer *text)
{
	if (ends_lines_with_return(text))
		for (size_t i = 0; i < text->length; i++)
			if (text->data[i] == '\r' && text->data[i + 1] != '\n')
				text->data[i] = '\n';

	char *start = (char *)text->data, *out = start;
	for (struct span rest = log_span(text); !span_is_empty(rest);) {
		struct span line = span_take_until(&rest, '\n');
		out = normalise_line(line, out);
		if (line.end < rest.at)
			*out++ = '\n';
	}
	if (start)
		buffer_truncate(text, (size_t)(out - start));
}
