/* From the agent's records and the kernel's counts to the wait figures of spans. */
#include "collectors/agent/wall_spans.h"
#include "collectors/waits/figures.h"
#include "collectors/waits/woken.h"
#include "core/model/merge.h"
#include "tests/unit/capture_builder.h"

#define GAP_MS 50
#define ROUNDS 200
#define TID 7

struct fixture {
	struct raw_capture raw;
	struct capture_session session;
	struct samples samples;
};

static int set_up(void **state)
{
	struct fixture *t = *state = calloc(1, sizeof *t);
	raw_capture_init(&t->raw);
	t->session.model = &t->raw.model;
	wait_log_init(&t->session.waits);
	samples_init(&t->samples, &t->session);
	t->samples.limit_ns[EVENT_WALL] = NS_PER_MS * GAP_MS * ROUNDS;
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *t = *state;
	samples_deinit(&t->samples);
	wait_log_deinit(&t->session.waits);
	table_deinit(&t->session.names);
	raw_capture_deinit(&t->raw);
	free(t);
	return 0;
}

/* The thread is seen at `stack`, or sends nothing if that is NULL. */
static void run_round(struct fixture *t, int round, const char *stack, bool is_complete)
{
	int64_t time_ns = NS_PER_MS * GAP_MS * round;
	if (stack)
		wall_spans_add(&t->samples,
			       &(struct wall_observation){
				       thread_registry_current(&t->samples.thread_registry, TID),
				       time_ns, time_ns, STATE_TIMED_WAITING,
				       build_stack(t->session.model, stack), 0});
	wall_spans_end_round(&t->samples,
			     &(struct record_marker){.time_ns = time_ns,
						     .key = is_complete ? (uint64_t)time_ns : 0});
}

static bool read_clock(struct fixture *t, int64_t lag_ns, int64_t left_ns)
{
	struct {
		struct record_header header;
		struct protocol_probe probe;
	} record = {.probe = {TID, (uint32_t)(lag_ns / NS_PER_US), left_ns < lag_ns}};
	struct cursor cursor = cursor_over(&record, sizeof record);
	wall_spans_add_probes(&t->samples, &cursor);
	return left_ns < lag_ns;
}

/* Probes the last sample, as if the waits there all took `wait_ms`. */
static void probe(struct fixture *t, int batch, int wait_ms)
{
	read_clock(t, protocol_probe_lag_ns((uint32_t)batch),
		   NS_PER_MS * wait_ms * (batch / 3 * 37 % 100) / 100);
}

/* `switches` is below zero if the kernel gives no counts. */
static void finish(struct fixture *t, int64_t switches, int64_t ready_ms)
{
	int64_t end_ns = t->samples.limit_ns[EVENT_WALL];
	samples_complete(&t->samples, end_ns);
	struct waiting_thread *thread = table_row(&t->session.waits.threads, 0);
	if (switches >= 0) {
		thread->first = (struct switch_counts){1, 1, {.runs = 1}};
		thread->last = (struct switch_counts){
			end_ns,
			1 + switches,
			{.ready_ns = ready_ms * NS_PER_MS, .runs = 1 + switches}};
	}
	wait_figures_complete(&t->session.waits, t->session.model);
}

static struct sample total_at(struct fixture *t, const char *folded)
{
	struct sample sum = {0};
	const struct sample *span;
	for (uint32_t i = 0; (span = table_row(&t->raw.model.samples, i)); i++) {
		if (span->stack != build_stack(t->session.model, folded))
			continue;
		if (sum.weight)
			sample_add_waits(&sum, span);
		else
			sum = *span;
	}
	return sum;
}

static void the_longest_is_one_unbroken_wait(void **state)
{
	for (int round = 0; round < ROUNDS; round++)
		run_round(*state, round, round % 10 == 0 && round != 50 ? "a.B.c" : NULL, true);
	finish(*state, 19, 0);
	struct sample span = total_at(*state, "a.B.c");
	assert_int_equal(span.waits.count, 19);
	assert_int_equal(span.waits.longest_ms, 19 * GAP_MS);
	assert_false(span.has_more_waits);
}

static void a_round_with_a_lost_sample_confirms_nothing(void **state)
{
	for (int round = 0; round < ROUNDS; round++)
		run_round(*state, round, round % 10 ? NULL : "a.B.c", false);
	finish(*state, -1, 0);
	struct sample span = total_at(*state, "a.B.c");
	assert_int_equal(span.waits.longest_ms, 0);
	assert_int_equal(span.count, 20);
	assert_true(span.has_more_waits);
}

static void the_kernel_counts_what_lost_samples_hide(void **state)
{
	for (int round = 0; round < ROUNDS; round++)
		run_round(*state, round, round % 5 ? NULL : "a.B.c", false);
	finish(*state, 170, 1500);
	struct sample span = total_at(*state, "a.B.c");
	assert_in_range(span.waits.count, 169, 172);
	assert_in_range(span.waits.ready_ms, 1480, 1520);
	assert_false(span.has_more_waits);
}

static void a_total_is_not_divided_by_time(void **state)
{
	for (int round = 0; round < ROUNDS; round++) {
		run_round(*state, round, round % 2 ? "a.B.slow" : "a.B.quick", true);
		probe(*state, round / 2, round % 2 ? 40 : 5);
	}
	finish(*state, 5000 / 40 + 5000 / 5, 0);
	assert_in_range(total_at(*state, "a.B.slow").waits.count, 105, 160);
	assert_in_range(total_at(*state, "a.B.quick").waits.count, 900, 1100);
}

static void without_probes_two_sites_get_bounds(void **state)
{
	for (int round = 0; round < ROUNDS; round++)
		run_round(*state, round, round % 2 ? "a.B.slow" : "a.B.quick", true);
	finish(*state, 1125, 0);
	struct sample slow = total_at(*state, "a.B.slow");
	assert_int_equal(slow.waits.count, ROUNDS / 2);
	assert_true(slow.has_more_waits);
}

static void waits_that_no_sample_saw_are_not_given_to_a_site_that_was_probed(void **state)
{
	for (int round = 0; round < ROUNDS; round++) {
		run_round(*state, round, "a.B.c", true);
		probe(*state, round, 40);
	}
	finish(*state, 250 * 21, 0);
	assert_in_range(total_at(*state, "a.B.c").waits.count, 210, 310);
}

static void the_probes_of_a_few_rounds_do_not_overrule_the_kernel(void **state)
{
	struct fixture *t = *state;
	t->samples.limit_ns[EVENT_WALL] = NS_PER_MS * GAP_MS * 24;
	for (int round = 0; round < 24; round++) {
		run_round(t, round, "a.B.c", true);
		probe(t, 3 + round % 3, 1000);
	}
	finish(t, 48, 0);
	assert_in_range(total_at(t, "a.B.c").waits.count, 47, 50);
}

/* Waits of 50 ms, with a round every 250 ms. No first probe happens to find an end. */
static void unlucky_probes_do_not_overrule_the_kernel(void **state)
{
	struct fixture *t = *state;
	for (int round = 0; round < ROUNDS; round += 5) {
		run_round(t, round, "a.B.c", true);
		int64_t lag_ns = protocol_probe_lag_ns((uint32_t)round / 5);
		while (lag_ns != INT64_MAX && !read_clock(t, lag_ns, (15 + round % 35) * NS_PER_MS))
			lag_ns = protocol_next_probe_ns(1, 0, lag_ns, 5 * GAP_MS * NS_PER_MS);
	}
	finish(t, ROUNDS, 0);
	struct sample span = total_at(t, "a.B.c");
	assert_in_range(span.waits.count, 195, 205);
	assert_false(span.has_more_waits);
}

/* Waits of 400 ms among many quick ones. There is no round for three of the ten seconds. */
static void a_stall_of_the_sampler_gives_a_bound(void **state)
{
	for (int round = 0; round < ROUNDS; round += round == 100 ? 60 : 1)
		run_round(*state, round, round % 8 ? NULL : "a.B.c", true);
	finish(*state, 25 * 21, 0);
	assert_true(total_at(*state, "a.B.c").has_more_waits);
}

/* All samples find the thread running, half of them in each of two native methods. */
static int64_t time_changed_to_waits(struct fixture *t, int64_t runnable_ms, int64_t switches,
				     bool has_cpu)
{
	struct model *model = &t->raw.model;
	const char *stacks[] = {"a.B.c:1;a.B.sync:-2", "a.B.c:1;a.B.deflate:-2"};
	struct sample sample = {.thread = model_intern_thread(model, 0, TID),
				.weight = GAP_MS * NS_PER_MS,
				.state = STATE_RUNNABLE};
	model->samples.count = 0;
	model->profiles[PROFILE_CPU] = (struct profile){0};
	for (int round = 0; round < ROUNDS; round++) {
		sample.profile = PROFILE_WALL;
		build_sample(model, stacks[round % 2], sample);
		sample.profile = PROFILE_CPU;
		if (round % 2 && has_cpu)
			build_sample(model, stacks[1], sample);
	}
	int64_t end_ns = model->duration_ns;
	table_deinit(&t->session.waits.threads);
	table_intern(&t->session.waits.threads,
		     &(struct waiting_thread){
			     .tid = TID,
			     .logged_ns = end_ns,
			     .first = {1, 1, {.runs = 1}},
			     .last = {end_ns,
				      1 + switches,
				      {.cpu_ns = runnable_ms * NS_PER_MS, .runs = 2 + switches}}});
	t->session.waits.rounds = ROUNDS;
	woken_spans_correct(&t->session.waits, model);
	int64_t changed_ns = 0;
	const struct sample *span;
	for (uint32_t i = 0; (span = table_row(&model->samples, i)); i++) {
		if (span->state == STATE_RUNNABLE)
			continue;
		assert_int_equal(span->stack, build_stack(model, stacks[0]));
		changed_ns += span->weight;
	}
	return changed_ns / NS_PER_MS;
}

static void running_time_that_the_kernel_denies_is_a_wait_in_a_native_call(void **state)
{
	assert_in_range(time_changed_to_waits(*state, 6000, 50000, true), 3950, 4050);
	assert_int_equal(time_changed_to_waits(*state, 9500, 50000, true), 0);
	assert_int_equal(time_changed_to_waits(*state, 6000, 100, true), 0);
	assert_int_equal(time_changed_to_waits(*state, 6000, 50000, false), 0);
}

static void a_part_of_a_span_keeps_only_what_is_certain(void **state)
{
	(void)state;
	const struct sample whole = {.span_ns = 10 * NS_PER_SECOND,
				     .weight = 10 * NS_PER_SECOND,
				     .profile = PROFILE_WALL,
				     .waits = {100, 7000, 400, 30}};
	struct sample part = whole;
	assert_true(sample_clip(&part, 5 * NS_PER_SECOND, INT64_MAX));
	assert_memory_equal(&part.waits, (&(struct wait_figures){50, 2000, 200, 0}),
			    sizeof part.waits);

	part = whole;
	part.waits = (struct wait_figures){1, 10000, 0, 30};
	assert_true(sample_clip(&part, 2 * NS_PER_SECOND, 5 * NS_PER_SECOND));
	assert_memory_equal(&part.waits, (&(struct wait_figures){1, 3000, 0, 2030}),
			    sizeof part.waits);
}

static void a_wait_continues_through_the_captures_of_a_watch(void **state)
{
	struct fixture *t = *state;
	AUTO_RAW_CAPTURE struct raw_capture merged;
	raw_capture_init(&merged);
	AUTO_MERGER struct merger merger = {.is_one_jvm = true};
	build_sample(&t->raw.model, "a.B.c",
		     (struct sample){.span_ns = 10 * NS_PER_SECOND,
				     .weight = 10 * NS_PER_SECOND,
				     .profile = PROFILE_WALL,
				     .thread = model_intern_thread(&t->raw.model, 0, TID),
				     .waits = {1, 10000, 0, 60000}});
	for (int i = 0; i < 3; i++)
		assert_int_equal(
			merger_add(&merger, &merged.model, &t->raw.model, 0, &(struct error){0}),
			0);
	assert_int_equal(merged.model.samples.count, 1);
	const struct sample *span = model_sample(&merged.model, 0);
	assert_memory_equal(&span->waits, (&(struct wait_figures){1, 30000, 0, 60000}),
			    sizeof span->waits);
	assert_int_equal(span->span_ns, 30 * NS_PER_SECOND);
	assert_int_equal(span->weight, 30 * NS_PER_SECOND);

	((struct sample *)t->raw.model.samples.rows)->waits.before_ms = 0;
	assert_int_equal(merger_add(&merger, &merged.model, &t->raw.model, 0, &(struct error){0}),
			 0);
	assert_int_equal(merged.model.samples.count, 1);
	assert_int_equal(model_sample(&merged.model, 0)->waits.count, 1);
}

static void only_a_wait_that_crosses_two_captures_is_counted_once(void **state)
{
	(void)state;
	const struct {
		const char *stack;
		uint32_t waits, before_ms, total;
	} captures[] = {{"a.B.c", 50, 0, 50},
			{"a.B.c", 1, 40, 50},
			{"a.B.c", 9, 1040, 58},
			{"a.B.c", 1, 0, 59},
			{"a.B.other", 1, 5, 60}};
	AUTO_RAW_CAPTURE struct raw_capture merged;
	raw_capture_init(&merged);
	AUTO_MERGER struct merger merger = {.is_one_jvm = true};
	for (uint32_t i = 0; i < COUNT_OF(captures); i++) {
		AUTO_RAW_CAPTURE struct raw_capture raw;
		raw_capture_init(&raw);
		build_sample(&raw.model, captures[i].stack,
			     (struct sample){.span_ns = 10 * NS_PER_SECOND,
					     .weight = 10 * NS_PER_SECOND,
					     .profile = PROFILE_WALL,
					     .thread = model_intern_thread(&raw.model, 0, TID),
					     .waits = {captures[i].waits,
						       .before_ms = captures[i].before_ms}});
		assert_int_equal(
			merger_add(&merger, &merged.model, &raw.model, 0, &(struct error){0}), 0);
		uint32_t total = 0;
		for (uint32_t row = 0; row <= i; row++)
			total += model_sample(&merged.model, row)->waits.count;
		assert_int_equal(merged.model.samples.count, i + 1);
		assert_int_equal(total, captures[i].total);
	}
}

static void the_waiter_of_a_holder_is_not_a_count(void **state)
{
	(void)state;
	const struct sample one = {.span_ns = NS_PER_SECOND,
				   .weight = NS_PER_SECOND,
				   .profile = PROFILE_HOLDER,
				   .waiter = 4000};
	struct sample thinned = one;
	thinned.waits.count = 40;
	assert_true(sample_clip(&thinned, NS_PER_SECOND / 2, INT64_MAX));
	assert_int_equal(thinned.waiter, 4000);
	sample_add_waits(&thinned, &one);
	assert_int_equal(thinned.waits.count, 21);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_longest_is_one_unbroken_wait),
		TEST(a_round_with_a_lost_sample_confirms_nothing),
		TEST(the_kernel_counts_what_lost_samples_hide),
		TEST(a_total_is_not_divided_by_time),
		TEST(without_probes_two_sites_get_bounds),
		TEST(waits_that_no_sample_saw_are_not_given_to_a_site_that_was_probed),
		TEST(the_probes_of_a_few_rounds_do_not_overrule_the_kernel),
		TEST(unlucky_probes_do_not_overrule_the_kernel),
		TEST(a_stall_of_the_sampler_gives_a_bound),
		TEST(running_time_that_the_kernel_denies_is_a_wait_in_a_native_call),
		TEST(a_part_of_a_span_keeps_only_what_is_certain),
		TEST(a_wait_continues_through_the_captures_of_a_watch),
		TEST(only_a_wait_that_crosses_two_captures_is_counted_once),
		TEST(the_waiter_of_a_holder_is_not_a_count),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
