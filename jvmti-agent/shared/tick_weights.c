#include "jvmti-agent/shared/tick_weights.h"

#include <stdbool.h>

/* So many ticks in quick succession are all sampled. */
#define BURST_SAMPLES 16

/* Up to 1,000 new threads a second each get a timer. Of those beyond, one in eight does. */
#define START_GAP_NS INT64_C(1000000)
#define BURST_STARTS 1000
#define THREADS_PER_TIMER 8

/* Three standard deviations. */
#define SIGNIFICANT_VARIANCES 9

void tick_weights_init(struct tick_weights *weights, int64_t tick_ns)
{
	weights->tick_ns = tick_ns;
	weights->next_free_ns = weights->next_start_ns = INT64_MIN;
}

/* A token bucket, kept as the time of its next token. A race can only let one more through. */
static bool take_token(_Atomic int64_t *next_ns, int64_t time_ns, int64_t gap_ns, int64_t burst)
{
	int64_t free_ns = *next_ns, earliest_ns = time_ns - burst * gap_ns;
	if (free_ns <= time_ns)
		*next_ns = (free_ns > earliest_ns ? free_ns : earliest_ns) + gap_ns;
	return free_ns <= time_ns;
}

int64_t tick_weights_of_tick(struct tick_weights *weights, int64_t time_ns, int64_t interval_ns,
			     int64_t random_ns, int64_t threads)
{
	int64_t weight_ns = weights->tick_ns * threads;
	if (!take_token(&weights->next_free_ns, time_ns, interval_ns, BURST_SAMPLES) &&
	    interval_ns > weight_ns)
		weight_ns = random_ns < weight_ns ? interval_ns : 0;
	weights->variance_us2 += weight_ns / 1000 * (weight_ns / 1000);
	return weight_ns;
}

uint8_t tick_weights_of_thread(struct tick_weights *weights, int64_t time_ns, uint64_t random)
{
	if (take_token(&weights->next_start_ns, time_ns, START_GAP_NS, BURST_STARTS))
		return 1;
	return random % THREADS_PER_TIMER ? 0 : THREADS_PER_TIMER;
}

int64_t tick_weights_missed_ns(const struct tick_weights *weights)
{
	/* The ticks that were expected and did not come vary too. */
	int64_t difference_ns = weights->difference_ns;
	double difference_us = (double)difference_ns / 1000;
	double variance =
		(double)weights->variance_us2 + difference_us * (double)weights->tick_ns / 1000;
	double by_chance = SIGNIFICANT_VARIANCES * variance, square = difference_us * difference_us;
	if (difference_ns <= 0 || square <= by_chance)
		return 0;

	/* A difference that is barely significant is mostly chance. A large one counts almost in
	 * full. */
	return (int64_t)((double)difference_ns * (1 - by_chance / square));
}
