/*
 * Adds held locks to the threads that hold them. A dump written by Java code describes a wait only
 * at the waiting thread: which lock, and who owns it. The model follows HotSpot, where each kind of
 * wait has its own verb and each holder lists its locks.
 */
#ifndef JDIAG_FORMATS_THREADDUMP_LOCK_HOLDERS_H
#define JDIAG_FORMATS_THREADDUMP_LOCK_HOLDERS_H

#include "core/model/model.h"

/* Belongs to one dump. */
struct lock_holders {
	struct table held_locks; /* struct held_lock */
	struct table threads;	 /* struct holder */
};

void lock_holders_init(struct lock_holders *holders);
void lock_holders_deinit(struct lock_holders *holders);

/*
 * Gives a thread the status and the kind of wait that HotSpot would, from its state and stack.
 * Returns the lock that it waits for or in, or NULL.
 */
const struct dump_lock *lock_holders_classify_wait(struct model *model, struct dump_thread *thread);

/* Records the holder of a lock that some thread waits for. */
void lock_holders_record(struct lock_holders *holders, uint64_t java_id,
			 const struct dump_lock *awaited);

/* Does both of the above, once all of a thread's locks are added. `owner_java_id` may be 0. */
void lock_holders_finish_thread(struct lock_holders *holders, struct model *model,
				struct dump_thread *thread, uint64_t owner_java_id);

/* As model_add_dump_lock, but for any thread of the newest dump. */
void lock_holders_add_lock(struct model *model, struct dump_thread *thread,
			   const struct dump_lock *lock);

/* Call this when the dump is complete. It adds to each holder the locks that it does not list. */
void lock_holders_apply(struct lock_holders *holders, struct model *model, const struct dump *dump);

#endif
