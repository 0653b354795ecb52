/* policy/check.h: each check at its limit, and several refusals in one error. */
#include "policy/check.h"
#include "tests/unit/capture_builder.h"

static struct policy parse(const char *json)
{
	struct policy policy;
	assert_int_equal(policy_parse(json, strlen(json), &policy, &(struct error){0}), 0);
	return policy;
}

/* Returns the key that refused, or "", and clears the error. */
static const char *take_key(struct error *err)
{
	const char *key = err->code == ERROR_REFUSED ? err->rule : "";
	*err = (struct error){0};
	return key;
}

static void limits_allow_exactly_their_value(void **state)
{
	(void)state;
	AUTO_POLICY struct policy policy =
		parse("{\"limits\": {\"duration\": \"5s\", \"cpu_interval\": \"30ms\"},"
		      "\"retention\": {\"longest\": \"2d\"}}");
	struct error err = {0};
	policy_check_duration(&policy, 5 * NS_PER_SECOND, &err);
	policy_check_interval(&policy, PROFILE_CPU, 30 * NS_PER_MS, &err);
	policy_check_interval(&policy, PROFILE_CPU, 0, &err);
	policy_check_artifact(&policy, &(struct artifact_request){.retain_ns = 2 * NS_PER_DAY},
			      &err);
	assert_string_equal(take_key(&err), "");
	policy_check_duration(&policy, 5 * NS_PER_SECOND + 1, &err);
	assert_string_equal(take_key(&err), "limits.duration");
	policy_check_interval(&policy, PROFILE_CPU, 30 * NS_PER_MS - 1, &err);
	assert_string_equal(take_key(&err), "limits.cpu_interval");
	policy_check_artifact(&policy, &(struct artifact_request){.retain_ns = 2 * NS_PER_DAY + 1},
			      &err);
	assert_string_equal(take_key(&err), "retention.longest");
}

static void each_setting_about_recipients_forbids_plaintext(void **state)
{
	(void)state;
	static const char *const cases[][2] = {
		{"{}", ""},
		{"{\"allow\": {\"plaintext\": false}}", "allow.plaintext"},
		{"{\"require\": {\"recipient\": true}}", "require.recipient"},
		{"{\"recipients\": {\"always\": [\"key\"]}}", "recipients.always"},
		{"{\"recipients\": {\"only\": [\"key\"]}}", "recipients.only"},
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_POLICY struct policy policy = parse(cases[i][0]);
		struct error err = {0};
		policy_check_artifact(&policy, &(struct artifact_request){.names_recipients = true},
				      &err);
		assert_string_equal(take_key(&err), "");
		policy_check_artifact(
			&policy,
			&(struct artifact_request){.is_plaintext = true, .names_recipients = true},
			&err);
		assert_string_equal(take_key(&err), cases[i][1]);
	}
}

static void jfr_needs_all_that_it_records(void **state)
{
	(void)state;
	static const char *const cases[][2] = {
		{"{}", ""},
		{"{\"allow\": {\"signals\": [\"jfr\", \"cpu\"]}}", "allow.signals"},
		{"{\"allow\": {\"levels\": [\"outside\", \"agent\"]}}", "allow.levels"},
		{"{\"limits\": {\"cpu_interval\": \"1s\"}}", "limits.cpu_interval"},
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_POLICY struct policy policy = parse(cases[i][0]);
		const char *key = policy_key_against_jfr(&policy);
		assert_string_equal(key ? key : "", cases[i][1]);
	}
}

static void all_refusals_are_in_one_error(void **state)
{
	(void)state;
	AUTO_POLICY struct policy policy =
		parse("{\"require\": {\"reason\": true, \"incident\": true}}");
	struct error err = {0};
	policy_check_export(&policy, &(struct justification){" \n", NULL}, &err);
	assert_string_equal(err.next, "add --reason TEXT; add --incident ID");
	assert_non_null(strstr(err.message, "(require.incident)"));
	assert_string_equal(take_key(&err), "require.reason");
	policy_check_export(&policy, &(struct justification){"slow", "7"}, &err);
	assert_string_equal(take_key(&err), "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(limits_allow_exactly_their_value),
		cmocka_unit_test(each_setting_about_recipients_forbids_plaintext),
		cmocka_unit_test(jfr_needs_all_that_it_records),
		cmocka_unit_test(all_refusals_are_in_one_error),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
