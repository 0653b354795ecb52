#include "formats/folded/folded.h"
#include "tests/unit/synthetic.h"

static void fold(const struct capture *capture, struct folded_options options, struct buffer *out)
{
	struct error err;
	struct buffer_sink sink = sink_to_buffer(out);
	buffer_truncate(out, 0);
	assert_done(folded_write(capture, NULL, &options, &sink.sink, &err), err);
}

static stack_id call(struct model *model, stack_id parent, const char *method, int32_t line)
{
	struct frame frame = {.class_name = model_intern(model, STRING_CLASS, "p.A$B"),
			      .name = model_intern(model, STRING_METHOD, method),
			      .line = line};
	return model_push_frame(model, parent, model_intern_frame(model, &frame));
}

static struct capture *small_capture(void)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	synthetic_init(&raw, 0, 0);
	struct model *model = &raw.model;
	thread_id thread =
		model_intern_thread(model, model_intern(model, STRING_THREAD_NAME, "a;b\nc"), 7);
	stack_id run = call(model, 0, "run", 1);
	const stack_id stacks[] = {call(model, run, "work", 10), call(model, run, "work", 11), run,
				   0, call(model, model_broken_root(model, "gc"), "work", 10)};
	for (size_t i = 0; i < COUNT_OF(stacks); i++)
		model_add_sample(model, &(struct sample){.weight = 100,
							 .count = 2,
							 .thread = thread,
							 .stack = stacks[i]});
	model_add_sample(model,
			 &(struct sample){.profile = PROFILE_ALLOC,
					  .weight = 4096,
					  .count = 1,
					  .thread = thread,
					  .stack = run,
					  .subject = model_intern(model, STRING_CLASS, "byte[]")});
	return synthetic_redact(&raw);
}

static void lines_are_as_documented(void **state)
{
	(void)state;
	AUTO_CAPTURE struct capture *capture = small_capture();
	AUTO_BUFFER struct buffer out = {0};
	fold(capture, (struct folded_options){.profile = PROFILE_CPU}, &out);
	assert_string_equal(buffer_text(&out), "[broken: gc];p.A$B.work 100\n"
					       "[unknown] 100\n"
					       "p.A$B.run 100\n"
					       "p.A$B.run;p.A$B.work 200\n");
	fold(capture, (struct folded_options){.profile = PROFILE_ALLOC, .by_thread = true}, &out);
	assert_string_equal(buffer_text(&out), "[a:b\\nc];p.A$B.run;byte[] 4096\n");
	fold(capture, (struct folded_options){.profile = PROFILE_ALLOC, .count_samples = true},
	     &out);
	assert_string_equal(buffer_text(&out), "p.A$B.run;byte[] 1\n");
	fold(capture, (struct folded_options){.profile = PROFILE_LOCK}, &out);
	assert_string_equal(buffer_text(&out), "");
}

/* Checks that each stack sorts after the one before, which also means that none is repeated. */
static uint64_t sum_of_sorted(char *text)
{
	uint64_t sum = 0;
	const char *previous = "";
	for (char *line; *text && (line = strsep(&text, "\n")); previous = line) {
		char *space = strrchr(line, ' ');
		*space = 0;
		sum += strtoull(space + 1, NULL, 10);
		assert_true(strcmp(previous, line) < 0);
		assert_null(strchr(line, '\x1b'));
	}
	return sum;
}

static void lines_are_sorted_and_add_up(void **state)
{
	(void)state;
	for (uint32_t seed = 0; seed < 20; seed++) {
		AUTO_RAW_CAPTURE struct raw_capture raw;
		synthetic_init(&raw, seed, 3000);
		AUTO_CAPTURE struct capture *capture = synthetic_redact(&raw);
		struct profile_totals totals[PROFILE_COUNT];
		struct error err;
		assert_done(model_profile_totals(capture_model(capture), totals, &err), err);

		enum profile_kind kind = seed % PROFILE_COUNT;
		AUTO_BUFFER struct buffer out = {0};
		fold(capture, (struct folded_options){kind, seed & 1, seed & 2}, &out);
		assert_int_equal(sum_of_sorted((char *)buffer_text(&out)),
				 seed & 2 ? totals[kind].samples : (uint64_t)totals[kind].total);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines_are_as_documented),
		cmocka_unit_test(lines_are_sorted_and_add_up),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
