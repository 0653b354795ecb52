#include "collectors/memory/walk_attempts.h"
#include "tests/unit/synthetic.h"

/* An attempt on a heap of 1000 bytes. */
static struct walk_attempt seeing(uint64_t bytes, uint64_t invalid, bool is_thrashing)
{
	return (struct walk_attempt){
		{.objects = bytes, .bytes = bytes, .strong_bytes = bytes, .invalid = invalid},
		.heap_bytes = 1000,
		.saw_collection = true,
		.is_thrashing = is_thrashing,
		.many_moved = is_thrashing,
		.was_quick = true};
}

static bool add(struct walk_attempts *attempts, struct walk_attempt attempt)
{
	return walk_attempts_add(attempts, &attempt);
}

static void a_clean_walk_of_most_of_the_heap_is_whole_at_once(void **state)
{
	(void)state;
	assert_true(add(&(struct walk_attempts){0}, seeing(700, 0, false)));
	assert_true(add(&(struct walk_attempts){0}, seeing(990, 0, true)));
	assert_false(add(&(struct walk_attempts){0}, seeing(700, 1, false)));
	assert_false(add(&(struct walk_attempts){0}, seeing(700, 0, true)));
}

static void a_walk_that_found_nothing_is_never_whole(void **state)
{
	(void)state;
	struct walk_attempts attempts = {0};
	struct walk_attempt nothing = seeing(0, 0, false);
	nothing.saw_collection = false;
	for (int i = 0; i < 5; i++)
		assert_false(add(&attempts, nothing));
}

static void a_small_result_needs_a_second_attempt_even_with_no_collection(void **state)
{
	(void)state;
	struct walk_attempts attempts = {0};
	struct walk_attempt small = seeing(100, 0, false);
	small.saw_collection = false;
	assert_false(add(&attempts, small));
	assert_true(add(&attempts, small));
}

static void attempts_that_stop_at_the_same_place_do_not_outvote_a_larger_one(void **state)
{
	(void)state;
	struct walk_attempts attempts = {0};
	assert_false(add(&attempts, seeing(900, 1, true)));
	for (int i = 0; i < 10; i++)
		assert_false(add(&attempts, seeing(20, 1, true)));
	assert_true(add(&attempts, seeing(901, 1, true)));
}

static void an_attempt_that_counted_objects_twice_does_not_hold_up_the_others(void **state)
{
	(void)state;
	struct walk_attempts attempts = {0};
	const struct walk_attempt twice = seeing(1300, 1, true), right = seeing(950, 1, true);
	assert_false(add(&attempts, twice));
	assert_false(add(&attempts, right));
	assert_true(add(&attempts, right));
	assert_true(walk_attempt_score(&right) > walk_attempt_score(&twice));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_clean_walk_of_most_of_the_heap_is_whole_at_once),
		cmocka_unit_test(a_walk_that_found_nothing_is_never_whole),
		cmocka_unit_test(a_small_result_needs_a_second_attempt_even_with_no_collection),
		cmocka_unit_test(attempts_that_stop_at_the_same_place_do_not_outvote_a_larger_one),
		cmocka_unit_test(an_attempt_that_counted_objects_twice_does_not_hold_up_the_others),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
