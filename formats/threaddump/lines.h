/*
 * Parsers and printers for each kind of line in a thread entry. The parser and the printer of one
 * kind are in the same file. A parser takes a trimmed line, and stores nothing if it rejects the
 * line.
 */
#ifndef JDIAG_FORMATS_THREADDUMP_LINES_H
#define JDIAG_FORMATS_THREADDUMP_LINES_H

#include "core/model/model.h"
#include "core/span.h"

/* The wording that the parser and the printer share. */
#define TEXT_BANNER "Full thread dump"
#define TEXT_JDK_VERSION "JDK version: " /* follows the banner, from JDK 26 */
#define TEXT_ADDRESSES "Threads class SMR info:"
#define TEXT_STATE "java.lang.Thread.State: "
#define TEXT_CARRYING "Carrying virtual thread #"
#define TEXT_MOUNTED "Mounted virtual thread #"
#define TEXT_IDLE_COMPILER "No compile task"
#define TEXT_SYNCHRONIZERS "Locked ownable synchronizers:"
#define TEXT_NO_SYNCHRONIZERS "- None"
#define TEXT_JNI "JNI global "
#define TEXT_DEADLOCK "Found one Java-level deadlock:"
#define TEXT_DEADLOCK_STACKS "Java stack information for the threads listed above:"
#define TEXT_WAIT_MONITOR "waiting to lock monitor "
#define TEXT_WAIT_RAW_MONITOR "waiting to lock JVM TI raw monitor "
#define TEXT_WAIT_SYNCHRONIZER "waiting for ownable synchronizer "
#define TEXT_IN_JNI "in JNI, "
#define TEXT_HELD_BY "which is held by "
#define TEXT_UNKNOWN_HOLDER "UNKNOWN_owner_addr="
/* Lines that only jdiag writes. */
#define TEXT_ESCAPES "Thread names are written with the escapes \\n, \\uXXXX and \\\\."
#define TEXT_SHARED_STACKS "A stack that several threads have is written once, and has a number."
#define TEXT_STACK "[stack "		  /* "[stack 7, of 200 threads]" precedes its frames */
#define TEXT_SAME_STACK "[same as stack " /* "[same as stack 7]" replaces them */
#define TEXT_IN_FRAME "[in frame "	  /* "[in frame 3]" precedes a lock; the top frame is 1 */
#define TEXT_WITHHELD "Lines withheld because they did not parse: "
#define TEXT_CUT_OFF "This dump was cut off, and the rest of it is missing."

/* Hexadecimal, with or without "0x". */
static inline bool take_address(struct span *text, uint64_t *address)
{
	span_take(text, "0x");
	return span_take_number(text, 16, address);
}

static inline struct span peek_line(struct span rest)
{
	return span_take_line(&rest);
}

/* The format of a thread entry, by the tool that wrote it. */
enum dialect {
	DIALECT_HOTSPOT,
	DIALECT_JMX,   /* Java code, from a ThreadInfo: its toString, Spring Actuator, VisualVM */
	DIALECT_PLAIN, /* Thread.dump_to_file */
};

#define HEADER_MAX_QUOTES_BEFORE 8 /* in the prefix that a log gives its line */

/* What follows the name in a thread's first line. */
struct header {
	enum dialect dialect;
	const char *quote;	   /* the one that ends the name */
	struct dump_thread thread; /* its numbers and flags */
	struct span status;
	uint32_t nid;
	uint32_t format_flags; /* enum dump_flag */
	bool incomplete;       /* a part of the line was not understood */
	bool has_nid;
	bool is_bare;	     /* recognised only by the state line after it */
	struct span awaited; /* JMX: the lock, as "java.lang.Object@4755e56e" */
	struct span owner;   /* JMX: the line from "owned by" on */
};

/* Parses the part of a HotSpot header after the name. False if the line does not end in one. */
bool header_parse(struct span line, struct header *header);

/* The same for imported text, which may be a log. It also accepts the JMX dialect. */
bool header_parse_imported(struct span line, struct header *header);

/* The same for the plain dialect, in which the id comes before the name. */
bool header_parse_plain(struct span line, struct header *header);

/* Where `#7 ` begins, if it comes just before this quote of the line. */
const char *header_find_plain_id(struct span line, const char *quote, uint64_t *java_id);

/* Recognises a quoted name that is a header only because a state line follows it. */
bool header_parse_bare(struct span line, struct span following, struct header *header);

/* Whether a whole header of any dialect ends the line. */
bool header_find(struct span line, struct span following, struct header *header);

/* Whether the line looks like one of those that follow a header: a state, a frame or a lock. */
bool line_is_of_an_entry(struct span line);

/* Appends all that follows the closing quote, and the line's end. */
void header_print(const struct model *model, const struct dump *dump,
		  const struct dump_thread *thread, struct buffer *out);

/* "java.lang.Thread.State: WAITING (parking)" */
bool state_parse(struct model *model, struct span line, struct dump_thread *thread);
void state_print(const struct model *model, const struct dump_thread *thread, struct buffer *out);

/* "Compiling:  812 %     4       pkg.Class::method @ 7 (52 bytes)" */
bool compile_task_parse(struct model *model, struct span line, struct dump_compile_task *task);
void compile_task_print(const struct model *model, const struct dump_compile_task *task,
			struct buffer *out);

/* "- locked <0x00000000ffd18808> (a java.lang.Object)"; leaves `depth` and `mounted` alone. */
bool lock_parse(struct model *model, struct span line, struct dump_lock *lock);
/* The same in the other dialects. Leaves in `line` what follows the object, such as its owner. */
bool lock_take_java_style(struct model *model, struct span *line, struct dump_lock *lock);
/* "java.lang.Object@4755e56e", whose hash stands in for an address. */
bool lock_parse_identity(struct model *model, struct span text, struct dump_lock *lock);
void lock_print(const struct model *model, const struct dump_lock *lock, struct buffer *out);

/* `text` is "pkg.Class.method(Class.java:7)", with a module in either place. 0 if it is not. */
frame_id frame_parse(struct model *model, struct span text);
void frame_print(const struct model *model, frame_id id, struct buffer *out);

#endif
