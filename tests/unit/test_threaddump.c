#include "core/clock.h"
#include "core/encoding.h"
#include "core/text.h"
#include "tests/unit/import_helpers.h"

#define BANNER "Full thread dump OpenJDK 64-Bit Server VM (17.0.2+8 mixed mode):\n\n"
#define ADDRESSES                                                                                  \
	"Threads class SMR info:\n_java_thread_list=0x1, length=2, elements={\n0xa0, 0xb0\n}\n\n"
#define FIRST "\" #1 prio=5 tid=0xa0 nid=0x1 runnable  [0x0]\n"
#define SECOND "\" #2 prio=5 tid=0xb0 nid=0x2 runnable  [0x0]\n"
#define FORGED "\" #9 prio=5 tid=0xf0 nid=0x9 runnable  [0x0]\n"
#define FRAME "\tat shop.Till.open(Till.java:10)\n"
#define SECRETS                                                                                    \
	"\tat zorb.Zorb.zorb(Zorb.java:1)\n\t- locked <0x1> (a zorb.Zorb)\n"                       \
	"\tat native.zorb(Native Code)\n   Compiling:    1       4       Zorb::zorb (1 bytes)\n"
#define TWO_THREADS "\"a" FORGED SECRETS "\n\"b" FORGED SECRETS "\n"
/* A name that leaves the text around it well formed. */
#define SEAMLESS                                                                                   \
	"x" FORGED SECRETS "\n\"y" FORGED SECRETS "\nJNI global refs: 1, weak refs: 0\n" BANNER    \
	"\"z"

static void a_dump_is_printed_again_byte_for_byte(void **state)
{
	(void)state;
	static const char *const names[] = {"threaddump/jdk25.txt", "threaddump/jdk8.txt"};
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		AUTO_BUFFER struct buffer text = {0}, printed = {0};
		AUTO_CAPTURE struct capture *capture =
			gated_dump(imported_seed(names[i], &text), false);
		assert_string_equal(gated_print(capture, &printed), buffer_text(&text));
	}
}

static void a_status_with_no_space_after_it_changes_no_other_line(void **state)
{
	(void)state;
	const char *text =
		BANNER "\"a\" #1 tid=0x00000000000000a0 nid=0x1 sleeping [0x0000000000000000]\n\n"
		       "\"b\" #2 tid=0x00000000000000b0 nid=0x2 runnable  [0x0000000000000000]\n\n";
	AUTO_CAPTURE struct capture *capture = gated_dump(text, false);
	AUTO_BUFFER struct buffer printed = {0};
	assert_string_equal(gated_print(capture, &printed), text);
}

static void the_text_becomes_numbers_and_typed_strings(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer text = {0};
	AUTO_CAPTURE struct capture *capture =
		gated_dump(imported_seed("threaddump/jdk25.txt", &text), false);
	const struct model *model = capture_model(capture);
	const struct dump *dump = model_dump(model, 0);
	assert_int_equal(dump->thread_count, 7);
	assert_string_equal(gated_thread_name(model, 2), "say \"hi\" #1 tid=0x1");

	const struct dump_thread *first = model_dump_thread(model, dump, 0);
	assert_int_equal(model_thread(model, first->thread)->tid, 7152);
	assert_int_equal(first->state, STATE_BLOCKED);
	assert_int_equal(first->cpu_ns, 740 * NS_PER_US);
	assert_int_equal(first->allocated_bytes, 1161 * 1024);
	assert_int_equal(model_awaited_lock(model, first)->object, 0xffd18818);

	const struct dump_thread *second = model_dump_thread(model, dump, 1);
	stack_id base = model_stack(model, second->stack)->parent;
	const struct frame *script = model_frame(model, model_stack(model, base)->frame);
	assert_string_equal(model_text(model, script->file), "/srv/rules (old)/a.groovy");
	assert_int_equal(strings_get(&model->strings, script->file)->kind, STRING_SOURCE_FILE);

	const struct dump_thread *carrier = model_dump_thread(model, dump, 3);
	assert_int_equal(model_thread(model, carrier->thread)->tid, 7196);
	assert_int_equal(carrier->mounted_java_id, 34);

	/* The two threads have one name, so only their locks tell who is who. */
	assert_int_equal(dump->deadlock_count, 1);
	for (uint32_t i = 0; i < 2; i++) {
		assert_int_equal(model_dump_wait(model, dump, i)->waiter, i);
		assert_int_equal(model_dump_wait(model, dump, i)->holder, 1 - i);
	}
}

static void other_ways_to_save_a_dump_give_the_same(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer text = {0}, saved = {0}, wide = {0}, printed = {0};
	buffer_append_text(&saved, "\xef\xbb\xbf");
	for (const char *at = imported_seed("threaddump/jdk25.txt", &text); at[2]; at++) {
		buffer_append(&wide, (char[]){*at, 0}, 2);
		if (*at == '\n' || *at == '\t')
			buffer_append_text(&saved, *at == '\n' ? " \r\n" : "    ");
		else
			buffer_append_byte(&saved, (uint8_t)*at);
	}
	const struct buffer *variants[] = {&saved, &wide};
	for (size_t i = 0; i < COUNT_OF(variants); i++) {
		struct raw_capture raw;
		raw_capture_init(&raw);
		struct error err;
		AUTO_BUFFER struct buffer utf8 = {0};
		encoding_append_utf8(&utf8, variants[i]->data, variants[i]->length);
		assert_int_equal(threaddump_parse(utf8.data, utf8.length, 0, &raw, &err), 0);
		AUTO_CAPTURE struct capture *capture = gated(&raw, false);
		assert_string_equal(gated_print(capture, &printed), buffer_text(&text));
	}
}

static void what_does_not_parse_is_withheld_and_counted(void **state)
{
	(void)state;
	AUTO_CAPTURE struct capture *capture = gated_dump(
		"zorb\n" BANNER "\"a\" #1 zorb=1 cpu=1,50ms tid=0xa0 nid=0x1 runnable\n"
		"   java.lang.Thread.State: ZORB\nINFO zorb logged in\n\tat zorb\n" FRAME
		"\tat the zorb.com office (today)\n\t- zorb\n\nJNI global refs: 1, weak refs: 0\n"
		"\"zorb\" said\n\tat zorb.Zorb.zorb(Zorb.java:1)\n",
		false);
	AUTO_BUFFER struct buffer printed = {0};
	const char *text = gated_print(capture, &printed);
	assert_null(strcasestr(text, "zorb"));
	assert_non_null(strstr(text, " cpu=1.50ms "));
	assert_non_null(strstr(text, FRAME));
	assert_non_null(strstr(text, "\nLines withheld because they did not parse: 8\n"));
}

static void assert_stays_a_name(const char *addresses, const char *name)
{
	AUTO_BUFFER struct buffer text = {0}, printed = {0};
	const char *wait =
		"\":\n  waiting to lock monitor 0x1 (object 0x2, a A),\n  which is held by";
	buffer_printf(&text, BANNER "%s\"%s" FIRST FRAME "\n\"main" SECOND FRAME "\n", addresses,
		      name);
	buffer_printf(&text, "Found one Java-level deadlock:\n\"%s%s \"main\"\n", name, wait);
	buffer_printf(&text, "\"main%s \"%s\"\n\n\"%s\":\n" FRAME, wait, name, name);

	AUTO_CAPTURE struct capture *plain = gated_dump(buffer_text(&text), false);
	const struct dump *dump = model_dump(capture_model(plain), 0);
	assert_int_equal(model_dump_count(capture_model(plain)), 1);
	assert_int_equal(dump->thread_count, 2);
	assert_int_equal(dump->wait_count, 2);
	assert_int_equal(dump->withheld_lines, 0);
	assert_string_equal(gated_thread_name(capture_model(plain), 0), name);

	AUTO_CAPTURE struct capture *redacted = gated_dump(buffer_text(&text), true);
	assert_null(strcasestr(gated_print(redacted, &printed), "zorb"));
}

static void a_name_is_never_parsed_as_other_lines(void **state)
{
	(void)state;
	static const char *const names[] = {
		"x\n" SECRETS,
		"\n" SECRETS "\n",
		"x" FORGED SECRETS,
		"x" FORGED SECRETS "\ny",
		"x" FORGED SECRETS "\"y",
		"x\":\n  waiting to lock monitor 0x1 (object 0x2, a Zorb),\n  which is held by \"y",
	};
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		assert_stays_a_name(ADDRESSES, names[i]);
		assert_stays_a_name("", names[i]);
	}
	assert_stays_a_name(ADDRESSES, SEAMLESS);
}

static void a_dump_in_a_name_stays_there_without_a_list_of_threads(void **state)
{
	(void)state;
	static const char *const names[] = {
		"job\n2027-01-14 09:30:00\n" BANNER TWO_THREADS "JNI global references: 1\n",
		"job " BANNER TWO_THREADS "JNI global references: 1\n\n"
		"Found one Java-level deadlock:\n\"a\":\n" SECRETS,
		TWO_THREADS,
		"job\n" TWO_THREADS "\"c" FORGED "\tat zorb.Zorb.zo",
	};
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		assert_stays_a_name("", names[i]);

		AUTO_BUFFER struct buffer log = {0}, printed = {0};
		buffer_printf(&log,
			      "INFO up\n" BANNER "\"%s" FIRST FRAME "\n\"main" SECOND FRAME "\n",
			      names[i]);
		struct raw_capture raw;
		raw_capture_init(&raw);
		struct error err;
		assert_int_equal(imported_add(&raw, log.data, log.length, &err), IMPORT_DUMPS);
		assert_int_equal(model_dump_count(&raw.model), 1);
		assert_int_equal(model_dump(&raw.model, 0)->thread_count, 2);
		AUTO_CAPTURE struct capture *capture = gated(&raw, true);
		assert_null(strcasestr(gated_print(capture, &printed), "zorb"));
	}
}

static bool is_not_forged(struct thread_check *check, uint64_t address)
{
	(void)check;
	return address != 0xf0;
}

static void a_header_that_the_jvm_does_not_know_ends_no_name(void **state)
{
	(void)state;
	const char *text = BANNER "\"" SEAMLESS FIRST FRAME "\n\"main" SECOND FRAME "\n";
	struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	assert_int_equal(threaddump_parse_checked(text, strlen(text), 0,
						  &(struct thread_check){is_not_forged}, &raw,
						  &err),
			 0);
	AUTO_CAPTURE struct capture *capture = gated(&raw, false);
	assert_int_equal(model_dump(capture_model(capture), 0)->thread_count, 2);
	assert_string_equal(gated_thread_name(capture_model(capture), 0), SEAMLESS);
}

static void a_dump_that_ends_inside_a_name_withholds_it(void **state)
{
	(void)state;
	AUTO_CAPTURE struct capture *capture =
		gated_dump(BANNER ADDRESSES "\"a" FIRST FRAME "\n\"x\n" SECRETS, false);
	AUTO_BUFFER struct buffer printed = {0};
	assert_null(strcasestr(gated_print(capture, &printed), "zorb"));
	assert_int_equal(model_dump(capture_model(capture), 0)->withheld_lines, 5);
}

static void threads_may_have_been_cut_out(void **state)
{
	(void)state;
	AUTO_CAPTURE struct capture *capture =
		gated_dump(BANNER ADDRESSES "\"b" SECOND "\n\"c" FORGED "\n\"d" FORGED, false);
	assert_int_equal(model_dump(capture_model(capture), 0)->thread_count, 3);
}

static void a_stack_past_the_limit_is_marked(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer text = {0}, printed = {0};
	buffer_append_text(&text, BANNER "\"a" FIRST);
	for (int i = 0; i <= STACK_MAX_DEPTH; i++)
		buffer_append_text(&text, FRAME);
	AUTO_CAPTURE struct capture *capture = gated_dump(buffer_text(&text), false);
	assert_true(text_ends_with(gated_print(capture, &printed),
				   FRAME "\tat native.unknown(Truncated Stack)\n\n"));
	assert_int_equal(model_stack_count(capture_model(capture)), 1 + STACK_MAX_DEPTH);
}

static void other_text_is_refused(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	assert_int_equal(threaddump_parse("zorb\n", 5, 0, &raw, &err), -1);
	assert_int_equal(err.code, ERROR_MALFORMED);
	assert_int_equal(model_dump_count(&raw.model), 0);
}

static void json_makes_a_dump_of_its_own(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer json = {0}, printed = {0};
	imported_seed("threaddump_json/jdk25.json", &json);
	struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	assert_int_equal(imported_add(&raw, json.data, json.length, &err), IMPORT_DUMPS);
	assert_int_equal(model_find_deadlocks(&raw.model, model_last_dump(&raw.model), &err), 0);
	AUTO_CAPTURE struct capture *capture = gated(&raw, false);
	const struct dump *dump = model_dump(capture_model(capture), 0);
	assert_int_equal(dump->thread_count, 4);
	assert_int_equal(dump->deadlock_count, 1);
	assert_int_equal(dump->withheld_lines, 1);
	assert_string_equal(gated_thread_name(capture_model(capture), 3), "é\n😀");

	const char *text = gated_print(capture, &printed);
	assert_null(strstr(text, "acme")); /* a class loader's name */
	assert_non_null(strstr(
		text,
		"\"\" #39 daemon tid=0x0000000000000027 nid=0 virtual waiting for monitor entry  \n"
		"   java.lang.Thread.State: BLOCKED (on object monitor)\n" FRAME
		"\t- waiting to lock <0x000000000000001a> (a shop.A)\n"
		"\tat shop.Till$$Lambda/0x01.run(shop.core@1.2/Unknown Source)\n"
		"\t- locked <0x000000000000002b> (a shop.B)\n\n"));
}

static void json_that_is_cut_off_is_never_accepted_as_whole(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer json = {0};
	imported_seed("threaddump_json/jdk25.json", &json);
	for (size_t length = 0; length + 1 < json.length; length++) {
		AUTO_RAW_CAPTURE struct raw_capture raw;
		raw_capture_init(&raw);
		struct error err;
		if (imported_add(&raw, json.data, length, &err) == IMPORT_DUMPS)
			assert_true(model_dump(&raw.model, 0)->flags & DUMP_CUT_OFF);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_dump_is_printed_again_byte_for_byte),
		cmocka_unit_test(a_status_with_no_space_after_it_changes_no_other_line),
		cmocka_unit_test(the_text_becomes_numbers_and_typed_strings),
		cmocka_unit_test(other_ways_to_save_a_dump_give_the_same),
		cmocka_unit_test(what_does_not_parse_is_withheld_and_counted),
		cmocka_unit_test(a_name_is_never_parsed_as_other_lines),
		cmocka_unit_test(a_dump_in_a_name_stays_there_without_a_list_of_threads),
		cmocka_unit_test(a_header_that_the_jvm_does_not_know_ends_no_name),
		cmocka_unit_test(a_dump_that_ends_inside_a_name_withholds_it),
		cmocka_unit_test(threads_may_have_been_cut_out),
		cmocka_unit_test(a_stack_past_the_limit_is_marked),
		cmocka_unit_test(other_text_is_refused),
		cmocka_unit_test(json_makes_a_dump_of_its_own),
		cmocka_unit_test(json_that_is_cut_off_is_never_accepted_as_whole),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
