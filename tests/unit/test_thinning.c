#include "core/model/thinning.h"

#include <math.h>

#include "collectors/table_limits.h"
#include "tests/unit/capture_builder.h"

#define THREADS 20
#define STACKS 4
#define MIB (INT64_C(1) << 20)

struct totals {
	int64_t weights[PROFILE_COUNT][THREADS + 1][STATE_COUNT];
	uint64_t counts[PROFILE_COUNT];
};

static struct totals totals_of(const struct model *model)
{
	struct totals totals = {0};
	for (uint32_t i = 0; i < model->samples.count; i++) {
		const struct sample *sample = model_sample(model, i);
		totals.weights[sample->profile][sample->thread][sample->state] += sample->weight;
		totals.counts[sample->profile] += sample->count;
	}
	return totals;
}

static void thin(struct model *model, uint32_t rows)
{
	AUTO_THINNING struct thinning thinning;
	assert_true(thinning_init(&thinning, model));
	thinning_run(&thinning, rows);
}

/* Each thread waits in one stack after another. A wait in stack n takes about n * n ms. */
static void add_waits(struct model *model, uint64_t *seed, int64_t ends_ns[THREADS], uint32_t rows,
		      double waited_ns[STACKS + 1])
{
	for (uint32_t i = 0; i < rows; i++) {
		uint32_t thread = 0;
		for (uint32_t t = 1; t < THREADS; t++)
			thread = ends_ns[t] < ends_ns[thread] ? t : thread;
		stack_id stack = 1 + random_below(seed, STACKS);
		int64_t span_ns =
			(int64_t)stack * stack * (NS_PER_MS / 2 + random_below(seed, NS_PER_MS));
		model_add_sample(model,
				 &(struct sample){ends_ns[thread], span_ns, span_ns, .count = 1,
						  .thread = thread + 1, .stack = stack,
						  .profile = PROFILE_WALL, .state = STATE_WAITING});
		ends_ns[thread] += span_ns;
		waited_ns[stack] += (double)span_ns;
	}
}

static void after_many_thinnings_shares_and_the_length_of_a_wait_are_still_right(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct model *model = &raw.model;
	uint64_t seed = 1;
	int64_t ends_ns[THREADS] = {0};
	double expected_ns[STACKS + 1] = {0}, waited_ns[STACKS + 1] = {0}, waits[STACKS + 1] = {0};
	for (int round = 0; round < 10; round++) {
		add_waits(model, &seed, ends_ns, 40000 - model->samples.count, expected_ns);
		thin(model, 20000);
		assert_in_range(model->samples.count, 10000, 25000);
	}

	double all_ns = 0, early_ns = 0;
	for (uint32_t i = 0; i < model->samples.count; i++) {
		struct sample sample = *model_sample(model, i);
		assert_int_equal(sample.span_ns, sample.weight);
		waited_ns[sample.stack] += (double)sample.weight;
		waits[sample.stack] += sample.wakes + 1;
		all_ns += (double)sample.weight;
		early_ns += sample_clip(&sample, 0, ends_ns[0] / 4) ? (double)sample.weight : 0;
	}
	assert_true(fabs(early_ns / all_ns - 0.25) < 0.005);
	for (stack_id stack = 1; stack <= STACKS; stack++) {
		assert_true(fabs(waited_ns[stack] - expected_ns[stack]) < 0.015 * all_ns);
		assert_true(fabs(waited_ns[stack] / waits[stack] / (stack * stack * 1e6) - 1) <
			    0.05);
	}
}

static void totals_stay_exact_and_the_indexes_follow_their_rows(void **state)
{
	(void)state;
	static const uint8_t profiles[] = {PROFILE_CPU, PROFILE_WALL, PROFILE_ALLOC, PROFILE_LOCK};
	for (uint64_t seed = 1, round = 0; round < 30; round++) {
		AUTO_RAW_CAPTURE struct raw_capture raw;
		raw_capture_init(&raw);
		struct model *model = &raw.model;
		AUTO_TABLE struct table numbers = table_of(sizeof(uint32_t), 0, SAMPLES_MAX_ROWS);
		uint32_t count = 4000 + random_below(&seed, 4000), bits = random_below(&seed, 40);
		for (uint32_t i = 0; i < count; i++) {
			struct sample sample = {
				.time_ns = i * NS_PER_MS,
				.weight = (int64_t)random_below(&seed, 4)
					  << random_below(&seed, bits + 1),
				.count = 1 + random_below(&seed, 3),
				.thread = random_below(&seed, THREADS + 1),
				.stack = i,
				.profile = profiles[random_below(&seed, COUNT_OF(profiles))],
				.state = (uint8_t)random_below(&seed, 3)};
			sample.span_ns = profile_kinds[sample.profile].is_span ? sample.weight : 0;
			model_add_sample(model, &sample);
			table_append(&numbers, &i);
		}
		const struct totals before = totals_of(model);

		AUTO_THINNING struct thinning thinning;
		assert_true(thinning_init(&thinning, model));
		thinning.companion = &numbers;
		uint32_t kept[50], followed[50], none = TABLE_NONE;
		int64_t kept_weights[50];
		for (uint32_t i = 0; i < 50; i++) {
			kept[i] = 70 * i;
			followed[i] = 70 * i + 1;
			kept_weights[i] = model_sample(model, kept[i])->weight;
			thinning_keep(&thinning, &kept[i]);
			thinning_follow(&thinning, &followed[i]);
		}
		thinning_keep(&thinning, &none);
		thinning_run(&thinning, count / 2);

		const struct totals after = totals_of(model);
		assert_memory_equal(&before, &after, sizeof before);
		assert_in_range(model->samples.count, count / 8, count * 3 / 4);
		uint64_t thinned = 0;
		for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
			thinned += model->thinned[kind];
		assert_int_equal(model->samples.count + thinned, count);
		assert_int_equal(numbers.count, model->samples.count);
		for (uint32_t i = 0; i < numbers.count; i++)
			assert_int_equal(*(uint32_t *)table_row(&numbers, i),
					 model_sample(model, i)->stack);
		assert_int_equal(none, TABLE_NONE);
		for (uint32_t i = 0; i < 50; i++) {
			assert_int_equal(model_sample(model, kept[i])->stack, 70 * i);
			assert_int_equal(model_sample(model, kept[i])->weight, kept_weights[i]);
			assert_true(followed[i] == TABLE_NONE ||
				    model_sample(model, followed[i])->stack == 70 * i + 1);
		}
	}
}

static void thinned_waits_for_a_lock_keep_their_number_and_length(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct model *model = &raw.model;
	for (int64_t i = 0; i < 10000; i++)
		model_add_sample(model,
				 &(struct sample){i * 10 * NS_PER_MS, 5 * NS_PER_MS, 5 * NS_PER_MS,
						  .count = 1, .profile = PROFILE_LOCK});
	thin(model, 2000);
	assert_in_range(model->samples.count, 1000, 2500);
	uint32_t waits = 0;
	for (uint32_t i = 0; i < model->samples.count; i++) {
		const struct wait_figures *figures = &model_sample(model, i)->waits;
		waits += figures->count ? figures->count : 1;
		assert_int_equal(figures->longest_ms, figures->count ? 5 : 0);
	}
	assert_int_equal(waits, 10000);
}

static void heavy_samples_small_profiles_and_events_stay_as_they_are(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct model *model = &raw.model;
	for (uint32_t i = 0; i < 10000; i++) {
		struct sample sample = {
			.time_ns = i, .weight = i % 500 ? 10 : 5000, .count = 1, .stack = i};
		sample.profile = i % 100 == 1  ? PROFILE_ALLOC
				 : i % 10 == 2 ? PROFILE_THREADS
					       : PROFILE_CPU;
		model_add_sample(model, &sample);
	}
	thin(model, 3000);
	uint32_t heavy = 0;
	for (uint32_t i = 0; i < model->samples.count; i++)
		heavy += model_sample(model, i)->weight == 5000 &&
			 model_sample(model, i)->stack % 500 == 0;
	assert_int_equal(heavy, 20);
	assert_in_range(model->samples.count, 2000, 3100);
	assert_int_equal(model->thinned[PROFILE_CPU], 10000 - model->samples.count);
}

static void a_reader_never_loses_weight_even_with_one_sample_for_each_thread(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct model *model = &raw.model;
	model->samples.max_rows = 1000;
	for (uint32_t i = 0; i < 50000; i++) {
		model_make_space_for_sample(model);
		model_add_sample(
			model,
			&(struct sample){.weight = 3, .count = 1, .thread = i, .stack = i % 2});
	}
	int64_t weights[2] = {0};
	for (uint32_t i = 0; i < model->samples.count; i++)
		weights[model_sample(model, i)->stack] += model_sample(model, i)->weight;
	assert_int_equal(model_overflow(model), 0);
	assert_int_equal(weights[0] + weights[1], 150000);
	assert_in_range(weights[0], 65000, 85000);
}

static void the_budgets_are_lowered_only_while_memory_is_short(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct model *model = &raw.model;
	struct table_limits limits;
	table_limits_init(&limits, model, 100 * MIB);
	build_stack(model, "a.A.main;a.B.run");
	for (int i = 0; i < 20000; i++)
		model_add_sample(model, &(struct sample){.count = 1});
	assert_int_equal(table_limits_update(&limits, model, 70 * MIB), 0);
	assert_true(model_has_budget_for(model, 1000));

	assert_int_equal(table_limits_update(&limits, model, 80 * MIB), 0);
	assert_false(model_has_budget_for(model, 1));
	for (int i = 0; i < 20000; i++)
		model_add_sample(model, &(struct sample){.count = 1});
	assert_in_range(table_limits_update(&limits, model, 81 * MIB), 10000, 20000);

	assert_int_equal(table_limits_update(&limits, model, 50 * MIB), 0);
	assert_true(model_has_budget_for(model, 1000));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			after_many_thinnings_shares_and_the_length_of_a_wait_are_still_right),
		cmocka_unit_test(totals_stay_exact_and_the_indexes_follow_their_rows),
		cmocka_unit_test(thinned_waits_for_a_lock_keep_their_number_and_length),
		cmocka_unit_test(heavy_samples_small_profiles_and_events_stay_as_they_are),
		cmocka_unit_test(a_reader_never_loses_weight_even_with_one_sample_for_each_thread),
		cmocka_unit_test(the_budgets_are_lowered_only_while_memory_is_short),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
