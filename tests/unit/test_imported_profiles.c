/* Folded stacks and pprof files from other tools. */
#include "formats/folded/folded.h"
#include "formats/import_limits.h"
#include "formats/pprof/pprof.h"
#include "formats/pprof/wire.h"
#include "formats/profile/imported.h"
#include "tests/unit/import_helpers.h"

static void a_frame_is_java_in_every_spelling_and_only_then(void **state)
{
	(void)state;
	static const char *const rows[][3] = {
		{"shop.Till$1.<init>", "shop.Till$1", "<init>"},
		{"shop/Till.open_[j]", "shop.Till", "open"},
		{"shop/Till.open(Ljava/lang/String|)V:12_[i]", "shop.Till", "open"},
		{"shop/Till:.open_[j]", "shop.Till", "open"},
		{"Lshop/Till:::open", "shop.Till", "open"},
		{"LTill;::open", "Till", "open"},
		{"Ledger:::open", "Ledger", "open"},
		{"int[] shop.Till.count(long)", "shop.Till", "count"},
		{"shop.Till.open(Till.java:10)", "shop.Till", "open"},
		{"shop/Till$$Lambda$7.0x0801.run", "shop.Till$$Lambda$7/0x0801", "run"},
		{"shop.Till$$Lambda+0x0801/1915.run", "shop.Till$$Lambda/0x0801", "run"},
		{"clojure/core$map.invoke", "clojure.core$map", "invoke"},
		{"org/apache/jsp/index_jsp._jspService", "org.apache.jsp.index_jsp", "_jspService"},
		{"a.b.c_[j]", "a.b", "c"},
		{"shop.so.Till.open", "shop.so.Till", "open"},
		{"libShop.so.1", "", ""},
		{"JavaThread::run", "", "JavaThread::run"},
		{"Unsafe_Park.cold", "", "Unsafe_Park.cold"},
		{"do_exec.isra.31_[k]", "", "do_exec.isra.31"},
		{"net/http.HandlerFunc.ServeHTTP", "", "net/http.HandlerFunc.ServeHTTP"},
		{"runtime.main", "", "runtime.main"},
		{"Interpreter_[j]", "", "Interpreter"},
	};
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		struct frame frame = imported_frame(&raw.model, span_of(rows[i][0]), HINT_NONE);
		assert_string_equal(model_text(&raw.model, frame.class_name), rows[i][1]);
		assert_string_equal(model_text(&raw.model, frame.name), rows[i][2]);
		assert_int_equal(frame.kind == FRAME_JAVA, *rows[i][1] != 0);
	}
}

static const char *refolded(const char *text, enum profile_kind kind, bool redact,
			    struct buffer *out)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	assert_int_equal(folded_read(span_of(text), kind, &raw, &err), 0);
	AUTO_CAPTURE struct capture *capture = gated(&raw, redact);
	struct buffer_sink sink = sink_to_buffer(out);
	buffer_truncate(out, 0);
	const struct folded_options options = {.profile = kind, .by_thread = true};
	assert_int_equal(folded_write(capture, NULL, &options, &sink.sink, &err), 0);
	return buffer_text(out);
}

static void only_code_passes_the_gate(void **state)
{
	(void)state;
	static const char *const lines[] = {
		"[zorb];a.B.c 1",	  "[x;zorb tid=7];a.B.c 1",
		"y;zorb tid=7];a.B.c 1",  "zorb;a.B.c 1",
		"john.zorb;a.B.c 1",	  "zorb-12/13;a.B.c 1",
		"a.B.c;/home/zorb/lib 1", "a.B.c;[libzorb.so] 1",
		"a.B.c;libzorb.so.1 1",	  "a.B.c;run (/home/zorb/a.py:1) 1",
		"a.B.c;GET /zorb 1",	  "a.B.c;zorb@example.com 1",
		"a.B.c;user=zorb 1",	  "a.B.c;http://zorb.com/a.js 1",
		"[broken: zorb];a.B.c 1", "a.B.c(/srv/zorb.groovy:3) 1",
		"[x;zorb];a.B.c 1",
	};
	AUTO_BUFFER struct buffer out = {0};
	for (size_t i = 0; i < COUNT_OF(lines); i++) {
		if (strstr(refolded(lines[i], PROFILE_CPU, true, &out), "zorb"))
			fail_msg("%s gave %s", lines[i], buffer_text(&out));
		assert_non_null(strstr(buffer_text(&out), "a.B.c"));
	}
}

static void jdiags_own_stacks_come_back_as_they_were(void **state)
{
	(void)state;
	static const char *const roots[] = {"", "[broken: at a safepoint];", "[truncated];"};
	static const char *const frames[] = {
		"shop.Till.open", "Till$$Lambda/0x01.run", "read",
		"[libz.so.1]",	  "os::park(long) const",  "[unknown]"};
	AUTO_BUFFER struct buffer line = {0}, out = {0};
	uint64_t seed = 11;
	for (int round = 0; round < 200; round++) {
		buffer_truncate(&line, 0);
		buffer_printf(&line, "[worker-%d];%s", round % 9, roots[random_below(&seed, 3)]);
		for (uint32_t depth = random_below(&seed, 6); depth; depth--)
			buffer_printf(&line, "%s;", frames[random_below(&seed, COUNT_OF(frames))]);
		buffer_printf(&line, "shop.Till.sum %u000\n", 1 + random_below(&seed, INT32_MAX));
		assert_string_equal(refolded(buffer_text(&line), PROFILE_WALL, true, &out),
				    buffer_text(&line));
	}
}

static void counts_add_up_and_a_class_is_the_subject(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	const char *text = "a.B.c;java.lang.String_[i] 30000000000\nnoise\na.B.c;Unsafe_Park 1.5\n";
	assert_int_equal(folded_read(span_of(text), PROFILE_ALLOC, &raw, &err), 0);
	const struct model *model = &raw.model;
	struct profile_totals totals[PROFILE_COUNT];
	assert_int_equal(model_profile_totals(model, totals, &err), 0);
	assert_int_equal(totals[PROFILE_ALLOC].samples, 30000000002);
	assert_int_equal(totals[PROFILE_ALLOC].total, 30000000002);
	assert_string_equal(model_text(model, model_sample(model, 0)->subject), "java.lang.String");
	assert_int_equal(model_sample(model, model->samples.count - 1)->subject, 0);
	assert_false(model_is_complete(model));
}

static void other_text_is_not_taken_for_stacks(void **state)
{
	(void)state;
	static const char *const texts[] = {"", "apples 3\npears 4\n", "paid; total 12\n",
					    "2027-01-14 INFO took 12\n", "a;b;c\n1;2;3\n"};
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		assert_false(folded_recognise(span_of(texts[i])));
	assert_true(folded_recognise(span_of("a.B.c 1")));
}

static void a_deep_stack_is_truncated_and_a_far_deeper_one_refused(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer text = {0}, out = {0};
	for (size_t i = 0; i < IMPORT_MAX_DEPTH; i++)
		buffer_append_text(&text, "f;");
	buffer_append_text(&text, "leaf 1");
	refolded(buffer_text(&text) + strlen("f;"), PROFILE_CPU, false, &out);
	assert_non_null(strstr(buffer_text(&out), ";[truncated];f;"));
	assert_non_null(strstr(buffer_text(&out), ";f;leaf 1\n"));

	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	assert_int_equal(imported_add(&raw, text.data, text.length, &err), -1);
	assert_int_equal(err.code, ERROR_LIMIT);
}

/* One sample, whose values are 10, 20 and so on. `types` has a name and a unit for each. */
static void build_pprof(struct buffer *out, const char *types, const char *function)
{
	const char *strings[] = {"", function, "thread", "[zorb tid=7]", "class", "Zorb"};
	for (size_t i = 0; i < COUNT_OF(strings); i++)
		pb_append_bytes(out, PB_PROFILE_STRING, strings[i], strlen(strings[i]));
	AUTO_BUFFER struct buffer message = {0}, inner = {0}, sample = {0};
	uint64_t index = COUNT_OF(strings), value = 0;
	for (struct span rest = span_of(types); !span_is_empty(rest);) {
		for (unsigned field = PB_VALUE_TYPE_NAME; field <= PB_VALUE_TYPE_UNIT; field++) {
			struct span word = span_take_until(&rest, ' ');
			pb_append_bytes(out, PB_PROFILE_STRING, word.at, span_length(word));
			pb_append_number(&message, field, index++);
		}
		pb_append_message(out, PB_PROFILE_SAMPLE_TYPE, &message);
		pb_append_number(&sample, PB_SAMPLE_VALUE, value += 10);
	}
	for (uint64_t key = 2; key <= 4; key += 2) {
		pb_append_number(&inner, PB_LABEL_KEY, key);
		pb_append_number(&inner, PB_LABEL_TEXT, key + 1);
		pb_append_message(&sample, PB_SAMPLE_LABEL, &inner);
	}
	pb_append_number(&sample, PB_SAMPLE_LOCATION, 1);
	pb_append_message(out, PB_PROFILE_SAMPLE, &sample);
	pb_append_number(&message, PB_ID, 1);
	pb_append_number(&message, PB_FUNCTION_SYSTEM_NAME, 1);
	pb_append_message(out, PB_PROFILE_FUNCTION, &message);
	pb_append_number(&message, PB_ID, 1);
	pb_append_number(&inner, PB_LINE_FUNCTION, 1);
	pb_append_message(&message, PB_LOCATION_LINE, &inner);
	pb_append_message(out, PB_PROFILE_LOCATION, &message);
}

static void the_sample_types_choose_the_profiles(void **state)
{
	(void)state;
	const char *heap =
		"alloc_objects count alloc_space bytes inuse_objects count inuse_space bytes";
	const struct {
		const char *types;
		enum profile_kind kind;
		uint64_t samples;
		int64_t total;
		const char *unit;
	} rows[] = {
		{"samples count wall milliseconds", PROFILE_WALL, 10, 20 * NS_PER_MS,
		 "nanoseconds"},
		{heap, PROFILE_ALLOC, 10, 20, "bytes"},
		{heap, PROFILE_LIVE, 30, 40, "bytes"},
		{"contentions count delay microseconds", PROFILE_LOCK, 10, 20000, "nanoseconds"},
		{"allocations count", PROFILE_ALLOC, 10, 10, "count"},
		{"samples count", PROFILE_CPU, 10, 10, "count"},
	};
	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		AUTO_BUFFER struct buffer file = {0};
		AUTO_RAW_CAPTURE struct raw_capture raw;
		raw_capture_init(&raw);
		struct error err;
		build_pprof(&file, rows[i].types, "shop/Till.open");
		assert_int_equal(imported_add(&raw, file.data, file.length, &err), IMPORT_PROFILE);
		struct profile_totals totals[PROFILE_COUNT];
		assert_int_equal(model_profile_totals(&raw.model, totals, &err), 0);
		assert_int_equal(totals[rows[i].kind].samples, rows[i].samples);
		assert_int_equal(totals[rows[i].kind].total, rows[i].total);
		assert_string_equal(model_profile_unit(&raw.model, rows[i].kind), rows[i].unit);
		assert_string_equal(model_text(&raw.model, model_frame(&raw.model, 1)->class_name),
				    "shop.Till");
		assert_int_equal(model_thread(&raw.model, model_sample(&raw.model, 0)->thread)->tid,
				 7);
	}
}

static bool shows(const char *function, const char *secret)
{
	AUTO_BUFFER struct buffer file = {0};
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	build_pprof(&file, "cpu nanoseconds", function);
	assert_int_equal(imported_add(&raw, file.data, file.length, &err), IMPORT_PROFILE);
	AUTO_CAPTURE struct capture *capture = gated(&raw, true);
	const struct model *model = capture_model(capture);
	for (string_id id = 1; id < strings_count(&model->strings); id++)
		if (strcasestr(model_text(model, id), secret))
			return true;
	return false;
}

static void a_pprof_files_labels_and_reasons_pass_the_gate(void **state)
{
	(void)state;
	assert_true(shows("read", "read"));
	assert_false(shows("read", "zorb"));
	assert_false(shows("broken:0:quux", "quux"));
}

static void application_code_is_not_kept_as_a_stub(void **state)
{
	(void)state;
	AUTO_POLICY struct policy policy = {0};
	AUTO_RAW_CAPTURE struct raw_capture raw;
	AUTO_CAPTURE struct capture *capture = NULL;
	AUTO_BUFFER struct buffer shape = {0};
	raw_capture_init(&raw);
	struct error err;
	const char *text = "Interpreter_[j];com/zorb/a.B_[j] 1";
	assert_int_equal(policy_load("external", NULL, &policy, &err), 0);
	assert_int_equal(folded_read(span_of(text), PROFILE_CPU, &raw, &err), 0);
	assert_int_equal(gate_redact_once(&raw, &policy, &capture, &err), 0);
	const struct model *model = capture_model(capture);
	assert_string_equal(model_text(model, model_frame(model, 1)->name), "Interpreter");
	assert_string_equal(gated_shape(model_text(model, model_frame(model, 2)->name), &shape),
			    "*");
}

static void the_bracketed_frames_of_jdiag_are_read_back(void **state)
{
	(void)state;
	AUTO_CAPTURE struct capture *capture =
		imported("p.A.run;[frames omitted];p.A.work;[maybe p.q.B$C.get] 3\n", false);
	const struct model *model = capture_model(capture);
	const struct stack_node *node = model_stack(model, model_sample(model, 0)->stack);
	const struct frame *top = model_frame(model, node->frame);
	assert_int_equal(top->kind, FRAME_CANDIDATE);
	assert_string_equal(model_text(model, top->class_name), "p.q.B$C");
	assert_string_equal(model_text(model, top->name), "get");
	node = model_stack(model, model_stack(model, node->parent)->parent);
	assert_int_equal(model_frame(model, node->frame)->kind, FRAME_OMITTED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_frame_is_java_in_every_spelling_and_only_then),
		cmocka_unit_test(only_code_passes_the_gate),
		cmocka_unit_test(jdiags_own_stacks_come_back_as_they_were),
		cmocka_unit_test(counts_add_up_and_a_class_is_the_subject),
		cmocka_unit_test(other_text_is_not_taken_for_stacks),
		cmocka_unit_test(a_deep_stack_is_truncated_and_a_far_deeper_one_refused),
		cmocka_unit_test(the_sample_types_choose_the_profiles),
		cmocka_unit_test(a_pprof_files_labels_and_reasons_pass_the_gate),
		cmocka_unit_test(application_code_is_not_kept_as_a_stub),
		cmocka_unit_test(the_bracketed_frames_of_jdiag_are_read_back),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
