/*
 * A thread dump that we put together ourselves. Unlike the model's builder it takes a thread's
 * locks at any time, since a lock's holder is often found through a thread that waits for it.
 */
#ifndef JDIAG_COLLECTORS_SESSION_DUMP_BUILDER_H
#define JDIAG_COLLECTORS_SESSION_DUMP_BUILDER_H

#include "collectors/session/session.h"

#define DEPTH_UNKNOWN STACK_MAX_DEPTH

struct drafting {
	struct table threads;
	struct table locks;

	/* If set, it is asked about each step of a deadlock; where it says no, the holder loses the
	 * lock. */
	bool (*confirm)(void *context, const struct dump_thread *waiter,
			const struct dump_thread *holder);
	void *context;
};

void drafting_init(struct drafting *drafting);
void drafting_deinit(struct drafting *drafting);

void drafting_add_thread(struct drafting *drafting, const struct dump_thread *thread);
struct dump_thread *drafting_last_thread(const struct drafting *drafting);

/* Of several mentions of one object and kind for a thread, the first counts. */
void drafting_add_lock(struct drafting *drafting, uint64_t java_id, const struct dump_lock *lock);

/* Adds the dump to the model, with its deadlocks, and frees the draft. */
void drafting_commit(struct drafting *drafting, struct run *run);

/* From JVMTI's state bits, which are also those of java.lang.Thread's own field. */
enum thread_state drafting_state(uint32_t bits);

#endif
