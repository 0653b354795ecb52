/*
 * Reads the text of one dump after another, line by line. Indentation and line ends mean nothing
 * here. Finding where a dump begins is left to the caller: parse.c or search.c.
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

/* Large, so allocate it; zeroed but for `model`, `rest`, `time_ns`, `check` and `is_imported`. */
struct parser {
	struct model *model;
	struct span rest;
	int64_t time_ns;
	struct thread_check *check;
	bool is_imported; /* the text was made elsewhere, and may be a log */

	struct dump *dump;   /* NULL outside a dump, and past the limit of dumps */
	struct dump pending; /* a foreign dump, until a thread shows that it is one */
	enum section section;
	bool in_report; /* a deadlock report has begun, and its closing count has not come */
	struct thread_names names;
	struct table thread_index; /* for deadlock_report_parse */
	struct entry_reader entries;
};

/* Finishes the dump before. */
void parser_begin_dump(struct parser *parser, struct span description, int64_t local_seconds);

/* Also frees what the parser holds. Does nothing outside a dump. */
void parser_finish_dump(struct parser *parser);

/* These two take the line before `rest`, within a dump, and tell whether it was the dump's. */

/* `quote` opens the thread's name. Fails if the name has no end. */
bool parser_read_header(struct parser *parser, struct span line, const char *quote);

/* Any other line. */
bool parser_read_line(struct parser *parser, struct span line);

#endif
