/*
 * Finds the virtual threads in the JDK's own record of them (JDK 21+): the hash sets of its thread
 * containers. The JVM runs on, and a collection makes every address stale. So the search goes in
 * short turns, each from the roots to the bucket that the last one had come to.
 */
#ifndef JDIAG_HOTSPOT_THREAD_CONTAINERS_H
#define JDIAG_HOTSPOT_THREAD_CONTAINERS_H

#include "hotspot/objects.h"

#define CONTAINERS_MAX_NESTING 64

/* A zeroed one may be deinitialised. */
struct containers {
	struct objects *objects;
	const struct table *platform_threads; /* struct listed_thread */
	uint64_t virtual_class, registry_class, root_class;

	/* Returns false to be asked again in the next turn. It may be told of a thread twice. */
	bool (*visit)(void *context, uint64_t thread);
	void *context;

	struct table places;
	uint64_t steps;	 /* grows as long as the search gets on */
	uint32_t missed; /* sets and buckets that were passed over */

	/* Of this turn. */
	bool is_lenient;
	int64_t until_ns;
	uint64_t heap_age;
};

/* The caller then sets `visit`. Fails if the JVM has no class of virtual threads that we know. */
bool containers_init(struct containers *containers, struct objects *objects,
		     const struct table *platform_threads);
void containers_deinit(struct containers *containers);

/*
 * Returns true once the search is complete. A turn ends at what is not as it should be, as it may
 * be only for a moment; a lenient one passes over that.
 */
bool containers_take_turn(struct containers *containers, int64_t until_ns, bool is_lenient);

/* The next turn is the first of a new search. */
void containers_rewind(struct containers *containers);

/* Whether the addresses of this turn have held until now. */
bool containers_are_fresh(const struct containers *containers);

#endif
