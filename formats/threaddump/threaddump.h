/*
 * Parses and prints HotSpot's text thread dumps (jstack, jcmd Thread.print). Printed text parses
 * back to the same tables. For imported files, including JSON, see search.h.
 *
 * Input is untrusted. A line that does not parse is counted in `withheld_lines` and not stored.
 */
#ifndef JDIAG_FORMATS_THREADDUMP_THREADDUMP_H
#define JDIAG_FORMATS_THREADDUMP_THREADDUMP_H

#include "core/model/capture.h"
#include "core/source.h"

#define THREADDUMP_MAX_BYTES ((size_t)512 << 20)
#define THREADDUMP_MAX_LINE_BYTES 16384			   /* a longer thread name is cut instead */
#define THREADDUMP_MAX_JSON_THREAD_BYTES ((size_t)8 << 20) /* one thread's object */
#define THREADDUMP_MAX_PRINTED_BYTES (UINT64_C(8) << 30)   /* of stacks, printed in full */

/* Whether the UTF-8 text has a dump's banner on a line of its own. */
bool threaddump_is_text(const void *text, size_t length);

/*
 * Adds each dump in the UTF-8 text to `raw`, with `time_ns` as its time. What precedes the first
 * banner is ignored. Fails with ERROR_MALFORMED if there is no banner.
 */
int threaddump_parse(const void *text, size_t length, int64_t time_ns, struct raw_capture *raw,
		     struct error *err);

/*
 * The same for text of any size that one of the functions below printed. THREADDUMP_MAX_BYTES then
 * applies to each thread, and to the deadlock reports. On failure `raw` may hold a part of the
 * dump.
 */
int threaddump_read(struct source *text, int64_t time_ns, struct raw_capture *raw,
		    struct error *err);

/* Checks a thread header against the live JVM. It is used only if the dump has no address list. */
struct thread_check {
	/* `address` is what a header gives as "tid". */
	bool (*may_be_thread)(struct thread_check *check, uint64_t address);
};

/* The same, but a header that fails the check is read as part of a name. `check` may be NULL. */
int threaddump_parse_checked(const void *text, size_t length, int64_t time_ns,
			     struct thread_check *check, struct raw_capture *raw,
			     struct error *err);

/*
 * Writes one dump as HotSpot would; `index` is below model_dump_count(). Safe for a terminal. Past
 * THREADDUMP_MAX_PRINTED_BYTES it fails with ERROR_LIMIT, before it writes anything.
 */
int threaddump_print(const struct capture *capture, uint32_t index, struct sink *sink,
		     struct error *err);

/* The same for all dumps, with one limit for their sum. `selected` is by index, or NULL for all. */
int threaddump_print_all(const struct capture *capture, const bool *selected, struct sink *sink,
			 struct error *err);

/* Writes one dump, in which a stack that several threads have appears once. Only jdiag parses it.
 */
int threaddump_print_compact(const struct capture *capture, uint32_t index, struct sink *sink,
			     struct error *err);

#endif
