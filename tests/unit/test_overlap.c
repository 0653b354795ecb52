#include "analysis/verdict/result.h"
#include "tests/unit/capture_builder.h"

#define VIRTUAL "java.lang.VirtualThread.run;"
#define AT_LEDGER "shop.Till.get;shop.Ledger.enter:7"
#define AT_SHELF "shop.Till.get;shop.Shelf.take:9"

/* So many threads wait for the whole capture in the lock profile, and so many are in one dump. */
struct example {
	const char *build_stack;
	uint32_t sampled;
	const char *listed_stack;
	uint32_t listed;
	enum thread_state listed_state;
};

static void check(struct example example, double working, double running)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct model *model = &raw.model;
	for (uint32_t i = 0; i < example.sampled; i++)
		build_sample(model, example.build_stack,
			     (struct sample){.span_ns = 10 * NS_PER_SECOND,
					     .weight = 10 * NS_PER_SECOND,
					     .thread = build_thread(model, "carrier", 100 + i),
					     .profile = PROFILE_LOCK,
					     .state = STATE_BLOCKED});
	struct dump *dump = model_add_dump(model, 0);
	for (uint32_t i = 0; i < example.listed; i++) {
		struct dump_thread row = {.thread = build_thread(model, "", 0),
					  .stack = build_stack(model, example.listed_stack),
					  .state = (uint8_t)example.listed_state,
					  .flags = DUMP_THREAD_VIRTUAL,
					  .java_id = 1 + i};
		model_add_dump_thread(model, dump, &row);
	}

	struct error err;
	AUTO_CAPTURE struct capture *capture = build_capture(&raw);
	AUTO_ROLES struct roles roles = {0};
	AUTO_ANALYSIS_RESULT struct analysis_result analysed = {0};
	assert_false(roles_init(&roles, &err));
	assert_false(analysis_result_init(&analysed, capture, &VIEW_WHOLE, &roles, &err));
	assert_float_equal(analysed.verdict.analysis.working, working, 0.01);
	assert_float_equal(analysed.verdict.analysis.running, running, 0.01);
}

static void the_larger_amount_is_kept(void **state)
{
	(void)state;
	check((struct example){VIRTUAL AT_LEDGER, 7, VIRTUAL AT_LEDGER, 7, STATE_BLOCKED}, 7, 0);
	check((struct example){VIRTUAL AT_LEDGER, 9, VIRTUAL AT_LEDGER, 2, STATE_BLOCKED}, 9, 0);
	check((struct example){VIRTUAL AT_LEDGER, 2, VIRTUAL AT_LEDGER, 9, STATE_BLOCKED}, 9, 0);
}

static void waits_elsewhere_and_those_of_platform_threads_add_up(void **state)
{
	(void)state;
	check((struct example){VIRTUAL AT_LEDGER, 5, VIRTUAL AT_SHELF, 3, STATE_BLOCKED}, 8, 0);
	check((struct example){AT_LEDGER, 5, VIRTUAL AT_LEDGER, 3, STATE_BLOCKED}, 8, 0);
}

static void a_thread_without_a_state_runs_unless_the_profile_has_it_waiting(void **state)
{
	(void)state;
	check((struct example){VIRTUAL AT_LEDGER, 3, VIRTUAL AT_LEDGER, 4, STATE_UNKNOWN}, 4, 1);
	check((struct example){VIRTUAL AT_LEDGER, 3, VIRTUAL AT_SHELF, 4, STATE_UNKNOWN}, 7, 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_larger_amount_is_kept),
		cmocka_unit_test(waits_elsewhere_and_those_of_platform_threads_add_up),
		cmocka_unit_test(a_thread_without_a_state_runs_unless_the_profile_has_it_waiting),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
