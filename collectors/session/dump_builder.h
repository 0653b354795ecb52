/*
 * A thread dump that we put together ourselves. Unlike the model's builder it takes a thread's
 * locks at any time, since a lock's holder is often found through a thread that waits for it.
 */
#ifndef JDIAG_COLLECTORS_SESSION_DUMP_BUILDER_H
#define JDIAG_COLLECTORS_SESSION_DUMP_BUILDER_H

#include "collectors/session/session.h"

#define DEPTH_UNKNOWN STACK_MAX_DEPTH

struct dump_builder {
	struct table threads;
	struct table locks;

	/* If set, it is asked about each step of a deadlock; where it says no, the holder loses the
	 * lock. */
	bool (*confirm)(void *context, const struct dump_thread *waiter,
			const struct dump_thread *holder);
	void *context;
};

void dump_builder_init(struct dump_builder *builder);
void dump_builder_deinit(struct dump_builder *builder);

void dump_builder_add_thread(struct dump_builder *builder, const struct dump_thread *thread);
struct dump_thread *dump_builder_last_thread(const struct dump_builder *builder);

/* Of several mentions of one object and kind for a thread, the first counts. */
void dump_builder_add_lock(struct dump_builder *builder, uint64_t java_id,
			   const struct dump_lock *lock);

/* Adds the dump to the model, with its deadlocks, and frees the draft. */
void dump_builder_commit(struct dump_builder *builder, struct capture_session *session);

/* From JVMTI's state bits, which are also those of java.lang.Thread's own field. */
enum thread_state thread_state_from_jvmti(uint32_t bits);

#endif
