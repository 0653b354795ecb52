#include "core/gzip.h"
#include "formats/pprof/pprof.h"
#include "formats/pprof/wire.h"
#include "tests/unit/synthetic.h"

static void write_profile(const struct capture *capture, const struct table *samples,
			  enum profile_kind kind, struct buffer *out)
{
	struct error err;
	struct buffer_sink sink = sink_to_buffer(out);
	assert_done(pprof_write(capture, samples, kind, &sink.sink, &err), err);
}

static void a_round_trip_loses_nothing(void **state)
{
	(void)state;
	for (uint32_t seed = 0; seed < 20; seed++) {
		AUTO_RAW_CAPTURE struct raw_capture raw;
		synthetic_init(&raw, seed, seed * seed * 30);
		AUTO_CAPTURE struct capture *capture = synthetic_redact(&raw);
		for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++) {
			AUTO_BUFFER struct buffer file = {0};
			AUTO_BUFFER struct buffer before = {0};
			AUTO_BUFFER struct buffer after = {0};
			struct error err;
			write_profile(capture, NULL, kind, &file);
			assert_done(pprof_read(file.data, file.length, &raw, &err), err);
			describe_samples(capture_model(capture), kind, &before);
			describe_samples(&raw.model, kind, &after);
			assert_string_equal(buffer_text(&after), buffer_text(&before));
		}
	}
}

static void a_selection_holds_no_other_text(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	synthetic_init(&raw, 0, 0);
	struct sample shown = {.subject = model_intern(&raw.model, STRING_CLASS, "Shown")};
	struct sample hidden = {.subject = model_intern(&raw.model, STRING_CLASS, "Hidden")};
	model_add_sample(&raw.model, &shown);
	model_add_sample(&raw.model, &hidden);
	AUTO_CAPTURE struct capture *capture = synthetic_redact(&raw);
	AUTO_TABLE struct table selection = table_of(sizeof(struct sample), 0, 1);
	table_append(&selection, &shown);

	AUTO_BUFFER struct buffer file = {0};
	AUTO_BUFFER struct buffer plain = {0};
	write_profile(capture, &selection, PROFILE_CPU, &file);
	struct buffer_sink sink = sink_to_buffer(&plain);
	struct error err;
	assert_done(gzip_inflate(file.data, file.length, 4096, &sink.sink, &err), err);
	assert_non_null(memmem(buffer_text(&plain), plain.length, "Shown", 5));
	assert_null(memmem(buffer_text(&plain), plain.length, "Hidden", 6));
}

/* As another tool might write it: the sample first, unpacked, with sparse ids and inlining. */
static void build_other_layout(struct buffer *out, const char *type, uint32_t depth,
			       uint64_t location, int64_t value)
{
	AUTO_BUFFER struct buffer message = {0};
	AUTO_BUFFER struct buffer line = {0};
	while (depth--)
		pb_append_number(&message, PB_SAMPLE_LOCATION, location);
	pb_append_number(&message, PB_SAMPLE_VALUE, (uint64_t)value);
	pb_append_message(out, PB_PROFILE_SAMPLE, &message);

	pb_append_number(&message, PB_ID, 900);
	for (uint64_t name = 3; name <= 4; name++) {
		pb_append_number(&line, PB_ID, name * 10);
		pb_append_number(&line, PB_FUNCTION_NAME, name);
		pb_append_message(out, PB_PROFILE_FUNCTION, &line);
		pb_append_number(&line, PB_LINE_FUNCTION, name * 10);
		pb_append_message(&message, PB_LOCATION_LINE, &line);
	}
	pb_append_message(out, PB_PROFILE_LOCATION, &message);
	pb_append_number(&message, PB_VALUE_TYPE_NAME, 1);
	pb_append_number(&message, PB_VALUE_TYPE_UNIT, 2);
	pb_append_message(out, PB_PROFILE_SAMPLE_TYPE, &message);
	const char *strings[] = {"", type, "nanoseconds", "inner", "outer"};
	for (size_t i = 0; i < COUNT_OF(strings); i++)
		pb_append_bytes(out, PB_PROFILE_STRING, strings[i], strlen(strings[i]));
}

static int read_other_layout(struct raw_capture *raw, const char *type, uint32_t depth,
			     uint64_t location, int64_t value, struct error *err)
{
	AUTO_BUFFER struct buffer file = {0};
	build_other_layout(&file, type, depth, location, value);
	return pprof_read(file.data, file.length, raw, err);
}

static void any_layout_is_read(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	assert_done(read_other_layout(&raw, "cpu", 1, 900, 77, &err), err);
	const struct model *model = &raw.model;
	const struct sample *sample = model_sample(model, 0);
	assert_int_equal(sample->weight, 77);
	assert_int_equal(sample->count, 1);
	const struct stack_node *leaf = model_stack(model, sample->stack);
	const struct stack_node *root = model_stack(model, leaf->parent);
	assert_string_equal(model_text(model, model_frame(model, leaf->frame)->name), "inner");
	assert_string_equal(model_text(model, model_frame(model, root->frame)->name), "outer");
}

static void a_stack_past_the_limit_is_truncated(void **state)
{
	(void)state;
	for (uint32_t extra = 0; extra < 2; extra++) {
		AUTO_RAW_CAPTURE struct raw_capture raw;
		raw_capture_init(&raw);
		struct error err;
		assert_done(
			read_other_layout(&raw, "cpu", STACK_MAX_DEPTH / 2 + extra, 900, 1, &err),
			err);
		assert_int_equal(model_stack_count(&raw.model) - 1, STACK_MAX_DEPTH);
		assert_int_equal(model_frame(&raw.model, model_stack(&raw.model, 1)->frame)->kind,
				 extra ? FRAME_TRUNCATED : FRAME_NATIVE);
	}
}

static void bad_profiles_are_refused(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	assert_int_equal(read_other_layout(&raw, "goroutine", 1, 900, 1, &err), -1);
	assert_error(&err, ERROR_UNSUPPORTED, "no cpu");
	assert_int_equal(read_other_layout(&raw, "cpu", 1, 901, 1, &err), -1);
	assert_error(&err, ERROR_MALFORMED, "location");
	assert_int_equal(read_other_layout(&raw, "cpu", 1, 900, -1, &err), -1);
	assert_error(&err, ERROR_MALFORMED, "negative");
	assert_int_equal(read_other_layout(&raw, "cpu", 1, 900, 0, &err), -1);
	assert_error(&err, ERROR_MALFORMED, "number of values");
	assert_int_equal(pprof_read("\x32\x05xy", 4, &raw, &err), -1);
	assert_error(&err, ERROR_MALFORMED, "cut off");
	assert_int_equal(raw.model.samples.count, 0);
}

static void a_thinned_span_keeps_its_waits(void **state)
{
	(void)state;
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++) {
		if (!profile_kinds[kind].is_span)
			continue;
		AUTO_RAW_CAPTURE struct raw_capture raw;
		synthetic_init(&raw, 0, 0);
		const struct sample thinned = {.span_ns = 200000000,
					       .weight = 200000000,
					       .count = 40,
					       .profile = (uint8_t)kind,
					       .waits = {.count = 40, .longest_ms = 5}};
		model_add_sample(&raw.model, &thinned);
		AUTO_CAPTURE struct capture *capture = synthetic_redact(&raw);
		AUTO_BUFFER struct buffer file = {0};
		struct error err;
		write_profile(capture, NULL, kind, &file);
		assert_done(pprof_read(file.data, file.length, &raw, &err), err);
		assert_int_equal(raw.model.samples.count, 1);
		assert_memory_equal(&model_sample(&raw.model, 0)->waits, &thinned.waits,
				    sizeof thinned.waits);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_round_trip_loses_nothing),
		cmocka_unit_test(a_selection_holds_no_other_text),
		cmocka_unit_test(any_layout_is_read),
		cmocka_unit_test(a_stack_past_the_limit_is_truncated),
		cmocka_unit_test(bad_profiles_are_refused),
		cmocka_unit_test(a_thinned_span_keeps_its_waits),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
