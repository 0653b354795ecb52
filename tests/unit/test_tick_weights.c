#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "jvmti-agent/shared/tick_weights.h"

#define MS INT64_C(1000000)
#define TICK_NS (4 * MS)
#define INTERVAL_NS (10 * MS)

struct totals {
	int64_t weight_ns;
	int samples;
};

static struct totals weigh_ticks(struct tick_weights *weights, int ticks, int64_t gap_ns)
{
	struct totals totals = {0};
	unsigned seed = 1;
	for (int i = 0; i < ticks; i++) {
		int64_t random_ns = (int64_t)(rand_r(&seed) % 10000) * INTERVAL_NS / 10000;
		int64_t weight_ns =
			tick_weights_of_tick(weights, i * gap_ns, INTERVAL_NS, random_ns, 1);
		totals.weight_ns += weight_ns;
		totals.samples += weight_ns != 0;
	}
	return totals;
}

static void rare_ticks_are_all_sampled(void **state)
{
	(void)state;
	struct tick_weights weights = {0};
	tick_weights_init(&weights, TICK_NS);
	struct totals totals = weigh_ticks(&weights, 1000, 20 * MS);
	assert_int_equal(totals.samples, 1000);
	assert_int_equal(totals.weight_ns, 1000 * TICK_NS);
}

static void the_ticks_of_64_cores_are_thinned_to_the_interval_and_keep_their_total(void **state)
{
	(void)state;
	struct tick_weights weights = {0};
	tick_weights_init(&weights, TICK_NS);
	struct totals totals = weigh_ticks(&weights, 100000, TICK_NS / 64);
	assert_in_range(totals.samples, 39000, 41500);
	assert_in_range(totals.weight_ns, 98000 * TICK_NS, 102000 * TICK_NS);
}

static void only_a_difference_beyond_chance_is_missed_time(void **state)
{
	(void)state;
	struct tick_weights weights = {0};
	tick_weights_init(&weights, TICK_NS);
	weigh_ticks(&weights, 400, 20 * MS); /* a standard deviation is 20 ticks */
	weights.difference_ns = 40 * TICK_NS;
	assert_int_equal(tick_weights_missed_ns(&weights), 0);
	weights.difference_ns = -200 * TICK_NS;
	assert_int_equal(tick_weights_missed_ns(&weights), 0);
	weights.difference_ns = 100 * TICK_NS;
	assert_in_range(tick_weights_missed_ns(&weights), 50 * TICK_NS, 60 * TICK_NS);
	weights.difference_ns = 10000 * TICK_NS;
	assert_in_range(tick_weights_missed_ns(&weights), 9980 * TICK_NS, 10000 * TICK_NS);
}

static void threads_that_start_at_a_high_rate_are_thinned_and_keep_their_number(void **state)
{
	(void)state;
	struct tick_weights weights = {0};
	tick_weights_init(&weights, TICK_NS);
	int threads = 0, timers = 0;
	unsigned seed = 1;
	for (int i = 0; i < 200000; i++) {
		int weight = tick_weights_of_thread(&weights, i * MS / 20, (uint64_t)rand_r(&seed));
		assert_true(i >= 1000 || weight == 1);
		threads += weight;
		timers += weight != 0;
	}
	assert_in_range(threads, 195000, 205000);
	assert_in_range(timers, 30000, 40000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rare_ticks_are_all_sampled),
		cmocka_unit_test(
			the_ticks_of_64_cores_are_thinned_to_the_interval_and_keep_their_total),
		cmocka_unit_test(only_a_difference_beyond_chance_is_missed_time),
		cmocka_unit_test(
			threads_that_start_at_a_high_rate_are_thinned_and_keep_their_number),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
