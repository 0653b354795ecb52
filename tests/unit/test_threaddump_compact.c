/* Dumps in which a shared stack is written once, and dumps that are read as a stream. */
#include "formats/threaddump/threaddump.h"
#include "tests/unit/synthetic.h"

#define BANNER "Full thread dump X:\n\n"
#define NUMBERED "A stack that several threads have is written once, and has a number.\n\n"

typedef int printer(const struct capture *, uint32_t, struct sink *, struct error *);

static void append_stack(uint64_t *seed, struct buffer *text)
{
	uint32_t kind = synthetic_below(seed, 40);
	for (uint32_t depth = 0; depth < kind % 20; depth++) {
		buffer_printf(text, "\tat p.Class%u.method%u(Class.java:%u)\n", kind, depth,
			      depth + 1);
		for (uint32_t left = synthetic_below(seed, 9); left > 6; left--)
			buffer_printf(text, "\t- locked <0x%016x> (a p.Lock)\n",
				      1 + synthetic_below(seed, 1000));
	}
}

static void append_dump(uint64_t seed, uint32_t threads, struct buffer *text)
{
	buffer_append_text(text, BANNER);
	for (uint32_t id = 1; id <= threads; id++) {
		buffer_printf(text, "\"worker \"%u\"\" #%u tid=0x%x nid=%u runnable\n", id, id, id,
			      id);
		append_stack(&seed, text);
		if (!synthetic_below(&seed, 5)) {
			buffer_printf(text, "   Mounted virtual thread #%u\n", threads + id);
			append_stack(&seed, text);
		}
		buffer_append_text(text, synthetic_below(&seed, 5)
						 ? "\n"
						 : "\n   Locked ownable synchronizers:\n"
						   "\t- <0x0000000000000007> (a p.Sync)\n\n");
	}
}

static void reprint(const struct buffer *text, bool as_stream, printer *print, struct buffer *out)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	struct fd_source in = source_of(text->data, text->length, -1);
	assert_done(as_stream ? threaddump_read(&in.source, 0, &raw, &err)
			      : threaddump_parse(text->data, text->length, 0, &raw, &err),
		    err);
	AUTO_CAPTURE struct capture *capture = synthetic_redact(&raw);
	struct buffer_sink sink = sink_to_buffer(out);
	assert_done(print(capture, 0, &sink.sink, &err), err);
}

/* With 30,000 threads, both forms are several times as long as what the reader holds. */
static void either_form_gives_the_full_dump_again(void **state)
{
	(void)state;
	for (uint32_t threads = 3; threads <= 30000; threads *= 10) {
		AUTO_BUFFER struct buffer text = {0}, full = {0}, compact = {0};
		append_dump(threads, threads, &text);
		reprint(&text, false, threaddump_print, &full);
		reprint(&text, false, threaddump_print_compact, &compact);
		assert_null(strstr(buffer_text(&full), "withheld"));
		const char *frame = "at p.Class19.method18(";
		const char *first = strstr(buffer_text(&compact), frame);
		assert_true(first || threads < 300);
		assert_null(first ? strstr(first + 1, frame) : NULL);

		const struct buffer *forms[] = {&full, &compact};
		for (size_t i = 0; i < COUNT_OF(forms); i++) {
			AUTO_BUFFER struct buffer again = {0};
			reprint(forms[i], true, threaddump_print, &again);
			assert_int_equal(strcmp(buffer_text(&again), buffer_text(&full)), 0);
		}
	}
}

/* The locks of a shortened stack have the depths that they had in the whole one. */
static void locks_keep_their_frames_in_a_shortened_stack(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer text = {0}, full = {0}, compact = {0}, again = {0};
	buffer_append_text(&text, BANNER);
	for (uint32_t id = 1; id <= 3; id++) {
		buffer_printf(&text, "\"t\" #%u tid=0x%x nid=%u runnable\n", id, id, id);
		for (uint32_t depth = 0; depth < 400; depth++)
			buffer_printf(&text, "\tat A.b(A.java:%u)\n%s", depth + 1,
				      depth % 198 ? "" : "\t- locked <0x1> (a A)\n");
		buffer_append_byte(&text, '\n');
	}
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	raw.model.stack_budget.nodes = 0;
	raw.model.stack_budget.extra_nodes = 200;
	struct error err;
	assert_done(threaddump_parse(text.data, text.length, 0, &raw, &err), err);
	AUTO_CAPTURE struct capture *capture = synthetic_redact(&raw);
	struct buffer_sink to_full = sink_to_buffer(&full), to_compact = sink_to_buffer(&compact);
	assert_done(threaddump_print(capture, 0, &to_full.sink, &err), err);
	assert_done(threaddump_print_compact(capture, 0, &to_compact.sink, &err), err);
	assert_null(strstr(buffer_text(&full), "A.java:200)"));
	assert_non_null(strstr(buffer_text(&compact), "[in frame "));
	reprint(&compact, true, threaddump_print, &again);
	assert_string_equal(buffer_text(&again), buffer_text(&full));
}

static uint32_t withheld_lines(const char *preamble, const char *last_entry)
{
	AUTO_BUFFER struct buffer text = {0};
	buffer_printf(&text,
		      BANNER "%s\"a\" #1 tid=0x1 nid=1 runnable\n\t[stack 1, of 2 threads]\n"
			     "\tat A.b(A.java:1)\n\n\"b\" #2 tid=0x2 nid=2 runnable\n%s\n",
		      preamble, last_entry);
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	assert_done(threaddump_parse(text.data, text.length, 0, &raw, &err), err);
	return model_dump(&raw.model, 0)->withheld_lines;
}

static void a_line_that_refers_to_nothing_is_withheld(void **state)
{
	(void)state;
	assert_int_equal(withheld_lines(NUMBERED, "[same as stack 1]\n"), 0);
	assert_int_equal(withheld_lines("", "[same as stack 1]\n"), 0);
	const char *entries[] = {
		"[same as stack 2]\n",
		"[same as stack 4294967297]\n",
		"[same as stack 1]\nat A.c(A.java:2)\n",
		"at A.c(A.java:2)\n[same as stack 1]\n",
		"[in frame 1] - locked <0x1> (a A)\n",
		"[same as stack 1]\n[in frame 0] - locked <0x1> (a A)\n",
	};
	for (size_t i = 0; i < COUNT_OF(entries); i++)
		assert_int_equal(withheld_lines(NUMBERED, entries[i]), 1);
}

static void a_candidate_frame_has_no_number(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer text = {0}, full = {0}, compact = {0}, again = {0};
	buffer_append_text(&text, BANNER);
	for (uint32_t id = 1; id <= 2; id++)
		buffer_printf(&text,
			      "\"t\" #%u tid=0x%x nid=%u runnable\n\tat A.maybe(A.java:1)\n\tat "
			      "A.b(A.java:2)\n"
			      "\tat A.c(A.java:3)\n\t- locked <0x1> (a A)\n\tat A.d(A.java:4)\n\n",
			      id, id, id);
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	assert_done(threaddump_parse(text.data, text.length, 0, &raw, &err), err);
	struct frame *frame;
	for (uint32_t i = 0; (frame = table_row(&raw.model.frames, i)); i++)
		frame->kind = frame->line == 1 ? FRAME_CANDIDATE : frame->kind;
	AUTO_CAPTURE struct capture *capture = synthetic_redact(&raw);
	struct buffer_sink to_full = sink_to_buffer(&full), to_compact = sink_to_buffer(&compact);
	assert_done(threaddump_print(capture, 0, &to_full.sink, &err), err);
	assert_done(threaddump_print_compact(capture, 0, &to_compact.sink, &err), err);
	assert_non_null(strstr(buffer_text(&compact), "[in frame 2]"));
	reprint(&compact, true, threaddump_print, &again);
	assert_string_equal(buffer_text(&again), buffer_text(&full));
}

static int fail_to_write(struct sink *sink, const void *bytes, size_t count, struct error *err)
{
	(void)sink, (void)bytes, (void)count;
	return error_set(err, ERROR_MALFORMED, NULL, "written");
}

/* Each dump would be 5 GB of text. */
static void dumps_that_are_too_large_together_are_refused(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer text = {0};
	for (int dump = 0; dump < 2; dump++) {
		buffer_append_text(
			&text, BANNER NUMBERED
			"\"t\" #1 tid=0x1 nid=1 runnable\n\t[stack 1, of 5000 threads]\n");
		for (int depth = 0; depth < 5000; depth++)
			buffer_printf(&text, "\tat A.b%0180d(A.java:1)\n", 0);
		for (uint32_t id = 2; id <= 5000; id++)
			buffer_printf(&text,
				      "\n\"t\" #%u tid=0x%x nid=%u runnable\n\t[same as stack 1]\n",
				      id, id, id);
		buffer_append_byte(&text, '\n');
	}
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	assert_done(threaddump_parse(text.data, text.length, 0, &raw, &err), err);
	AUTO_CAPTURE struct capture *capture = synthetic_redact(&raw);
	assert_int_equal(model_dump_count(capture_model(capture)), 2);
	struct sink sink = {.write = fail_to_write};
	assert_int_equal(threaddump_print_all(capture, NULL, &sink, &err), -1);
	assert_non_null(strstr(err.message, "over the limit of 8 GiB"));
	assert_int_equal(threaddump_print_all(capture, (bool[]){false, true}, &sink, &err), -1);
	assert_string_equal(err.message, "written");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(either_form_gives_the_full_dump_again),
		cmocka_unit_test(locks_keep_their_frames_in_a_shortened_stack),
		cmocka_unit_test(a_line_that_refers_to_nothing_is_withheld),
		cmocka_unit_test(a_candidate_frame_has_no_number),
		cmocka_unit_test(dumps_that_are_too_large_together_are_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
