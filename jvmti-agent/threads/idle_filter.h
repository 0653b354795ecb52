/*
 * Spares the wall-clock sampler a system call for each of thousands of idle threads. A sleeper is a
 * Java thread that has not run since its first sample. The process's CPU time, less that of all
 * other threads, is a sum that stays the same to the nanosecond until a sleeper runs; only then are
 * their clocks read. All of this is the naming thread's.
 */
#ifndef JDIAG_JVMTI_AGENT_THREADS_IDLE_FILTER_H
#define JDIAG_JVMTI_AGENT_THREADS_IDLE_FILTER_H

#include "jvmti-agent/threads/thread_table.h"

#define SLEEPERS_GROUP 64

struct sleepers {
	uint64_t groups[THREADS_MAX / SLEEPERS_GROUP]; /* a bit for each slot */
	uint32_t count;
	int64_t sum_ns;		/* at the last weighing */
	int64_t unexplained_ns; /* what it has grown by, and no thread has been found for */
	uint32_t misses;	/* rounds since the sum last stayed the same */
	int timer;
	bool has_timer;
};

/* At the start of each round. */
void sleepers_weigh(struct sleepers *sleepers, const struct threads *threads);

/* Those of the SLEEPERS_GROUP slots from `first` whose threads have certainly not run. */
uint64_t sleepers_among(const struct sleepers *sleepers, uint32_t first);

void sleepers_add(struct sleepers *sleepers, uint32_t index, int64_t cpu_ns);

/* The slot's thread, a sleeper or not, has run from one reading of its clock to another. */
void sleepers_note_run(struct sleepers *sleepers, uint32_t index, int64_t from_ns, int64_t to_ns);

/* May be called again. */
void sleepers_end(struct sleepers *sleepers);

#endif
