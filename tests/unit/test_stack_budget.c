#include "core/model/stack_budget.h"

#include <stdio.h>

#include "core/model/limits.h"
#include "formats/threaddump/threaddump.h"
#include "tests/unit/capture_builder.h"

#define METHODS 40
#define DEPTH 120
#define SHARED 20 /* frames at the root that all stacks have */

static frame_id method_frame(struct model *model, uint32_t number)
{
	char text[32];
	snprintf(text, sizeof text, "a.C.m%u:7", number);
	return build_frame(model, text);
}

static void init_small(struct raw_capture *raw, uint32_t nodes)
{
	raw_capture_init(raw);
	raw->model.stack_budget.nodes = nodes;
	raw->model.stack_budget.extra_nodes = nodes;
	for (uint32_t i = 1; i <= METHODS; i++)
		assert_int_equal(method_frame(&raw->model, i), i);
}

static void random_frames(uint64_t *seed, frame_id *frames, size_t count)
{
	for (size_t i = 0; i < count; i++)
		frames[i] = i + SHARED >= count ? 1 : 1 + random_below(seed, METHODS);
}

/* Checks that the stack is the frames, with at most one run replaced. Returns how many it lacks. */
static size_t check_stack(const struct model *model, stack_id stack, const frame_id *frames,
			  size_t count)
{
	frame_id kept[DEPTH + 1];
	size_t length = model_stack_frames(model, stack, kept, COUNT_OF(kept)), top = 0;
	while (top < length && model_frame(model, kept[top])->kind != FRAME_OMITTED)
		top++;
	assert_true(top >= 1 && length <= count);
	assert_memory_equal(kept, frames, top * sizeof *kept);
	if (top == length) {
		assert_int_equal(length, count);
		return 0;
	}
	size_t callers = length - top - 1;
	assert_memory_equal(kept + top + 1, frames + count - callers, callers * sizeof *kept);
	return count - top - callers;
}

static void every_stack_keeps_its_ends_and_the_table_stays_small(void **state)
{
	(void)state;
	for (uint64_t seed = 1, round = 0; round < 20; round++) {
		uint32_t nodes = random_below(&seed, 3000);
		AUTO_RAW_CAPTURE struct raw_capture raw;
		init_small(&raw, nodes);
		struct model *model = &raw.model;
		uint64_t shortened = 0;
		for (int i = 0; i < 3000; i++) {
			frame_id frames[DEPTH];
			size_t count = 1 + random_below(&seed, DEPTH);
			random_frames(&seed, frames, count);
			stack_id stack = i % 7 ? model_intern_stack(model, 0, frames, count)
					       : model_intern_dump_stack(model, 0, frames, count);
			shortened += check_stack(model, stack, frames, count) > 0;
		}
		assert_true(shortened > 1000);
		assert_int_equal(model->stack_budget.shortened, shortened);
		assert_int_equal(model_overflow(model), 0);
		assert_true(model->stacks.count <=
			    (1 + STACK_BUDGET_EXTRAS) * nodes + (DEPTH + 1) * (METHODS + 1));
	}
}

static void fill(struct model *model, uint64_t *seed, frame_id frames[DEPTH])
{
	while (!model->stack_budget.shortened) {
		random_frames(seed, frames, DEPTH);
		model_intern_stack(model, 0, frames, DEPTH);
	}
	random_frames(seed, frames, DEPTH);
}

static void a_stack_that_becomes_frequent_late_is_stored_whole(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	init_small(&raw, 2000);
	struct model *model = &raw.model;
	uint64_t seed = 2;
	frame_id frames[DEPTH];
	fill(model, &seed, frames);

	stack_id first = model_intern_stack(model, 0, frames, DEPTH), last = 0;
	assert_in_range(check_stack(model, first, frames, DEPTH), 1, DEPTH - SHARED - 32);
	assert_int_equal(model_intern_stack(model, 0, frames, DEPTH), first);
	for (int i = 0; i < 10; i++)
		last = model_intern_stack(model, 0, frames, DEPTH);
	assert_int_equal(check_stack(model, last, frames, DEPTH), 0);

	random_frames(&seed, frames, DEPTH);
	first = model_intern_stack(model, 0, frames, DEPTH);
	for (int i = 0; i < 10; i++)
		model_observe_shortened_stack(model, first);
	last = model_intern_stack(model, 0, frames, DEPTH);
	assert_int_equal(check_stack(model, last, frames, DEPTH), 0);

	random_frames(&seed, frames, DEPTH);
	last = model_intern_counted_stack(model, 0, frames, DEPTH, 1000);
	assert_int_equal(check_stack(model, last, frames, DEPTH), 0);
}

static void native_frames_do_not_take_the_place_of_the_top_java_frames(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	init_small(&raw, 2000);
	uint64_t seed = 3;
	frame_id frames[DEPTH], kept[DEPTH];
	fill(&raw.model, &seed, frames);
	for (size_t i = 0; i < 40; i++)
		frames[i] = build_frame(&raw.model, (char[]){"read"});
	stack_id stack = model_intern_stack(&raw.model, 0, frames, DEPTH);
	assert_in_range(model_stack_frames(&raw.model, stack, kept, DEPTH), 72, DEPTH - 1);
	assert_memory_equal(kept, frames, 72 * sizeof *kept);
}

static void frames_that_are_added_later_keep_the_stack_below_them(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	init_small(&raw, 0);
	build_stack(&raw.model, "a.A.other;a.B.other");
	stack_id below = build_stack(&raw.model, "a.A.main;a.B.run;a.C.read");
	stack_id stack = model_intern_stack(&raw.model, below, (frame_id[]){1, 2}, 2);
	assert_int_equal(model_stack(&raw.model, model_stack(&raw.model, stack)->parent)->parent,
			 below);

	/* Otherwise only the leaf is kept by now. */
	stack = model_intern_stack(&raw.model, 0, (frame_id[]){1, 2, 3}, 3);
	assert_int_equal(check_stack(&raw.model, stack, (frame_id[]){1, 2, 3}, 3), 2);
}

static void print_dump(struct raw_capture *raw, struct buffer *out)
{
	AUTO_CAPTURE struct capture *capture = build_capture(raw);
	struct buffer_sink sink = sink_to_buffer(out);
	assert_int_equal(threaddump_print(capture, 0, &sink.sink, &(struct error){0}), 0);
}

static void a_dump_has_a_reserve_and_then_keeps_each_lock_at_its_frame(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	init_small(&raw, 2000);
	struct model *model = &raw.model;
	uint64_t seed = 4;
	frame_id frames[DEPTH];
	fill(model, &seed, frames);
	stack_id stack = model_intern_dump_stack(model, 0, frames, DEPTH);
	assert_int_equal(check_stack(model, stack, frames, DEPTH), 0);

	while (!check_stack(model, model_intern_dump_stack(model, 0, frames, DEPTH), frames, DEPTH))
		random_frames(&seed, frames, DEPTH);
	frames[3] = method_frame(model, 103);
	frames[DEPTH - 2] = method_frame(model, 102);
	stack = model_intern_dump_stack(model, 0, frames, DEPTH);
	struct dump_thread *thread = model_add_dump_thread(
		model, model_add_dump(model, 0),
		&(struct dump_thread){build_thread(model, "main", 1), stack, .java_id = 1});
	const uint32_t depths[] = {3, DEPTH / 2, DEPTH - 2};
	for (size_t i = 0; i < COUNT_OF(depths); i++)
		model_add_dump_lock(model, thread,
				    &(struct dump_lock){i + 1,
							model_intern(model, STRING_CLASS, "a.L"),
							depths[i], .kind = LOCK_HELD});

	AUTO_BUFFER struct buffer text = {0}, again = {0};
	print_dump(&raw, &text);
	assert_non_null(strstr(buffer_text(&text),
			       "m103(Unknown Source:7)\n\t- locked <0x0000000000000001>"));
	assert_non_null(
		strstr(buffer_text(&text), "(Frames Omitted)\n\t- locked <0x0000000000000002>"));
	assert_non_null(strstr(buffer_text(&text),
			       "m102(Unknown Source:7)\n\t- locked <0x0000000000000003>"));

	assert_int_equal(threaddump_parse(text.data, text.length, 0, &raw, &(struct error){0}), 0);
	print_dump(&raw, &again);
	assert_string_equal(buffer_text(&again), buffer_text(&text));
}

static const char *outcome_text(const struct model *model, uint32_t index,
				enum outcome_status status)
{
	const struct outcome *outcome = table_row(&model->outcomes, index);
	assert_non_null(outcome);
	assert_int_equal(outcome->status, status);
	return model_text(model, outcome->message);
}

static void merging_keeps_leaves_and_weights_and_says_so_once(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture sum;
	init_small(&sum, 5000);
	AUTO_MERGER struct merger merger = {.is_one_jvm = true};
	int64_t weights[METHODS + 1] = {0};
	uint64_t seed = 5;
	for (int round = 0; round < 5; round++) {
		AUTO_RAW_CAPTURE struct raw_capture part;
		init_small(&part, 20000);
		for (int i = 0; i < 300; i++) {
			frame_id frames[DEPTH];
			random_frames(&seed, frames, DEPTH);
			struct sample sample = {
				.weight = random_below(&seed, 100),
				.count = 1,
				.stack = model_intern_stack(&part.model, 0, frames, DEPTH)};
			weights[frames[0]] += sample.weight;
			model_add_sample(&part.model, &sample);
		}
		model_report_limits(&part.model, OUTCOME_OK, NULL);
		assert_int_equal(
			merger_add(&merger, &sum.model, &part.model, 0, &(struct error){0}), 0);
	}
	for (uint32_t i = 0; i < sum.model.samples.count; i++) {
		const struct sample *sample = model_sample(&sum.model, i);
		weights[model_stack(&sum.model, sample->stack)->frame] -= sample->weight;
	}
	assert_memory_equal(weights, (int64_t[METHODS + 1]){0}, sizeof weights);
	assert_true(sum.model.stacks.count < 7 * 5000);

	struct profile_totals totals[PROFILE_COUNT];
	assert_int_equal(model_profile_totals(&sum.model, totals, &(struct error){0}), 0);
	assert_in_range(totals[PROFILE_CPU].shortened, 1400, 1499);
	char expected[64];
	snprintf(expected, sizeof expected, "those of 1,%03u samples have",
		 (unsigned)totals[PROFILE_CPU].shortened - 1000);
	model_report_limits(&sum.model, OUTCOME_OK, NULL);
	assert_int_equal(sum.model.outcomes.count, 1);
	assert_non_null(strstr(outcome_text(&sum.model, 0, OUTCOME_OK), expected));
}

static void frames_lose_their_lines_before_the_table_is_full(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	init_small(&raw, 1000);
	struct model *model = &raw.model;
	model->stack_budget.frames = METHODS;
	model->frames.max_rows = METHODS + 2;
	assert_int_equal(method_frame(model, 1), 1);
	const struct frame *frame = model_frame(model, method_frame(model, 100));
	assert_string_equal(model_text(model, frame->name), "m100");
	assert_int_equal(frame->line, LINE_UNKNOWN);
	assert_int_equal(model_frame(model, method_frame(model, 101))->kind, FRAME_OMITTED);

	model_report_limits(model, OUTCOME_OK, NULL);
	assert_non_null(strstr(outcome_text(model, 0, OUTCOME_PARTIAL), "left out: 1 frame"));
	assert_non_null(strstr(outcome_text(model, 1, OUTCOME_OK), "2 frames had the line number"));
}

static void thread_names_leave_space_for_code_and_for_the_message(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct model *model = &raw.model;
	model->strings.keeps_reserves = true;
	static const enum string_kind kinds[] = {STRING_THREAD_NAME, STRING_METHOD};
	char name[STRING_MAX_BYTES];
	for (size_t k = 0; k < COUNT_OF(kinds); k++) {
		unsigned count = 0;
		do
			snprintf(name, sizeof name, "%4000u", count++);
		while (model_intern(model, kinds[k], name));
		assert_true(count > 1000);
	}
	model_report_limits(model, OUTCOME_OK, NULL);
	assert_non_null(strstr(outcome_text(model, 0, OUTCOME_PARTIAL), "left out: 2 names"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_stack_keeps_its_ends_and_the_table_stays_small),
		cmocka_unit_test(a_stack_that_becomes_frequent_late_is_stored_whole),
		cmocka_unit_test(native_frames_do_not_take_the_place_of_the_top_java_frames),
		cmocka_unit_test(frames_that_are_added_later_keep_the_stack_below_them),
		cmocka_unit_test(a_dump_has_a_reserve_and_then_keeps_each_lock_at_its_frame),
		cmocka_unit_test(merging_keeps_leaves_and_weights_and_says_so_once),
		cmocka_unit_test(frames_lose_their_lines_before_the_table_is_full),
		cmocka_unit_test(thread_names_leave_space_for_code_and_for_the_message),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
