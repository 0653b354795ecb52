/*
 * Dumps that Java code writes describe a wait from the waiter's side: which lock, and who owns it.
 * The model has HotSpot's way, in which each kind of wait has its verb and a holder lists its
 * locks.
 */
#ifndef JDIAG_FORMATS_THREADDUMP_OWNERS_H
#define JDIAG_FORMATS_THREADDUMP_OWNERS_H

#include "core/model/model.h"

/* Belongs to one dump. */
struct owners {
	struct table claims;  /* that a thread holds a lock */
	struct table holders; /* the threads that have claims */
};

void owners_init(struct owners *owners);
void owners_deinit(struct owners *owners);

/*
 * Gives a thread the status and the kind of wait that HotSpot would, from its state and stack.
 * Returns the lock that it waits for or in, or NULL.
 */
const struct dump_lock *owners_settle_wait(struct model *model, struct dump_thread *thread);

/* Notes who owns a lock that some thread waits for. */
void owners_claim(struct owners *owners, uint64_t java_id, const struct dump_lock *awaited);

/* Both, for a thread whose locks are complete. `owner_java_id` may be 0. */
void owners_settle_thread(struct owners *owners, struct model *model, struct dump_thread *thread,
			  uint64_t owner_java_id);

/* As model_add_dump_lock, but for any thread of the newest dump. */
void owners_add_lock(struct model *model, struct dump_thread *thread, const struct dump_lock *lock);

/* For a dump that is complete: adds to each owner the locks that it does not list itself. */
void owners_apply(struct owners *owners, struct model *model, const struct dump *dump);

#endif
