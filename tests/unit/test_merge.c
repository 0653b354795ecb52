#include "core/model/merge.h"

#include <stdio.h>

#include "tests/unit/capture_builder.h"

static void merge(struct merger *merger, struct model *into, const struct model *from,
		  int64_t skip_ns)
{
	struct error err;
	assert_int_equal(merger_add(merger, into, from, skip_ns, &err), 0);
}

static void totals_stay_exact_when_samples_are_added_up(void **state)
{
	(void)state;
	AUTO_MERGER struct merger merger = {0};
	AUTO_RAW_CAPTURE struct raw_capture sum;
	raw_capture_init(&sum);
	uint64_t seed = 10;
	int64_t weights[50] = {0};
	for (uint32_t round = 0; round < 60; round++) {
		AUTO_RAW_CAPTURE struct raw_capture part;
		raw_capture_init(&part);
		for (int i = 0; i < 20000; i++) {
			uint32_t method = random_below(&seed, 50);
			char stack[32];
			snprintf(stack, sizeof stack, "A.main;B.m:%u", method + 1);
			struct sample sample = {
				.profile = (uint8_t)random_below(&seed, 2),
				.time_ns = random_below(&seed, 1000000000),
				.weight = random_below(&seed, 1000),
				.thread = build_thread(&part.model, "worker",
						       round * 100 + random_below(&seed, 100))};
			weights[method] += sample.weight;
			build_sample(&part.model, stack, sample);
		}
		merge(&merger, &sum.model, &part.model, 0);
		assert_true(sum.model.samples.count <= MERGE_MAX_SAMPLES);
	}
	uint64_t count = 0;
	for (uint32_t i = 0; i < sum.model.samples.count; i++) {
		const struct sample *sample = model_sample(&sum.model, i);
		weights[model_frame(&sum.model, model_stack(&sum.model, sample->stack)->frame)
				->line -
			1] -= sample->weight;
		count += sample->count;
	}
	assert_memory_equal(weights, (int64_t[50]){0}, sizeof weights);
	assert_int_equal(count, 60 * 20000);
	assert_int_equal(merger.loss, MERGE_LOST_THREADS);
	assert_int_equal(sum.model.profiles[PROFILE_WALL].duration_ns, 600 * NS_PER_SECOND);
}

static void a_counter_continues_and_a_thinned_series_keeps_its_ends(void **state)
{
	(void)state;
	AUTO_MERGER struct merger merger = {.max_points = 2};
	AUTO_RAW_CAPTURE struct raw_capture sum;
	raw_capture_init(&sum);
	for (int64_t start = 5000; start > 0; start -= 2000) {
		AUTO_RAW_CAPTURE struct raw_capture part;
		raw_capture_init(&part);
		part.model.duration_ns = 100;
		for (int64_t time = 0; time <= 100; time++)
			model_add_point(&part.model, METRIC_PROCESS_CPU, 0, time, start + time);
		merge(&merger, &sum.model, &part.model, 0);
	}
	const struct point *last = table_row(&sum.model.points, sum.model.points.count - 1);
	assert_int_equal(sum.model.points.count, 6);
	assert_int_equal(last->time_ns, 300);
	assert_int_equal(last->value, 5300);
}

static void the_start_can_be_left_out_and_only_shared_facts_stay(void **state)
{
	(void)state;
	AUTO_MERGER struct merger merger = {0};
	AUTO_RAW_CAPTURE struct raw_capture sum, part;
	raw_capture_init(&sum);
	raw_capture_init(&part);
	build_sample(&part.model, "A.early", (struct sample){.time_ns = 1, .weight = 1});
	build_sample(&part.model, "A.wait",
		     (struct sample){
			     .profile = PROFILE_WALL, .span_ns = 10 * NS_PER_SECOND, .weight = 10});
	model_set_text(&part.model, FACT_MAIN, "A");
	model_set_number(&part.model, FACT_PID, 1);
	merge(&merger, &sum.model, &part.model, 4 * NS_PER_SECOND);
	assert_int_equal(sum.model.samples.count, 1);
	assert_int_equal(model_sample(&sum.model, 0)->weight, 6);
	assert_int_equal(model_sample(&sum.model, 0)->time_ns, 0);

	model_set_number(&part.model, FACT_PID, 2);
	merge(&merger, &sum.model, &part.model, 0);
	assert_int_equal(model_sample(&sum.model, 1)->time_ns, 6 * NS_PER_SECOND + 1);
	assert_null(model_fact(&sum.model, FACT_PID));
	assert_string_equal(model_fact_text(&sum.model, FACT_MAIN), "A");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(totals_stay_exact_when_samples_are_added_up),
		cmocka_unit_test(a_counter_continues_and_a_thinned_series_keeps_its_ends),
		cmocka_unit_test(the_start_can_be_left_out_and_only_shared_facts_stay),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
