#include "formats/folded/folded.h"
#include "formats/import/import.h"
#include "tests/unit/jfr_builder.h"

/* Ids 10 to 21; a test's own types follow from 22. */
#define TYPES                                                                                      \
	"long\nbyte\nchar\njava.lang.String\njdk.types.Symbol string:13\n"                         \
	"java.lang.Class name:14*\njdk.types.Method type:15* name:14*\n"                           \
	"jdk.types.StackFrame method:16* lineNumber:10\n"                                          \
	"jdk.types.StackTrace truncated:11 frames:17[\n"                                           \
	"java.lang.Thread javaName:13 osThreadId:10\njdk.types.ThreadState name:13\n"              \
	"jdk.JavaMonitorWait\n"

/* Stacks 1 to 3 are Shop.take, Shop.fill and Shop.sell; threads 1 to 3 have those ids. */
#define POOLS                                                                                      \
	"14 4 1 ucom/Shop 2 utake 3 ufill 4 usell\n15 1 1 1\n16 3 1 1 2 2 1 3 3 1 4\n"             \
	"18 3 1 0 1 1 7 2 0 1 2 8 3 0 1 3 9\n19 3 1 ua 1 2 ub 2 3 uc 3\n20 2 1 uRUNNABLE 2 "       \
	"uPARKED"

#define WAIT_TYPES                                                                                 \
	TYPES "jdk.JavaMonitorEnter startTime:10 duration:10 eventThread:19* stackTrace:18* "      \
	      "previousOwner:19* address:10\n"                                                     \
	      "jdk.ThreadSleep startTime:10 duration:10 eventThread:19* stackTrace:18*"

static bool has(const struct buffer *bytes, const char *text)
{
	return bytes->length && memmem(bytes->data, bytes->length, text, strlen(text));
}

static const char *folded(const struct capture *capture, enum profile_kind kind, bool counts,
			  struct buffer *out)
{
	struct buffer_sink sink = sink_to_buffer(out);
	buffer_truncate(out, 0);
	assert_int_equal(folded_write(capture, NULL,
				      &(struct folded_options){.profile = kind,
							       .by_thread = true,
							       .count_samples = counts},
				      &sink.sink, &(struct error){0}),
			 0);
	return buffer_text(out);
}

static void varints_come_back_and_are_skipped_alike(void **state)
{
	(void)state;
	for (uint64_t seed = 1, round = 0; round < 500; round++) {
		AUTO_BUFFER struct buffer bytes = {0};
		uint64_t values[64];
		for (size_t i = 0; i < COUNT_OF(values); i++) {
			uint32_t shift = random_below(&seed, 64);
			values[i] = (random_below(&seed, 4) ? seed : UINT64_MAX) >> shift;
			jfr_append_varint(&bytes, values[i]);
		}
		struct cursor read = cursor_over(bytes.data, bytes.length), skipped = read,
			      past = read;
		size_t count = random_below(&seed, COUNT_OF(values) + 1);
		for (size_t i = 0; i < count; i++)
			assert_int_equal(jfr_take_varint(&read), values[i]);
		jfr_skip_varints(&skipped, count);
		assert_int_equal(skipped.left, read.left);
		jfr_skip_varints(&past, COUNT_OF(values) + 1);
		assert_true(past.failed && !skipped.failed);
	}
}

static void secret_chunk(struct buffer *out)
{
	build_jfr_chunk(
		TYPES "shop.Sale a:13 b:13 c:13 d:13 e:14* f:11[ g:12 h:10 stackTrace:18* k:15*\n"
		      "jdk.InitialSystemProperty key:13 thread:19*",
		POOLS "\n13 2 1 upooledsecret 2 uunusedsecret\n14 2 8 usymbolsecret 9 ucom/Unused\n"
		      "19 1 9 udroppedsecret 9\n15 1 2 9",
		"22 uplainsecret ccharsecret llatinsecret 2 1 8 6 115 101 99 114 101 116 90 "
		"77777777 1 1\n"
		"23 upropertysecret 9\n22 0 0 0 0 1 0 0 5 0 1\n99 uundeclaredsecret",
		out);
}

static void no_text_or_unused_constant_gets_through(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer in = {0};
	AUTO_BUFFER struct buffer out = {0};
	AUTO_BUFFER struct buffer account = {0};
	secret_chunk(&in);
	jfr_append_varint(&account, 77777777);
	assert_int_equal(rewrite_jfr(&in, &out, &(struct error){0}), 0);
	const char *const gone[] = {"secret", "Unused", "fill", buffer_text(&account)};
	for (size_t i = 0; i < COUNT_OF(gone); i++)
		assert_true(has(&in, gone[i]) && !has(&out, gone[i]));
	assert_true(has(&out, "take") && has(&out, "shop.Sale"));

	/* The symbol is a class's name, and a text of the event too: kept once, and hidden once. */
	const uint8_t *first = memmem(out.data, out.length, "com/Shop", 8);
	assert_non_null(first);
	assert_null(memmem(first + 1, (size_t)(out.data + out.length - first - 1), "com/Shop", 8));
}

/* Damage that leaves a chunk readable may change a text, but never lets it pass as it is. */
static void a_damaged_chunk_is_withheld_or_still_reads(void **state)
{
	(void)state;
	unsigned withheld = 0, rounds = 400;
	for (uint64_t seed = 1, round = 0; round < rounds; round++) {
		AUTO_BUFFER struct buffer in = {0};
		AUTO_BUFFER struct buffer out = {0};
		AUTO_BUFFER struct buffer again = {0};
		secret_chunk(&in);
		in.data[random_below(&seed, (uint32_t)in.length)] ^=
			(uint8_t)(1 << random_below(&seed, 8));
		struct error err;
		if (rewrite_jfr(&in, &out, &err) < 0) {
			assert_int_equal(out.length, 0);
			withheld++;
		} else {
			assert_int_equal(rewrite_jfr(&out, &again, &err), 0);
			assert_false(has(&out, "plainsecret"));
		}
	}
	assert_in_range(withheld, rounds / 10, rounds - rounds / 10);
}

static void an_event_that_is_longer_than_its_type_is_refused(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer in = {0};
	AUTO_BUFFER struct buffer out = {0};
	struct error err;
	build_jfr_chunk(TYPES "jdk.GCPhasePause name:13", POOLS, "22 ukey usecret", &in);
	assert_int_equal(rewrite_jfr(&in, &out, &err), -1);
	assert_int_equal(err.code, ERROR_MALFORMED);
}

static void a_pooled_string_cannot_be_repeated_without_limit(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer pools = {0}, events = {0}, in = {0}, out = {0};
	buffer_printf(&pools, "13 1 1 u%0*d", 4000, 0);
	for (int i = 0; i < 1000; i++)
		buffer_append_text(&events, i ? "\n22 2 1" : "22 2 1");
	struct error err;
	build_jfr_chunk(TYPES "shop.Sale note:13", buffer_text(&pools), buffer_text(&events), &in);
	assert_int_equal(rewrite_jfr(&in, &out, &err), -1);
	assert_int_equal(err.code, ERROR_LIMIT);
}

static void types_that_hold_themselves_or_nothing_are_refused(void **state)
{
	(void)state;
	const char *const types[] = {"a.Loop next:10", "a.Empty\na.Many all:10["};
	for (size_t i = 0; i < COUNT_OF(types); i++) {
		AUTO_BUFFER struct buffer in = {0};
		AUTO_BUFFER struct buffer out = {0};
		struct error err;
		build_jfr_chunk(types[i], "", "10", &in);
		assert_int_equal(rewrite_jfr(&in, &out, &err), -1);
		assert_int_equal(err.code, ERROR_LIMIT);
	}
}

static void the_holder_is_found_behind_the_queue(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer in = {0};
	AUTO_BUFFER struct buffer text = {0};
	build_jfr_chunk(WAIT_TYPES, POOLS,
			"22 100 401 2 1 1 77\n22 100 402 3 1 2 77\n23 50 450 1 2", &in);
	AUTO_CAPTURE struct capture *capture = capture_from_jfr(&in);
	assert_string_equal(folded(capture, PROFILE_HOLDER, false, &text),
			    "[a];com.Shop.fill 803000000\n");
	assert_string_equal(folded(capture, PROFILE_LOCK, true, &text),
			    "[b];com.Shop.take 1\n[c];com.Shop.take 1\n");
}

static void a_thread_that_took_the_lock_briefly_is_not_its_holder(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer in = {0};
	AUTO_BUFFER struct buffer text = {0};
	build_jfr_chunk(WAIT_TYPES, POOLS,
			"22 100 101 2 1 1 77\n22 300 202 2 1 3 77\n23 50 150 1 2\n23 250 250 1 "
			"2\n23 0 499 3 0",
			&in);
	AUTO_CAPTURE struct capture *capture = capture_from_jfr(&in);
	assert_string_equal(folded(capture, PROFILE_HOLDER, false, &text),
			    "[a];com.Shop.fill 303000000\n");
}

static void what_a_thread_allocated_before_the_recording_is_left_out(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer in = {0};
	AUTO_BUFFER struct buffer text = {0};
	build_jfr_chunk(TYPES "jdk.ObjectAllocationSample eventThread:19* stackTrace:18* weight:10",
			POOLS, "22 1 1 900000000\n22 1 2 100\n22 2 3 900", &in);
	AUTO_CAPTURE struct capture *capture = capture_from_jfr(&in);
	assert_string_equal(
		folded(capture, PROFILE_ALLOC, false, &text),
		"[a];com.Shop.fill 100\n[a];com.Shop.take 100\n[b];com.Shop.sell 900\n");
}

static void datadog_events_give_profiles_before_and_after_redaction(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer in = {0};
	AUTO_BUFFER struct buffer out = {0};
	AUTO_BUFFER struct buffer text = {0};
	build_jfr_chunk(TYPES
			"datadog.ExecutionSample eventThread:19* stackTrace:18* weight:10\n"
			"datadog.MethodSample eventThread:19* stackTrace:18* state:20* weight:10\n"
			"datadog.DatadogProfilerConfig cpuInterval:10 wallInterval:10\n"
			"datadog.ObjectSample eventThread:19* stackTrace:18* objectClass:15* "
			"size:10 weight:10",
			POOLS, "22 1 1 2\n23 1 2 2 3\n24 5 40\n25 1 3 1 2000 3000", &in);
	assert_int_equal(rewrite_jfr(&in, &out, &(struct error){0}), 0);
	for (int pass = 0; pass < 2; pass++) {
		AUTO_CAPTURE struct capture *capture = capture_from_jfr(pass ? &out : &in);
		assert_non_null(strstr(folded(capture, PROFILE_CPU, false, &text),
				       ";com.Shop.take 10000000\n"));
		assert_non_null(strstr(folded(capture, PROFILE_WALL, false, &text),
				       ";com.Shop.fill 120000000\n"));
		assert_non_null(strstr(folded(capture, PROFILE_ALLOC, false, &text),
				       ".sell;com.Shop 6000000\n"));
	}
}

static void any_capture_comes_back_from_its_export(void **state)
{
	(void)state;
	static const char *const stacks[] = {"a.B.c:1;a.B.d:2", "a.B.c:1;a.B$E.f:9;read",
					     "start;x.Y.z"};
	static const enum profile_kind kinds[] = {PROFILE_CPU, PROFILE_WALL, PROFILE_ALLOC,
						  PROFILE_LOCK};
	static const char *const classes[] = {"byte[]", "a.B[][]", "a.B$E"};
	for (uint64_t seed = 1, round = 0; round < 30; round++) {
		AUTO_RAW_CAPTURE struct raw_capture raw;
		raw_capture_init(&raw);
		for (uint32_t i = 0; i < 40; i++) {
			uint32_t count = 1 + random_below(&seed, 3), tid = random_below(&seed, 3);
			enum profile_kind kind = kinds[i % COUNT_OF(kinds)];
			build_sample(
				&raw.model, stacks[random_below(&seed, COUNT_OF(stacks))],
				(struct sample){
					.time_ns = random_below(&seed, 1000000),
					.count = count,
					.weight = profile_kinds[kind].is_periodic
							  ? count * 7000
							  : random_below(&seed, 99999),
					.thread = build_thread(&raw.model, classes[tid], tid),
					.subject =
						profile_has_class(kind)
							? model_intern(
								  &raw.model, STRING_CLASS,
								  classes[random_below(&seed, 3)])
							: 0,
					.profile = (uint8_t)kind});
		}
		AUTO_CAPTURE struct capture *capture = build_capture(&raw);
		AUTO_BUFFER struct buffer file = {0};
		struct buffer_sink sink = sink_to_buffer(&file);
		assert_int_equal(jfr_export(capture, &capture_model(capture)->samples,
					    PROFILE_COUNT, &sink.sink, &(struct error){0}),
				 0);
		AUTO_CAPTURE struct capture *back = capture_from_jfr(&file);
		for (size_t i = 0; i < 2 * COUNT_OF(kinds); i++) {
			AUTO_BUFFER struct buffer before = {0};
			AUTO_BUFFER struct buffer after = {0};
			assert_string_equal(folded(back, kinds[i / 2], i % 2, &after),
					    folded(capture, kinds[i / 2], i % 2, &before));
		}
	}
}

static void a_pattern_matches_a_hidden_class_in_each_form(void **state)
{
	(void)state;
	static const char *const names[] = {"zorb.pay.Till$$Lambda$7+0x0801/1915",
					    "zorb.pay.Till$$Lambda$7/1915",
					    "zorb/pay/Till$$Lambda$7.0x0801"};
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		AUTO_BUFFER struct buffer pools = {0}, in = {0}, out = {0};
		struct error err;
		buffer_printf(&pools, "14 1 1 u%s\n15 1 1 1", names[i]);
		build_jfr_chunk(TYPES "jdk.ClassLoad loadedClass:15*", buffer_text(&pools), "22 1",
				&in);
		assert_int_equal(
			rewrite_jfr_with_policy("{\"redaction\": {\"remove\": [\"zorb\\\\.pay\"]}}",
						&in, &out, &err),
			0);
		assert_false(has(&out, "zorb"));
		assert_true(has(&out, names[i] + strlen("zorb.pay")));
	}
}

static void the_local_stamps_of_its_dumps_do_not_move_a_recording(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer in = {0};
	build_jfr_chunk(TYPES "jdk.ThreadDump startTime:10 result:13", "",
			"22 900 u2027-01-15~17:00:00|Full~thread~dump:\n"
			"22 400 u2027-01-15~17:00:00|Full~thread~dump:",
			&in);
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct import import = {.raw = &raw};
	struct fd_source source = source_of(in.data, in.length, -1);
	struct error err;
	assert_int_equal(import_add_recording(&import, &source.source, &err), 0);
	assert_int_equal(import_finish(&import, &err), 0);
	import_deinit(&import);
	assert_int_equal(raw.model.started_unix_ns, BUILT_JFR_START_NS);
	assert_int_equal(model_dump(&raw.model, 0)->time_ns, 400 * NS_PER_MS);
	assert_int_equal(model_dump(&raw.model, 1)->time_ns, 900 * NS_PER_MS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(varints_come_back_and_are_skipped_alike),
		cmocka_unit_test(no_text_or_unused_constant_gets_through),
		cmocka_unit_test(a_damaged_chunk_is_withheld_or_still_reads),
		cmocka_unit_test(an_event_that_is_longer_than_its_type_is_refused),
		cmocka_unit_test(a_pooled_string_cannot_be_repeated_without_limit),
		cmocka_unit_test(types_that_hold_themselves_or_nothing_are_refused),
		cmocka_unit_test(the_holder_is_found_behind_the_queue),
		cmocka_unit_test(a_thread_that_took_the_lock_briefly_is_not_its_holder),
		cmocka_unit_test(what_a_thread_allocated_before_the_recording_is_left_out),
		cmocka_unit_test(datadog_events_give_profiles_before_and_after_redaction),
		cmocka_unit_test(any_capture_comes_back_from_its_export),
		cmocka_unit_test(a_pattern_matches_a_hidden_class_in_each_form),
		cmocka_unit_test(the_local_stamps_of_its_dumps_do_not_move_a_recording),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
