#include "analysis/view.h"

#include "tests/unit/capture_builder.h"

static struct profile_totals totals_of(const struct capture *capture, struct view_filter filter,
				       enum profile_kind kind)
{
	AUTO_VIEW struct view view = {0};
	struct error err;
	assert_int_equal(view_init(&view, capture, &filter, &err), 0);
	return view.totals[kind];
}

static struct view_filter between(int64_t from_ns, int64_t to_ns)
{
	return (struct view_filter){PROFILE_COUNT, NULL, from_ns, to_ns};
}

static void a_span_is_cut_at_both_edges(void **state)
{
	(void)state;
	struct raw_capture raw;
	raw_capture_init(&raw);
	build_sample(&raw.model, "A.a",
		     (struct sample){.profile = PROFILE_WALL,
				     .time_ns = 100,
				     .span_ns = 1000,
				     .weight = 2000,
				     .count = 20});
	AUTO_CAPTURE struct capture *capture = build_capture(&raw);

	AUTO_VIEW struct view view = {0};
	struct view_filter filter = between(300, 800);
	struct error err;
	assert_int_equal(view_init(&view, capture, &filter, &err), 0);
	const struct sample *cut = model_sample(&view.model, 0);
	assert_int_equal(cut->time_ns, 300);
	assert_int_equal(cut->span_ns, 500);
	assert_int_equal(cut->weight, 1000);
	assert_int_equal(cut->count, 10);
	assert_int_equal(view_duration_ns(&view, PROFILE_WALL), 500);
	assert_int_equal(totals_of(capture, between(1100, 2000), PROFILE_WALL).total, 0);
	assert_int_equal(totals_of(capture, between(0, 100), PROFILE_WALL).total, 0);
}

static void views_on_both_sides_of_an_edge_add_up(void **state)
{
	(void)state;
	uint64_t seed = 1;
	struct raw_capture raw;
	raw_capture_init(&raw);
	for (int i = 0; i < 500; i++) {
		int64_t span_ns = random_below(&seed, 2) ? random_below(&seed, 700) : 0;
		build_sample(&raw.model, i % 7 ? "A.a" : "!;A.a",
			     (struct sample){.profile = PROFILE_LOCK,
					     .time_ns = (int64_t)random_below(&seed, 1100) - 100,
					     .span_ns = span_ns,
					     .weight = (int64_t)random_below(&seed, 1U << 30) << 20,
					     .count = random_below(&seed, 50)});
	}
	AUTO_CAPTURE struct capture *capture = build_capture(&raw);

	struct profile_totals whole = totals_of(capture, VIEW_WHOLE, PROFILE_LOCK);
	assert_true(whole.broken > 0);
	for (int64_t edge = 1; edge < 2000; edge += 13) {
		struct profile_totals left = totals_of(capture, between(0, edge), PROFILE_LOCK);
		struct profile_totals right =
			totals_of(capture, between(edge, INT64_MAX), PROFILE_LOCK);
		assert_int_equal(left.total + right.total, whole.total);
		assert_int_equal(left.samples + right.samples, whole.samples);
		assert_int_equal(left.broken + right.broken, whole.broken);
	}
}

static void a_glob_matches_whole_names_and_a_name_matches_itself(void **state)
{
	(void)state;
	static const char *const names[] = {"http-1", "http-2", "my-http-3", "worker[1]", "a/b"};
	struct raw_capture raw;
	raw_capture_init(&raw);
	for (uint32_t i = 0; i < COUNT_OF(names); i++)
		build_sample(&raw.model, "A.a",
			     (struct sample){.thread = build_thread(&raw.model, names[i], i),
					     .weight = 1 << i});
	AUTO_CAPTURE struct capture *capture = build_capture(&raw);

	static const struct {
		const char *glob;
		int64_t total;
	} cases[] = {{"http-*", 3}, {"*http*", 7}, {"http", 0}, {"worker[1]", 8}, {"*", 31}};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct view_filter filter = VIEW_WHOLE;
		filter.thread = cases[i].glob;
		assert_int_equal(totals_of(capture, filter, PROFILE_CPU).total, cases[i].total);
	}
}

static void one_profile_hides_the_others(void **state)
{
	(void)state;
	struct raw_capture raw;
	raw_capture_init(&raw);
	build_sample(&raw.model, "A.a", (struct sample){.profile = PROFILE_CPU, .weight = 5});
	build_sample(&raw.model, "A.a", (struct sample){.profile = PROFILE_ALLOC, .weight = 7});
	AUTO_CAPTURE struct capture *capture = build_capture(&raw);

	struct view_filter filter = VIEW_WHOLE;
	filter.profile = PROFILE_ALLOC;
	assert_int_equal(totals_of(capture, filter, PROFILE_CPU).total, 0);
	assert_int_equal(totals_of(capture, filter, PROFILE_ALLOC).total, 7);
	assert_true(capture_model(capture)->profiles[PROFILE_CPU].taken);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_span_is_cut_at_both_edges),
		cmocka_unit_test(views_on_both_sides_of_an_edge_add_up),
		cmocka_unit_test(a_glob_matches_whole_names_and_a_name_matches_itself),
		cmocka_unit_test(one_profile_hides_the_others),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
