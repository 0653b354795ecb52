/* Imported thread dumps: their dialects, series of them, and dumps that are cut off. */
#include "formats/import_limits.h"
#include "formats/threaddump/banner.h"
#include "tests/unit/import_helpers.h"

#define BANNER "Full thread dump OpenJDK 64-Bit Server VM (25.472-b08 mixed mode):\n\n"
#define HEADER "\"main\" #1 prio=5 tid=0xa0 nid=0x1 runnable\n   java.lang.Thread.State: RUNNABLE\n"
#define FRAME "\tat shop.Till.main(Till.java:5)\n"
#define END "\nJNI global references: 1\n"
#define DUMP BANNER HEADER FRAME END
#define SECRETS "\tat zorb.Zorb.zorb(Zorb.java:1)\n\t- locked <0x1> (a zorb.Zorb)\nzorb.Zorb.z(Z)\n"

/* Each has "first" and "second" in a deadlock, and "third" in Object.wait. */
static const char *const dialects[] = {
	"search/actuator.txt", "search/threadinfo.txt",		"search/dropwizard.txt",
	"search/plain26.txt",  "threaddump_json/actuator.json", "threaddump_json/jdk26.json",
};

static void assert_waits(const struct model *model, uint32_t index, enum dump_lock_kind kind,
			 uint64_t object)
{
	const struct dump_thread *thread = model_dump_thread(model, model_dump(model, 0), index);
	unsigned found = 0;
	for (uint32_t i = 0; i < thread->lock_count; i++) {
		const struct dump_lock *lock = model_dump_lock(model, thread, i);
		if (lock->object != object)
			continue;
		assert_int_equal(lock->kind, kind);
		found++;
	}
	assert_int_equal(found, 1);
}

static void assert_has_the_deadlock(const char *text)
{
	AUTO_CAPTURE struct capture *capture = imported(text, false);
	const struct model *model = capture_model(capture);
	const struct dump *dump = model_dump(model, 0);
	assert_int_equal(model_dump_count(model), 1);
	assert_int_equal(model->outcomes.count, 0);
	assert_int_equal(dump->thread_count, 3);
	assert_int_equal(dump->withheld_lines, 0);
	assert_int_equal(dump->deadlock_count, 0); /* no JVM has reported it */
	assert_string_equal(gated_thread_name(model, 1), "second");
	assert_int_equal(model_dump_thread(model, dump, 0)->state, STATE_BLOCKED);
	assert_int_equal(model_dump_thread(model, dump, 1)->java_id, 21);
	assert_waits(model, 0, LOCK_ENTERING, 0x1a);
	assert_waits(model, 0, LOCK_SYNCHRONIZER, 0x2b);
	assert_waits(model, 1, LOCK_PARKED_ON, 0x2b);
	assert_waits(model, 1, LOCK_HELD, 0x1a);
	assert_waits(model, 2, LOCK_WAITING_ON, 0x3c);
}

static void every_dialect_gives_hotspots_waits_and_holders(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(dialects); i++) {
		AUTO_BUFFER struct buffer text = {0}, printed = {0}, again = {0};
		assert_has_the_deadlock(imported_seed(dialects[i], &text));
		assert_has_the_deadlock(imported_print(buffer_text(&text), false, &printed));
		assert_string_equal(imported_print(buffer_text(&printed), false, &again),
				    buffer_text(&printed));
	}
}

static void frames_in_fields_are_frames(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer json = {0}, printed = {0};
	const char *text = imported_print(imported_seed("threaddump_json/actuator.json", &json),
					  false, &printed);
	assert_non_null(strstr(text, "\tat shop.Till.open(Till.java:10)\n"));
	assert_non_null(strstr(text, "Unsafe.park(java.base@21.0.10/Native Method)\n"));
	assert_non_null(strstr(text, "\tat shop.Till.close(Unknown Source)\n\t- locked "));
}

static void a_name_is_never_parsed_as_other_lines_in_any_dialect(void **state)
{
	(void)state;
	static const char *const texts[] = {
		BANNER "\"x\n" SECRETS "\" #1 tid=0xa0 nid=0x1 runnable\n" FRAME,
		BANNER "\"x\" - Thread t@9\n" SECRETS "y\" - Thread t@1\n" FRAME,
		BANNER "\"a\" - Thread t@1\n" FRAME
		       "\t- waiting to lock <1a> (a A) owned by \"x\n" SECRETS "\" t@2\n",
		"\"a\" Id=1 BLOCKED on A@1a owned by \"x\n" SECRETS "\" Id=2\n" FRAME,
		"2027-01-14T09:30:00Z\n21\n\n#1 \"x\"\n" SECRETS "y\"\n" FRAME,
	};
	AUTO_BUFFER struct buffer printed = {0};
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		assert_null(strcasestr(imported_print(texts[i], true, &printed), "zorb"));
		assert_non_null(strstr(buffer_text(&printed), FRAME));
	}
}

static void log_text_that_runs_into_a_line_is_withheld(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer printed = {0};
	const char *text = BANNER HEADER
		"\tat shop.Till.open(Till.java:10)INFO hello john.zorb (admin)\n"
		"\t- locked <0x1> (a shop.Till)INFO zorb (admin)\n"
		"\t- waiting on the Class initialization monitor for shop.TillINFO zorb\n"
		"at zorb@example.com(today)\nat zorb.com (today)\n" FRAME END;
	assert_null(strcasestr(imported_print(text, false, &printed), "zorb"));
}

static void exceptions_in_a_log_are_not_frames_of_a_thread(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer text = {0}, printed = {0};
	imported_print(imported_seed("search/jdk5-in-a-log.txt", &text), false, &printed);
	assert_null(strstr(buffer_text(&printed), "Door"));
	assert_non_null(strstr(buffer_text(&printed), "(Till.java:10)\n" FRAME));

	/* With no trace after it, the frames that follow are the thread's own. */
	imported_print(BANNER HEADER "java.lang.Error: oh\n" FRAME END, false, &printed);
	assert_non_null(strstr(buffer_text(&printed), FRAME));
}

static void assert_times(const char *text, const int64_t *seconds, uint32_t count)
{
	AUTO_CAPTURE struct capture *capture = imported(text, false);
	const struct model *model = capture_model(capture);
	assert_int_equal(model_dump_count(model), count);
	for (uint32_t i = 0; i < count; i++)
		assert_int_equal(model_dump(model, i)->time_ns, seconds[i] * NS_PER_SECOND);
	assert_int_equal(model->duration_ns, seconds[count - 1] * NS_PER_SECOND);
}

static void a_series_has_the_times_of_its_stamps(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer text = {0};
	assert_times(imported_seed("search/jdk5-in-a-log.txt", &text), (int64_t[]){0, 4}, 2);
	assert_times("2027-01-14 09:30:10\n" DUMP "2027-01-14 09:30:00\n" DUMP
		     "INFO dump: 2027-01-14 09:30:03\n" DUMP,
		     (int64_t[]){0, 3, 10}, 3);
	assert_times("1970-01-01 00:10:00\n" DUMP "1970-01-01 00:10:05\n" DUMP, (int64_t[]){0, 5},
		     2);

	/* One has no stamp, or one that makes no sense beside the other's. */
	assert_times("2027-01-14 09:30:00\n" DUMP DUMP, (int64_t[]){0, 0}, 2);
	assert_times("1970-01-01 00:10:00\n" DUMP "2027-01-14 09:30:00\n" DUMP, (int64_t[]){0, 0},
		     2);
	assert_times("2027-01-14 09:30:00\n" DUMP "2021-01-14 09:30:00\n" DUMP, (int64_t[]){0, 0},
		     2);
}

static void dumps_with_no_banner_are_told_apart(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer text = {0};
	imported_seed("search/threadinfo.txt", &text);
	assert_times(imported_seed("search/threadinfo.txt", &text), (int64_t[]){0, 0}, 2);
	assert_times(HEADER FRAME END HEADER FRAME END DUMP, (int64_t[]){0, 0, 0}, 3);
	/* Beside a real dump, a thread that a log quotes is the log's. */
	assert_times("\"slow\" Id=7 RUNNABLE\n" FRAME "\n" DUMP, (int64_t[]){0}, 1);
}

static void a_dump_that_lacks_a_thread_does_not_take_it_from_the_next(void **state)
{
	(void)state;
	const char *start = BANNER "Threads class SMR info:\n0xa0, 0xb0\n}\n\n" HEADER "\n";
	const char *other = "\"b\" #2 tid=0xb0 nid=0x2 runnable\n\n";
	const char *end = "\"VM Thread\" tid=0xc0 nid=0x3 runnable\n" END;
	AUTO_BUFFER struct buffer text = {0};
	buffer_printf(&text, "%s%s%s%s%s", start, end, start, other, end);
	AUTO_CAPTURE struct capture *capture = imported(buffer_text(&text), false);
	assert_int_equal(model_dump_count(capture_model(capture)), 2);
	assert_int_equal(model_dump(capture_model(capture), 0)->thread_count, 2);
	assert_int_equal(model_dump(capture_model(capture), 1)->thread_count, 3);
}

static void the_banner_tells_the_version_of_java(void **state)
{
	(void)state;
	static const char *const rows[][2] = {
		{"OpenJDK 64-Bit Server VM (25.202-b08 mixed mode)", "1.8.0_202"},
		{"OpenJDK 64-Bit Server VM (25+36-LTS mixed mode)", "25"},
		{"OpenJDK 64-Bit Server VM (25.0.3+9-LTS mixed mode)", "25.0.3"},
		{"Java HotSpot(TM) Server VM (24.65-b04 mixed mode)", "1.7.0"},
		{"Java HotSpot(TM) Server VM (23.25-b01 mixed mode)", ""},
		{"Java HotSpot(TM) Client VM (1.5.0_22-b03 mixed mode)", "1.5.0_22"},
		{"26-ea+20", "26"},
	};
	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		AUTO_BUFFER struct buffer version = {0};
		banner_append_java_version(span_of(rows[i][0]), &version);
		assert_string_equal(buffer_text(&version), rows[i][1]);
	}
}

static void the_banner_of_jdk_26_has_no_colon_and_a_second_line(void **state)
{
	(void)state;
	AUTO_CAPTURE struct capture *capture = imported(
		"INFO started\n"
		"Full thread dump OpenJDK 64-Bit Server VM (26.0.2+1 mixed mode, sharing)\n"
		"    JDK version: OpenJDK Runtime Environment (26.0.2+1) (build "
		"26.0.2+1)\n\n" HEADER FRAME END,
		false);
	const struct model *model = capture_model(capture);
	const struct dump *dump = model_dump(model, 0);
	assert_string_equal(model_text(model, dump->vm),
			    "OpenJDK 64-Bit Server VM (26.0.2+1 mixed mode, sharing)");
	assert_int_equal(dump->thread_count, 1);
	assert_int_equal(dump->withheld_lines, 0);
}

/* At any byte from after `from` to before `until`. */
static void assert_every_cut_is_reported(const char *seed, const char *from, const char *until)
{
	AUTO_BUFFER struct buffer text = {0};
	const char *whole = imported_seed(seed, &text);
	uint32_t threads = 0;
	for (const char *end = strstr(whole, from) + strlen(from); end < strstr(whole, until);
	     end++) {
		AUTO_RAW_CAPTURE struct raw_capture raw;
		raw_capture_init(&raw);
		struct error err;
		assert_int_equal(imported_add(&raw, whole, (size_t)(end - whole), &err),
				 IMPORT_DUMPS);
		if (!raw.model.outcomes.count)
			fail_msg("nothing was said of:\n%.*s", (int)(end - whole), whole);
		threads = model_dump(&raw.model, 0)->thread_count;
	}
	assert_true(threads > 1);
}

static void a_dump_that_is_cut_off_keeps_its_threads_and_says_so(void **state)
{
	(void)state;
	assert_every_cut_is_reported("search/jdk25.txt", "State: BLOCKED", " refs: 4");
	assert_every_cut_is_reported("search/jdk25.txt",
				     "Found one Java-level deadlock:", " deadlock.");
	assert_every_cut_is_reported("threaddump_json/actuator.json", "43}]}", "\n]}");
	assert_every_cut_is_reported("threaddump_json/jdk26.json", "10)\"]}", "]}]}}");

	AUTO_BUFFER struct buffer printed = {0};
	imported_print(BANNER HEADER "\tat shop.Till.open(Till.java:10)\n", true, &printed);
	AUTO_CAPTURE struct capture *again = imported(buffer_text(&printed), false);
	assert_false(model_is_complete(capture_model(again)));
}

static void assert_past_the_limit(const char *start, const char *repeated, size_t count,
				  const char *words)
{
	AUTO_BUFFER struct buffer text = {0};
	buffer_append_text(&text, start);
	while (count--)
		buffer_append_text(&text, repeated);
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	assert_int_equal(imported_add(&raw, text.data, text.length, &err), -1);
	assert_int_equal(err.code, ERROR_LIMIT);
	assert_non_null(strstr(err.message, words));
}

static void a_file_past_a_limit_is_refused(void **state)
{
	(void)state;
	assert_past_the_limit("", DUMP, DUMPS_MAX_ROWS + 1, "more thread dumps");
	assert_past_the_limit(HEADER, "at a.B.c()\n", IMPORT_MAX_DEPTH + 1, "deeper");
	assert_past_the_limit(HEADER, "- locked <0x1>\n", DUMP_THREAD_MAX_LOCKS + 1, "more locks");
	assert_past_the_limit(DUMP, "12345678", IMPORT_MAX_LINE_BYTES / 8 + 1, "line 8 is longer");
	assert_past_the_limit("{\"threadDump\": {\"threads\": [", "[", 3000, "nested");
	assert_past_the_limit("{\"threadDump\": {\"threads\": [{\"name\": \"", "12345678",
			      THREADDUMP_MAX_JSON_THREAD_BYTES / 8, "a thread in the JSON");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_dialect_gives_hotspots_waits_and_holders),
		cmocka_unit_test(frames_in_fields_are_frames),
		cmocka_unit_test(a_name_is_never_parsed_as_other_lines_in_any_dialect),
		cmocka_unit_test(log_text_that_runs_into_a_line_is_withheld),
		cmocka_unit_test(exceptions_in_a_log_are_not_frames_of_a_thread),
		cmocka_unit_test(a_series_has_the_times_of_its_stamps),
		cmocka_unit_test(dumps_with_no_banner_are_told_apart),
		cmocka_unit_test(a_dump_that_lacks_a_thread_does_not_take_it_from_the_next),
		cmocka_unit_test(the_banner_tells_the_version_of_java),
		cmocka_unit_test(the_banner_of_jdk_26_has_no_colon_and_a_second_line),
		cmocka_unit_test(a_dump_that_is_cut_off_keeps_its_threads_and_says_so),
		cmocka_unit_test(a_file_past_a_limit_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
