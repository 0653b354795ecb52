/*
 * Lets the wall-clock sampler skip idle threads without a system call for each of them.
 *
 * An idle thread is a Java thread that has not run since its first sample. The process's CPU time
 * minus that of all other threads is the sum of the idle threads' CPU time. That sum stays the
 * same, to the nanosecond, until an idle thread runs; only then are their clocks read.
 *
 * The worker uses the filter. The control thread creates and destroys it.
 */
#ifndef JDIAG_JVMTI_AGENT_THREADS_IDLE_FILTER_H
#define JDIAG_JVMTI_AGENT_THREADS_IDLE_FILTER_H

#include "jvmti-agent/shared/thread_slots.h"

#define IDLE_FILTER_GROUP 64

struct idle_filter;

struct idle_filter *idle_filter_create(void); /* NULL on failure */
void idle_filter_destroy(struct idle_filter *idle_filter);

/* Call at the start of each round of wall-clock sampling. */
void idle_filter_begin_round(struct idle_filter *idle_filter, const struct thread_table *threads);

/* A bit for each of the IDLE_FILTER_GROUP slots from `first`: set if its thread has not run. */
uint64_t idle_filter_unchanged(const struct idle_filter *idle_filter, uint32_t first);

void idle_filter_add(struct idle_filter *idle_filter, uint32_t index, int64_t cpu_ns);

/*
 * Call when a thread's CPU clock has moved from `from_ns` to `to_ns`, whether or not it was idle.
 */
void idle_filter_remove(struct idle_filter *idle_filter, uint32_t index, int64_t from_ns,
			int64_t to_ns);

/* Deletes the filter's timer. It is safe to call this more than once. */
void idle_filter_end(struct idle_filter *idle_filter);

#endif
