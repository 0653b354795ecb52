/* However a log wraps a dump, and whatever it has between its lines, the dump is the same. */
#include "tests/unit/import_helpers.h"

#define ROUNDS 40
#define PICK(seed, texts) (texts)[random_below(seed, COUNT_OF(texts))]

static const char *const seeds[] = {"search/jdk25.txt", "search/actuator.txt",
				    "search/threadinfo.txt", "search/plain26.txt"};

/* A "%" is a number of any length, and a "?" a word. */
static const char *const prefixes[] = {
	"",
	"2027-01-14T09:30:%.%Z ",
	"Jan 14 09:30:% host java[4711]: ",
	"INFO   | jvm 1    | 2027/01/14 09:30:% | ",
	"09:30:%,% INFO  [stdout] (default task-7) ",
	"\033[36mweb-1  |\033[0m ",
	"[pod/shop-5d4f8-x2x9k/app] %:",
	"<14>1 % host java [meta id=\"%\"] ",
	"%\t?\t- ",
	"> ",
};

static const char *const chatter[] = {
	"2027-01-14 09:30:00.123 INFO zorb logged in",
	"{\"level\":\"INFO\",\"message\":\"zorb paid\"}",
	"level=info msg=\"zorb\" tid=12345",
	"java.lang.IllegalStateException: zorb",
	"WARN no answer at zorb.example.com (retrying)",
	"- zorb",
};

static void append_prefix(struct buffer *out, const char *pattern, uint64_t *seed)
{
	for (; *pattern; pattern++) {
		if (*pattern == '%')
			buffer_printf(out, "%u", random_below(seed, 2000));
		else if (*pattern == '?')
			buffer_printf(out, "e%x", random_below(seed, UINT32_MAX));
		else
			buffer_append_byte(out, (uint8_t)*pattern);
	}
}

static void append_log(struct buffer *out, struct span dump, const char *prefix, uint64_t *seed)
{
	for (struct span line = {0}; !span_is_empty(dump);) {
		/* A bare name, and a plain dump's first lines, are known by the line after them. */
		bool is_tied = span_equals(line, "\"third\"") || span_starts_with(dump, "26+35") ||
			       span_starts_with(dump, "\n#20") || span_starts_with(dump, "#20");
		if (!is_tied && !random_below(seed, 5)) {
			append_prefix(out, prefix, seed);
			buffer_printf(out, "%s\n", PICK(seed, chatter));
		}
		line = span_take_until(&dump, '\n');
		append_prefix(out, prefix, seed);
		buffer_printf(out, "%.*s\n", (int)span_length(line), line.at);
	}
}

static void append_json_string(struct buffer *out, struct span text)
{
	for (const char *at = text.at; at < text.end; at++) {
		if (*at == '\n')
			buffer_append_text(out, "\\n");
		else if (*at < ' ' || *at == '"' || *at == '\\')
			buffer_printf(out, "\\u%04x", *at);
		else
			buffer_append_byte(out, (uint8_t)*at);
	}
}

static void append_record(struct buffer *out, bool docker, const char *stream, struct span piece)
{
	if (docker) {
		buffer_append_text(out, "{\"log\":\"");
		append_json_string(out, piece);
		buffer_printf(out, "\",\"stream\":\"%s\",\"time\":\"09:30\"}\n", stream);
		return;
	}
	bool is_last = span_take_last(&piece, "\n");
	buffer_printf(out, "2027-01-14T09:30:00.5Z %s %c %.*s\n", stream, is_last ? 'F' : 'P',
		      (int)span_length(piece), piece.at);
}

/* Long lines are split, and standard error has frames that are not the dump's. */
static void append_records(struct buffer *out, struct span log, bool docker, uint64_t *seed)
{
	while (!span_is_empty(log)) {
		size_t most = 60 + random_below(seed, 100);
		struct span piece = {log.at, span_find(log, '\n') + 1};
		piece.end = span_length(piece) > most ? piece.at + most : piece.end;
		log.at = piece.end;
		append_record(out, docker, "stdout", piece);
		if (!random_below(seed, 4))
			append_record(out, docker, "stderr",
				      span_of("\tat zorb.Zorb.z(Z.java:1)\n"));
	}
}

/* Names the first line that differs, since cmocka cuts a long message. */
static void assert_same_dumps(const char *log, const struct buffer *expected)
{
	AUTO_BUFFER struct buffer printed = {0};
	struct span ours = span_of(imported_print(log, false, &printed));
	struct span theirs = span_of(buffer_text(expected));
	while (!span_is_empty(ours) || !span_is_empty(theirs)) {
		struct span got = span_take_until(&ours, '\n'),
			    wanted = span_take_until(&theirs, '\n');
		int got_length = (int)span_length(got), wanted_length = (int)span_length(wanted);
		if (got_length != wanted_length || memcmp(got.at, wanted.at, span_length(got)) != 0)
			fail_msg("got:\n%.*s\nand not:\n%.*s\nfrom:\n%s", got_length, got.at,
				 wanted_length, wanted.at, log);
	}
}

static void a_dump_in_a_log_is_the_same_dump(void **state)
{
	(void)state;
	uint64_t seed = 5;
	for (size_t i = 0; i < ROUNDS * COUNT_OF(prefixes); i++) {
		AUTO_BUFFER struct buffer dump = {0}, log = {0}, wrapped = {0};
		AUTO_BUFFER struct buffer expected = {0};
		imported_print(imported_seed(PICK(&seed, seeds), &dump), false, &expected);
		append_log(&log, span_of(buffer_text(&dump)), prefixes[i % COUNT_OF(prefixes)],
			   &seed);
		uint32_t container = random_below(&seed, 3);
		if (container)
			append_records(&wrapped, span_of(buffer_text(&log)), container == 1, &seed);
		assert_same_dumps(buffer_text(container ? &wrapped : &log), &expected);
	}
}

static void two_containers_that_dump_at_once_do_not_mix(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer dump = {0}, log = {0}, expected = {0};
	struct span rest = span_of(imported_seed("search/jdk25.txt", &dump));
	while (!span_is_empty(rest)) {
		struct span line = span_take_until(&rest, '\n');
		for (int container = 1; container <= 2; container++)
			buffer_printf(&log, "web-%d  | %.*s\n", container, (int)span_length(line),
				      line.at);
	}
	imported_print(imported_seed("search/jdk25.txt", &dump), false, &expected);
	assert_same_dumps(buffer_text(&log), &expected);
}

static void a_thread_may_be_the_body_of_a_record(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer dump = {0}, log = {0}, expected = {0};
	struct span rest = span_of(imported_seed("search/threadinfo.txt", &dump));
	while (!span_is_empty(rest)) {
		struct span line = span_take_until(&rest, '\n');
		buffer_printf(&log, "%s%.*s\n", span_starts_with(line, "\"") ? "INFO zorb - " : "",
			      (int)span_length(line), line.at);
	}
	imported_print(buffer_text(&dump), false, &expected);
	assert_same_dumps(buffer_text(&log), &expected);
}

static void a_line_of_a_log_may_begin_with_a_quote(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer dump = {0}, expected = {0};
	const char *text = imported_seed("search/jdk25.txt", &dump);
	imported_print(text, false, &expected);
	for (const char *at = text; (at = strchr(at, '\n')) && *++at;) {
		AUTO_BUFFER struct buffer log = {0};
		buffer_printf(&log, "%.*s\"GET /zorb\" 200\n%s", (int)(at - text), text, at);
		assert_same_dumps(buffer_text(&log), &expected);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_dump_in_a_log_is_the_same_dump),
		cmocka_unit_test(two_containers_that_dump_at_once_do_not_mix),
		cmocka_unit_test(a_thread_may_be_the_body_of_a_record),
		cmocka_unit_test(a_line_of_a_log_may_begin_with_a_quote),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
