/*
 * Writes the records that several kinds of thread produce. Safe in a signal handler. The functions
 * that return bool return false if the ring is full.
 */
#ifndef JDIAG_JVMTI_AGENT_SHARED_EMIT_H
#define JDIAG_JVMTI_AGENT_SHARED_EMIT_H

#include "jvmti-agent/shared/agent.h"

/* Nanoseconds since the capture started, and 0 before that. */
int64_t agent_time_ns(const struct agent_session *session);

/* The two halves of the product, combined. Each bit of the result depends on all of both. */
static inline uint64_t agent_multiply_and_fold(uint64_t one, uint64_t other)
{
	unsigned __int128 product = (unsigned __int128)one * other;
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* A random number, uniform in [0, bound). */
uint64_t agent_random(struct agent_session *session, uint64_t bound);

/* `sample` gives the length of each array. A sample that does not fit is counted as lost. */
bool emit_sample(struct agent_session *session, const struct record_sample *sample,
		 const void *frames, const char *subject, const void *stack);

bool emit_marker(struct agent_session *session, enum record_type type, int64_t time_ns,
		 uint64_t key);

/* Asks the worker to read the name of a thread that has just been sampled. */
void emit_name_request(struct agent_session *session, struct thread_slot *slot, int64_t time_ns);

#endif
