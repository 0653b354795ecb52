#include "watch/triggers.h"

#include "tests/unit/capture_builder.h"

static struct triggers triggers_of(const char *when, int64_t cooldown_s, int64_t per_hour)
{
	const struct options options = {.triggers = {&when, 1},
					.cooldown_ns = cooldown_s * NS_PER_SECOND,
					.max_per_hour = per_hour};
	struct triggers triggers;
	struct error err;
	assert_int_equal(triggers_init(&triggers, &options, &err), 0);
	return triggers;
}

/* Each character is a second: '#' at 90%, '.' at 10%. Returns them with '!' for a firing. */
static const char *play(struct triggers triggers, enum metric_id metric, const char *seconds)
{
	static char result[64];
	struct metrics_snapshot snapshot = {.cpu_limit_millicores = 500};
	int64_t whole = metric == METRIC_PROCESS_CPU ? NS_PER_SECOND / 2 : NS_PER_SECOND;
	struct firing firing;
	triggers_feed(&triggers, &snapshot, NS_PER_SECOND, &firing);
	memcpy(result, seconds, strlen(seconds) + 1);
	for (int64_t i = 0; seconds[i]; i++) {
		snapshot.metrics[metric] += whole / 10 * (seconds[i] == '#' ? 9 : 1);
		snapshot.metrics[METRIC_CPU_PERIODS] += whole;
		if (triggers_feed(&triggers, &snapshot, (i + 2) * NS_PER_SECOND, &firing))
			result[i] = '!';
	}
	return result;
}

static void it_fires_once_for_each_spell_that_lasts(void **state)
{
	(void)state;
	const char *seconds = "##..######..####.##.###", *expected = "##..##!###..##!#.##.###";
	assert_string_equal(play(triggers_of("cpu>85%:3s", 0, 6), METRIC_PROCESS_CPU, seconds),
			    expected);
	assert_string_equal(play(triggers_of("GC > 50% : 3", 0, 6), METRIC_GC_TIME, seconds),
			    expected);
	assert_string_equal(
		play(triggers_of("throttled>50%:3s", 0, 6), METRIC_THROTTLED_PERIODS, seconds),
		expected);
	assert_null(strchr(
		play(triggers_of("cpu>85%:3s", 0, 6), METRIC_PROCESS_CPU, "#.#.#.##.##."), '!'));
	assert_string_equal(play(triggers_of("cpu>95%:3s", 0, 6), METRIC_PROCESS_CPU, seconds),
			    seconds);
}

static bool fires_at(const char *when, int64_t cpus, int64_t limit_millicores,
		     int64_t used_millicores)
{
	struct triggers triggers = triggers_of(when, 0, 6);
	struct metrics_snapshot snapshot = {.cpus = cpus, .cpu_limit_millicores = limit_millicores};
	struct firing firing;
	triggers_feed(&triggers, &snapshot, NS_PER_SECOND, &firing);
	snapshot.metrics[METRIC_PROCESS_CPU] = used_millicores * NS_PER_MS;
	return triggers_feed(&triggers, &snapshot, 2 * NS_PER_SECOND, &firing);
}

static void cpu_is_a_share_of_what_the_jvm_can_get(void **state)
{
	(void)state;
	assert_false(fires_at("cpu>85%:0", 64, -1, 54000));
	assert_true(fires_at("cpu>85%:0", 64, -1, 55000));
	assert_true(fires_at("cpu>85%:0", 64, 2000, 1800));
	assert_true(fires_at("cpu>85%:0", 2, 8000, 1800));
	assert_false(fires_at("cores>1.5:0", 64, 2000, 1400));
	assert_true(fires_at("cores>1.5:0", 64, 2000, 1600));
}

static void it_rests_and_keeps_to_the_cap(void **state)
{
	(void)state;
	assert_string_equal(play(triggers_of("cpu>85%:0", 8, 6), METRIC_PROCESS_CPU, "#..#..#####"),
			    "!..#..##!##");
	assert_string_equal(play(triggers_of("cpu>85%:0", 0, 2), METRIC_PROCESS_CPU, "#..#..#..#"),
			    "!..!..#..#");

	struct triggers triggers = triggers_of("exit", 300, 2);
	const int64_t times_s[] = {1, 2, 3, 3601};
	for (size_t i = 0; i < COUNT_OF(times_s); i++)
		assert_int_equal(triggers_feed_exit(&triggers, times_s[i] * NS_PER_SECOND), i != 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_fires_once_for_each_spell_that_lasts),
		cmocka_unit_test(cpu_is_a_share_of_what_the_jvm_can_get),
		cmocka_unit_test(it_rests_and_keeps_to_the_cap),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
