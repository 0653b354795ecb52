/*
 * CPU sampling of threads that run in short bursts, or do not live long.
 *
 * The kernel looks at a thread's CPU timer only at a scheduler tick, and only if the thread is
 * running then. A timer that expires in a short burst is noticed many bursts later, or never. But
 * the ticks themselves are a fair sample of all CPU time. So a thread's timer first fires at every
 * tick, and each such sample weighs one tick. After a few, the timer changes to the usual interval.
 *
 * Chance makes these weights too low for some threads and too high for others. This adds up
 * the differences from the threads' clocks, to notice work that avoids the ticks. Safe in a signal
 * handler and on any thread.
 */
#ifndef JDIAG_JVMTI_AGENT_SHARED_TICK_WEIGHTS_H
#define JDIAG_JVMTI_AGENT_SHARED_TICK_WEIGHTS_H

#include <stdatomic.h>
#include <stdint.h>

#define TICKS_PER_THREAD 8

struct tick_weights {
	int64_t tick_ns;
	_Atomic int64_t difference_ns; /* the threads' clocks minus the weights */
	_Atomic int64_t variance_us2;  /* of the sum of the weights */
	_Atomic int64_t next_start_ns; /* limits the rate at which every new thread gets a timer */
	_Atomic int64_t next_free_ns;  /* limits the rate at which every tick is sampled */
};

/* `weights` must be zeroed. */
void tick_weights_init(struct tick_weights *weights, int64_t tick_ns);

/*
 * The weight of a sample at this tick, or 0 to take none. Once the process has as many of these
 * samples as one busy thread would have at `interval_ns`, ticks are thinned to that interval.
 * `random_ns` is uniform below `interval_ns`. The thread stands for `threads` threads.
 */
int64_t tick_weights_of_tick(struct tick_weights *weights, int64_t time_ns, int64_t interval_ns,
			     int64_t random_ns, int64_t threads);

/*
 * For how many threads a thread that starts now stands at first. A timer costs a tenth of a short
 * thread's life, so if threads start at a high rate, most get 0, and no timer unless they stay.
 */
uint8_t tick_weights_of_thread(struct tick_weights *weights, int64_t time_ns, uint64_t random);

/* The CPU time that has no samples, without the part that chance can explain. */
int64_t tick_weights_missed_ns(const struct tick_weights *weights);

#endif
