/* The choice of the allocation sampling interval, for a simulated allocator. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "jvmti-agent/shared/alloc_interval.h"
#include "jvmti-agent/shared/os.h"

#define SHORTEST (8 << 10)
#define INITIAL (512 << 10)
#define MOST_PER_SECOND 400
#define STEP_NS (10 * MILLISECOND)

struct allocator {
	struct alloc_interval interval;
	int64_t now_ns;
	int64_t unsampled_bytes;
	int64_t jvm_interval;
	bool is_over_budget;
};

static void start(struct allocator *allocator, uint32_t min_bytes)
{
	*allocator = (struct allocator){.jvm_interval = INITIAL};
	alloc_interval_init(&allocator->interval, min_bytes, INITIAL, MOST_PER_SECOND, 0);
}

/* Returns the number of samples. */
static int64_t run(struct allocator *allocator, int64_t bytes_per_second, int64_t seconds)
{
	struct alloc_interval *interval = &allocator->interval;
	int64_t samples = 0;
	for (int64_t step = 0; step < seconds * SECOND / STEP_NS; step++) {
		allocator->unsampled_bytes += bytes_per_second * STEP_NS / SECOND;
		for (; allocator->unsampled_bytes >= allocator->jvm_interval; samples++) {
			allocator->unsampled_bytes -= allocator->jvm_interval;
			if (alloc_interval_count_sample(interval,
							(uint32_t)allocator->jvm_interval))
				allocator->jvm_interval = interval->bytes;
		}
		allocator->now_ns += STEP_NS;
		if (alloc_interval_adjust(interval, allocator->is_over_budget, allocator->now_ns))
			allocator->jvm_interval = interval->bytes;
	}
	return samples;
}

static void a_slow_allocator_settles_at_50_to_200_samples_a_second(void **state)
{
	(void)state;
	for (int64_t rate = 500000; rate < 30000000; rate = rate * 3 / 2) {
		struct allocator allocator;
		start(&allocator, SHORTEST);
		run(&allocator, rate, 2);
		assert_in_range(run(&allocator, rate, 10), 490, 2000);
	}
}

static void an_idle_jvm_stops_at_the_shortest_interval(void **state)
{
	(void)state;
	struct allocator allocator;
	start(&allocator, 100000);
	run(&allocator, 0, 10);
	assert_int_equal(allocator.jvm_interval, 100000);
}

static void a_fast_allocator_has_no_more_samples_than_at_a_fixed_interval(void **state)
{
	(void)state;
	struct allocator allocator;
	start(&allocator, SHORTEST);
	assert_int_equal(run(&allocator, 100 * (int64_t)INITIAL, 10), 1000);
}

static void a_sudden_burst_costs_at_most_150_more_samples(void **state)
{
	(void)state;
	struct allocator allocator;
	start(&allocator, SHORTEST);
	run(&allocator, 0, 5);
	assert_in_range(run(&allocator, 300 * (int64_t)INITIAL, 1), 300, 450);
}

static void a_very_fast_allocator_gets_a_longer_interval_until_it_slows_down(void **state)
{
	(void)state;
	struct allocator allocator;
	start(&allocator, SHORTEST);
	run(&allocator, 4000 * (int64_t)INITIAL, 1);
	assert_in_range(run(&allocator, 4000 * (int64_t)INITIAL, 10), 3900, 4100);
	run(&allocator, 200 * (int64_t)INITIAL, 2);
	assert_int_equal(allocator.jvm_interval, INITIAL);
	assert_in_range(allocator.interval.peak_bytes, 9 * INITIAL, 11 * INITIAL);
	run(&allocator, 100000 * (int64_t)INITIAL, 1);
	assert_int_equal(allocator.jvm_interval, ALLOC_INTERVAL_MAX_BYTES);
}

static void the_interval_grows_again_while_sampling_is_over_its_budget(void **state)
{
	(void)state;
	struct allocator allocator;
	start(&allocator, SHORTEST);
	run(&allocator, 100000, 5);
	allocator.is_over_budget = true;
	run(&allocator, 100000, 2);
	assert_int_equal(allocator.jvm_interval, INITIAL);
}

static void a_given_interval_never_changes(void **state)
{
	(void)state;
	for (int64_t rate = 1000; rate < 100000000000; rate *= 100) {
		struct allocator allocator;
		start(&allocator, 0);
		run(&allocator, rate, 2);
		assert_int_equal(allocator.jvm_interval, INITIAL);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_slow_allocator_settles_at_50_to_200_samples_a_second),
		cmocka_unit_test(an_idle_jvm_stops_at_the_shortest_interval),
		cmocka_unit_test(a_fast_allocator_has_no_more_samples_than_at_a_fixed_interval),
		cmocka_unit_test(a_sudden_burst_costs_at_most_150_more_samples),
		cmocka_unit_test(a_very_fast_allocator_gets_a_longer_interval_until_it_slows_down),
		cmocka_unit_test(the_interval_grows_again_while_sampling_is_over_its_budget),
		cmocka_unit_test(a_given_interval_never_changes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
