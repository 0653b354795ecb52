/* The profiles of a heap walk in the gate, the formats, a merge, the thread analysis and a diff. */
#include "analysis/memory/retainers.h"
#include "analysis/verdict/result.h"
#include "formats/folded/folded.h"
#include "formats/pprof/pprof.h"
#include "policy/check.h"
#include "report/json.h"
#include "report/text/text.h"
#include "tests/unit/gate_helpers.h"
#include "tests/unit/walk_builder.h"

/* With a star for each pseudonym. */
static const char *folded_of(const struct capture *capture, enum profile_kind kind,
			     struct buffer *out)
{
	AUTO_BUFFER struct buffer text = {0};
	struct buffer_sink sink = sink_to_buffer(&text);
	struct error err;
	assert_false(folded_write(capture, NULL, &(struct folded_options){.profile = kind},
				  &sink.sink, &err));
	return gated_shape(buffer_text(&text), out);
}

static void fields_are_redacted_by_their_class(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	BUILD_WALK(&raw.model,
		   {"[threads];java.lang.Thread.target;acme.Job.target;acme.Patient;and "
		    "acme.Ward.beds;"
		    "static acme.Ward.ALL;byte[]",
		    1, 7},
		   {"static acme.Ward.ALL;direct buffer", 1, 9});
	AUTO_CAPTURE struct capture *capture =
		gated_with_policy("{\"extends\": \"external\"}", &raw);
	AUTO_BUFFER struct buffer text = {0};
	assert_string_equal(
		folded_of(capture, PROFILE_RETAINED, &text),
		"[threads];java.lang.Thread.target;*.*.*;*.*;and *.*.*;static *.*.*;byte[] 7\n");
	assert_string_equal(folded_of(capture, PROFILE_RESOURCES, &text),
			    "static *.*.*;direct buffer 9\n");
}

static void only_our_markers_and_resources_are_trusted_in_pprof(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	BUILD_WALK(&raw.model, {"[threads];[quillfeather];Deflater", 1, 1});
	struct frame *marker = table_row(&raw.model.frames, 1);
	marker->name = model_intern(&raw.model, STRING_TRUSTED, "quillfeather");
	struct sample forged = *model_sample(&raw.model, 0);
	forged.subject = model_intern(&raw.model, STRING_TRUSTED, "velmorano");
	model_add_sample(&raw.model, &forged);
	AUTO_CAPTURE struct capture *source = build_capture(&raw);
	AUTO_BUFFER struct buffer file = {0};
	struct buffer_sink sink = sink_to_buffer(&file);
	struct error err;
	assert_false(pprof_write(source, NULL, PROFILE_RESOURCES, &sink.sink, &err));

	for (int is_artifact = 0; is_artifact < 2; is_artifact++) {
		assert_false(is_artifact ? pprof_read(file.data, file.length, &raw, &err)
					 : pprof_import(file.data, file.length, PROFILE_CPU, &raw,
							&err));
		AUTO_CAPTURE struct capture *capture = gated_with_policy(NULL, &raw);
		AUTO_BUFFER struct buffer text = {0};
		assert_string_equal(folded_of(capture, PROFILE_RESOURCES, &text),
				    "[threads];[*];Deflater 1\n[threads];[*];* 1\n");
	}
}

static void folded_paths_read_back_and_other_text_is_redacted(void **state)
{
	(void)state;
	const char *known =
		"[shared];static a.B$C.D;and a.E.f;a.G;a.G$$Lambda/0x7f.arg$1;int[][] 50\n";
	AUTO_BUFFER struct buffer text = {0};
	buffer_printf(&text, "%s[tenant velmorano];a.H.i;alice@example.com;a.J 8\n", known);
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	assert_false(folded_read(span_of(buffer_text(&text)), PROFILE_RETAINED, &raw, &err));
	static const enum frame_kind kinds[] = {FRAME_MARKER, FRAME_STATIC_FIELD, FRAME_OTHER_FIELD,
						FRAME_ELEMENT, FRAME_FIELD};
	for (frame_id id = 1; id <= COUNT_OF(kinds); id++)
		assert_int_equal(model_frame(&raw.model, id)->kind, kinds[id - 1]);
	assert_int_equal(folded_read(span_of(known), PROFILE_RETAINED, &raw, &err), -1);
	assert_non_null(strstr(err.message, "cannot be added up"));

	AUTO_CAPTURE struct capture *capture = gated_with_policy(NULL, &raw);
	const char *folded = folded_of(capture, PROFILE_RETAINED, &text);
	assert_non_null(strstr(folded, known));
	assert_non_null(strstr(folded, "[*];a.H.i;[*];a.J 8\n"));
}

/* A size of 0 means no such walk, and one below 0 an estimate. */
static void merge_walks_of(struct merger *merger, struct model *into, int64_t first, int64_t last,
			   int64_t skip_ns)
{
	AUTO_RAW_CAPTURE struct raw_capture part;
	raw_capture_init(&part);
	const int64_t sizes[] = {last, first};
	for (int is_first = 0; is_first < 2; is_first++) {
		const struct walk_row rows[] = {{"static a.B.C;byte[]", 1, llabs(sizes[is_first])},
						{"static a.B.C;Deflater", 1, 0},
						{0}};
		if (sizes[is_first])
			build_walk(&part.model, is_first, rows);
		if (sizes[is_first] < 0)
			build_estimate(&part.model, is_first);
	}
	part.model.duration_ns = 12 * NS_PER_SECOND;
	struct error err;
	assert_false(merger_add(merger, into, &part.model, skip_ns, &err));
}

static void walks_are_chosen_and_never_added_up(void **state)
{
	(void)state;
	static const struct {
		bool is_one_jvm;
		int64_t skip_seconds;
		int64_t walks[3][2];
		int64_t first, last, seconds_between;
	} cases[] = {
		{true, 0, {{10, 20}, {0, 0}, {30, 40}}, 10, 40, 34},
		{true, 0, {{0, 20}, {0, 30}, {0, 0}}, 20, 30, 12},
		{true, 5, {{10, 20}, {0, 30}, {0, 0}}, 20, 30, 12},
		{true, 0, {{-10, -20}, {30, 40}, {0, 0}}, 30, 40, 10},
		{false, 0, {{10, 20}, {30, 40}, {0, 0}}, 30, 40, 10},
		{false, 0, {{10, 20}, {0, 40}, {0, 0}}, 0, 40, 0},
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_MERGER struct merger merger = {.is_one_jvm = cases[i].is_one_jvm};
		AUTO_RAW_CAPTURE struct raw_capture sum;
		raw_capture_init(&sum);
		for (size_t k = 0; k < 3; k++)
			merge_walks_of(&merger, &sum.model, cases[i].walks[k][0],
				       cases[i].walks[k][1],
				       k ? 0 : cases[i].skip_seconds * NS_PER_SECOND);
		AUTO_RETAINERS struct retainers found = {0};
		struct error err;
		assert_false(retainers_init(&found, &sum.model, &err));
		const struct retention_node *root = retention_node(&found.tree, 0);
		assert_int_equal(root->before[RETENTION_HEAP].bytes, cases[i].first);
		assert_int_equal(root->now[RETENTION_HEAP].bytes, cases[i].last);
		assert_int_equal(root->now[RESOURCE_KIND_DEFLATER].objects, 1);
		assert_int_equal(found.tree.interval_ns, cases[i].seconds_between * NS_PER_SECOND);
		assert_int_equal(sum.model.profiles[PROFILE_RETAINED].duration_ns, NS_PER_SECOND);
	}
}

struct analysed {
	struct capture *capture;
	struct roles roles;
	struct analysis_result result;
};

static void analysed_deinit(struct analysed *analysed)
{
	analysis_result_deinit(&analysed->result);
	roles_deinit(&analysed->roles);
	capture_cleanup(&analysed->capture);
}

#define AUTO_ANALYSED __attribute__((cleanup(analysed_deinit)))

/* Leaves `raw` empty. */
static const struct verdict *analyse(struct analysed *analysed, struct raw_capture *raw)
{
	struct error err;
	analysed->capture = build_capture(raw);
	assert_false(roles_init(&analysed->roles, &err));
	assert_false(analysis_result_init(&analysed->result, analysed->capture, &VIEW_WHOLE,
					  &analysed->roles, &err));
	return &analysed->result.verdict;
}

static void a_field_with_the_name_of_a_method_does_not_change_the_details(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer without = {0};
	AUTO_BUFFER struct buffer with = {0};
	for (int has_walk = 0; has_walk < 2; has_walk++) {
		AUTO_RAW_CAPTURE struct raw_capture raw;
		raw_capture_init(&raw);
		if (has_walk)
			BUILD_WALK(&raw.model,
				   {"static other.App.main;shop.Cart.total;byte[]", 1, 99});
		build_sample(&raw.model, "shop.App.main;org.lib.Loop.run;shop.Cart.total",
			     (struct sample){.profile = PROFILE_CPU,
					     .weight = 9 * NS_PER_SECOND,
					     .count = 900,
					     .thread = build_thread(&raw.model, "worker", 7)});
		AUTO_ANALYSED struct analysed analysed = {0};
		struct error err;
		assert_false(report_append_text(analyse(&analysed, &raw),
						&(struct text_style){PROFILE_CPU, .details = true},
						has_walk ? &with : &without, &err));
	}
	assert_non_null(strstr(buffer_text(&without), "Cart.total < Loop.run"));
	assert_string_equal(strstr(buffer_text(&with), "CPU  "),
			    strstr(buffer_text(&without), "CPU  "));
}

static void a_diff_lists_the_retainers_that_changed(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	AUTO_ANALYSED struct analysed before = {0};
	AUTO_ANALYSED struct analysed after = {0};
	BUILD_WALK(&raw.model, {"static a.App.STEADY;byte[]", 100, 100 * MB},
		   {"static a.App.OLD;a.Row;a.Row", 9000, 30 * MB},
		   {"static a.App.JOBS;a.App$$Lambda/0x7f01;a.App$$Lambda/0x7f01", 1000, 20 * MB},
		   {"static a.App.ZIPS;Deflater", 4, 0});
	struct diff_request request = {{analyse(&before, &raw)}, .profile = PROFILE_COUNT};
	BUILD_WALK(&raw.model, {"static a.App.STEADY;byte[]", 100, 103 * MB},
		   {"static a.App.JOBS;a.App$$Lambda/0x7e02;a.App$$Lambda/0x7e02", 3000, 60 * MB},
		   {"static a.App.ZIPS;Deflater", 404, 0});
	request.verdicts[SIDE_AFTER] = analyse(&after, &raw);

	AUTO_DIFF struct diff diff = {0};
	struct error err;
	assert_false(diff_init(&diff, &request, &err));
	static const struct {
		const char *retainer;
		double before, after;
		enum severity severity;
	} expected[] = {
		{"static App.ZIPS", 4, 404, SEVERITY_WARNING},
		{"static App.JOBS > 3,000 App$$Lambda/0x7e02", 20e6, 60e6, SEVERITY_WARNING},
		{"static App.OLD > 9,000 Row", 30e6, 0, SEVERITY_NOTE},
	};
	assert_int_equal(diff.changes.count, COUNT_OF(expected));
	for (uint32_t i = 0; i < COUNT_OF(expected); i++) {
		const struct method_change *change = table_row(&diff.changes, i);
		assert_string_equal(change->retainer, expected[i].retainer);
		assert_float_equal(change->levels[SIDE_BEFORE], expected[i].before, 1);
		assert_float_equal(change->levels[SIDE_AFTER], expected[i].after, 1);
		assert_int_equal(change->severity, expected[i].severity);
	}

	diff_deinit(&diff);
	request.verdicts[SIDE_BEFORE] = request.verdicts[SIDE_AFTER];
	assert_false(diff_init(&diff, &request, &err));
	assert_int_equal(diff.changes.count, 0);
}

static void a_policy_that_forbids_less_than_a_walk_forbids_the_walk(void **state)
{
	(void)state;
	static const char *const cases[][2] = {
		{"{}", ""},
		{"{\"extends\": \"regulated\"}", ""},
		{"{\"allow\": {\"heap_walk\": false}}", "allow.heap_walk"},
		{"{\"allow\": {\"signals\": [\"cpu\", \"dumps\"]}}", "allow.signals"},
		{"{\"allow\": {\"levels\": [\"agent\", \"attach\"]}}", "allow.levels"},
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_POLICY struct policy policy = {0};
		struct error err;
		assert_false(policy_parse(cases[i][0], strlen(cases[i][0]), &policy, &err));
		const char *key = policy_key_against_heap_walk(&policy);
		assert_string_equal(key ? key : "", cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fields_are_redacted_by_their_class),
		cmocka_unit_test(only_our_markers_and_resources_are_trusted_in_pprof),
		cmocka_unit_test(folded_paths_read_back_and_other_text_is_redacted),
		cmocka_unit_test(walks_are_chosen_and_never_added_up),
		cmocka_unit_test(a_field_with_the_name_of_a_method_does_not_change_the_details),
		cmocka_unit_test(a_diff_lists_the_retainers_that_changed),
		cmocka_unit_test(a_policy_that_forbids_less_than_a_walk_forbids_the_walk),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
