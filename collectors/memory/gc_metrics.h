/*
 * Records what the garbage collector did since the last reading of the JVM's counters: collections
 * by kind and cause, the longest pause, stalls, what survived, and OutOfMemoryErrors. The counters
 * have totals, and details of only the last collection.
 */
#ifndef JDIAG_COLLECTORS_MEMORY_GC_METRICS_H
#define JDIAG_COLLECTORS_MEMORY_GC_METRICS_H

#include "collectors/session/session.h"
#include "hotspot/memory_events.h"

#define GC_PAUSE_KINDS 3 /* sun.gc.collector.0 to 2 */
#define GC_CAUSES (METRIC_CAUSE_OTHER - METRIC_CAUSE_ALLOCATION + 1)

struct gc_pauses {
	int64_t count; /* that have ended; -1 if there is no such counter */
	int64_t time_ns;
};

/* Begin with a zeroed one. */
struct gc_metrics {
	const struct gc_kind *kind; /* NULL before the first reading */
	const struct hotspot *vm;   /* NULL while the memory cannot be read */
	struct memory_events events;
	bool counts_cycles; /* by the JVM's own number, not by the pauses */

	bool has_reading;
	int64_t reading_ns;
	struct gc_pauses pauses[GC_PAUSE_KINDS];
	int64_t collections;
	int64_t unrecorded; /* collections since the heap's use was last recorded */
	int64_t cycles, stalls;
	int64_t causes[GC_CAUSES];
};

/* The counters must have just been refreshed. */
void gc_metrics_read(struct gc_metrics *gc, struct capture_session *session, int64_t time_ns);

/* The group of one of HotSpot's names for a cause. */
enum metric_id gc_metrics_cause(const char *name, bool is_concurrent);

#endif
