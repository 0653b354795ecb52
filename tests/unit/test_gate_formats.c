/* Seeded random secrets in every kind of string, searched for in every format that is written. */
#include <sys/param.h>

#include "analysis/verdict/result.h"
#include "artifact/artifact.h"
#include "core/gzip.h"
#include "core/text.h"
#include "formats/folded/folded.h"
#include "formats/jfr/jfr.h"
#include "formats/pprof/pprof.h"
#include "report/json.h"
#include "report/page/page.h"
#include "report/text/text.h"
#include "tests/unit/gate_helpers.h"

#define ROUNDS 60
#define SECRET_CHARACTERS 12
#define TELLING_CHARACTERS 3 /* non-ASCII; ASCII needs more, to avoid chance matches */
#define TELLING_ASCII 10

static const struct script {
	uint32_t first, count;
} scripts[] = {
	{'a', 26},     {0xe0, 23},    {0x3b1, 17},    {0x430, 32},  {0x5d0, 27},
	{0x627, 20},   {0x905, 40},   {0xe01, 40},    {0x3041, 80}, {0x4e00, 20000},
	{0xac00, 999}, {0x1f600, 64}, {0x20000, 999},
};

/* How its bytes reach jdiag. */
enum encoding {
	AS_UTF8,
	AS_MODIFIED_UTF8, /* Java's, with surrogates */
	AS_PERCENTS,
	AS_JAVA_ESCAPES,
	AS_UTF16, /* these two are invalid, and give replacement characters */
	AS_CODE_PAGE,
	ENCODING_COUNT,
};

static void append_unit(struct buffer *out, uint32_t unit, enum encoding encoding)
{
	if (encoding == AS_JAVA_ESCAPES)
		buffer_printf(out, "\\u%04x", unit);
	else if (encoding == AS_UTF16)
		buffer_append_be(out, unit, 2);
	else if (unit >= 0xd800 && unit < 0xe000)
		buffer_append_be(out, 0xed8080 | (unit >> 6 & 0x3f) << 8 | (unit & 0x3f), 3);
	else
		text_append_character(out, unit);
}

static void append_encoded(struct buffer *out, uint32_t character, enum encoding encoding)
{
	AUTO_BUFFER struct buffer utf8 = {0};
	text_append_character(&utf8, character);
	if (encoding == AS_UTF8) {
		buffer_append(out, utf8.data, utf8.length);
	} else if (encoding == AS_PERCENTS) {
		for (size_t i = 0; i < utf8.length; i++)
			buffer_printf(out, "%%%02X", utf8.data[i]);
	} else if (encoding == AS_CODE_PAGE) {
		buffer_append_byte(out,
				   (uint8_t)(character < 0x100 ? character : character | 0x80));
	} else if (character > 0xffff) {
		append_unit(out, 0xd7c0 + (character >> 10), encoding);
		append_unit(out, 0xdc00 + (character & 0x3ff), encoding);
	} else {
		append_unit(out, character, encoding);
	}
}

struct planting {
	struct model *model;
	uint64_t *seed;
	bool hides_code;
	struct buffer pieces; /* each ends with a NUL */
};

/* Records the first run of bytes that is stored unchanged, both as UTF-8 and as escaped JSON. */
static void record_piece(struct planting *planting, const char *stored)
{
	AUTO_BUFFER struct buffer plain = {0}, escaped = {0};
	size_t weight = 0;
	while (*stored && weight < TELLING_ASCII) {
		uint32_t character;
		stored += text_decode(stored, strlen(stored), &character);
		if (character == TEXT_REPLACEMENT || character < ' ') {
			weight = plain.length = escaped.length = 0;
			continue;
		}
		text_append_character(&plain, character);
		if (character < 0x80)
			buffer_printf(&escaped, "%s%c", character == '\\' ? "\\" : "",
				      (char)character);
		else
			append_encoded(&escaped, character, AS_JAVA_ESCAPES);
		weight += character < 0x80 ? 1 : TELLING_ASCII / TELLING_CHARACTERS + 1;
	}
	if (weight < TELLING_ASCII)
		return;
	buffer_append(&planting->pieces, plain.data, plain.length + 1);
	buffer_append(&planting->pieces, escaped.data, escaped.length + 1);
}

static string_id plant(struct planting *planting, enum string_kind kind, const char *before,
		       const char *after)
{
	bool is_code = kind == STRING_CLASS || kind == STRING_METHOD || kind == STRING_SYMBOL ||
		       kind == STRING_REVISION;
	if (is_code && !planting->hides_code)
		return model_intern(planting->model, kind, "Plain");
	const struct script *script = &scripts[random_below(planting->seed, COUNT_OF(scripts))];
	enum encoding encoding = random_below(planting->seed, ENCODING_COUNT);
	AUTO_BUFFER struct buffer text = {0};
	buffer_append_text(&text, before);
	for (int i = 0; i < SECRET_CHARACTERS; i++)
		append_encoded(&text, script->first + random_below(planting->seed, script->count),
			       encoding);
	size_t secret_end = text.length;
	buffer_append_text(&text, after);
	if (kind == STRING_KERNEL_NAME || !random_below(planting->seed, 4))
		buffer_truncate(&text,
				strlen(kind == STRING_KERNEL_NAME ? "" : before) +
					(text.length < STRING_KERNEL_NAME_BYTES + strlen(before)
						 ? SECRET_CHARACTERS
						 : STRING_KERNEL_NAME_BYTES));

	/* No piece reaches into `after`, or a pseudonym's last letter could complete it by chance.
	 */
	AUTO_BUFFER struct buffer secret = {0};
	text_append_valid(&secret, buffer_text(&text), MIN(secret_end, text.length));
	record_piece(planting, buffer_text(&secret) + strlen(before));
	return strings_intern(&planting->model->strings, kind, buffer_text(&text), text.length);
}

static void plant_samples(struct planting *planting)
{
	struct model *model = planting->model;
	const struct frame frames[] = {
		{FRAME_JAVA, plant(planting, STRING_CLASS, "com.shop.", ""),
		 plant(planting, STRING_METHOD, "get", ""),
		 plant(planting, STRING_SOURCE_FILE, "", ".js"),
		 plant(planting, STRING_MODULE, "", "@1"), 7},
		{FRAME_NATIVE, .name = plant(planting, STRING_SYMBOL, "", ""),
		 .module = plant(planting, STRING_PATH, "/opt/", "/libshop.so")},
	};
	stack_id stack = 0;
	for (size_t i = 0; i < COUNT_OF(frames); i++)
		stack = model_push_frame(model, stack, model_intern_frame(model, &frames[i]));
	const string_id names[] = {plant(planting, STRING_THREAD_NAME, "", "-export-1"),
				   plant(planting, STRING_THREAD_NAME, "pool-1-thread-2 ", ""),
				   plant(planting, STRING_KERNEL_NAME, "", "")};
	model->duration_ns = NS_PER_SECOND;
	for (uint32_t i = 0; i < COUNT_OF(names); i++) {
		thread_id thread = model_intern_thread(model, names[i], i + 1);
		model_add_point(model, METRIC_THREAD_CPU, thread, 0, 1);
		FOR_EACH_PRIMARY_PROFILE (kind) {
			model->profiles[kind] =
				(struct profile){.taken = true, .duration_ns = NS_PER_SECOND};
			model_add_sample(
				model,
				&(struct sample){.weight = NS_PER_SECOND,
						 .count = 100,
						 .thread = thread,
						 .stack = stack,
						 .subject = plant(planting, STRING_CLASS, "", "[]"),
						 .profile = (uint8_t)kind,
						 .state = STATE_RUNNABLE});
		}
	}
}

static void plant_dump(struct planting *planting, struct raw_capture *raw)
{
	AUTO_BUFFER struct buffer dump = {0};
	buffer_append_text(&dump,
			   "Full thread dump OpenJDK 64-Bit Server VM (17 mixed mode):\n\n\"");
	text_append_printable(
		&dump, model_text(&raw->model, plant(planting, STRING_THREAD_NAME, "job-", "")));
	buffer_append_text(&dump, "\" #1 prio=5 os_prio=0 tid=0x1 nid=0x9 waiting on ");
	text_append_printable(&dump,
			      model_text(&raw->model, plant(planting, STRING_DUMP_PHRASE, "", "")));
	buffer_append_text(&dump, " [0x1]\n   java.lang.Thread.State: RUNNABLE\n"
				  "\tat java.lang.Thread.run(Thread.java:1)\n\n");
	struct error err;
	assert_int_equal(threaddump_parse(buffer_text(&dump), dump.length, 0, raw, &err), 0);
}

static void plant_all(struct planting *planting, struct raw_capture *raw)
{
	struct model *model = planting->model = &raw->model;
	plant_samples(planting);
	plant_dump(planting, raw);
	for (enum fact_id id = 0; id < FACT_COUNT; id++) {
		enum string_kind kind = fact_definition(id)->kind;
		const char *before = kind == STRING_JVM_ARGUMENT ? "-Dkey=" : "";
		if (kind != STRING_TRUSTED)
			model_set_text(model, id,
				       model_text(model, plant(planting, kind, before, "")));
	}
	/* No format of a capture has these; a listing or a recording takes them from the table. */
	plant(planting, STRING_USER, "", "");
	plant(planting, STRING_MESSAGE, "", "");
	plant(planting, STRING_EVENT_TEXT, "", "");
	memcpy(model->id, "1a2b3c4d", sizeof model->id);
	model->started_unix_ns = NS_PER_DAY;
}

enum {
	TEXT,
	SUMMARY,
	JSON,
	PAGE,
	FOLDED,
	PPROF,
	JFR,
	THREADS,
	TAR,
	TABLE,
	OUTPUT_COUNT
};

static void append_members(const struct artifact_contents *contents, struct sink *out)
{
	struct error err;
	AUTO_BUFFER struct buffer tar = {0};
	struct buffer_sink to = sink_to_buffer(&tar);
	assert_int_equal(artifact_write(contents, NULL, &to.sink, &err), 0);
	struct fd_source file = source_of(tar.data, tar.length, -1);
	AUTO_ARTIFACT struct artifact artifact = {0};
	assert_int_equal(artifact_open(&artifact, &file.source, NULL, &err), 0);
	const struct member *member;
	for (uint32_t i = 0; (member = table_row(&artifact.members.rows, i)); i++) {
		AUTO_MEMBER_READER struct member_reader reader;
		bool is_gzipped = strstr(member->info.name, MEMBER_GZIP_SUFFIX);
		assert_int_equal(
			member_reader_init(&reader, &artifact.members, member, is_gzipped, &err),
			0);
		assert_int_equal(source_copy(&reader.source, out, &err), 0);
	}
}

static void write_all(const struct capture *capture, const struct roles *roles,
		      struct buffer out[OUTPUT_COUNT])
{
	struct error err;
	AUTO_ANALYSIS_RESULT struct analysis_result analysed = {0};
	assert_int_equal(analysis_result_init(&analysed, capture, &VIEW_WHOLE, roles, &err), 0);
	const struct verdict *verdict = &analysed.verdict;
	struct buffer_sink to[OUTPUT_COUNT];
	for (size_t i = 0; i < OUTPUT_COUNT; i++)
		to[i] = sink_to_buffer(&out[i]);
	AUTO_BUFFER struct buffer packed = {0};
	struct buffer_sink packing = sink_to_buffer(&packed);
	const struct artifact_contents contents = {
		capture, .label = retention_label_for(capture_model(capture), "a", 1)};
	const struct text_style details = {PROFILE_COUNT, .details = true, .by_thread = true,
					   .idle = true};
	int failed = report_append_text(verdict, &details, &out[TEXT], &err);
	failed |= report_append_text(
		verdict, &(struct text_style){PROFILE_COUNT, .summary = true, .idle = true},
		&out[SUMMARY], &err);
	failed |= report_append_json(verdict,
				     &(struct json_extras){PROFILE_COUNT, .thread_lists = true},
				     &out[JSON], &err);
	failed |= report_append_page(verdict, &(struct page_style){.profile = PROFILE_COUNT},
				     &out[PAGE], &err);
	failed |= folded_write(capture, NULL,
			       &(struct folded_options){PROFILE_ALLOC, .by_thread = true},
			       &to[FOLDED].sink, &err);
	failed |= pprof_write(capture, NULL, PROFILE_ALLOC, &packing.sink, &err);
	failed |= gzip_inflate(packed.data, packed.length, UINT32_MAX, &to[PPROF].sink, &err);
	failed |= jfr_export(capture, &capture_model(capture)->samples, PROFILE_COUNT,
			     &to[JFR].sink, &err);
	failed |= threaddump_print(capture, 0, &to[THREADS].sink, &err);
	append_members(&contents, &to[TAR].sink);
	assert_int_equal(failed, 0);
	for (string_id id = 1; id < strings_count(&capture_model(capture)->strings); id++)
		buffer_printf(&out[TABLE], "%s\n", model_text(capture_model(capture), id));
}

static void check_second_pass(struct capture **capture, const struct policy *policy)
{
	const struct strings *strings = &capture_model(*capture)->strings;
	AUTO_BUFFER struct buffer once = {0}, twice = {0}, shape = {0};
	uint32_t count = strings_count(strings);
	for (string_id id = 1; id < count; id++)
		buffer_printf(&once, "%s\n", gated_shape(strings_get(strings, id)->text, &shape));
	AUTO_GATE struct gate gate;
	gate_init(&gate, policy);
	assert_int_equal(gate_redact_again(&gate, capture, &(struct error){0}), 0);
	for (string_id id = 1; id < count; id++)
		buffer_printf(&twice, "%s\n",
			      gated_shape(model_text(capture_model(*capture), id), &shape));
	assert_string_equal(buffer_text(&once), buffer_text(&twice));
}

/* Adds, for each output, how many pieces of secrets it holds. */
static void search(const char *name, bool redacts, uint32_t found[OUTPUT_COUNT])
{
	AUTO_POLICY struct policy policy = {0};
	AUTO_ROLES struct roles roles = {0};
	struct error err;
	assert_int_equal(policy_load(name, NULL, &policy, &err) | roles_init(&roles, &err), 0);
	policy.keeps_everything = !redacts;
	uint64_t seed = 3;
	for (int round = 0; round < ROUNDS; round++) {
		struct raw_capture raw;
		raw_capture_init(&raw);
		struct planting planting = {.seed = &seed,
					    .hides_code = strcmp(name, "external") == 0};
		plant_all(&planting, &raw);
		AUTO_BUFFER struct buffer pieces = planting.pieces;
		AUTO_CAPTURE struct capture *capture = NULL;
		assert_int_equal(gate_redact_once(&raw, &policy, &capture, &err), 0);
		struct buffer out[OUTPUT_COUNT] = {0};
		write_all(capture, &roles, out);
		for (size_t i = 0; i < OUTPUT_COUNT; i++) {
			for (const char *at = buffer_text(&pieces); *at; at += strlen(at) + 1) {
				bool is_there = memmem(out[i].data, out[i].length, at, strlen(at));
				if (is_there && redacts)
					fail_msg("output %zu of round %d has %s", i, round, at);
				found[i] += is_there;
			}
			buffer_deinit(&out[i]);
		}
		check_second_pass(&capture, &policy);
	}
}

static void no_secret_comes_out_in_any_format(void **state)
{
	(void)state;
	uint32_t found[OUTPUT_COUNT] = {0};
	search("default", true, found);
	search("external", true, found);
}

static void without_redaction_the_search_finds_them_in_each(void **state)
{
	(void)state;
	uint32_t found[OUTPUT_COUNT] = {0};
	search("default", false, found);
	for (size_t i = 0; i < OUTPUT_COUNT; i++)
		assert_in_range(found[i], ROUNDS / 4, UINT32_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_secret_comes_out_in_any_format),
		cmocka_unit_test(without_redaction_the_search_finds_them_in_each),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
