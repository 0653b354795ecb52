/*
 * Finds where a thread's name ends. HotSpot prints names without escaping, so a name with line
 * breaks can contain text that looks like frames, locks or whole threads. If it were parsed that
 * way, it would be stored as class and method names, which are not redacted. So any ambiguous text
 * is read as part of the name.
 *
 * A header ending is the closing quote and the fields that follow a name.
 *
 * From JDK 10, a dump starts with a list of the addresses of its Java threads, and only a header
 * with one of those addresses can end a name. Without that list, a name extends to the last header
 * ending before the next thread begins. It extends further in two cases: if the caller's check
 * rejects that header, or if the name has a line break or a quote and a header ending with no
 * opening quote follows. In the second case the name contains a whole dump.
 */
#ifndef JDIAG_FORMATS_THREADDUMP_THREAD_NAMES_H
#define JDIAG_FORMATS_THREADDUMP_THREAD_NAMES_H

#include "formats/threaddump/lines.h"
#include "formats/threaddump/threaddump.h"

#define NAMES_MAX_MULTILINE 16384
#define NAMES_MAX_BANNERS 4		   /* within one name */
#define NAMES_MAX_EMBEDDED_BYTES (1 << 20) /* of a dump within a name */

/* Belongs to one dump, and borrows from its text. */
struct thread_names {
	struct table addresses;	    /* from the list; each is marked when its thread is read */
	uint32_t unseen_count;	    /* how many are not yet marked */
	struct table multiline;	    /* struct span: the names that have line breaks */
	struct thread_check *check; /* or NULL */
	const char *checked_until;  /* every header ending before this has an opening quote */
	bool spaced;		    /* threads have blank lines between them */
	bool escaped;		    /* jdiag printed this dump, and wrote escapes in names */
	bool lacks_threads;	    /* some listed threads were not found */
	bool is_imported;	    /* the text may be a log's, with headers of any dialect */
	bool plain;		    /* ...and this dump is of the plain dialect */
};

void thread_names_init(struct thread_names *names);
void thread_names_deinit(struct thread_names *names);

/* If the line is part of the address list, records its addresses and returns true. */
bool thread_names_read_addresses(struct thread_names *names, struct span line);

/* For an imported dump: sets `spaced` from the layout of most of the first threads in `rest`. */
void thread_names_detect_spacing(struct thread_names *names, struct span rest);

/*
 * `rest` begins after an opening quote. Steps over the name and the rest of its header. In a log,
 * that quote may belong to an unrelated line, and then the name starts later.
 */
bool thread_names_take_header(struct thread_names *names, struct span *rest, struct span *name,
			      struct header *header);

/*
 * The same for a name in a deadlock report, which `closing` follows at the end of a line.
 * Fails if there were too many names with line breaks to be sure.
 */
bool thread_names_take_in_report(const struct thread_names *names, struct span *rest,
				 const char *closing, struct span *name);

string_id thread_names_intern(const struct thread_names *names, struct model *model,
			      struct span name);

/* Whether a printed dump must announce its escapes, because this name has some. */
bool thread_name_needs_escapes(const char *name);

/* Appends the name in its quotes. */
void thread_name_print(const char *name, bool escaped, struct buffer *out);

#endif
