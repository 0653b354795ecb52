#include "watch/history.h"

#include "tests/unit/capture_builder.h"

#define SECONDS(count) ((count)*NS_PER_SECOND)
#define AUTO_HISTORY __attribute__((cleanup(history_deinit)))

/* A segment of ten seconds, with one sample in its middle. */
static void add_segment(struct history *history, int64_t ended_s, bool is_pending)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	build_sample(&raw.model, "A.run",
		     (struct sample){.time_ns = SECONDS(5), .weight = 1, .profile = PROFILE_CPU});
	raw.model.started_unix_ns = SECONDS(ended_s - 10);
	history_add(history, &raw, SECONDS(ended_s), is_pending);
}

static void a_merge_starts_in_the_middle_of_a_segment(void **state)
{
	(void)state;
	AUTO_HISTORY struct history history = {0};
	for (int64_t ended_s = 110; ended_s <= 130; ended_s += 10)
		add_segment(&history, ended_s, false);
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	assert_int_equal(history_merge_since(&history, SECONDS(130), &raw, &err), 0);
	assert_int_equal(history_merge_since(&history, SECONDS(117), &raw, &err), 2);
	assert_int_equal(raw.model.started_unix_ns, SECONDS(117));
	assert_int_equal(raw.model.duration_ns, SECONDS(13));
	assert_int_equal(raw.model.samples.count, 1);
	assert_int_equal(raw.model.outcomes.count, 0);
}

static void a_gap_is_reported_and_the_end_keeps_its_time(void **state)
{
	(void)state;
	AUTO_HISTORY struct history history = {0};
	add_segment(&history, 110, false);
	add_segment(&history, 150, false);
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	assert_int_equal(history_merge_since(&history, 0, &raw, &err), 2);
	assert_int_equal(raw.model.started_unix_ns + raw.model.duration_ns, SECONDS(150));
	const struct outcome *outcome = table_row(&raw.model.outcomes, 0);
	assert_non_null(strstr(model_text(&raw.model, outcome->message), "30 s were not sampled"));
}

static void a_pending_segment_stays_until_it_is_merged_once(void **state)
{
	(void)state;
	AUTO_HISTORY struct history history = {0};
	add_segment(&history, 110, false);
	add_segment(&history, 120, true);
	add_segment(&history, 130, true);
	history_trim(&history, SECONDS(200));
	assert_int_equal(history.count, 2);

	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	assert_int_equal(history_merge_pending(&history, &raw, &err), 2);
	assert_int_equal(history_merge_pending(&history, &raw, &err), 0);
	history_trim(&history, SECONDS(120));
	assert_int_equal(history.count, 1);
}

static void a_full_history_drops_its_oldest_segment(void **state)
{
	(void)state;
	AUTO_HISTORY struct history history = {0};
	for (int64_t i = 1; i <= HISTORY_MAX_SEGMENTS + 1; i++) {
		AUTO_RAW_CAPTURE struct raw_capture raw;
		raw_capture_init(&raw);
		history_add(&history, &raw, i, true);
	}
	assert_int_equal(history.segments[0]->ended_ns, 2);
	assert_int_equal(history_newest(&history)->ended_ns, HISTORY_MAX_SEGMENTS + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_merge_starts_in_the_middle_of_a_segment),
		cmocka_unit_test(a_gap_is_reported_and_the_end_keeps_its_time),
		cmocka_unit_test(a_pending_segment_stays_until_it_is_merged_once),
		cmocka_unit_test(a_full_history_drops_its_oldest_segment),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
