/*
 * Builds a thread dump from threads and locks in any order. The model needs each thread's locks
 * right after the thread, but a lock's holder is often found through a thread that waits for it.
 */
#ifndef JDIAG_COLLECTORS_SESSION_DUMP_BUILDER_H
#define JDIAG_COLLECTORS_SESSION_DUMP_BUILDER_H

#include "collectors/session/session.h"

#define DEPTH_UNKNOWN STACK_MAX_DEPTH

struct dump_builder {
	struct table threads;
	struct table locks;

	/* May be NULL. If it rejects an edge of a deadlock, the holder's lock is dropped. */
	bool (*confirm)(void *context, const struct dump_thread *waiter,
			const struct dump_thread *holder);
	void *context;
};

void dump_builder_init(struct dump_builder *builder);
void dump_builder_deinit(struct dump_builder *builder);

void dump_builder_add_thread(struct dump_builder *builder, const struct dump_thread *thread);
struct dump_thread *dump_builder_last_thread(const struct dump_builder *builder);

/* Ignores a repeat of the same thread, object and kind. */
void dump_builder_add_lock(struct dump_builder *builder, uint64_t java_id,
			   const struct dump_lock *lock);

/* Adds the dump to the model, with its deadlocks, and deinitialises the builder. */
void dump_builder_commit(struct dump_builder *builder, struct capture_session *session);

/* From JVMTI's state bits, which are also those of java.lang.Thread's own field. */
enum thread_state thread_state_from_jvmti(uint32_t bits);

#endif
