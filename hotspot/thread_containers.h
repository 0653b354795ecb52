/*
 * Finds the virtual threads in the JDK's own record of them (JDK 21+): the hash sets of its thread
 * containers. The JVM runs on, and a collection makes every address stale. So the search goes in
 * short turns, each from the roots to the bucket that the last one had come to.
 */
#ifndef JDIAG_HOTSPOT_THREAD_CONTAINERS_H
#define JDIAG_HOTSPOT_THREAD_CONTAINERS_H

#include "hotspot/objects.h"

#define THREAD_CONTAINERS_MAX_NESTING 64

/* A zeroed one may be deinitialised. */
struct thread_containers {
	struct objects *objects;
	const struct table *platform_threads; /* struct listed_thread */
	uint64_t virtual_class, registry_class, root_class;

	/* Returns false to be asked again in the next turn. It may be told of a thread twice. */
	bool (*visit)(void *context, uint64_t thread);
	void *context;

	struct table saved_progress;
	uint64_t progress; /* grows as long as the search gets on */
	uint32_t skipped;  /* sets and buckets that were passed over */

	/* Of this turn. */
	bool skips_unreadable;
	int64_t until_ns;
	uint64_t gc_epoch;
};

/* The caller then sets `visit`. Fails if the JVM has no class of virtual threads that we know. */
bool thread_containers_init(struct thread_containers *containers, struct objects *objects,
			    const struct table *platform_threads);
void thread_containers_deinit(struct thread_containers *containers);

/*
 * Returns true once the search is complete. A turn ends at what is not as it should be, as it may
 * be only for a moment; a lenient one passes over that.
 */
bool thread_containers_scan(struct thread_containers *containers, int64_t until_ns,
			    bool skips_unreadable);

/* The next turn is the first of a new search. */
void thread_containers_restart(struct thread_containers *containers);

/* Whether the addresses of this turn have held until now. */
bool thread_containers_addresses_valid(const struct thread_containers *containers);

#endif
