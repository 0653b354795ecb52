/*
 * Spares the wall-clock sampler a system call for each of thousands of idle threads. A sleeper is a
 * Java thread that has not run since its first sample. The process's CPU time, less that of all
 * other threads, is a sum that stays the same to the nanosecond until a sleeper runs; only then are
 * their clocks read. All of this is the naming thread's.
 */
#ifndef JDIAG_JVMTI_AGENT_THREADS_IDLE_FILTER_H
#define JDIAG_JVMTI_AGENT_THREADS_IDLE_FILTER_H

#include "jvmti-agent/shared/thread_slots.h"

#define IDLE_FILTER_GROUP 64

struct idle_filter;

struct idle_filter *idle_filter_create(void); /* NULL on failure */
void idle_filter_destroy(struct idle_filter *idle_filter);

/* At the start of each round. */
void idle_filter_begin_round(struct idle_filter *idle_filter, const struct thread_table *threads);

/* Those of the IDLE_FILTER_GROUP slots from `first` whose threads have certainly not run. */
uint64_t idle_filter_unchanged(const struct idle_filter *idle_filter, uint32_t first);

void idle_filter_add(struct idle_filter *idle_filter, uint32_t index, int64_t cpu_ns);

/* The slot's thread, a sleeper or not, has run from one reading of its clock to another. */
void idle_filter_remove(struct idle_filter *idle_filter, uint32_t index, int64_t from_ns,
			int64_t to_ns);

/* May be called again. */
void idle_filter_end(struct idle_filter *idle_filter);

#endif
