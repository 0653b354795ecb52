#include "report/json/writer.h"

#include <math.h>
#include <string.h>

#include "core/clock.h"

#define FLAGS (JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))

json_t *writer_rounded(double number)
{
	return json_real(round(number * 1000) / 1000);
}

int writer_append(const struct writer *writer, const json_t *root, struct buffer *out,
		  struct error *err)
{
	if (writer->failed ||
	    json_dump_callback(root, buffer_append_callback, out, FLAGS | JSON_INDENT(2)) < 0)
		return error_no_memory(err);
	buffer_append_byte(out, '\n');
	return buffer_check(out, err);
}

static int append_inert_piece(const char *piece, size_t length, void *out)
{
	for (const char *bracket; (bracket = memchr(piece, '<', length)); piece = bracket + 1) {
		buffer_append(out, piece, (size_t)(bracket - piece));
		buffer_append_text(out, "\\u003c");
		length -= (size_t)(bracket - piece) + 1;
	}
	return buffer_append_callback(piece, length, out);
}

int writer_append_for_page(const struct writer *writer, const json_t *root, struct buffer *out,
			   struct error *err)
{
	if (writer->failed ||
	    json_dump_callback(root, append_inert_piece, out, FLAGS | JSON_COMPACT) < 0)
		return error_no_memory(err);
	return buffer_check(out, err);
}

json_t *writer_date(int64_t unix_ns)
{
	char text[CLOCK_TEXT_BYTES];
	return json_string(clock_format_utc(unix_ns, text));
}
