#include "core/clock.h"
#include "tests/unit/gate_helpers.h"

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
	assert_int_equal(gate_redact_once(&raw, policy, &capture, &err), 0);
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
	assert_true(policy.allow_plaintext && policy.allow_heap_dump && policy.allow_export);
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

static void a_refusal_leaves_the_gate_shut(void **state)
{
	(void)state;
	AUTO_POLICY struct policy policy = {0};
	struct error err;
	parse("{\"name\": \"bank\", \"allow\": {\"plaintext\": false, \"unredacted\": false}}",
	      &policy);
	err = (struct error){0};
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
		{"{\"redaction\": {\"rules\": {\"host\": \"hide\"}}}", "must be drop, keep"},
		{"{\"redaction\": {\"keep_words\": \"acme\"}}", "must be a list"},
		{"{\"redaction\": {\"keep_words\": [\"acme-corp\"]}}", "letters or digits"},
		{"{\"redaction\": {\"remove\": [\"a(\"]}}", "missing closing parenthesis"},
		{"{\"redaction\": {\"keep_packages\": [\"a/b\"]}}", "list of packages"},
		{"{\"limits\": {\"cpu_interval\": \"1m\"}}", "up to \"10s\""},
		{"{\"limits\": {\"alloc_interval\": 5}}", "must be a size"},
		{"{\"audit\": {\"to\": [\"log.txt\"]}}", "absolute paths"},
		{"{\"extends\": \"regulated\", \"retention\": {\"default\": \"90d\"}}",
		 "longer than"},
		{"{\"extends\": 1}", "must be a string"},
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

static void a_mistake_has_its_line_and_a_suggestion(void **state)
{
	(void)state;
	static const char *const mistakes[][3] = {
		{"{\n\"name\": \"a\",\n\"alow\": {}}", "line 3", "\"allow\"?"},
		{"{\"description\": \"{[,\\\",\",\r\n\"allow\": {\r\n\"export\": "
		 "true,\r\n\"heapdump\": 1}}",
		 "line 4", "\"heap_dump\"?"},
		{"{\r\"allow\": {\"signals\": [\r\"cpu\",\r\"wal\"]}}", "line 4", "\"wall\"?"},
		{"{\"limits\": {},\n\"plaintext\": false}", "line 2",
		 "within the object \"allow\""},
		{"{\"allow.export\": false}", "line 1", "\"export\", within the object \"allow\""},
		{"{\"redaction\": {\"remove\": [\"a\", \"b\"],\n\"rules\": {\n\"host\": \"kep\"}}}",
		 "line 3", "\"keep\"?"},
		{"{\"audit\": {\"to\":\n[\"sislog\"]}}", "line 2", "\"syslog\"?"},
		{"{\"require\": {\"xyzzy\": true}}", "line 1",
		 "reason, incident, recipient, audit"},
		{"{\n// strict\n}", "line 2", "no comments"},
		{"{\"redaction\": {\"remove\": [\"\\d+\"]}}", "line 1", "backslash twice"},
	};
	for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
		struct policy policy;
		struct error err;
		assert_int_equal(
			policy_parse(mistakes[i][0], strlen(mistakes[i][0]), &policy, &err), -1);
		if (!strstr(err.message, mistakes[i][1]) || !strstr(err.next, mistakes[i][2]))
			fail_msg("%s gave: %s; %s", mistakes[i][0], err.message, err.next);
	}
}

static void a_pattern_removes_what_a_rule_would_keep(void **state)
{
	(void)state;
	AUTO_POLICY struct policy policy = {0};
	parse("{\"redaction\": {\"remove\": [\"(?i)signal\", \"zorb-\\\\d+\", \"Tariff\", "
	      "\"^(a+)+$\"]}}",
	      &policy);
	assert_shape(&policy, STRING_THREAD_NAME, "signal-export-1", "*-export-1");
	assert_shape(&policy, STRING_THREAD_NAME, "cache-export-1", "cache-export-1");
	assert_shape(&policy, STRING_THREAD_NAME, "worker-zorb-3", "worker-*");
	assert_shape(&policy, STRING_THREAD_NAME, "tariff-1", "*-1");
	assert_shape(&policy, STRING_CLASS, "com.signal.Till", "com.*.Till");
	assert_shape(&policy, STRING_CLASS, "(Lsignal.Till;)V", "(L*.Till;)V");
	assert_shape(&policy, STRING_OPERATOR, "Signals called", "* called");
	assert_shape(&policy, STRING_TRUSTED, "signal", "signal");
	/* The search gives up, and so nothing is kept. */
	assert_shape(&policy, STRING_OPERATOR, "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa job", "*");
}

static void external_keeps_only_open_code(void **state)
{
	(void)state;
	AUTO_POLICY struct policy policy = {0};
	parse("{\"extends\": \"external\", \"redaction\": {\"keep_packages\": [\"org.vendor.*\"]}}",
	      &policy);
	static const char *const classes[][2] = {
		{"java.util.HashMap$Node[]", "java.util.HashMap$Node[]"},
		{"org.vendor.Driver", "org.vendor.Driver"},
		{"org.vendors.Driver", "*.*"},
		{"org.apache.jsp.pay_jsp", "*.*"},
		{"jdk.proxy2.com.shop.$Proxy1", "*.$*"},
		{"org.jboss.weld.Till$Proxy$_$$_Client", "*.*$*$*$$*"},
		{"java.lang.reflect.Proxy$ProxyBuilder", "java.lang.reflect.Proxy$ProxyBuilder"},
		{"byte[][]", "byte[][]"},
		{"com.shop.Till$1$$Lambda$12/0x0007f00", "*.*$1$$Lambda$12/0x0007f00"},
		{"Till$48213377", "*$*"},
		{"java.lang.String zorb", "*.*"},
		{"(I[Lcom.shop.Till;Ljava.lang.String;)V", "(I[L*.*;Ljava.lang.String;)V"},
	};
	for (size_t i = 0; i < COUNT_OF(classes); i++)
		assert_shape(&policy, STRING_CLASS, classes[i][0], classes[i][1]);
	assert_shape(&policy, STRING_MAIN, "/opt/billing-service.jar", "/opt/*.jar");
	assert_shape(&policy, STRING_MODULE, "order.service@1.0", "*");
	assert_shape(&policy, STRING_THREAD_NAME, "tariff-1", "*-1");

	struct raw_capture raw;
	raw_capture_init(&raw);
	stack_id stack =
		build_stack(&raw.model, "java.lang.Thread.run;com.shop.Till.run;"
					"com.shop.Till.lambda$pay$0;jdk.proxy2.$Proxy7.charge;"
					"com.shop.Till.<init>;Java_com_shop_Till_ring");
	AUTO_CAPTURE struct capture *capture = NULL;
	struct error err;
	assert_int_equal(gate_redact_once(&raw, &policy, &capture, &err), 0);
	AUTO_BUFFER struct buffer names = {0}, shape = {0};
	const struct model *model = capture_model(capture);
	for (; stack; stack = model_stack(model, stack)->parent) {
		model_append_frame_name(model, model_stack(model, stack)->frame, &names);
		buffer_append_byte(&names, ' ');
	}
	assert_string_equal(
		gated_shape(buffer_text(&names), &shape),
		"* *.*.<init> jdk.proxy2.$Proxy7.* *.*.lambda$*$0 *.*.* java.lang.Thread.run ");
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

static void a_pattern_meets_each_class_of_a_descriptor(void **state)
{
	(void)state;
	AUTO_POLICY struct policy policy = {0};
	parse("{\"redaction\": {\"remove\": [\"^zorb\\\\.pay\", \"\\\\bquux\", \"Falcon$\"]}}",
	      &policy);
	assert_shape(&policy, STRING_CLASS, "(ILzorb.pay.Till;[Lquux.Till;)V",
		     "(IL*.Till;[L*.Till;)V");
	assert_shape(&policy, STRING_CLASS, "[Lshop.BigFalcon;", "[Lshop.*;");
	assert_shape(&policy, STRING_CLASS, "(Lshop.zorb.pay.Till;)V", "(Lshop.zorb.pay.Till;)V");
}

static void open_code_for_any_kind_guards_what_is_stored(void **state)
{
	(void)state;
	AUTO_POLICY struct policy plain = {0}, methods = {0};
	parse("{}", &plain);
	parse("{\"redaction\": {\"rules\": {\"method\": \"open_code\"}}}", &methods);
	assert_false(policy_restricts_stored(&plain));
	assert_true(policy_restricts_stored(&methods));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_default_is_as_documented),
		cmocka_unit_test(a_file_changes_only_the_keys_that_it_names),
		cmocka_unit_test(a_list_replaces_the_defaults),
		cmocka_unit_test(hidden_class_names_disclose_no_words),
		cmocka_unit_test(a_refusal_leaves_the_gate_shut),
		cmocka_unit_test(a_mistake_is_an_error_that_names_it),
		cmocka_unit_test(a_mistake_has_its_line_and_a_suggestion),
		cmocka_unit_test(a_pattern_removes_what_a_rule_would_keep),
		cmocka_unit_test(external_keeps_only_open_code),
		cmocka_unit_test(the_wrong_file_is_not_quoted),
		cmocka_unit_test(other_ways_to_save_a_file_are_read),
		cmocka_unit_test(a_pattern_meets_each_class_of_a_descriptor),
		cmocka_unit_test(open_code_for_any_kind_guards_what_is_stored),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
