/* Parses thread entries into the model. An entry is all the lines about one thread. */
#ifndef JDIAG_FORMATS_THREADDUMP_ENTRY_H
#define JDIAG_FORMATS_THREADDUMP_ENTRY_H

#include "formats/threaddump/lines.h"
#include "formats/threaddump/lock_holders.h"
#include "formats/threaddump/stack_parser.h"

#define ENTRY_MAX_OWNER_BYTES 16384 /* of an owner's name that has line breaks */

/* The state of the current entry. */
struct entry {
	struct dump_thread *thread; /* NULL between entries */
	enum dialect dialect;
	bool in_mounted_stack;
	bool in_synchronizers;
	bool after_blank;  /* a blank line has come since its last line */
	bool stack_closed; /* further frames are not this thread's */
	uint64_t awaited;  /* the object, once its wait has been read; not for HotSpot's dialect */
	uint64_t owner_java_id;
	uint32_t stack_number; /* that the stack being read is given, or 0 */
	stack_id same_stack;   /* an earlier stack that takes the place of frames, or 0 */
};

struct entry_reader {
	struct model *model;
	struct entry entry;
	struct lock_holders holders;
	bool has_unterminated_owner;  /* if set, later owner names are read from one line only */
	struct table numbered_stacks; /* those that threaddump_print_compact gave a number */
	struct stack_parser stack;
};

/* Call these at the start and at the end of each dump. */
void entry_reader_init(struct entry_reader *reader, struct model *model);
void entry_reader_deinit(struct entry_reader *reader);

/* `rest` is the text after the header. This and the next step over any further lines they need. */
void entry_begin(struct entry_reader *reader, struct dump *dump, string_id name,
		 const struct header *header, struct span *rest);

/* Returns whether the line belongs to the entry. */
bool entry_read_line(struct entry_reader *reader, struct span line, struct span *rest);

/*
 * Call this for a log line inside a dump. If it starts an exception, skips the stack trace and
 * returns its number of lines.
 */
uint64_t entry_skip_log_lines(struct entry_reader *reader, struct span line, struct span *rest);

/* Whether the entry ends at a point where a complete entry cannot end. */
bool entry_is_unfinished(const struct entry_reader *reader, bool expects_state);

/* Does nothing between entries. */
void entry_finish(struct entry_reader *reader);

#endif
