/* The correction of allocation samples by the JVM's counts. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "collectors/agent/alloc_weights.h"

#define INTERVAL 500000
#define SAMPLES 1000
#define BYTES ((int64_t)SAMPLES * INTERVAL)

static struct alloc_weights weights;

static int begin(void **state)
{
	(void)state;
	alloc_weights_init(&weights);
	return 0;
}

static int end(void **state)
{
	(void)state;
	alloc_weights_deinit(&weights);
	return 0;
}

/* Samples that the agent gave BYTES in all. Returns the row of the last. */
static uint32_t add_samples(uint32_t tid, uint32_t size, enum protocol_placement placement)
{
	const struct protocol_allocation allocation = {.size = size,
						       .interval = INTERVAL,
						       .tlab_bytes = INTERVAL,
						       .placement = (uint8_t)placement,
						       .is_counted = true};
	uint32_t row = TABLE_NONE;
	for (int i = 0; i < SAMPLES; i++)
		row = alloc_weights_add_sample(&weights, tid, INTERVAL, &allocation);
	return row;
}

static void add_count(uint32_t tid, int64_t inside, int64_t outside)
{
	alloc_weights_add_count(&weights,
				&(struct record_allocated){.bytes = inside + outside,
							   .placed_bytes = inside + outside,
							   .outside_bytes = outside,
							   .tid = tid});
}

static int percent(double factor)
{
	return (int)(100 * factor + 0.5);
}

static void samples_that_match_the_counts_stay_and_have_no_bias(void **state)
{
	(void)state;
	uint32_t row = add_samples(1, 64, PLACED_IN_TLAB);
	add_count(1, BYTES, 0);
	assert_int_equal(percent(alloc_weights_finish(&weights)), 0);
	assert_int_equal(percent(alloc_weights_factor(&weights, row)), 100);
}

static void missed_bytes_go_to_their_place_and_their_thread(void **state)
{
	(void)state;
	uint32_t small = add_samples(1, 64, PLACED_IN_TLAB);
	uint32_t large = add_samples(1, 400000, PLACED_OUTSIDE);
	uint32_t other = add_samples(2, 400000, PLACED_OUTSIDE);
	add_count(1, BYTES, 2 * BYTES);
	add_count(2, 0, BYTES);
	assert_in_range(percent(alloc_weights_finish(&weights)), 10, 13);
	assert_int_equal(percent(alloc_weights_factor(&weights, small)), 100);
	assert_int_equal(percent(alloc_weights_factor(&weights, large)), 200);
	assert_int_equal(percent(alloc_weights_factor(&weights, other)), 100);
}

static void a_small_first_object_after_a_collection_counts_for_almost_nothing(void **state)
{
	(void)state;
	uint32_t usual = add_samples(1, 64, PLACED_IN_TLAB);
	uint32_t first = add_samples(1, 64, PLACED_AFTER_DISTURBANCE);
	add_count(1, BYTES, 0);
	alloc_weights_finish(&weights);
	assert_int_equal(percent(alloc_weights_factor(&weights, usual)), 100);
	assert_int_equal(percent(alloc_weights_factor(&weights, first)), 0);
}

static void impossible_counts_give_a_bounded_factor_and_the_largest_bias(void **state)
{
	(void)state;
	uint32_t row = add_samples(1, 64, PLACED_IN_TLAB);
	alloc_weights_add_count(&weights, &(struct record_allocated){.bytes = INT64_MAX,
								     .placed_bytes = 1,
								     .outside_bytes = INT64_MAX,
								     .tid = 1});
	assert_int_equal(percent(alloc_weights_finish(&weights)), 100);
	assert_int_equal(percent(alloc_weights_factor(&weights, row)), 400);
}

/* Each thread's first sample weighs almost nothing, so a third of its bytes are not seen. */
static void the_margin_of_new_threads_comes_from_their_heaviest_samples(void **state)
{
	(void)state;
	struct protocol_allocation first = {.size = 64,
					    .interval = INTERVAL,
					    .tlab_bytes = INTERVAL,
					    .placement = PLACED_AFTER_DISTURBANCE,
					    .is_counted = true},
				   second = first;
	second.size = 400000;
	second.placement = PLACED_OUTSIDE;
	for (uint32_t tid = 1; tid <= SAMPLES; tid++) {
		alloc_weights_add_sample(&weights, tid, INTERVAL, &first);
		alloc_weights_add_sample(&weights, tid, INTERVAL, &second);
		alloc_weights_add_count(
			&weights,
			&(struct record_allocated){.bytes = 600000, .tid = tid, .is_new = true});
	}
	assert_in_range(percent(alloc_weights_finish(&weights)), 33, 34);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(samples_that_match_the_counts_stay_and_have_no_bias),
		TEST(missed_bytes_go_to_their_place_and_their_thread),
		TEST(a_small_first_object_after_a_collection_counts_for_almost_nothing),
		TEST(the_margin_of_new_threads_comes_from_their_heaviest_samples),
		TEST(impossible_counts_give_a_bounded_factor_and_the_largest_bias),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
