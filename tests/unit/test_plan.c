/* The plan of a capture, and the table of actions that it follows. */
#include <fcntl.h>

#include "collectors/plan/sampling.h"
#include "proc/proc.h"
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

static struct sampling_plan plan_for(struct java_version version, unsigned conditions,
				     struct collect_request request, bool can_walk)
{
	struct target_probe probe = {.version = version, .conditions = conditions};
	FOR_EACH_PRIMARY_PROFILE (kind)
		request.profiles[kind].duration_ns = 1;
	return sampling_plan_make(&probe, &request,
				  (struct agent_capabilities){true, false, can_walk});
}

static enum engine engine_for(int major, int update, enum engine asked, bool can_walk)
{
	struct collect_request request = {.engine = asked};
	return plan_for((struct java_version){major, update}, 0, request, can_walk).engine;
}

static void agct_is_used_only_where_it_is_sound(void **state)
{
	(void)state;
	for (int major = 8; major <= 30; major++)
		assert_int_equal(engine_for(major, 0, ENGINE_AUTO, true), ENGINE_COPY);
	assert_int_equal(engine_for(8, 351, ENGINE_AGCT, true), ENGINE_COPY);
	assert_int_equal(engine_for(8, 352, ENGINE_AGCT, true), ENGINE_AGCT);
	assert_int_equal(engine_for(11, 30, ENGINE_AGCT, true), ENGINE_COPY);
	assert_int_equal(engine_for(27, 0, ENGINE_AGCT, true), ENGINE_AGCT);
	assert_int_equal(engine_for(17, 21, ENGINE_AUTO, false), ENGINE_AGCT);
	assert_int_equal(engine_for(28, 0, ENGINE_AUTO, false), ENGINE_SAFEPOINT);

	struct sampling_plan forced =
		plan_for((struct java_version){17, 15}, 0,
			 (struct collect_request){.engine = ENGINE_AGCT}, true);
	assert_int_equal(forced.engine, ENGINE_COPY);
	assert_true(forced.overrides_engine);
	assert_error(&forced.warning, ERROR_UNSUPPORTED, "JDK-8352649");
}

static void stale_method_ids_reach_no_jvm_that_they_can_crash(void **state)
{
	(void)state;
	const struct java_version old = {17, 15};
	assert_false(plan_for(old, 0, (struct collect_request){0}, true).resolves_methods);
	struct sampling_plan without_walker = plan_for(old, 0, (struct collect_request){0}, false);
	FOR_EACH_PRIMARY_PROFILE (kind)
		assert_error(&without_walker.withheld[kind], ERROR_UNSUPPORTED, "JDK-8339725");
	assert_int_equal(engine_for(17, 15, ENGINE_SAFEPOINT, false), ENGINE_SAFEPOINT);
	assert_true(plan_for((struct java_version){26, 0}, 0, (struct collect_request){0}, true)
			    .resolves_methods);
}

static void virtual_threads_get_jvmti_only_by_name_and_never_where_it_crashes(void **state)
{
	(void)state;
	const struct collect_request usual = {0}, named = {.profiles[PROFILE_ALLOC].named = true};
	for (int major = 19; major <= 30; major++) {
		struct java_version version = {major, major == 21 ? 9 : 0};
		struct sampling_plan plan = plan_for(version, WITH_VIRTUAL_THREADS, usual, true);
		assert_false(plan.uses_jvmti || plan.resolves_methods);
		assert_false(plan.withheld[PROFILE_CPU].code || plan.withheld[PROFILE_WALL].code);
		assert_true(plan.withheld[PROFILE_ALLOC].code && plan.withheld[PROFILE_LOCK].code);
		assert_int_equal(plan_for(version, WITH_VIRTUAL_THREADS, named, true).uses_jvmti,
				 major >= 21);
		assert_int_equal(plan_for(version, 0, usual, true).uses_jvmti, major >= 21);
	}
	const struct java_version early = {21, 1};
	assert_false(plan_for(early, WITH_VIRTUAL_THREADS, named, true).uses_jvmti);
	struct sampling_plan plan = plan_for(early, 0, named, true);
	assert_false(plan.uses_jvmti);
	assert_error(&plan.withheld[PROFILE_ALLOC], ERROR_UNSUPPORTED, "JDK-8319935");
	assert_error(&plan.withheld[PROFILE_LIVE], ERROR_UNSUPPORTED, "JDK-8319935");
}

static void append_version(struct buffer *out, struct java_version version)
{
	if (version.major == 8 && version.update && version.update != JAVA_VERSION_ANY)
		buffer_printf(out, "8u%d", version.update);
	else if (version.update && version.update != JAVA_VERSION_ANY)
		buffer_printf(out, "%d.0.%d", version.major, version.update);
	else
		buffer_printf(out, "%d", version.major);
}

static void append_range(struct buffer *out, const struct jvm_bug *bug)
{
	append_version(out, bug->first);
	if (bug->last.major == JAVA_VERSION_ANY) {
		buffer_printf(out, " and later");
		return;
	}
	buffer_printf(out, " to ");
	append_version(out, bug->last);
	if (!bug->last.update)
		buffer_printf(out, ".0.0");
}

static void assert_in_row(const char *row, const char *text)
{
	if (!row || !memmem(row, strcspn(row, "\n"), text, strlen(text)))
		fail_msg("docs/safety.md lacks \"%s\" in the row %.60s", text,
			 row ? row : "of an action");
}

static void the_manual_has_every_action_and_defect(void **state)
{
	(void)state;
	static const char *const needs[] = {"threads",	   "4 MiB of heap", "heap",
					    "descriptors", "memory",	    "standard error"};
	AUTO_BUFFER struct buffer manual = {0};
	assert_true(proc_read(AT_FDCWD, JDIAG_SOURCE_DIR "/docs/safety.md", &manual));
	for (enum action action = 0; action < ACTION_COUNT; action++) {
		AUTO_BUFFER struct buffer text = {0};
		buffer_printf(&text, "| %s", actions_row(action)->name);
		const char *row = strcasestr(buffer_text(&manual), buffer_text(&text));
		assert_in_row(row, "|");
		for (size_t i = 0; i < COUNT_OF(needs); i++)
			if (actions_row(action)->needs & 1U << i)
				assert_in_row(row, needs[i]);
		const struct jvm_bug *bug;
		for (size_t i = 0; (bug = known_jvm_bugs_row(i)); i++) {
			if (bug->action != action || !bug->first.major)
				continue;
			buffer_truncate(&text, 0);
			append_range(&text, bug);
			assert_in_row(row, buffer_text(&text));
			const char *id = strstr(bug->reason, "JDK-");
			buffer_truncate(&text, 0);
			buffer_printf(&text, "%.11s", id ? id : "");
			assert_in_row(row, buffer_text(&text));
		}
	}
}

static bool mostly(uint64_t *seed)
{
	return synthetic_below(seed, 5) != 0;
}

static struct target_probe random_probe(uint64_t *seed)
{
	struct target_probe probe = {.version = {21, 5}};
	bool *usual[] = {&probe.can_inspect, &probe.can_read_memory, &probe.handles_quit};
	bool *rare[] = {&probe.stopped,
			&probe.starting,
			&probe.agent_listens,
			&probe.has_attach_socket,
			&probe.dynamic_loading_off,
			&probe.attach_disabled,
			&probe.options_hidden,
			&probe.socket_lost,
			&probe.lacks_namespace_pid,
			&probe.is_protected};
	for (size_t i = 0; i < COUNT_OF(usual); i++)
		*usual[i] = mostly(seed);
	for (size_t i = 0; i < COUNT_OF(rare); i++)
		*rare[i] = !mostly(seed);
	for (unsigned need = RESOURCE_THREADS; need <= RESOURCE_STANDARD_ERROR; need <<= 1)
		probe.lacks |= mostly(seed) || need == RESOURCE_MEMORY ? 0 : need;
	probe.headroom_bytes = AGENT_MIN_HEADROOM_BYTES - !mostly(seed);
	probe.tmp_errno = mostly(seed) ? 0 : EROFS;
	return probe;
}

static void check_is_safe(const struct target_probe *seen, const struct plan *plan)
{
	bool may_attach = !plan->why_no_attach.code;
	if (plan->level > LEVEL_OUTSIDE)
		assert_true(seen->can_inspect && !seen->stopped && !seen->starting);
	if (may_attach && !seen->has_attach_socket)
		assert_true(seen->handles_quit && !seen->attach_disabled && !seen->options_hidden &&
			    !seen->socket_lost && !seen->lacks_namespace_pid && !seen->tmp_errno);
	if (plan->level > LEVEL_OUTSIDE)
		assert_false(seen->lacks & RESOURCE_DESCRIPTORS);
	if (may_attach && !seen->has_attach_socket)
		assert_false(seen->lacks & (RESOURCE_THREADS | RESOURCE_SOME_HEAP));
	if (plan->level == LEVEL_AGENT)
		assert_false(seen->lacks & (RESOURCE_THREADS | RESOURCE_HEAP));
	if (plan->level == LEVEL_AGENT && !seen->agent_listens)
		assert_false(seen->lacks & RESOURCE_STANDARD_ERROR);
	if (plan->level == LEVEL_AGENT)
		assert_true(seen->headroom_bytes >= AGENT_MIN_HEADROOM_BYTES &&
			    (seen->agent_listens || (may_attach && !seen->dynamic_loading_off)));
}

static void no_plan_harms_and_every_refusal_has_a_next_step(void **state)
{
	(void)state;
	uint64_t seed = 1;
	unsigned levels[LEVEL_COUNT] = {0};
	for (int round = 0; round < 20000; round++) {
		struct target_probe seen = random_probe(&seed);
		struct plan plan = plan_make(&seen, &(struct collect_request){0});
		check_is_safe(&seen, &plan);
		const struct error *reasons[] = {&plan.why_no_agent, &plan.why_no_attach,
						 &plan.why_no_memory};
		for (size_t i = 0; i < COUNT_OF(reasons); i++)
			assert_true(!reasons[i]->code ||
				    (*reasons[i]->message && *reasons[i]->next));
		levels[plan.level]++;

		assert_true(plan_make(&seen, &(struct collect_request){.no_agent = true}).level <
			    LEVEL_AGENT);
		assert_int_equal(plan_make(&seen, &(struct collect_request){.outside = true}).level,
				 LEVEL_OUTSIDE);
	}
	assert_true(levels[LEVEL_OUTSIDE] && levels[LEVEL_ATTACH] && levels[LEVEL_AGENT]);
}

static void each_profile_has_one_provider_in_each_phase_of_the_agent(void **state)
{
	(void)state;
	const enum provider none = PROVIDER_NONE, agent = PROVIDER_AGENT,
			    outside = PROVIDER_OUTSIDE, jfr = PROVIDER_JFR;
	const unsigned periodic = 1U << PROFILE_CPU | 1U << PROFILE_WALL,
		       all = periodic | 1U << PROFILE_ALLOC | 1U << PROFILE_LOCK;
	const enum profile_kind kinds[] = {PROFILE_CPU, PROFILE_WALL, PROFILE_ALLOC, PROFILE_LOCK};
	const struct {
		enum agent_phase phase;
		unsigned agent_profiles;
		bool records_jfr;
		enum provider expected[4];
	} cases[] = {
		{AGENT_ABSENT, 0, false, {outside, outside, none, outside}},
		{AGENT_ABSENT, 0, true, {outside, outside, jfr, outside}},
		{AGENT_STARTING, 0, true, {outside, outside, agent, agent}},
		{AGENT_RUNNING, all, true, {agent, agent, agent, agent}},
		{AGENT_RUNNING, periodic, false, {agent, agent, none, outside}},
		{AGENT_RUNNING, periodic, true, {agent, agent, jfr, outside}},
		{AGENT_ENDED, all, true, {agent, agent, agent, agent}},
		{AGENT_ENDED, 0, false, {none, none, none, outside}},
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct plan plan = {.records_jfr = cases[i].records_jfr};
		for (size_t k = 0; k < COUNT_OF(kinds); k++)
			assert_int_equal(plan_provider(&plan, cases[i].phase,
						       cases[i].agent_profiles, kinds[k]),
					 cases[i].expected[k]);
	}
}

static void the_agent_is_started_only_if_it_is_needed(void **state)
{
	(void)state;
	struct target_probe probe = {.version = {21, 5},
				     .can_inspect = true,
				     .handles_quit = true,
				     .agent_listens = true,
				     .headroom_bytes = INT64_MAX};
	struct collect_request dumps = {.mode = CAPTURE_THREAD_DUMPS, .dumps = 1};
	struct collect_request samples = {.profiles[PROFILE_CPU].duration_ns = 1};
	assert_false(plan_make(&probe, &dumps).starts_agent);
	assert_true(plan_make(&probe, &samples).starts_agent);

	probe.attach_disabled = true;
	assert_true(plan_make(&probe, &dumps).starts_agent);

	samples.no_agent = true;
	samples.no_agent_reason = "it failed before";
	struct plan plan = plan_make(&probe, &samples);
	assert_false(plan.starts_agent);
	assert_error(&plan.why_no_agent, ERROR_USAGE, "not used, because it failed before");
}

static void a_memory_capture_uses_the_agent_only_for_access_and_only_if_that_is_safe(void **state)
{
	(void)state;
	struct target_probe probe = {.version = {21, 5},
				     .can_inspect = true,
				     .can_read_memory = true,
				     .handles_quit = true,
				     .headroom_bytes = INT64_MAX};
	const struct collect_request request = {.mode = CAPTURE_MEMORY};
	assert_false(plan_make(&probe, &request).starts_agent);
	probe.can_read_memory = false;
	assert_true(plan_make(&probe, &request).starts_agent);
	probe.lacks = RESOURCE_HEAP;
	assert_false(plan_make(&probe, &request).starts_agent);
	probe.lacks = 0;
	probe.stopped = true;
	assert_false(plan_make(&probe, &request).starts_agent);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(versions_are_read_in_both_schemes),
		cmocka_unit_test(agct_is_used_only_where_it_is_sound),
		cmocka_unit_test(stale_method_ids_reach_no_jvm_that_they_can_crash),
		cmocka_unit_test(virtual_threads_get_jvmti_only_by_name_and_never_where_it_crashes),
		cmocka_unit_test(the_manual_has_every_action_and_defect),
		cmocka_unit_test(each_profile_has_one_provider_in_each_phase_of_the_agent),
		cmocka_unit_test(the_agent_is_started_only_if_it_is_needed),
		cmocka_unit_test(
			a_memory_capture_uses_the_agent_only_for_access_and_only_if_that_is_safe),
		cmocka_unit_test(no_plan_harms_and_every_refusal_has_a_next_step),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
