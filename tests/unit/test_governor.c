/* The agent's governor, on a fake clock. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "jvmti-agent/shared/governor.h"
#include "jvmti-agent/shared/os.h"

/* A budget of 2%: 5 ms for each period, and 20 ms for bursts. */
#define BUDGET_PERMILLE 20
#define PERIOD_NS (250 * MILLISECOND)
#define BUDGET_NS (5 * MILLISECOND)
#define BURST_NS (20 * MILLISECOND)

static struct governor governor;

static struct {
	int64_t now_ns;
	int64_t process_cpu_ns;
	int64_t cores;
	int cpu_reads;
} fake;

static int64_t read_fake_clock(clockid_t clock)
{
	if (clock == CLOCK_MONOTONIC)
		return fake.now_ns;
	assert_int_equal(clock, CLOCK_PROCESS_CPUTIME_ID);
	fake.cpu_reads++;
	return fake.process_cpu_ns;
}

static int reset(void **state)
{
	(void)state;
	fake = (__typeof__(fake)){.now_ns = 1000 * SECOND, .process_cpu_ns = 7000 * SECOND};
	governor = (struct governor){0};
	governor_init(&governor, read_fake_clock);
	return 0;
}

static void end_period(void)
{
	fake.now_ns += PERIOD_NS;
	fake.process_cpu_ns += fake.cores * PERIOD_NS;
	governor_adjust(&governor, BUDGET_PERMILLE);
}

/* One period in which the event costs this much. Returns its slowdown afterwards. */
static uint32_t spend(enum protocol_event event, int64_t cost_ns)
{
	governor_charge(&governor, event, cost_ns);
	end_period();
	return governor.slowdown[event];
}

static void leave_almost_no_burst_allowance(void)
{
	assert_int_equal(spend(EVENT_CPU, BUDGET_NS + BURST_NS - 1), 1);
}

static void the_rate_stays_while_the_cost_is_within_the_budget(void **state)
{
	(void)state;
	leave_almost_no_burst_allowance();
	for (int i = 0; i < 100; i++)
		assert_int_equal(spend(EVENT_CPU, BUDGET_NS), 1);
	assert_int_equal(spend(EVENT_CPU, BUDGET_NS + 1), 2);
}

static void one_adjustment_lowers_the_rate_enough_and_for_that_event_only(void **state)
{
	(void)state;
	assert_int_equal(spend(EVENT_CPU, 9 * BUDGET_NS), 16);
	for (int event = 0; event < EVENT_COUNT; event++)
		assert_int_equal(governor.slowdown[event], event == EVENT_CPU ? 16 : 1);
}

static void a_burst_is_allowed_until_it_has_used_one_second_of_budget(void **state)
{
	(void)state;
	for (int i = 0; i < 3; i++)
		assert_int_equal(spend(EVENT_WALL, 2 * BUDGET_NS), 1);
	assert_int_equal(spend(EVENT_WALL, 2 * BUDGET_NS), 2);
}

static void idle_time_restores_the_burst_allowance_but_no_more(void **state)
{
	(void)state;
	assert_int_equal(spend(EVENT_CPU, 1000 * BUDGET_NS), 64);
	for (int i = 0; i < 6; i++)
		end_period();
	leave_almost_no_burst_allowance();

	for (int i = 0; i < 100; i++)
		end_period();
	assert_int_equal(spend(EVENT_CPU, BUDGET_NS + BURST_NS), 8);
}

static void the_rate_recovers_one_step_at_a_time_and_the_peak_is_kept(void **state)
{
	(void)state;
	assert_int_equal(spend(EVENT_CPU, 8 * BUDGET_NS), 8);
	assert_int_equal(spend(EVENT_CPU, BUDGET_NS * 36 / 100), 8);
	assert_int_equal(spend(EVENT_CPU, BUDGET_NS * 34 / 100), 4);
	assert_int_equal(spend(EVENT_CPU, 0), 2);
	assert_int_equal(spend(EVENT_CPU, 0), 1);
	assert_int_equal(spend(EVENT_CPU, 0), 1);
	assert_int_equal(governor.peak_slowdown[EVENT_CPU], 8);
}

static void a_steady_load_settles_within_the_budget_and_does_not_oscillate(void **state)
{
	for (int64_t percent = 110; percent < 6400; percent += percent / 10) {
		reset(state);
		int64_t full_cost_ns = BUDGET_NS * percent / 100;
		for (int i = 0; i < 50; i++)
			spend(EVENT_CPU, full_cost_ns / governor.slowdown[EVENT_CPU]);
		uint32_t settled = governor.slowdown[EVENT_CPU];
		assert_in_range(full_cost_ns / settled, BUDGET_NS / 2, BUDGET_NS);
		for (int i = 0; i < 50; i++)
			assert_int_equal(spend(EVENT_CPU, full_cost_ns / settled), settled);
	}
}

static void the_slowdown_has_a_limit_for_each_event(void **state)
{
	(void)state;
	assert_int_equal(spend(EVENT_CPU, 1000 * SECOND), 64);
	assert_int_equal(spend(EVENT_WALL, 1000 * SECOND), 64);
	assert_int_equal(spend(EVENT_ALLOC, 1000 * SECOND), 65536);
	assert_int_equal(spend(EVENT_LOCK, 1000 * SECOND), 65536);
}

static void an_expensive_event_cannot_take_the_quarter_of_another(void **state)
{
	(void)state;
	governor_charge(&governor, EVENT_WALL, BUDGET_NS / 4);
	governor_charge(&governor, EVENT_LOCK, BUDGET_NS / 4 + 1);
	assert_int_equal(spend(EVENT_ALLOC, 6 * BUDGET_NS), 16); /* half of the budget is left */
	assert_int_equal(governor.slowdown[EVENT_WALL], 1);
	assert_int_equal(governor.slowdown[EVENT_LOCK], 2);
}

static void the_budget_grows_with_the_cores_that_the_process_uses(void **state)
{
	(void)state;
	fake.cores = 8;
	for (int i = 0; i < 20; i++)
		assert_int_equal(spend(EVENT_CPU, 8 * BUDGET_NS), 1);
	fake.cores = 2;
	assert_int_equal(spend(EVENT_CPU, 8 * BUDGET_NS), 4);
}

static void the_process_clock_is_read_rarely_unless_the_budget_is_near(void **state)
{
	(void)state;
	fake.cpu_reads = 0;
	for (int i = 0; i < 16; i++)
		spend(EVENT_CPU, BUDGET_NS / 2);
	assert_int_equal(fake.cpu_reads, 2);
	for (int i = 0; i < 16; i++)
		spend(EVENT_CPU, BUDGET_NS / 2 + 1);
	assert_int_equal(fake.cpu_reads, 2 + 16);
}

static void work_on_the_agents_threads_is_governed_but_not_reported_twice(void **state)
{
	(void)state;
	governor_charge_own(&governor, EVENT_WALL, 8 * BUDGET_NS);
	spend(EVENT_CPU, 1);
	assert_int_equal(governor.slowdown[EVENT_WALL], 16);
	assert_int_equal(governor.app_threads_ns, 1);
}

#define TEST(name) cmocka_unit_test_setup(name, reset)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_rate_stays_while_the_cost_is_within_the_budget),
		TEST(one_adjustment_lowers_the_rate_enough_and_for_that_event_only),
		TEST(a_burst_is_allowed_until_it_has_used_one_second_of_budget),
		TEST(idle_time_restores_the_burst_allowance_but_no_more),
		TEST(the_rate_recovers_one_step_at_a_time_and_the_peak_is_kept),
		TEST(a_steady_load_settles_within_the_budget_and_does_not_oscillate),
		TEST(the_slowdown_has_a_limit_for_each_event),
		TEST(an_expensive_event_cannot_take_the_quarter_of_another),
		TEST(the_budget_grows_with_the_cores_that_the_process_uses),
		TEST(the_process_clock_is_read_rarely_unless_the_budget_is_near),
		TEST(work_on_the_agents_threads_is_governed_but_not_reported_twice),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
