/*
 * Where a thread's name ends. HotSpot prints names as they are, so a name with line breaks can
 * hold what looks like frames, locks or whole threads. Read as such, its text would pass the gate
 * as class and method names. Whatever is in doubt is therefore read as part of a name.
 *
 * From JDK 10 a dump begins with the addresses of its Java threads, and only a header with one of
 * those can end a name. Without that list a name runs on to the last header-like ending before
 * the next thread begins. It runs further if the caller's check refuses that header, or if it has
 * a line break or a quote and an ending without a beginning follows: then it holds a whole dump.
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
	struct table addresses;	    /* of the list, each marked once its thread has been read */
	uint32_t unseen_count;	    /* how many are not yet marked */
	struct table multiline;	    /* struct span: the names that have line breaks */
	struct thread_check *check; /* or NULL */
	const char *checked_until;  /* no ending before this lacks its beginning */
	bool spaced;		    /* threads have blank lines between them */
	bool escaped;		    /* jdiag printed this dump, and wrote escapes in names */
	bool lacks_threads;	    /* some of the list were not found */
	bool is_imported;	    /* the text may be a log's, with headers of any dialect */
	bool plain;		    /* ...and this dump is of the plain dialect */
};

void thread_names_init(struct thread_names *names);
void thread_names_deinit(struct thread_names *names);

/* Whether the line is part of the block of addresses, which it then takes note of. */
bool thread_names_read_addresses(struct thread_names *names, struct span line);

/* For a foreign dump: sets `spaced` by how most of its first threads in `rest` begin. */
void thread_names_detect_spacing(struct thread_names *names, struct span rest);

/*
 * `rest` begins after an opening quote. Steps over the name and the rest of its header. In a log
 * that quote may turn out to be another line's, and the name then begins later than `rest` did.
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
