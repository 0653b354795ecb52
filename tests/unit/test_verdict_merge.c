/* How candidates are merged and ranked, and what the whole verdict makes of related faults. */
#include "analysis/rules/rule.h"
#include "analysis/verdict/merge.h"
#include "analysis/verdict/result.h"
#include "core/model/jvm_condition.h"
#include "tests/unit/capture_builder.h"

#define DURATION_NS (10 * NS_PER_SECOND)
#define REQUEST "java.lang.Thread.run;javax.servlet.http.HttpServlet.service;"
#define SLEEPING REQUEST "shop.Stock.refresh:7;java.lang.Thread.sleep"

/*
 * Ten working threads. Thread 1 sleeps while it holds a lock, for which threads 2 to 4 wait.
 * Threads 5 to 10 compute in one method.
 */
struct fixture {
	struct roles roles;
	struct capture *capture;
	struct analysis_result result;
	struct table candidates;
	struct finding findings[VERDICT_MAX_FINDINGS];
	size_t count;
};

static void add_wall(struct model *model, uint32_t tid, const char *stack, enum thread_state state)
{
	char name[] = {(char)('a' + tid), 0};
	build_sample(model, stack,
		     (struct sample){.profile = PROFILE_WALL,
				     .thread = build_thread(model, name, tid),
				     .state = (uint8_t)state,
				     .weight = DURATION_NS,
				     .span_ns = DURATION_NS,
				     .count = 200});
}

static void add_threads(struct model *model)
{
	model->level = LEVEL_AGENT;
	model->profiles[PROFILE_WALL].interval = 50 * NS_PER_MS;
	add_wall(model, 1, SLEEPING, STATE_TIMED_WAITING);
	for (uint32_t tid = 2; tid <= 4; tid++) {
		add_wall(model, tid, REQUEST "shop.Stock.get:9", STATE_BLOCKED);
		build_sample(model, SLEEPING,
			     (struct sample){.profile = PROFILE_HOLDER,
					     .thread = build_thread(model, "b", 1),
					     .state = STATE_TIMED_WAITING,
					     .waiter = tid,
					     .weight = DURATION_NS,
					     .span_ns = DURATION_NS,
					     .count = 200});
	}
	for (uint32_t tid = 5; tid <= 10; tid++)
		add_wall(model, tid, REQUEST "shop.Cart.total:3", STATE_RUNNABLE);
}

static void analyse(struct fixture *f, struct raw_capture *raw)
{
	struct error err;
	analysis_result_deinit(&f->result);
	capture_destroy(f->capture);
	f->capture = build_capture(raw);
	assert_false(analysis_result_init(&f->result, f->capture, &VIEW_WHOLE, &f->roles, &err));
}

static int set_up(void **state)
{
	struct fixture *f = *state = calloc(1, sizeof *f);
	struct error err;
	assert_non_null(f);
	assert_false(roles_init(&f->roles, &err));
	f->candidates = candidates_empty();
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	add_threads(&raw.model);
	analyse(f, &raw);
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *f = *state;
	candidates_deinit(&f->candidates);
	analysis_result_deinit(&f->result);
	capture_destroy(f->capture);
	roles_deinit(&f->roles);
	free(f);
	return 0;
}

static struct candidate *add(struct fixture *f, const struct verdict_rule *rule,
			     enum severity severity, const char *title)
{
	struct candidate candidate = candidate_of(
		rule, &(struct finding){.kind = rule->kind, .severity = severity, .title = title});
	finding_append_evidence(&candidate.finding, title);
	return table_row(&f->candidates, table_append(&f->candidates, &candidate));
}

static struct activity_set threads(const struct fixture *f, uint32_t first, uint32_t last)
{
	const struct thread_analysis *analysis = &f->result.verdict.analysis;
	struct activity_set set = activity_set_of(analysis);
	const struct activity *activity;
	for (uint32_t i = 0; (activity = table_row(&analysis->activities, i)); i++) {
		uint64_t tid = analysis_thread(analysis, activity->thread_index)->key;
		if (tid >= first && tid <= last)
			activity_set_add(&set, activity);
	}
	return set;
}

/* A warning that explains those threads, and depends on them. */
static struct candidate *add_about(struct fixture *f, const struct verdict_rule *rule,
				   const char *title, uint32_t first, uint32_t last)
{
	AUTO_ACTIVITY_SET struct activity_set set = threads(f, first, last);
	struct candidate *candidate = add(f, rule, SEVERITY_WARNING, title);
	candidate_set_subject(candidate, &set);
	candidate_depend_on(candidate, &set);
	return candidate;
}

/* `expected` has the title, severity and share of each finding, such as "a warning 40;". */
static void check_top(struct fixture *f, size_t max_count, const char *expected)
{
	struct error err;
	assert_false(merge_candidates(&f->result.verdict.analysis, &f->candidates, f->findings,
				      max_count, &f->count, &err));
	AUTO_BUFFER struct buffer text = {0};
	for (size_t i = 0; i < f->count; i++)
		buffer_printf(&text, "%s %s %.0f;", f->findings[i].title,
			      severity_name(f->findings[i].severity), 100 * f->findings[i].share);
	assert_string_equal(buffer_text(&text), expected);
}

static void check(struct fixture *f, const char *expected)
{
	check_top(f, VERDICT_MAX_FINDINGS, expected);
}

static void findings_rank_by_severity_then_share_then_precedence(void **state)
{
	struct fixture *f = *state;
	add(f, &rule_deadlock, SEVERITY_NOTE, "a")->finding.share = 0.9;
	add(f, &rule_deadlock, SEVERITY_WARNING, "b")->finding.share = 0.1;
	add(f, &rule_deadlock, SEVERITY_WARNING, "c")->finding.share = 0.2;
	add(f, &rule_deadlock, SEVERITY_WARNING, "d")->finding.share = 0.1;
	add(f, &rule_deadlock, SEVERITY_CRITICAL, "e");
	check(f, "e critical 0;c warning 20;b warning 10;d warning 10;a note 90;");
	check_top(f, 2, "e critical 0;c warning 20;");
}

static void a_finding_explains_the_threads_that_wait_for_it(void **state)
{
	struct fixture *f = *state;
	add_about(f, &rule_slow_call, "holder", 1, 1);
	add_about(f, &rule_slow_future, "waiters", 2, 4);
	check(f, "holder warning 40;");
	assert_true(f->findings[0].numbers.threads == 1);
	assert_true(f->findings[0].numbers.explained_threads == 4);
	assert_true(((struct candidate *)table_row(&f->candidates, 1))->is_dropped);
}

static void no_time_counts_twice_and_half_of_all_is_critical(void **state)
{
	struct fixture *f = *state;
	add_about(f, &rule_slow_call, "first", 5, 5);
	add_about(f, &rule_slow_future, "second", 5, 10);
	check(f, "second critical 50;first warning 10;");
}

static void a_candidate_is_dropped_only_if_more_than_half_is_explained(void **state)
{
	struct fixture *f = *state;
	add_about(f, &rule_slow_call, "first", 5, 6);
	add_about(f, &rule_slow_future, "mostly", 5, 7);
	add_about(f, &rule_slow_future, "half", 5, 8);
	check(f, "first warning 20;half warning 20;");
}

static void a_candidate_can_need_more_than_half(void **state)
{
	struct fixture *f = *state;
	AUTO_ACTIVITY_SET struct activity_set set = threads(f, 5, 10);
	add_about(f, &rule_slow_call, "first", 5, 5);
	candidate_depend_on_threads(add(f, &rule_pinning, SEVERITY_WARNING, "six"), &set, 6);
	candidate_depend_on_threads(add(f, &rule_pinning, SEVERITY_WARNING, "five"), &set, 5);
	check(f, "first warning 10;five warning 0;");
}

static void a_leak_takes_the_share_and_severity_of_gc_pressure(void **state)
{
	struct fixture *f = *state;
	add(f, &rule_memory_leak, SEVERITY_WARNING, "leak");
	struct candidate *gc = add(f, &rule_gc_pressure, SEVERITY_CRITICAL, "gc");
	gc->finding.share = 0.35;
	gc->first_merged_evidence = 1;
	finding_append_evidence(&gc->finding, "pauses");
	add(f, &rule_memory_limit, SEVERITY_NOTE, "limit");
	check(f, "leak critical 35;");
	assert_int_equal(f->findings[0].evidence_count, 3);
	assert_string_equal(f->findings[0].evidence[1], "pauses");
	assert_string_equal(f->findings[0].evidence[2], "limit");
}

static void nothing_is_merged_into_a_note_and_forced_gc_is_never_merged(void **state)
{
	struct fixture *f = *state;
	add(f, &rule_memory_leak, SEVERITY_NOTE, "possible");
	add(f, &rule_gc_pressure, SEVERITY_WARNING, "gc");
	add(f, &rule_memory_leak, SEVERITY_WARNING, "likely");
	add(f, &rule_forced_gc, SEVERITY_WARNING, "forced");
	check(f, "gc warning 0;likely warning 0;forced warning 0;possible note 0;");
}

static void throttling_is_only_evidence_of_hot_code(void **state)
{
	struct fixture *f = *state;
	add_about(f, &rule_hot_code, "hot", 5, 6);
	add(f, &rule_cpu_throttling, SEVERITY_CRITICAL, "throttled")->finding.share = 0.9;
	check(f, "hot warning 20;");
	assert_string_equal(f->findings[0].evidence[1], "throttled");
}

static void hot_code_ranks_below_a_fault_in_the_heap(void **state)
{
	struct fixture *f = *state;
	add(f, &rule_gc_pressure, SEVERITY_CRITICAL, "gc");
	struct candidate *hot = add_about(f, &rule_hot_code, "hot", 5, 10);
	check(f, "gc critical 0;hot warning 60;");
	hot->secondary_severity = SEVERITY_NOTE;
	check(f, "gc critical 0;hot note 60;");
}

static void churn_is_dropped_if_its_method_has_a_warning(void **state)
{
	struct fixture *f = *state;
	finding_add_site(&add(f, &rule_memory_leak, SEVERITY_WARNING, "leak")->finding, 1);
	finding_add_site(&add(f, &rule_allocation_churn, SEVERITY_WARNING, "same")->finding, 1);
	finding_add_site(&add(f, &rule_allocation_churn, SEVERITY_WARNING, "other")->finding, 2);
	check(f, "leak warning 0;other warning 0;");
}

static void observations_are_few_and_end_with_the_first_warning(void **state)
{
	struct fixture *f = *state;
	for (int i = 0; i < OBSERVATIONS_MAX + 1; i++)
		add(f, &rule_observations, SEVERITY_NOTE, "o");
	add(f, &rule_deadlock, SEVERITY_CRITICAL, "fault");
	add(f, &rule_top_allocator, SEVERITY_NOTE, "late");
	check(f, "fault critical 0;o note 0;o note 0;o note 0;");
}

static void the_rules_find_two_unrelated_faults_with_their_numbers(void **state)
{
	const struct verdict *verdict = &((struct fixture *)*state)->result.verdict;
	assert_int_equal(verdict->finding_count, 2);
	assert_string_equal(verdict->findings[0].kind, KIND_HOT_CODE);
	const struct finding *convoy = &verdict->findings[1];
	assert_string_equal(convoy->kind, "lock-convoy");
	assert_string_equal(convoy->causes[0], "shop.Stock.refresh");
	assert_true(convoy->numbers.threads == 3 && convoy->numbers.explained_threads == 4);
	assert_int_equal(convoy->numbers.samples, 600);
	assert_int_equal(convoy->numbers.longest_wait_ns, DURATION_NS);
}

static const struct check *check_named(const struct verdict *verdict, const char *name)
{
	size_t i = 0;
	while (i < verdict->check_count && strcmp(verdict->checks[i].name, name) != 0)
		i++;
	assert_true(i < verdict->check_count);
	return &verdict->checks[i];
}

static void a_symptom_is_not_said_to_be_absent(void **state)
{
	const struct verdict *verdict = &((struct fixture *)*state)->result.verdict;
	assert_true(check_named(verdict, "slow calls")->has_found); /* the lock holder's sleep */
	assert_false(check_named(verdict, "event loops")->has_found);
}

/* The texts are written out because stored artifacts contain them. */
static void the_stored_condition_decides_what_a_stalled_jvm_gets(void **state)
{
	struct fixture *f = *state;
	const struct verdict *verdict = &f->result.verdict;
	const char *rows[][2] = {{"stopped", KIND_STOPPED},
				 {"stuck before a safepoint", KIND_SAFEPOINT},
				 {"a later version's text", KIND_HOT_CODE}};
	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		AUTO_RAW_CAPTURE struct raw_capture raw;
		raw_capture_init(&raw);
		add_threads(&raw.model);
		model_set_text(&raw.model, FACT_CONDITION, rows[i][0]);
		bool is_stopped = model_jvm_condition(&raw.model) == JVM_CONDITION_STOPPED;
		analyse(f, &raw);
		assert_string_equal(verdict->findings[0].kind, rows[i][1]);
		assert_int_equal(verdict->finding_count, is_stopped ? 1 : 2);
		assert_int_equal(check_named(verdict, "lock convoy")->unavailable_reason != NULL,
				 is_stopped);
	}
}

static void runnable_threads_that_get_no_cpu_are_noted(void **state)
{
	struct fixture *f = *state;
	const struct verdict *verdict = &f->result.verdict;
	for (int64_t cores = 2; cores <= 3; cores++) {
		AUTO_RAW_CAPTURE struct raw_capture raw;
		raw_capture_init(&raw);
		add_threads(&raw.model);
		model_set_number(&raw.model, FACT_CPUS, 8);
		model_add_point(&raw.model, METRIC_PROCESS_CPU, 0, 0, 0);
		model_add_point(&raw.model, METRIC_PROCESS_CPU, 0, DURATION_NS,
				cores * DURATION_NS);
		analyse(f, &raw);
		assert_string_equal(verdict->findings[verdict->finding_count - 1].kind,
				    cores == 2 ? "cpu-contention" : "lock-convoy");
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(findings_rank_by_severity_then_share_then_precedence),
		TEST(a_finding_explains_the_threads_that_wait_for_it),
		TEST(no_time_counts_twice_and_half_of_all_is_critical),
		TEST(a_candidate_is_dropped_only_if_more_than_half_is_explained),
		TEST(a_candidate_can_need_more_than_half),
		TEST(a_leak_takes_the_share_and_severity_of_gc_pressure),
		TEST(nothing_is_merged_into_a_note_and_forced_gc_is_never_merged),
		TEST(throttling_is_only_evidence_of_hot_code),
		TEST(hot_code_ranks_below_a_fault_in_the_heap),
		TEST(churn_is_dropped_if_its_method_has_a_warning),
		TEST(observations_are_few_and_end_with_the_first_warning),
		TEST(the_rules_find_two_unrelated_faults_with_their_numbers),
		TEST(a_symptom_is_not_said_to_be_absent),
		TEST(the_stored_condition_decides_what_a_stalled_jvm_gets),
		TEST(runnable_threads_that_get_no_cpu_are_noted),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
