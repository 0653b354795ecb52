#include "watch/triggers.h"

#include "tests/unit/capture_builder.h"

static struct triggers triggers_of(const char *condition, int64_t cooldown_s, size_t max_per_hour)
{
	const struct triggers_config config = {.conditions = {&condition, 1},
					       .cooldown_ns = cooldown_s * NS_PER_SECOND,
					       .max_per_hour = max_per_hour};
	struct triggers triggers;
	struct error err;
	assert_int_equal(triggers_init(&triggers, &config, &err), 0);
	return triggers;
}

/*
 * Each character of `seconds` is one reading of the metric: '#' is 90%, '.' is 10%, and 't' is 90%
 * during the tail of an earlier event. Returns a copy with '!' where the trigger fired.
 */
static const char *feed(struct triggers triggers, enum metric_id metric, const char *seconds)
{
	static char result[64];
	struct metrics_snapshot snapshot = {.cpu_limit_millicores = 500};
	int64_t full = metric == METRIC_PROCESS_CPU ? NS_PER_SECOND / 2 : NS_PER_SECOND;
	struct trigger_event event;
	triggers_feed(&triggers, &snapshot, NS_PER_SECOND, &event);
	memcpy(result, seconds, strlen(seconds) + 1);
	for (int64_t i = 0; seconds[i]; i++) {
		snapshot.metrics[metric] += full / 10 * (seconds[i] == '.' ? 1 : 9);
		snapshot.metrics[METRIC_CPU_PERIODS] += full;
		if (triggers_feed(&triggers, &snapshot, (i + 2) * NS_PER_SECOND,
				  seconds[i] == 't' ? NULL : &event))
			result[i] = '!';
	}
	return result;
}

static const char *feed_cpu(struct triggers triggers, const char *seconds)
{
	return feed(triggers, METRIC_PROCESS_CPU, seconds);
}

static void a_trigger_fires_once_in_each_episode_that_is_long_enough(void **state)
{
	(void)state;
	const char *seconds = "##..######..####.##.###", *expected = "##..##!###..##!#.##.###";
	assert_string_equal(feed_cpu(triggers_of("cpu>85%:3s", 0, 6), seconds), expected);
	assert_string_equal(feed(triggers_of("GC > 50% : 3", 0, 6), METRIC_GC_TIME, seconds),
			    expected);
	assert_string_equal(
		feed(triggers_of("throttled>50%:3s", 0, 6), METRIC_THROTTLED_PERIODS, seconds),
		expected);
	assert_null(strchr(feed_cpu(triggers_of("cpu>85%:3s", 0, 6), "#.#.#.##.##."), '!'));
	assert_string_equal(feed_cpu(triggers_of("cpu>95%:3s", 0, 6), seconds), seconds);
}

static void an_episode_that_a_tail_has_covered_does_not_fire(void **state)
{
	(void)state;
	assert_string_equal(feed_cpu(triggers_of("cpu>85%:2s", 0, 6), "tt##..##"), "tt##..#!");
}

static bool fires_at(const char *condition, int64_t cpus, int64_t limit_millicores,
		     int64_t used_millicores)
{
	struct triggers triggers = triggers_of(condition, 0, 6);
	struct metrics_snapshot snapshot = {.cpus = cpus, .cpu_limit_millicores = limit_millicores};
	struct trigger_event event;
	triggers_feed(&triggers, &snapshot, NS_PER_SECOND, &event);
	snapshot.metrics[METRIC_PROCESS_CPU] = used_millicores * NS_PER_MS;
	return triggers_feed(&triggers, &snapshot, 2 * NS_PER_SECOND, &event);
}

static void cpu_is_a_percentage_of_the_available_cores(void **state)
{
	(void)state;
	assert_false(fires_at("cpu>70%:0", 2, -1, 1000));
	assert_false(fires_at("cpu>85%:0", 64, -1, 54000));
	assert_true(fires_at("cpu>85%:0", 64, -1, 55000));
	assert_true(fires_at("cpu>85%:0", 64, 2000, 1800));
	assert_true(fires_at("cpu>85%:0", 2, 8000, 1800));
	assert_false(fires_at("cores>1.5:0", 64, 2000, 1400));
	assert_true(fires_at("cores>1.5:0", 64, 2000, 1600));
}

static void the_cooldown_and_the_hourly_limit_apply(void **state)
{
	(void)state;
	assert_string_equal(feed_cpu(triggers_of("cpu>85%:0", 8, 6), "#..#..#####"), "!..#..##!##");
	assert_string_equal(feed_cpu(triggers_of("cpu>85%:0", 0, 2), "#..#..#..#"), "!..!..#..#");

	struct triggers triggers = triggers_of("exit", 300, 2);
	const int64_t times_s[] = {1, 2, 3, 3601};
	for (size_t i = 0; i < COUNT_OF(times_s); i++)
		assert_int_equal(triggers_feed_exit(&triggers, times_s[i] * NS_PER_SECOND), i != 2);
}

static void an_unknown_value_is_counted_and_never_fires(void **state)
{
	(void)state;
	struct triggers triggers = triggers_of("heap>0%:0", 0, 6);
	struct metrics_snapshot snapshot = {.metrics[METRIC_HEAP_USED] = 1, .heap_max_bytes = -1};
	struct trigger_event event;
	for (int64_t second = 1; second <= 4; second++)
		assert_false(triggers_feed(&triggers, &snapshot, second * NS_PER_SECOND, &event));
	assert_int_equal(triggers.rows[0].unknown_readings, 3);

	snapshot.heap_max_bytes = 2;
	assert_true(triggers_feed(&triggers, &snapshot, 5 * NS_PER_SECOND, &event));
	assert_string_equal(event.condition, "heap>0%");
	assert_int_equal(triggers.rows[0].unknown_readings, 0);
}

/* The condition as it is printed if the second of two readings fires it, or else "". */
static const char *fired_by(const char *condition, enum metric_id metric, int64_t first,
			    int64_t second, int64_t limit_bytes)
{
	static struct trigger_event event;
	struct triggers triggers = triggers_of(condition, 0, 6);
	struct metrics_snapshot snapshot = {.memory_limit_bytes = limit_bytes};
	snapshot.metrics[metric] = first;
	triggers_feed(&triggers, &snapshot, NS_PER_SECOND, &event);
	snapshot.metrics[metric] = second;
	return triggers_feed(&triggers, &snapshot, 2 * NS_PER_SECOND, &event) ? event.condition
									      : "";
}

static void rss_is_a_size_or_a_share_of_the_limit_and_oom_is_a_new_error(void **state)
{
	(void)state;
	assert_string_equal(fired_by("RSS>2MB:0", METRIC_RESIDENT, 0, 3 << 20, -1), "rss>2m");
	assert_string_equal(fired_by("rss>2m:0", METRIC_RESIDENT, 0, 2 << 20, -1), "");
	assert_string_equal(fired_by("rss>90%:0", METRIC_RESIDENT, 0, 91, 100), "rss>90%");
	assert_string_equal(fired_by("rss>90%:0", METRIC_RESIDENT, 0, 89, 100), "");
	assert_string_equal(fired_by("rss>90%:0", METRIC_RESIDENT, 0, 91, -1), "");
	assert_string_equal(fired_by("oom", METRIC_HEAP_OOM_ERRORS, 2, 3, -1), "oom");
	assert_string_equal(fired_by("oom", METRIC_METASPACE_OOM_ERRORS, 0, 1, -1), "oom");
	assert_string_equal(fired_by("oom", METRIC_HEAP_OOM_ERRORS, 2, 2, -1), "");
	assert_string_equal(fired_by("oom", METRIC_HEAP_OOM_ERRORS, -1, 2, -1), "");
}

static void the_defaults_are_exit_deadlock_and_stall(void **state)
{
	(void)state;
	struct triggers triggers;
	struct error err;
	const struct triggers_config config = {.use_defaults = true, .max_per_hour = 1};
	assert_int_equal(triggers_init(&triggers, &config, &err), 0);
	AUTO_BUFFER struct buffer text = {0};
	triggers_append_conditions(&triggers, &text);
	assert_string_equal(buffer_text(&text), "exit, deadlock:3s, stall:3s");
}

static void an_invalid_condition_is_explained(void **state)
{
	(void)state;
	const char *cases[][3] = {
		{"cpu>85", "a % after the number", "in quotes"},
		{"threads>85%", "a number without %", "in quotes"},
		{"cpu", "needs > and a number", "in quotes"},
		{"dedlock", "unknown trigger", "did you mean deadlock?"},
		{"cpu>300%", "never be met", "cores>1.5"},
		{"heap>100%", "never be met", "lower threshold"},
		{"rss>500", "with k, m or g", "rss>2g"},
		{"rss>1.5g", "a whole number", "rss>1500m"},
		{"rss>100%", "never be met", "lower threshold"},
		{"stall:soon", "only a duration", "in quotes"},
		{"exit:5s", "no threshold and no duration", "--when exit"},
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct triggers triggers;
		struct error err;
		const struct triggers_config config = {{cases[i], 1}, .max_per_hour = 1};
		assert_int_equal(triggers_init(&triggers, &config, &err), -1);
		assert_int_equal(err.code, ERROR_USAGE);
		assert_non_null(strstr(err.message, cases[i][1]));
		assert_non_null(strstr(err.next, cases[i][2]));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_trigger_fires_once_in_each_episode_that_is_long_enough),
		cmocka_unit_test(an_episode_that_a_tail_has_covered_does_not_fire),
		cmocka_unit_test(cpu_is_a_percentage_of_the_available_cores),
		cmocka_unit_test(the_cooldown_and_the_hourly_limit_apply),
		cmocka_unit_test(an_unknown_value_is_counted_and_never_fires),
		cmocka_unit_test(rss_is_a_size_or_a_share_of_the_limit_and_oom_is_a_new_error),
		cmocka_unit_test(the_defaults_are_exit_deadlock_and_stall),
		cmocka_unit_test(an_invalid_condition_is_explained),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
