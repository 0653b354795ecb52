/* The planner, and the table of builds that it goes by. */
#include "collectors/plan/plan.h"
#include "tests/unit/synthetic.h"

static void check_version(const char *vm_version, const char *expected)
{
	char text[JAVA_VERSION_TEXT_BYTES];
	assert_string_equal(java_version_format(java_version_parse(vm_version), text), expected);
}

static void versions_are_read_in_both_schemes(void **state)
{
	(void)state;
	check_version("25.472-b08", "1.8.0_472");
	check_version("25.0.3+9-LTS", "25.0.3");
	check_version("25+36", "25");
	check_version("17.0.21.1+1-Debian", "17.0.21");
	check_version("21-internal", "21");
	assert_int_equal(java_version_parse("openj9-0.44").major, 0);
	assert_int_equal(java_version_parse("99999999999999999999").major, 0);
}

static enum engine engine_for(int major, int update, bool can_walk)
{
	return plan_engine((struct java_version){major, update}, ENGINE_AUTO, true, can_walk)
		.engine;
}

static void agct_is_used_only_where_it_is_sound(void **state)
{
	(void)state;
	assert_int_equal(engine_for(8, 351, false), ENGINE_SAFEPOINT);
	assert_int_equal(engine_for(8, 352, false), ENGINE_AGCT);
	assert_int_equal(engine_for(8, 352, true), ENGINE_COPY);
	assert_int_equal(engine_for(20, 2, true), ENGINE_COPY);
	assert_int_equal(engine_for(23, 0, true), ENGINE_COPY);
	assert_int_equal(engine_for(11, 30, true), ENGINE_COPY);
	assert_int_equal(engine_for(17, 15, false), ENGINE_SAFEPOINT);
	assert_int_equal(engine_for(17, 21, false), ENGINE_AGCT);
	assert_int_equal(engine_for(0, 0, false), ENGINE_SAFEPOINT);
	assert_int_equal(engine_for(JAVA_NEWEST_TESTED + 1, 0, false), ENGINE_SAFEPOINT);

	struct engine_choice forced =
		plan_engine((struct java_version){17, 15}, ENGINE_AGCT, true, true);
	assert_int_equal(forced.engine, ENGINE_COPY);
	assert_error(&forced.remark, ERROR_REFUSED, "JDK-8352649");
}

static bool mostly(uint64_t *seed)
{
	return synthetic_below(seed, 5) != 0;
}

static struct situation any_situation(uint64_t *seed)
{
	struct situation situation = {.version = {21, 5}};
	bool *usual[] = {&situation.can_inspect, &situation.can_read_memory,
			 &situation.handles_quit};
	bool *rare[] = {&situation.stopped,
			&situation.starting,
			&situation.agent_listens,
			&situation.has_attach_socket,
			&situation.dynamic_loading_off,
			&situation.attach_disabled,
			&situation.options_hidden,
			&situation.socket_lost,
			&situation.lacks_namespace_pid,
			&situation.lacks_threads,
			&situation.lacks_descriptors,
			&situation.lacks_heap,
			&situation.lacks_heap_for_listener,
			&situation.is_guarded};
	for (size_t i = 0; i < COUNT_OF(usual); i++)
		*usual[i] = mostly(seed);
	for (size_t i = 0; i < COUNT_OF(rare); i++)
		*rare[i] = !mostly(seed);
	situation.headroom_bytes = PLAN_AGENT_HEADROOM_BYTES - !mostly(seed);
	situation.tmp_errno = mostly(seed) ? 0 : EROFS;
	return situation;
}

static void check_is_safe(const struct situation *seen, const struct plan *plan)
{
	bool may_attach = !plan->attach_obstacle.code;
	if (plan->level > LEVEL_OUTSIDE)
		assert_true(seen->can_inspect && !seen->stopped && !seen->starting);
	if (may_attach && !seen->has_attach_socket)
		assert_true(seen->handles_quit && !seen->attach_disabled && !seen->options_hidden &&
			    !seen->socket_lost && !seen->lacks_namespace_pid && !seen->tmp_errno);
	if (plan->level > LEVEL_OUTSIDE)
		assert_false(seen->lacks_descriptors);
	if (may_attach && !seen->has_attach_socket)
		assert_false(seen->lacks_threads || seen->lacks_heap_for_listener);
	if (plan->level == LEVEL_AGENT)
		assert_false(seen->lacks_threads || seen->lacks_heap);
	if (plan->level == LEVEL_AGENT)
		assert_true(seen->headroom_bytes >= PLAN_AGENT_HEADROOM_BYTES &&
			    (seen->agent_listens || (may_attach && !seen->dynamic_loading_off)));
}

static void no_plan_harms_and_every_obstacle_has_a_fix(void **state)
{
	(void)state;
	uint64_t seed = 1;
	unsigned levels[LEVEL_COUNT] = {0};
	for (int round = 0; round < 20000; round++) {
		struct situation seen = any_situation(&seed);
		struct plan plan = plan_make(&seen, &(struct collect_request){0});
		check_is_safe(&seen, &plan);
		const struct error *obstacles[] = {&plan.agent_obstacle, &plan.attach_obstacle,
						   &plan.memory_obstacle};
		for (size_t i = 0; i < COUNT_OF(obstacles); i++)
			assert_true(!obstacles[i]->code ||
				    (*obstacles[i]->message && *obstacles[i]->next));
		levels[plan.level]++;

		assert_true(plan_make(&seen, &(struct collect_request){.no_agent = true}).level <
			    LEVEL_AGENT);
		assert_int_equal(plan_make(&seen, &(struct collect_request){.outside = true}).level,
				 LEVEL_OUTSIDE);
	}
	assert_true(levels[LEVEL_OUTSIDE] && levels[LEVEL_ATTACH] && levels[LEVEL_AGENT]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(versions_are_read_in_both_schemes),
		cmocka_unit_test(agct_is_used_only_where_it_is_sound),
		cmocka_unit_test(no_plan_harms_and_every_obstacle_has_a_fix),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
