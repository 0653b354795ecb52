/*
 * Reads HotSpot's counts of OutOfMemoryErrors, of collections and of ZGC's allocation stalls.
 * VMStructs describes none of them, so they need libjvm's symbols.
 */
#ifndef JDIAG_HOTSPOT_MEMORY_EVENTS_H
#define JDIAG_HOTSPOT_MEMORY_EVENTS_H

#include "proc/elf/libraries.h"

/* A zeroed one knows nothing. */
struct memory_events {
	const struct memory *memory;
	uint64_t heap_errors_at, metaspace_errors_at, class_space_errors_at;
	uint64_t gc_id_at;

	uint64_t stalls_at, stalls_stride; /* a counter for each CPU */
	uint32_t cpus;
	int64_t last_stalls;
};

void memory_events_init(struct memory_events *events, struct libraries *libraries,
			struct library *libjvm, bool has_zgc);

/*
 * The errors that HotSpot has thrown; -1 if they are not known. One that Java code throws, as for
 * direct buffers, is not counted. HotSpot counts the first errors of metaspace among the others.
 */
int64_t memory_events_metaspace_errors(const struct memory_events *events);
int64_t memory_events_other_errors(const struct memory_events *events);

/* The next id of a collection, as in the GC log; -1 if it is not known. */
int64_t memory_events_collections(const struct memory_events *events);

/*
 * The stalls since the last call; -1 if they are not known. ZGC resets its counters each second, so
 * those between the last call and a reset are missed.
 */
int64_t memory_events_new_stalls(struct memory_events *events);

#endif
