/*
 * Gets a class histogram or a heap dump from a JVM, through attach. These calls block, each
 * for a bounded time, and end early when `stop_fd` becomes readable.
 */
#ifndef JDIAG_COLLECTORS_HEAP_HEAP_H
#define JDIAG_COLLECTORS_HEAP_HEAP_H

#include "collectors/heap/request.h"
#include "core/model/capture.h"
#include "core/model/histogram.h"
#include "core/source.h"

struct heap_session;

/*
 * Finds out whether the request can be met, without pausing the JVM, and puts the facts in `raw`.
 * Borrows both.
 */
int heap_session_open(const struct heap_request *request, struct raw_capture *raw,
		      struct heap_session **session, struct heap_estimate *estimate,
		      struct error *err);

/* Releases the JVM, in any state, and removes all files that were created for it. */
void heap_session_cleanup(struct heap_session **session);

int heap_take_histogram(struct heap_session *session, struct histogram *histogram,
			struct error *err);

/*
 * Returns the unscrubbed dump, or NULL. The JVM may stay paused until it has all been read, and the
 * source fails unless the dump is complete. The source of a split dump has only the heap's
 * segments; the other records are written to `header_sink` while it is read.
 */
struct source *heap_begin_dump(struct heap_session *session, struct sink *header_sink,
			       struct error *err);

/* The time from the request to the JVM's answer. Call it after the source has ended. */
int64_t heap_took_ns(const struct heap_session *session);

#endif
