/*
 * Takes off what editors, terminals, loggers and container runtimes wrap around a program's
 * output. All of this works on UTF-8.
 */
#ifndef JDIAG_FORMATS_LOG_LOG_H
#define JDIAG_FORMATS_LOG_LOG_H

#include "core/buffer.h"
#include "core/span.h"
#include "core/table.h"

#define LOG_MAX_SOURCES 1000
#define AUTO_LOG_SOURCES __attribute__((cleanup(log_sources_deinit)))

static inline struct span log_span(const struct buffer *text)
{
	return span_over(buffer_text(text), text->length);
}

/*
 * In place: ends each line with \n alone, makes no-break spaces plain, and removes colour codes
 * outside quotes, and byte order marks and NULs from the starts of lines.
 */
void log_normalise(struct buffer *text);

/*
 * If a container's records (CRI, or one JSON object a line) hold the output, replaces each with
 * its text, after a prefix that stands for its stream. Lines that were split are joined.
 */
int log_unwrap_records(struct buffer *text, struct error *err);

/* The output of each program or stream that wrote a thread dump with a prefix on every line. */
struct log_sources {
	struct table sources;
	struct buffer others; /* the lines that are no such source's */
	struct span whole;
};

/* Borrows the text. */
int log_sources_init(struct log_sources *sources, struct span text, struct error *err);
void log_sources_deinit(struct log_sources *sources);

/* At least 1: the first is all the lines that have none of the prefixes. */
uint32_t log_source_count(const struct log_sources *sources);

/* Its lines, without their prefix. */
struct span log_source_text(const struct log_sources *sources, uint32_t index);

#endif
