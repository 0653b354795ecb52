#include "core/clock.h"
#include "tests/unit/gated.h"

static void parse(const char *json, struct policy *policy)
{
	struct error err;
	if (policy_parse(json, strlen(json), policy, &err) < 0)
		fail_msg("%s", err.message);
}

static void assert_shape(const struct policy *policy, enum string_kind kind, const char *text,
			 const char *expected)
{
	struct raw_capture raw;
	raw_capture_init(&raw);
	model_intern(&raw.model, STRING_CLASS, "Tariff");
	string_id id = model_intern(&raw.model, kind, text);
	AUTO_CAPTURE struct capture *capture = NULL;
	AUTO_BUFFER struct buffer shape = {0};
	struct error err;
	assert_int_equal(gate_pass(&raw, policy, &capture, &err), 0);
	assert_string_equal(gated_shape(model_text(capture_model(capture), id), &shape), expected);
}

static void the_default_is_as_documented(void **state)
{
	(void)state;
	AUTO_POLICY struct policy policy = {0};
	struct error err;
	assert_int_equal(policy_load("default", NULL, &policy, &err), 0);
	assert_string_equal(policy.name, "default");
	assert_string_equal(policy.data_class, "confidential");
	assert_int_equal(policy.default_retention_ns, 7 * NS_PER_DAY);
	assert_int_equal(policy.pause_budget_ns, NS_PER_SECOND);
	assert_true(policy.cpu_budget_percent == 5);
	assert_int_equal(policy_check_plaintext(&policy, &err), 0);
	assert_int_equal(policy_keep_everything(&policy, &err), 0);
}

static void a_file_changes_only_the_keys_that_it_names(void **state)
{
	(void)state;
	AUTO_POLICY struct policy policy = {0};
	parse("{\"budgets\": {\"cpu_percent\": 0.5}, \"class\": \"pci\", \"redaction\": "
	      "{\"keep_words\": [\"acme zorb\"], \"rules\": {\"host\": \"keep\"}}}",
	      &policy);
	assert_string_equal(policy.name, "custom");
	assert_string_equal(policy.data_class, "pci");
	assert_true(policy.cpu_budget_percent == 0.5);
	assert_int_equal(policy.pause_budget_ns, NS_PER_SECOND);
	assert_shape(&policy, STRING_HOST, "db1", "db1");
	assert_shape(&policy, STRING_THREAD_NAME, "Acme-quux-worker-1", "Acme-*-worker-1");
	assert_shape(&policy, STRING_PATH, "/opt/zorb/quux", "/opt/zorb/*");
}

static void a_list_replaces_the_defaults(void **state)
{
	(void)state;
	AUTO_POLICY struct policy policy = {0};
	parse("{\"redaction\": {\"vocabulary\": {\"technical\": [\"quux\"]}}}", &policy);
	assert_shape(&policy, STRING_THREAD_NAME, "quux-cache-worker-1", "quux-*-worker-1");
}

static void hidden_class_names_disclose_no_words(void **state)
{
	(void)state;
	AUTO_POLICY struct policy shown = {0}, hidden = {0};
	parse("{}", &shown);
	parse("{\"redaction\": {\"rules\": {\"class\": \"pseudonym\"}}}", &hidden);
	assert_shape(&shown, STRING_THREAD_NAME, "tariff-1", "tariff-1");
	assert_shape(&hidden, STRING_THREAD_NAME, "tariff-1", "*-1");
}

static void a_policy_can_refuse_plaintext_and_unredacted_output(void **state)
{
	(void)state;
	AUTO_POLICY struct policy policy = {0};
	struct error err;
	parse("{\"name\": \"bank\", \"allow\": {\"plaintext\": false, \"unredacted\": false}}",
	      &policy);
	assert_int_equal(policy_check_plaintext(&policy, &err), -1);
	assert_int_equal(err.code, ERROR_REFUSED);
	assert_int_equal(policy_keep_everything(&policy, &err), -1);
	assert_int_equal(err.code, ERROR_REFUSED);
	assert_non_null(strstr(err.message, "\"bank\""));
	assert_shape(&policy, STRING_HOST, "db1", "*");
}

static void a_mistake_is_an_error_that_names_it(void **state)
{
	(void)state;
	static const char *const mistakes[][2] = {
		{"", "line 1"},
		{"{\n\"class\": \"a\",\n}", "line 3"},
		{"{\"class\": \"a\", \"class\": \"b\"}", "duplicate"},
		{"[]", "JSON object"},
		{"{\"alow\": {}}", "unknown key \"alow\""},
		{"{\"a\\u001b\": 1}", "unknown key \"a\\u001b\""},
		{"{\"format\": 2}", "newer jdiag"},
		{"{\"name\": \"a b\"}", "\"name\" must be"},
		{"{\"class\": \"Secret\"}", "\"class\" must be"},
		{"{\"allow\": true}", "\"allow\" must be an object"},
		{"{\"allow\": {\"plaintext\": \"no\"}}",
		 "\"allow.plaintext\" must be true or false"},
		{"{\"retention\": {\"default\": 7}}", "\"retention.default\" must be a time"},
		{"{\"budgets\": {\"pause\": \"0s\"}}", "\"budgets.pause\" must be a time"},
		{"{\"budgets\": {\"cpu_percent\": 101}}", "at most 100"},
		{"{\"redaction\": {\"rules\": {\"own\": \"drop\"}}}", "\"redaction.rules.own\""},
		{"{\"redaction\": {\"rules\": {\"host\": \"hide\"}}}", "must be keep, drop"},
		{"{\"redaction\": {\"keep_words\": \"acme\"}}", "must be a list"},
		{"{\"redaction\": {\"keep_words\": [\"acme-corp\"]}}", "letters or digits"},
	};
	for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
		struct policy policy;
		struct error err;
		assert_int_equal(
			policy_parse(mistakes[i][0], strlen(mistakes[i][0]), &policy, &err), -1);
		if (!strstr(err.message, mistakes[i][1]))
			fail_msg("%s gave: %s", mistakes[i][0], err.message);
		assert_string_not_equal(err.next, "");
	}
}

static void the_wrong_file_is_not_quoted(void **state)
{
	(void)state;
	struct policy policy;
	struct error err;
	assert_int_equal(policy_parse("hunter", 6, &policy, &err), -1);
	assert_null(strstr(err.message, "hunter"));
	assert_int_equal(policy_load("/dev/zero", NULL, &policy, &err), -1);
	assert_int_equal(err.code, ERROR_LIMIT);
	assert_int_equal(policy_load("/dev/null/policy.json", NULL, &policy, &err), -1);
	assert_non_null(strstr(err.message, "/dev/null/policy.json"));
}

static void other_ways_to_save_a_file_are_read(void **state)
{
	(void)state;
	const char *json = "\xef\xbb\xbf{\r\n\"class\": \"pci\"  \r\n}";
	AUTO_POLICY struct policy marked = {0}, wide = {0};
	parse(json, &marked);
	assert_string_equal(marked.data_class, "pci");

	AUTO_BUFFER struct buffer utf16 = {0};
	buffer_append_text(&utf16, "\xff\xfe");
	for (const char *at = strchr(json, '{'); *at; at++)
		buffer_append(&utf16, (char[]){*at, 0}, 2);
	struct error err;
	assert_int_equal(policy_parse(utf16.data, utf16.length, &wide, &err), 0);
	assert_string_equal(wide.data_class, "pci");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_default_is_as_documented),
		cmocka_unit_test(a_file_changes_only_the_keys_that_it_names),
		cmocka_unit_test(a_list_replaces_the_defaults),
		cmocka_unit_test(hidden_class_names_disclose_no_words),
		cmocka_unit_test(a_policy_can_refuse_plaintext_and_unredacted_output),
		cmocka_unit_test(a_mistake_is_an_error_that_names_it),
		cmocka_unit_test(the_wrong_file_is_not_quoted),
		cmocka_unit_test(other_ways_to_save_a_file_are_read),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
