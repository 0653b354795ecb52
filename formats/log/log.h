/*
 * Extracts a program's output from a log. It removes what editors, terminals, loggers and container
 * runtimes have added. All text is UTF-8.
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
 * Works in place. Converts line ends to \n and no-break spaces to spaces. Removes colour codes
 * outside quotes, and byte order marks and NULs at the start of a line.
 */
void log_normalise(struct buffer *text);

/*
 * If the text is a container log (CRI, or one JSON object per line), replaces each record with its
 * text, after a prefix that identifies its stream. Lines that the runtime split are joined.
 */
int log_unwrap_records(struct buffer *text, struct error *err);

/*
 * A log split by source. A source is a program or stream that wrote a thread dump with the same
 * prefix on every line.
 */
struct log_sources {
	struct table sources;
	struct buffer others; /* the lines that belong to no source */
	struct span whole;
};

/* Borrows the text. */
int log_sources_init(struct log_sources *sources, struct span text, struct error *err);
void log_sources_deinit(struct log_sources *sources);

/* At least 1: the first is all the lines that have none of the prefixes. */
uint32_t log_source_count(const struct log_sources *sources);

/* The lines of one source, without their prefix. */
struct span log_source_text(const struct log_sources *sources, uint32_t index);

#endif
