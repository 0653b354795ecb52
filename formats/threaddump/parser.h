/*
 * The line-by-line parser of text thread dumps. It ignores indentation and the style of line ends.
 * The caller, parse.c or search.c, finds where each dump begins.
 */
#ifndef JDIAG_FORMATS_THREADDUMP_PARSER_H
#define JDIAG_FORMATS_THREADDUMP_PARSER_H

#include "formats/threaddump/entry.h"
#include "formats/threaddump/thread_names.h"

enum section {
	SECTION_PREAMBLE, /* before the first thread */
	SECTION_THREADS,
	SECTION_TRAILER, /* from the count of JNI references or a deadlock report */
};

/* It is large, so allocate it. Set the first five fields, and zero the rest. */
struct parser {
	struct model *model;
	struct span rest;
	int64_t time_ns;
	struct thread_check *check;
	bool is_imported; /* the text is an imported file, and may be a log */

	struct dump *dump;   /* NULL outside a dump, and past the limit of dumps */
	struct dump pending; /* an imported dump, until its first thread is found */
	enum section section;
	bool in_report; /* a deadlock report has begun, and its closing count has not come */
	struct thread_names names;
	struct table thread_index; /* for deadlock_report_parse */
	struct entry_reader entries;
};

/* Also finishes the previous dump. */
void parser_begin_dump(struct parser *parser, struct span description, int64_t local_seconds);

/* Also frees what the parser holds. Does nothing outside a dump. */
void parser_finish_dump(struct parser *parser);

/* Drops what the parser has borrowed from the text so far, so that the caller can replace it. */
void parser_release_text(struct parser *parser);

/* These two take the line just before `rest`, and return whether it belongs to the dump. */

/* `quote` opens the thread's name. Fails if the name has no end. */
bool parser_read_header(struct parser *parser, struct span line, const char *quote);

/* Any other line. */
bool parser_read_line(struct parser *parser, struct span line);

#endif
