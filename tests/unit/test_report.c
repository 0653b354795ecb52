#include <jansson.h>

#include "analysis/fleet/findings.h"
#include "analysis/verdict/result.h"
#include "core/format.h"
#include "core/text.h"
#include "report/json.h"
#include "report/page/page.h"
#include "report/text/paragraph.h"
#include "report/text/text.h"
#include "tests/unit/capture_builder.h"

/* The reports of the whole capture. */
struct reports {
	struct buffer text;
	struct buffer json;
	struct buffer page;
};

static void reports_deinit(struct reports *reports)
{
	buffer_deinit(&reports->text);
	buffer_deinit(&reports->json);
	buffer_deinit(&reports->page);
}

#define AUTO_REPORTS __attribute__((cleanup(reports_deinit)))

static struct reports report_on(struct raw_capture *raw)
{
	AUTO_CAPTURE struct capture *capture = build_capture(raw);
	AUTO_ANALYSIS_RESULT struct analysis_result analysed = {0};
	AUTO_ROLES struct roles roles = {0};
	struct reports reports = {0};
	struct error err;
	assert_false(roles_init(&roles, &err));
	assert_false(analysis_result_init(&analysed, capture, &VIEW_WHOLE, &roles, &err));
	const struct verdict *verdict = &analysed.verdict;
	struct text_style style = {PROFILE_COUNT, .details = true};
	assert_false(report_append_text(verdict, &style, &reports.text, &err));
	style.summary = model_dump_count(capture_model(capture)) > 0;
	assert_false(report_append_text(verdict, &style, &reports.text, &err));
	assert_false(report_append_json(verdict,
					&(struct json_extras){PROFILE_COUNT, .thread_lists = true},
					&reports.json, &err));
	assert_false(report_append_page(verdict, &(struct page_style){.profile = PROFILE_COUNT},
					&reports.page, &err));
	return reports;
}

static void check_says(const struct buffer *report, const char *text)
{
	if (!strstr(buffer_text(report), text))
		fail_msg("no \"%s\" in:\n%s", text, buffer_text(report));
}

static void add_deadlock(struct model *model, const char *first, const char *second)
{
	struct dump *dump = model_add_dump(model, NS_PER_SECOND);
	const char *names[] = {first, second, "VM Thread"};
	for (uint32_t i = 0; i < COUNT_OF(names); i++)
		model_add_dump_thread(
			model, dump,
			&(struct dump_thread){.thread = build_thread(model, names[i], i + 1),
					      .stack = build_stack(model, "A.run;A.lock"),
					      .state = i < 2 ? STATE_BLOCKED : STATE_UNKNOWN});
	string_id lock = model_intern(model, STRING_CLASS, "shop.Ledger");
	for (uint32_t i = 0; i < 2; i++)
		model_add_dump_wait(
			model, dump,
			&(struct dump_wait){.class_name = lock, .waiter = i, .holder = 1 - i});
}

static void add_series(struct model *model, enum metric_id metric, thread_id thread, int64_t first,
		       int64_t last)
{
	model_add_point(model, metric, thread, 0, first);
	model_add_point(model, metric, thread, 2 * NS_PER_SECOND, last);
}

static void without_profiles_the_series_tell_the_story(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct model *model = &raw.model;
	model->duration_ns = 2 * NS_PER_SECOND;
	model_set_number(model, FACT_CPUS, 8);
	model_set_number(model, FACT_CPU_LIMIT, 1500);
	model_set_number(model, FACT_LONGEST_STOP_NS, 250 * NS_PER_US);
	model_set_number(model, FACT_RESIDENT_GROWTH, 2000000);
	add_series(model, METRIC_PROCESS_CPU, 0, NS_PER_SECOND, 4 * NS_PER_SECOND);
	add_series(model, METRIC_GC_TIME, 0, 0, 100 * NS_PER_MS);
	add_series(model, METRIC_CPU_PERIODS, 0, 100, 120);
	add_series(model, METRIC_THROTTLED_PERIODS, 0, 50, 50);
	add_series(model, METRIC_THREAD_CPU, build_thread(model, "once-busy", 1), 9 * NS_PER_SECOND,
		   10 * NS_PER_SECOND);
	add_series(model, METRIC_THREAD_CPU, build_thread(model, "spinner", 2), 0,
		   2 * NS_PER_SECOND);

	AUTO_REPORTS struct reports reports = report_on(&raw);
	check_says(&reports.text, "Computing: CPU 1.5 of 1.5 cores, GC 5.0%, not throttled\n");
	check_says(&reports.text, "100.0%    2.00 s  spinner\n   50.0%    1.00 s  once-busy\n");
	check_says(&reports.text, "No thread was paused for more than 250 us.");
}

static void figures_round_into_the_next_unit(void **state)
{
	(void)state;
	assert_string_equal(format_count(999).text, "999");
	assert_string_equal(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
	assert_string_equal(format_plural(1, "dump").text, "1 dump");
	assert_string_equal(format_time(999.7e6).text, "1.00 s");
	assert_string_equal(format_time(30e9).text, "30.0 s");
	assert_string_equal(format_time(7200e9).text, "7200 s");
	assert_string_equal(format_age(307 * NS_PER_SECOND).text, "5m07s");
	assert_string_equal(format_age(3 * NS_PER_DAY / 2).text, "1d12h");
	assert_string_equal(format_bytes(512).text, "512 B");
	assert_string_equal(format_percent(1, 1e6).text, "<0.1%");
	assert_string_equal(format_percent(0, 0).text, "0%");
}

static void both_reports_tell_what_the_capture_holds(void **state)
{
	(void)state;
	struct raw_capture raw;
	raw_capture_init(&raw);
	struct model *model = &raw.model;
	build_sample(model, "shop.Cart.total:7;java.util.Map.get",
		     (struct sample){.weight = 15 * NS_PER_SECOND, .count = 1500});
	build_sample(model, "!;stub", (struct sample){.weight = 5 * NS_PER_SECOND, .count = 500});
	model->profiles[PROFILE_CPU].engine = model_intern(model, STRING_TRUSTED, "agct");
	model->profiles[PROFILE_CPU].lost = 4;
	model_set_number(model, FACT_PID, 4711);
	model_set_number(model, FACT_SAMPLING_CPU_NS, 20 * NS_PER_MS);
	model_add_outcome(model, "alloc", OUTCOME_FAILED, "it needs JDK 11", "use another JDK");
	add_deadlock(model, "one", "two");
	AUTO_REPORTS struct reports reports = report_on(&raw);

	check_says(&reports.text, "INCOMPLETE");
	check_says(&reports.text, "CPU  20.0 s in 2,000 samples: 2.00 cores\n");
	check_says(&reports.text, "75.0%     1,500  Map.get < Cart.total:7\n");
	check_says(&reports.text,
		   "2,000 from the 'agct' engine (4 lost, 25.0% with a broken stack)");
	check_says(&reports.text, "3 threads: 2 BLOCKED (1 deadlock)");
	check_says(&reports.text,
		   "\"two\" in A.lock waits for the monitor Ledger, held by \"one\"");
	check_says(&reports.text, "Sampling cost the JVM 0.2% of a core.");
	check_says(&reports.text, "alloc: it needs JDK 11\n         Next: use another JDK\n");

	json_auto_t *root = json_loads(buffer_text(&reports.json), 0, NULL);
	json_auto_t *dump = json_copy(json_array_get(json_object_get(root, "dumps"), 0));
	json_int_t pid, total, broken, threads, blocked;
	const char *leaf;
	assert_false(json_unpack(root, "{s{sI} s{s{sIsI}!} s[]}", "target", "pid", &pid, "profiles",
				 "cpu", "total", &total, "broken", &broken, "findings"));
	assert_false(json_unpack(dump, "{sI s{sI!} s[{s[s]}]}", "threads", &threads, "states",
				 "BLOCKED", &blocked, "thread_list", "frames", &leaf));
	assert_true(pid == 4711 && total == 20 * NS_PER_SECOND && broken == 500);
	assert_true(threads == 3 && blocked == 2);
	assert_string_equal(leaf, "A.lock");
}

static void an_empty_capture_has_a_report(void **state)
{
	(void)state;
	struct raw_capture raw;
	raw_capture_init(&raw);
	raw.model.profiles[PROFILE_LOCK].taken = true;
	AUTO_REPORTS struct reports reports = report_on(&raw);
	check_says(&reports.text, "LOCK WAITS  no samples\n");
	check_says(&reports.json, "\"dumps\": []");
}

static bool is_not_seen(const struct reports *reports, const char *check)
{
	json_auto_t *root = json_loads(buffer_text(&reports->json), 0, NULL);
	const json_t *checks = json_object_get(json_object_get(root, "verdict"), "not_seen");
	for (size_t i = 0; i < json_array_size(checks); i++)
		if (strcmp(json_string_value(json_array_get(checks, i)), check) == 0)
			return true;
	return false;
}

static void a_fault_that_joins_another_finding_counts_as_seen(void **state)
{
	(void)state;
	struct raw_capture raw;
	raw_capture_init(&raw);
	struct model *model = &raw.model;
	build_sample(model, "shop.Cart.total",
		     (struct sample){.weight = 10 * NS_PER_SECOND, .count = 1000});
	model_set_number(model, FACT_CGROUP_VERSION, 2);
	model_set_number(model, FACT_CPU_LIMIT, 1000);
	add_series(model, METRIC_PROCESS_CPU, 0, 0, 2 * NS_PER_SECOND);
	add_series(model, METRIC_CPU_PERIODS, 0, 0, 20);
	add_series(model, METRIC_THROTTLED_PERIODS, 0, 0, 18);
	AUTO_REPORTS struct reports reports = report_on(&raw);
	check_says(&reports.text, "Hot code in Cart.total");
	check_says(&reports.text, "Throttled in 90% of periods");
	assert_false(is_not_seen(&reports, "throttling"));
	assert_true(is_not_seen(&reports, "memory limit"));
}

static void a_thread_is_still_only_in_the_dumps_that_have_it(void **state)
{
	(void)state;
	struct raw_capture raw;
	raw_capture_init(&raw);
	struct model *model = &raw.model;
	for (int64_t second = 0; second < 5; second++) {
		struct dump *dump = model_add_dump(model, second * NS_PER_SECOND);
		for (uint32_t i = 0; i < (second < 3 ? 1U : 2U); i++)
			model_add_dump_thread(
				model, dump,
				&(struct dump_thread){
					.thread = build_thread(model, i ? "late" : "early", i + 1),
					.stack = build_stack(model, i ? "A.late" : "A.early"),
					.state = STATE_BLOCKED});
	}
	AUTO_REPORTS struct reports reports = report_on(&raw);
	check_says(&reports.text, "\"early\"\n  no progress in 5 thread dumps\n");
	check_says(&reports.text, "\"late\"\n  no progress in 2 thread dumps\n");
}

static void the_page_parts_an_escaped_class_name_at_its_package(void **state)
{
	(void)state;
	struct raw_capture raw;
	raw_capture_init(&raw);
	string_id class = model_intern(&raw.model, STRING_CLASS, "sh\033op.Cart");
	build_sample(&raw.model, "A.run",
		     (struct sample){.profile = PROFILE_ALLOC, .weight = 1, .subject = class});
	AUTO_REPORTS struct reports reports = report_on(&raw);
	check_says(&reports.page, "\"sh\\\\u001bop.\",\"Cart\"");
}

static void the_page_of_a_fleet_has_a_line_for_each_replica(void **state)
{
	(void)state;
	struct raw_capture raw;
	raw_capture_init(&raw);
	AUTO_CAPTURE struct capture *capture = build_capture(&raw);
	AUTO_ANALYSIS_RESULT struct analysis_result analysed = {0};
	AUTO_ROLES struct roles roles = {0};
	__attribute__((cleanup(fleet_deinit))) struct fleet fleet;
	fleet_init(&fleet);
	struct error err;
	assert_false(roles_init(&roles, &err));
	assert_false(analysis_result_init(&analysed, capture, &VIEW_WHOLE, &roles, &err));
	assert_false(fleet_add(&fleet, &analysed.verdict, "one", &err));
	assert_false(fleet_add(&fleet, &analysed.verdict, "<two>", &err));
	assert_false(fleet_analyse(&fleet, &analysed.verdict, &err));

	AUTO_BUFFER struct buffer page = {0};
	assert_false(report_append_page(
		&analysed.verdict, &(struct page_style){.profile = PROFILE_COUNT}, &page, &err));
	check_says(&page, "threads\n  one ");
	check_says(&page, "-\n  &#60;two&#62; ");
}

static const char *hostile_name(uint64_t *seed, struct buffer *name)
{
	static const char *const parts[] = {"a",  "é", "日本",	 "\033[2J", "\n",
					    "\r", " ", "\u200f", "%s",	    "\xc2\x9b"};
	buffer_truncate(name, 0);
	for (uint32_t count = 1 + random_below(seed, 120); count; count--)
		buffer_append_text(name, parts[random_below(seed, COUNT_OF(parts))]);
	return buffer_text(name);
}

static void check_fit_for_a_terminal(const struct buffer *report, size_t columns)
{
	AUTO_FREE char *copy = strdup(buffer_text(report));
	for (char *rest = copy; rest;) {
		const char *line = strsep(&rest, "\n");
		AUTO_BUFFER struct buffer printable = {0};
		text_append_printable(&printable, line);
		assert_string_equal(buffer_text(&printable), line);
		assert_in_range(strlen(line), 0, columns);
	}
}

static void any_name_stays_text_and_within_the_width(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer name = {0};
	for (uint64_t round = 0; round < 200; round++) {
		uint64_t seed = round;
		struct raw_capture raw;
		raw_capture_init(&raw);
		struct model *model = &raw.model;
		for (unsigned kind = 0; kind < PROFILE_COUNT; kind++) {
			struct sample sample = {.profile = (uint8_t)kind, .weight = INT64_MAX};
			sample.count = UINT32_MAX;
			sample.thread = build_thread(model, hostile_name(&seed, &name), 1);
			sample.subject =
				model_intern(model, STRING_CLASS, hostile_name(&seed, &name));
			build_sample(model, hostile_name(&seed, &name), sample);
		}
		model_set_text(model, FACT_MAIN, hostile_name(&seed, &name));
		model_add_outcome(model, "x", OUTCOME_OK, hostile_name(&seed, &name), "y");
		add_deadlock(model, hostile_name(&seed, &name), "other");

		AUTO_REPORTS struct reports reports = report_on(&raw);
		check_fit_for_a_terminal(&reports.text, PARAGRAPH_COLUMNS);
		check_fit_for_a_terminal(&reports.json, SIZE_MAX);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(without_profiles_the_series_tell_the_story),
		cmocka_unit_test(figures_round_into_the_next_unit),
		cmocka_unit_test(both_reports_tell_what_the_capture_holds),
		cmocka_unit_test(an_empty_capture_has_a_report),
		cmocka_unit_test(a_fault_that_joins_another_finding_counts_as_seen),
		cmocka_unit_test(a_thread_is_still_only_in_the_dumps_that_have_it),
		cmocka_unit_test(the_page_parts_an_escaped_class_name_at_its_package),
		cmocka_unit_test(the_page_of_a_fleet_has_a_line_for_each_replica),
		cmocka_unit_test(any_name_stays_text_and_within_the_width),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
