#include "artifact/manifest.h"
#include "artifact/metrics.h"
#include "formats/threaddump/threaddump.h"
#include "tests/unit/synthetic.h"

static const char dump_text[] =
	"2027-01-14 09:30:01\n"
	"Full thread dump OpenJDK 64-Bit Server VM (21.0.10+7 mixed mode, sharing):\n\n"
	"\"worker-1\" #20 [77] prio=5 os_prio=0 cpu=1.50ms elapsed=2.00s tid=0x00007f0000001000 "
	"nid=77 "
	"waiting for monitor entry  [0x00007f0000002000]\n"
	"   java.lang.Thread.State: BLOCKED (on object monitor)\n"
	"\tat p.Cache.get(Cache.java:12)\n"
	"\t- waiting to lock <0x00000000c0000010> (a p.Cache)\n"
	"\tthis line is not HotSpot's\n\n"
	"\"worker-2\" #21 tid=0x2 nid=78 runnable\n"
	"\tat p.Cache.get(Cache.java:12)\n"
	"\t- locked <0x00000000c0000010> (a p.Cache)\n\n";

static void add_facts(uint64_t *seed, struct model *model)
{
	for (enum fact_id id = 0; id < FACT_COUNT; id++) {
		const struct fact_definition *fact = fact_definition(id);
		for (uint32_t left = synthetic_below(seed, 3); left; left--) {
			if (fact->type == FACT_NUMBER)
				model_set_number(model, id,
						 ((int64_t)synthetic_below(seed, 9) - 1) *
							 NS_PER_DAY);
			else if (fact->type == FACT_BOOLEAN)
				model_set_number(model, id, synthetic_below(seed, 2));
			else
				model_set_text(
					model, id,
					model_text(model, synthetic_text(seed, model, fact->kind)));
		}
	}
}

static struct capture *full_capture(uint64_t seed)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	synthetic_init(&raw, seed, (uint32_t)seed * 500);
	struct model *model = &raw.model;
	model->duration_ns = 30 * NS_PER_SECOND + 1;
	model->level = synthetic_below(&seed, LEVEL_COUNT);
	model->frames.overflow = synthetic_below(&seed, 3);
	model->profiles[PROFILE_CPU].engine = model_intern(model, STRING_TRUSTED, "agct");
	model->profiles[PROFILE_CPU].lost = 5;
	add_facts(&seed, model);
	model_add_outcome(model, "cpu", OUTCOME_OK, NULL, NULL);
	model_add_outcome(model, "alloc", synthetic_below(&seed, OUTCOME_STATUS_COUNT), "why",
			  "what next");
	for (enum metric_id metric = 0; metric < METRIC_COUNT; metric++) {
		thread_id thread = synthetic_thread(&seed, model);
		for (int64_t time = 0; time < 3; time++)
			model_add_point(model, metric, thread, time,
					INT64_MAX - synthetic_below(&seed, 99));
	}
	struct error err;
	for (int64_t time_ns = 7; time_ns < 9; time_ns++)
		assert_done(threaddump_parse(dump_text, sizeof dump_text - 1, time_ns, &raw, &err),
			    err);
	/* With no banner and no thread, as when nothing is known of the JVM. */
	model_add_dump(model, 9);
	return synthetic_redact(&raw);
}

static void describe_facts(const struct model *model, struct buffer *out)
{
	for (uint32_t id = 0; id < FACT_COUNT; id++) {
		for (uint32_t i = 0; i < model->facts.count; i++) {
			const struct fact *fact = table_row(&model->facts, i);
			if (fact->id != id)
				continue;
			buffer_printf(out, "\nfact %u %" PRId64, id, fact->number);
			describe_string(model, fact->text, out);
		}
	}
	for (uint32_t i = 0; i < model->outcomes.count; i++) {
		const struct outcome *outcome = table_row(&model->outcomes, i);
		buffer_printf(out, "\noutcome %u", outcome->status);
		describe_string(model, outcome->collector, out);
		describe_string(model, outcome->message, out);
		describe_string(model, outcome->next, out);
	}
	for (uint32_t i = 0; i < model->points.count; i++) {
		const struct point *point = table_row(&model->points, i);
		buffer_printf(out, "\npoint %u %" PRId64 " %" PRId64, point->metric, point->time_ns,
			      point->value);
		describe_thread(model, point->thread, out);
	}
}

static void describe(const struct capture *capture, struct buffer *out)
{
	const struct model *model = capture_model(capture);
	const struct redaction *redaction = capture_redaction(capture);
	buffer_printf(out, "%s %" PRId64 " %u %" PRIu64 " %d %s %u\n", model->id,
		      model->duration_ns, model->level, model_overflow(model), redaction->applied,
		      redaction->policy, redaction->changed[STRING_THREAD_NAME]);
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++) {
		describe_string(model, model->profiles[kind].engine, out);
		buffer_printf(out, " lost %" PRIu64 "\n", model->profiles[kind].lost);
		describe_samples(model, kind, out);
	}
	describe_facts(model, out);
	struct buffer_sink sink = sink_to_buffer(out);
	for (uint32_t i = 0; i < model_dump_count(model); i++) {
		const struct dump *dump = model_dump(model, i);
		buffer_printf(out, "\ndump %" PRId64 " %u\n", dump->time_ns, dump->withheld_lines);
		struct error err;
		assert_done(threaddump_print(capture, i, &sink.sink, &err), err);
	}
}

static void write_artifact(const struct capture *capture, const struct age_keyring *keys,
			   struct buffer *file)
{
	const char *labels[] = {"team=pay=ments", "bad\xff=\x1b"};
	const struct tar_member extras[] = {{"notes/unknown.bin", "\0\1", 2},
					    {"summary.txt", "verdict-1", 9}};
	const struct artifact_contents contents = {
		.capture = capture,
		.label =
			retention_label_for(capture_model(capture), "confidential", 7 * NS_PER_DAY),
		.reason = "slow \"quotes\"",
		.labels = labels,
		.label_count = COUNT_OF(labels),
		.extras = extras,
		.extra_count = COUNT_OF(extras),
	};
	struct error err;
	struct buffer_sink sink = sink_to_buffer(file);
	assert_done(artifact_write(&contents, keys, &sink.sink, &err), err);
}

static void what_is_read_is_what_was_written(void **state)
{
	(void)state;
	AUTO_AGE_KEYRING struct age_keyring keys = {0};
	struct error err;
	assert_done(age_keyring_generate(&keys, &err), err);
	assert_done(age_keyring_add_recipient(&keys, &keys.identities[0].recipient, &err), err);
	for (uint64_t seed = 0; seed < 12; seed++) {
		AUTO_CAPTURE struct capture *written = full_capture(seed);
		AUTO_BUFFER struct buffer file = {0};
		write_artifact(written, seed % 3 ? &keys : NULL, &file);

		AUTO_ARTIFACT struct artifact artifact = {0};
		AUTO_CAPTURE struct capture *read = NULL;
		struct fd_source in = source_of(file.data, file.length, -1);
		assert_done(artifact_open(&artifact, &in.source, &keys, &err), err);
		assert_done(artifact_load(&artifact, &read, &err), err);
		AUTO_BUFFER struct buffer before = {0};
		AUTO_BUFFER struct buffer after = {0};
		describe(written, &before);
		describe(read, &after);
		assert_string_equal(buffer_text(&after), buffer_text(&before));

		char text[CLOCK_TEXT_BYTES];
		assert_string_equal(clock_format_utc(artifact.label.expires_unix_ns, text),
				    "2027-01-21T09:30:00Z");
		const char *reason = NULL, *team = NULL;
		json_unpack(artifact.manifest, "{s:s,s:{s:s}}", "reason", &reason, "labels", "team",
			    &team);
		assert_string_equal(reason, "slow \"quotes\"");
		assert_string_equal(team, "pay=ments");
	}
}

/* Loads a plain tar in which the first `old` has become `new`, of the same length. */
static int load_edited(const char *old, const char *new, struct error *err)
{
	AUTO_CAPTURE struct capture *written = full_capture(1);
	AUTO_BUFFER struct buffer file = {0};
	write_artifact(written, NULL, &file);
	uint8_t *at = memmem(buffer_text(&file), file.length, old, strlen(old));
	assert_non_null(at);
	for (size_t i = 0; new[i]; i++)
		at[i] = (uint8_t) new[i];

	AUTO_ARTIFACT struct artifact artifact = {0};
	AUTO_CAPTURE struct capture *read = NULL;
	struct fd_source in = source_of(file.data, file.length, -1);
	return artifact_open(&artifact, &in.source, NULL, err) < 0
		       ? -1
		       : artifact_load(&artifact, &read, err);
}

static void the_manifest_is_checked(void **state)
{
	(void)state;
	struct error err;
	assert_done(load_edited("\"writer\"", "\"future\"", &err), err);
	assert_int_equal(load_edited("\"format\": 2", "\"format\": 3", &err), -1);
	assert_error(&err, ERROR_UNSUPPORTED, "has format 3");
	assert_int_equal(load_edited("\"lost\": 5", "\"lost\":-5", &err), -1);
	assert_error(&err, ERROR_MALFORMED, "'lost' is not valid");
	assert_int_equal(load_edited("verdict-1", "verdict-2", &err), -1);
	assert_error(&err, ERROR_MALFORMED, "summary.txt does not match its SHA-256");
	assert_int_equal(load_edited("\"metrics.json", "\"metrics.yaml", &err), -1);
	assert_error(&err, ERROR_MALFORMED, "metrics.yaml.gz is missing");
}

/* The first member fills the memory, so that the others go to the spool, across its chunks. */
static void members_beyond_the_memory_limit_come_back_in_any_order(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer bytes = {0};
	memset(buffer_extend(&bytes, MEMBERS_MAX_MEMORY_BYTES), 0, MEMBERS_MAX_MEMORY_BYTES);
	uint64_t seed = 1;
	for (size_t at = 0; at < 300000; at++)
		bytes.data[at] = (uint8_t)synthetic_below(&seed, 256);
	const size_t sizes[] = {MEMBERS_MAX_MEMORY_BYTES - 10, 11, 200000, 10, 65536, 0, 3000000};

	__attribute__((cleanup(members_deinit))) struct members members;
	members_init(&members, true);
	struct error err;
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		const char name[TAR_NAME_BYTES] = {(char)('a' + i)};
		struct fd_source in = source_of(bytes.data + i, sizes[i], -1);
		assert_done(members_add(&members, name, sizes[i], &in.source, &err), err);
	}
	assert_done(members_finish(&members, &err), err);
	assert_int_equal(members.memory.length, MEMBERS_MAX_MEMORY_BYTES);
	for (size_t i = COUNT_OF(sizes); i--;) {
		const struct member *member = members_find(&members, (char[2]){(char)('a' + i)});
		AUTO_MEMBER_READER struct member_reader reader;
		AUTO_BUFFER struct buffer back = {0};
		assert_done(member_reader_init(&reader, &members, member, false, &err), err);
		assert_int_equal(source_append(&reader.source, &back, SIZE_MAX, &err), sizes[i]);
		assert_int_equal(memcmp(buffer_text(&back), bytes.data + i, sizes[i]), 0);
	}
}

static int count_points(const char *text)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	return metrics_read(text, strlen(text), &raw, &err) < 0 ? -1 : (int)raw.model.points.count;
}

static void metrics_are_json_in_any_layout(void **state)
{
	(void)state;
	assert_int_equal(count_points("{\"series\":[]}"), 0);
	assert_int_equal(
		count_points(
			" {\r\n\"new\": 12,\"series\" : [ {\"name\":\"future\",\"values\":7} ,\n"
			"{\"values\":[1,2],\"time_ns\":[3,4],\"name\":\"threads\"} ] ,\"z\":{}}\n"),
		2);
	assert_int_equal(count_points("{\"series\":[{\"name\":\"threads\",\"values\":[1]}]}"), -1);
	assert_int_equal(count_points("{\"series\":[]} x"), -1);
	assert_int_equal(count_points("{\"series\":[]}}"), -1);
	assert_int_equal(count_points("{\"series\":["), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_read_is_what_was_written),
		cmocka_unit_test(the_manifest_is_checked),
		cmocka_unit_test(members_beyond_the_memory_limit_come_back_in_any_order),
		cmocka_unit_test(metrics_are_json_in_any_layout),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
