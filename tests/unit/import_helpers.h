/* Helpers for the tests of imported files. */
#ifndef JDIAG_TESTS_UNIT_IMPORT_HELPERS_H
#define JDIAG_TESTS_UNIT_IMPORT_HELPERS_H

#include <fcntl.h>

#include "formats/import/import.h"
#include "tests/unit/gate_helpers.h"

/* Appends a file of tests/fuzz/seeds. */
static inline const char *imported_seed(const char *name, struct buffer *text)
{
	AUTO_BUFFER struct buffer path = {0};
	buffer_printf(&path, JDIAG_SOURCE_DIR "/tests/fuzz/seeds/%s", name);
	AUTO_FD int fd = open(buffer_text(&path), O_RDONLY | O_CLOEXEC);
	struct error err;
	assert_int_equal(buffer_read_all(text, fd, THREADDUMP_MAX_BYTES, &err), 0);
	return buffer_text(text);
}

/* Imports one file. Returns its enum import_content, or -1. */
static inline int imported_add(struct raw_capture *raw, const void *bytes, size_t count,
			       struct error *err)
{
	AUTO_BUFFER struct buffer file = {0};
	buffer_append(&file, bytes, count);
	struct import import = {.raw = raw};
	enum import_content content;
	if (import_add(&import, &file, &content, err) < 0)
		return -1;
	import_finish(&import, err);
	return (int)content;
}

static inline struct capture *imported(const char *text, bool redact)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err = {0};
	if (imported_add(&raw, text, strlen(text), &err) <= 0)
		fail_msg("nothing was read (%s) from:\n%s", err.message, text);
	return gated(&raw, redact);
}

/* Replaces `out` with all the dumps in the text, as they are printed but for withheld lines. */
static inline const char *imported_print(const char *text, bool redact, struct buffer *out)
{
	AUTO_CAPTURE struct capture *capture = imported(text, redact);
	struct buffer_sink sink = sink_to_buffer(out);
	struct error err;
	buffer_truncate(out, 0);
	for (uint32_t i = 0; i < model_dump_count(capture_model(capture)); i++) {
		size_t start = out->length;
		assert_int_equal(threaddump_print(capture, i, &sink.sink, &err), 0);
		const char *count = strstr(buffer_text(out) + start, "Lines withheld");
		if (count)
			buffer_truncate(out, (size_t)(count - buffer_text(out)));
	}
	return buffer_text(out);
}

#endif
