/*
 * Recognises a stack that the CLI has already got, so that it is neither sent nor walked again.
 *
 * The hash covers each word that points into the code cache, with its position, and the method and
 * bytecode position of each interpreted frame. Those determine the Java frames. This is no
 * unwinding: it reads only the bytes that it is given, and follows no pointer. An old return
 * address in an unused slot gives one stack several hashes, which costs only time.
 *
 * Code can be freed and its address used again, so a hash is valid for one period. Safe in a signal
 * handler and on any thread.
 */
#ifndef JDIAG_JVMTI_AGENT_SHARED_STACK_HASH_H
#define JDIAG_JVMTI_AGENT_SHARED_STACK_HASH_H

#include "jvmti-agent/shared/agent.h"

/*
 * The hash of the sample's stack from its anchor on, for its events, state and time. `stack` has
 * the bytes at the sample's stack_address. Returns 0 if the stack must be sent in any case.
 */
uint64_t stack_hash_of(const struct agent_session *session, const struct record_sample *sample,
		       const void *stack);

/* `wall_slot` is the thread's slot for the worker's wall-clock samples, and otherwise NULL. */
bool stack_hash_was_sent(const struct agent_session *session, const struct thread_slot *wall_slot,
			 uint64_t hash);

/* Like emit_sample, but leaves out the stack if one with the sample's stack_hash was sent. A sample
 * with registers has native frames, which the hash does not cover, so it is sent whole. */
bool stack_hash_emit(struct agent_session *session, const struct thread_slot *wall_slot,
		     struct record_sample *sample, const void *frames, const char *subject,
		     const void *stack);

#endif
