/*
 * Wraps text to the report's width, and escapes control characters. Width is counted in bytes,
 * which is safe because no character has more columns than bytes.
 */
#ifndef JDIAG_REPORT_TEXT_PARAGRAPH_H
#define JDIAG_REPORT_TEXT_PARAGRAPH_H

#include "core/buffer.h"

#define PARAGRAPH_COLUMNS 100

struct paragraph {
	struct buffer *out;
	size_t line_start;
	size_t indent; /* of the lines after the first */
	bool line_has_text;
};

/* Starts a line with `lead`, which is not escaped. Later lines are indented by its length. */
PRINTF_LIKE(2) struct paragraph paragraph_begin(struct buffer *out, const char *lead, ...);

/* Adds a space and a piece of text that is never split. A piece longer than a line is truncated. */
PRINTF_LIKE(2) void paragraph_add(struct paragraph *paragraph, const char *format, ...);

/* Adds right-aligned text, which is not escaped. */
void paragraph_add_at_right(struct paragraph *paragraph, const char *text);

/* Adds each word as a piece. */
void paragraph_add_words(struct paragraph *paragraph, const char *text);

/* Starts a new line, unless the current one is empty. */
void paragraph_break(struct paragraph *paragraph);

void paragraph_end(struct paragraph *paragraph);

#endif
