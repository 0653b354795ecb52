/* When a cycle that needs the sampled holders of locks counts as a deadlock. */
#include "analysis/verdict/result.h"
#include "tests/unit/capture_builder.h"

#define MS NS_PER_MS
#define DUMP_NS (7000 * MS)
#define END_NS (10000 * MS)
#define MONITOR "shop.Ledger"
#define LOCK "java.util.concurrent.locks.ReentrantLock$NonfairSync"

/* One of two threads, each of which was sampled waiting for the other. */
struct wait {
	const char *class;
	uint64_t object;
	uint64_t held; /* a monitor that the dump says it has */
	int64_t from_ns, to_ns;
	uint32_t rounds;
	const char *dumped_in; /* if set, the dump shows it in these frames, with no awaited lock */
};

static void add_thread(struct model *model, uint32_t n, const struct wait *wait)
{
	const char *names[] = {"till-0", "till-1"}, *stack = "java.lang.Thread.run;shop.Till.pay:7";
	bool is_monitor = strcmp(wait->class, MONITOR) == 0;
	string_id class = model_intern(model, STRING_CLASS, wait->class);
	const struct dump_thread row = {
		.thread = build_thread(model, names[n], 100 + n),
		.stack = build_stack(model, wait->dumped_in ? wait->dumped_in : stack),
		.state = is_monitor && !wait->dumped_in ? STATE_BLOCKED : STATE_WAITING,
		.java_id = 1 + n};
	struct dump_thread *thread = model_add_dump_thread(model, model_last_dump(model), &row);
	if (!wait->dumped_in)
		model_add_dump_lock(
			model, thread,
			&(struct dump_lock){wait->object, class,
					    .kind = is_monitor ? LOCK_ENTERING : LOCK_PARKED_ON});
	else if (strstr(wait->dumped_in, "Object.wait"))
		model_add_dump_lock(
			model, thread,
			&(struct dump_lock){wait->object, class, .kind = LOCK_WAITING_ON});
	if (wait->held)
		model_add_dump_lock(model, thread,
				    &(struct dump_lock){wait->held,
							model_intern(model, STRING_CLASS, MONITOR),
							.kind = LOCK_HELD});
	if (wait->rounds)
		build_sample(model, stack,
			     (struct sample){.time_ns = wait->from_ns,
					     .span_ns = wait->to_ns - wait->from_ns,
					     .weight = wait->to_ns - wait->from_ns,
					     .count = wait->rounds,
					     .thread = build_thread(model, names[!n], 100 + !n),
					     .subject = class,
					     .waiter = 100 + n,
					     .profile = PROFILE_HOLDER});
}

static bool is_deadlock(struct wait first, struct wait second)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	model_add_dump(&raw.model, DUMP_NS);
	add_thread(&raw.model, 0, &first);
	add_thread(&raw.model, 1, &second);
	AUTO_CAPTURE struct capture *capture = build_capture(&raw);
	AUTO_ROLES struct roles roles = {0};
	AUTO_ANALYSIS_RESULT struct analysis_result analysed = {0};
	struct error err;
	assert_false(roles_init(&roles, &err));
	assert_false(analysis_result_init(&analysed, capture, &VIEW_WHOLE, &roles, &err));
	for (size_t i = 0; i < analysed.verdict.finding_count; i++)
		if (strcmp(analysed.verdict.findings[i].kind, "deadlock") == 0)
			return true;
	return false;
}

static struct wait lasting(const char *class, uint64_t object, uint32_t rounds)
{
	return (struct wait){class, object, 0, DUMP_NS - 50 * MS, END_NS, rounds, NULL};
}

static void a_cycle_that_was_sampled_to_the_end_is_one(void **state)
{
	(void)state;
	assert_true(is_deadlock(lasting(LOCK, 1, 60), lasting(LOCK, 2, 60)));
	struct wait with_monitor = lasting(LOCK, 1, 60);
	with_monitor.held = 2;
	assert_true(is_deadlock(with_monitor, lasting(MONITOR, 2, 60)));
}

static void one_round_after_a_slow_dump_proves_nothing(void **state)
{
	(void)state;
	assert_false(is_deadlock(lasting(LOCK, 1, 1), lasting(LOCK, 2, 1)));
}

static void one_exclusive_lock_makes_no_cycle(void **state)
{
	(void)state;
	assert_false(is_deadlock(lasting(MONITOR, 1, 2), lasting(MONITOR, 1, 2)));
	assert_false(is_deadlock(lasting(LOCK, 1, 2), lasting(LOCK, 1, 2)));
}

static void a_wait_that_ended_was_in_no_deadlock(void **state)
{
	(void)state;
	struct wait ended = lasting(LOCK, 1, 40);
	ended.to_ns -= 500 * MS;
	assert_false(is_deadlock(ended, lasting(LOCK, 2, 60)));
}

static void a_wait_that_only_the_dump_saw_does_not_close_a_sampled_one(void **state)
{
	(void)state;
	struct wait with_monitor = lasting(LOCK, 1, 60);
	with_monitor.held = 2;
	assert_false(is_deadlock(with_monitor, lasting(MONITOR, 2, 0)));
}

static bool is_deadlock_with_holder_in(const char *frames)
{
	struct wait holder = lasting(MONITOR, 1, 60);
	holder.held = 2;
	holder.dumped_in = frames;
	return is_deadlock(holder, lasting(MONITOR, 2, 60));
}

static void a_sample_adds_no_wait_that_the_dump_contradicts(void **state)
{
	(void)state;
	assert_false(is_deadlock_with_holder_in("shop.Till.pay:7;java.lang.Thread.sleep"));
	assert_false(is_deadlock_with_holder_in("shop.Till.pay:7;java.lang.Object.wait"));
	assert_true(is_deadlock_with_holder_in(
		"shop.Till.pay:7;java.lang.Thread.join;java.lang.Object.wait"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cycle_that_was_sampled_to_the_end_is_one),
		cmocka_unit_test(one_round_after_a_slow_dump_proves_nothing),
		cmocka_unit_test(one_exclusive_lock_makes_no_cycle),
		cmocka_unit_test(a_sample_adds_no_wait_that_the_dump_contradicts),
		cmocka_unit_test(a_wait_that_ended_was_in_no_deadlock),
		cmocka_unit_test(a_wait_that_only_the_dump_saw_does_not_close_a_sampled_one),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
