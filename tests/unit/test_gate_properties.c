/* Seeded random secrets, in every place that the rules know. */
#include "core/text.h"
#include "tests/unit/gate_helpers.h"

#define ROUNDS 400
#define TELLING_BYTES 6 /* no piece of a secret that is this long may come out */

static const struct place {
	enum string_kind kind;
	const char *before;
	const char *after;
} places[] = {
	{STRING_THREAD_NAME, "", ""},
	{STRING_THREAD_NAME, "", "-export-12"},
	{STRING_THREAD_NAME, "", " housekeeper"},
	{STRING_THREAD_NAME, "", "Worker3"},
	{STRING_THREAD_NAME, "worker-", "-3"},
	{STRING_THREAD_NAME, "worker", ""},
	{STRING_THREAD_NAME, "order_", "_worker"},
	{STRING_THREAD_NAME, "pool-1-thread-2-", ""},
	{STRING_THREAD_NAME, "http-nio-8080-exec-7 ", " GET /"},
	{STRING_THREAD_NAME, "Consumer[", "]#1"},
	{STRING_THREAD_NAME, "OkHttp https://", "/data"},
	{STRING_THREAD_NAME, "RMI TCP Connection(3)-", ""},
	{STRING_THREAD_NAME, "line\n", "\n"},
	{STRING_KERNEL_NAME, "", "-worker"},
	{STRING_KERNEL_NAME, "job-", ""},
	{STRING_SOURCE_FILE, "/srv/", ".groovy"},
	{STRING_SOURCE_FILE, "", ".js"},
	{STRING_MODULE, "", "@1.0"},
	{STRING_PATH, "/usr/lib/", "/libjvm.so"},
	{STRING_PATH, "/usr/lib/jdk-", ""},
	{STRING_PATH, "/tmp/lib", ".so"},
	{STRING_PATH, "/tmp/log.", ""},
	{STRING_HOST, "db.", ""},
	{STRING_USER, "", ""},
	{STRING_JVM_ARGUMENT, "-Dkey=", ""},
	{STRING_JVM_ARGUMENT, "-D", ".key=1"},
	{STRING_JVM_ARGUMENT, "-XX:HeapDumpPath=", ""},
	{STRING_JVM_ARGUMENT, "-XX:OnError=/bin/sh ", ""},
	{STRING_JVM_ARGUMENT, "-javaagent:", ".jar"},
	{STRING_JVM_ARGUMENT, "-agentlib:jdwp=", ""},
	{STRING_JVM_ARGUMENT, "-Xlog:gc:file=", ""},
	{STRING_JVM_ARGUMENT, "--", ""},
	{STRING_JVM_ARGUMENT, "", ""},
	{STRING_MAIN, "/opt/", "/app.jar"},
	{STRING_MAIN, "", ".jar"},
	{STRING_DUMP_PHRASE, "waiting on ", ""},
	{STRING_MESSAGE, "", ""},
};

/* a: a letter, A: a capital, 9: a digit, f: hex, b: base64, R: Cyrillic, C: Chinese. */
static const char *const patterns[] = {
	"aaaaaaaa",
	"Aaaaaaa Aaaaaa",
	"aaaaaaa.aaaaaa@aaaaaa.com",
	"99999999",
	"9999-9999-9999",
	"+99 999 9999999",
	"199.99.99.199",
	"ffffffffffffffff",
	"ffffffff-ffff-ffff-ffff-ffffffffffff",
	"bbbbbbbbbbbbbbbbbbbb",
	"RRRRRR",
	"CCC",
	"aaaaa://aaaaaaa/aaaaaaa?aaaaaa=bbbbbbbb",
};

static uint8_t pick(uint64_t *seed, const char *characters)
{
	return (uint8_t)characters[random_below(seed, (uint32_t)strlen(characters))];
}

static void make_secret(uint64_t *seed, struct buffer *secret)
{
	buffer_truncate(secret, 0);
	for (const char *at = patterns[random_below(seed, COUNT_OF(patterns))]; *at; at++) {
		if (*at == 'a')
			buffer_append_byte(secret, pick(seed, "abcdefghijklmnopqrstuvwxyz"));
		else if (*at == 'A')
			buffer_append_byte(secret, pick(seed, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
		else if (*at == '9')
			buffer_append_byte(secret, pick(seed, "0123456789"));
		else if (*at == 'f')
			buffer_append_byte(secret, pick(seed, "0123456789abcdef"));
		else if (*at == 'b')
			buffer_append_byte(secret, pick(seed, "ABCXYZabcdeioxyz0123456789+/"));
		else if (*at == 'R')
			text_append_character(secret, 0x430 + random_below(seed, 32));
		else if (*at == 'C')
			text_append_character(secret, 0x4e00 + random_below(seed, 20000));
		else
			buffer_append_byte(secret, (uint8_t)*at);
	}
}

static string_id plant(struct model *model, const struct place *place, const char *secret)
{
	AUTO_BUFFER struct buffer text = {0};
	buffer_printf(&text, "%s%s%s", place->before, secret, place->after);
	if (place->kind == STRING_KERNEL_NAME && text.length > STRING_KERNEL_NAME_BYTES)
		buffer_truncate(&text, STRING_KERNEL_NAME_BYTES);
	return model_intern(model, place->kind, buffer_text(&text));
}

static void no_piece_of_a_secret_comes_out(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer secret = {0}, shape = {0};
	uint64_t seed = 1;
	for (int round = 0; round < ROUNDS; round++) {
		make_secret(&seed, &secret);
		struct raw_capture raw;
		raw_capture_init(&raw);
		string_id ids[COUNT_OF(places)];
		for (size_t i = 0; i < COUNT_OF(places); i++)
			ids[i] = plant(&raw.model, &places[i], buffer_text(&secret));
		AUTO_CAPTURE struct capture *capture = gated(&raw, true);

		for (size_t i = 0; i < COUNT_OF(places); i++) {
			gated_shape(model_text(capture_model(capture), ids[i]), &shape);
			for (size_t at = 0; at + TELLING_BYTES <= secret.length; at++)
				if (memmem(buffer_text(&shape), shape.length, secret.data + at,
					   TELLING_BYTES))
					fail_msg("%s%s%s gave %s", places[i].before,
						 buffer_text(&secret), places[i].after,
						 buffer_text(&shape));
		}
	}
}

static void make_mixture(uint64_t *seed, struct buffer *text)
{
	static const char *const pieces[] = {
		"worker",
		"exec",
		"pool",
		"order",
		"export",
		"Thread",
		"acme",
		"Zorb",
		"tariff",
		"qtp",
		"x",
		"1",
		"42",
		"123",
		"8080",
		"0412",
		"48213377",
		"I/O",
		"home",
		"lib",
		"jdk",
		".jar",
		"-D",
		"-XX:",
		"-Xlog:",
		"-",
		"-",
		"-",
		" ",
		" ",
		".",
		"_",
		":",
		"#",
		"[",
		"]",
		"(",
		")",
		"|",
		"/",
		"@",
		"=",
		"\n",
		"é",
		"tenant",
		"http-",
		"pool-417-thread-",
		"EventLoopGroup-",
		"hand",
	};
	buffer_truncate(text, 0);
	for (uint32_t count = 1 + random_below(seed, 10); count; count--)
		buffer_append_text(text, pieces[random_below(seed, COUNT_OF(pieces))]);
}

static void a_second_pass_changes_nothing(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer text = {0};
	AUTO_RAW_CAPTURE struct raw_capture raw, again;
	raw_capture_init(&raw);
	raw_capture_init(&again);
	model_intern(&raw.model, STRING_CLASS, "Tariff");
	uint64_t seed = 2;
	for (int round = 0; round < 10 * ROUNDS; round++) {
		make_mixture(&seed, &text);
		for (enum string_kind kind = STRING_THREAD_NAME; kind < STRING_KIND_COUNT; kind++)
			if (kind != STRING_CLASS && kind != STRING_METHOD)
				model_intern(&raw.model, kind, buffer_text(&text));
	}
	AUTO_CAPTURE struct capture *first = gated(&raw, true);
	const struct strings *once = &capture_model(first)->strings;
	AUTO_FREE string_id *ids = calloc(strings_count(once), sizeof *ids);
	assert_non_null(ids);
	for (string_id id = 1; id < strings_count(once); id++)
		ids[id] = model_intern(&again.model, strings_get(once, id)->kind,
				       strings_get(once, id)->text);

	AUTO_CAPTURE struct capture *second = gated(&again, true);
	int changed = 0;
	for (string_id id = 1; id < strings_count(once); id++) {
		const struct string *string = strings_get(once, id);
		const char *twice = model_text(capture_model(second), ids[id]);
		if (strcmp(string->text, twice) != 0 && changed++ < 40)
			print_error("%s: %s became %s\n", string_kind_name(string->kind),
				    string->text, twice);
	}
	assert_int_equal(changed, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_piece_of_a_secret_comes_out),
		cmocka_unit_test(a_second_pass_changes_nothing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
