#include "watch/schedule.h"

#include "tests/unit/capture_builder.h"

#define SECONDS(count) ((count)*NS_PER_SECOND)
#define START_NS SECONDS(1000)

static struct schedule schedule_of(int64_t period_s, int64_t sample_for_s)
{
	const struct schedule_config config = {SECONDS(period_s), SECONDS(sample_for_s)};
	struct schedule schedule;
	struct error err;
	assert_int_equal(schedule_init(&schedule, &config, START_NS, &err), 0);
	return schedule;
}

static void without_a_period_it_always_samples_and_no_profile_is_due(void **state)
{
	(void)state;
	struct schedule schedule = schedule_of(0, 0);
	assert_true(schedule.sampling_start_ns <= START_NS);
	assert_false(schedule_advance(&schedule, START_NS + SECONDS(1000000)));
}

static void a_late_call_does_not_shift_the_periods(void **state)
{
	(void)state;
	struct schedule schedule = schedule_of(60, 0);
	assert_false(schedule_advance(&schedule, START_NS + SECONDS(59)));
	assert_true(schedule_advance(&schedule, START_NS + SECONDS(62)));
	assert_int_equal(schedule.sampling_start_ns, START_NS + SECONDS(60));
	assert_int_equal(schedule.due_ns, START_NS + SECONDS(120));
}

static void missed_periods_are_skipped(void **state)
{
	(void)state;
	for (int64_t late_s = 600; late_s < 660; late_s++) {
		struct schedule schedule = schedule_of(60, 10);
		int64_t now_ns = START_NS + SECONDS(late_s);
		assert_true(schedule_advance(&schedule, now_ns));
		assert_in_range(schedule.due_ns, now_ns + 1, START_NS + SECONDS(720));
	}
}

static void each_period_has_one_sampling_time_at_a_random_offset(void **state)
{
	(void)state;
	struct schedule schedule = schedule_of(60, 10);
	int early = 0;
	for (int64_t period = 0; period < 100; period++) {
		int64_t offset_ns = schedule.sampling_start_ns - START_NS - SECONDS(period * 60);
		assert_in_range(offset_ns, 0, SECONDS(50));
		assert_int_equal(schedule.due_ns, schedule.sampling_start_ns + SECONDS(10));
		early += offset_ns < SECONDS(25);
		assert_true(schedule_advance(&schedule, schedule.due_ns));
	}
	assert_in_range(early, 1, 99);
}

static void impossible_times_are_usage_errors(void **state)
{
	(void)state;
	const struct schedule_config configs[] = {
		{0, SECONDS(10)}, {SECONDS(5), SECONDS(10)}, {SECONDS(901), 0}};
	for (size_t i = 0; i < COUNT_OF(configs); i++) {
		struct schedule schedule;
		struct error err;
		assert_int_equal(schedule_init(&schedule, &configs[i], START_NS, &err), -1);
		assert_int_equal(err.code, ERROR_USAGE);
	}
	schedule_of(3600, 900);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(without_a_period_it_always_samples_and_no_profile_is_due),
		cmocka_unit_test(a_late_call_does_not_shift_the_periods),
		cmocka_unit_test(missed_periods_are_skipped),
		cmocka_unit_test(each_period_has_one_sampling_time_at_a_random_offset),
		cmocka_unit_test(impossible_times_are_usage_errors),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
