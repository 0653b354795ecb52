/*
 * The Java threads that matter in one round of the holders' collector, and what each waits for.
 * Where the movers are known, a thread that waits for nothing and has not run is left out.
 */
#ifndef JDIAG_COLLECTORS_LOCK_HOLDERS_WAIT_GRAPH_H
#define JDIAG_COLLECTORS_LOCK_HOLDERS_WAIT_GRAPH_H

#include "collectors/session/session.h"
#include "hotspot/waits.h"

struct place {
	uint64_t address;
	uint32_t index; /* in both tables */
	uint32_t tid;
	struct awaited awaited;
	uint32_t walk; /* the search for a cycle that came by, from 1 */
};

struct roster {
	struct table threads; /* struct vm_thread */
	struct table places;  /* by address */
	bool has_baseline;    /* all have been read since the movers became known */

	struct table movers;  /* struct listed_thread, in the order of the observer's list */
	uint32_t picked_from; /* the count of the run's movers then */
	uint32_t comings_and_goings;
	bool had_changed;
};

void roster_init(struct roster *roster);
void roster_deinit(struct roster *roster);

/* The run's observer must be open. */
void roster_read(struct roster *roster, struct run *run, int64_t time_ns);

/* NULL if that JavaThread is not in it. */
struct place *roster_place_of(const struct roster *roster, uint64_t address);

bool roster_waits_for_lock(const struct place *place);
bool roster_has_deadlock(struct roster *roster);

#endif
