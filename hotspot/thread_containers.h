/*
 * Finds all virtual threads (JDK 21+) by reading the ConcurrentHashMaps of the JDK's
 * ThreadContainers. The JVM keeps running, and a garbage collection makes every address stale. So
 * the search runs in short time slices. Each slice starts again from the roots, and resumes each
 * set at the bucket that the previous slice had reached.
 */
#ifndef JDIAG_HOTSPOT_THREAD_CONTAINERS_H
#define JDIAG_HOTSPOT_THREAD_CONTAINERS_H

#include "hotspot/objects.h"

#define THREAD_CONTAINERS_MAX_NESTING 64

/* The pointers are borrowed. thread_containers_deinit accepts a zeroed struct. */
struct thread_containers {
	struct objects *objects;
	const struct table *platform_threads; /* struct listed_thread */
	uint64_t virtual_class, registry_class, root_class;

	/*
	 * Called for each virtual thread, possibly twice. If it returns false, the slice ends, and
	 * the next slice calls it again for that thread.
	 */
	bool (*visit)(void *context, uint64_t thread);
	void *context;

	struct table saved_progress;
	uint64_t progress; /* increases whenever the search advances */
	uint32_t skipped;  /* sets and buckets that were unreadable or nested too deeply */

	/* For the current slice. */
	bool skips_unreadable;
	int64_t until_ns;
	uint64_t gc_epoch;
};

/* The caller must then set `visit`. Fails if the JDK's classes lack the expected fields. */
bool thread_containers_init(struct thread_containers *containers, struct objects *objects,
			    const struct table *platform_threads);
void thread_containers_deinit(struct thread_containers *containers);

/*
 * Runs one slice, and returns true once the search is complete. Unreadable data may be only
 * temporary, so it ends the slice, unless `skips_unreadable` is set.
 */
bool thread_containers_scan(struct thread_containers *containers, int64_t until_ns,
			    bool skips_unreadable);

/* Makes the next slice begin a new search. */
void thread_containers_restart(struct thread_containers *containers);

/* Whether the addresses that were read in this slice are still valid. */
bool thread_containers_addresses_valid(const struct thread_containers *containers);

#endif
