/* push/, with a shell script in place of curl. Nothing here opens a connection. */
#include "push/push.h"

#include <sys/stat.h>

#include "push/pyroscope.h"
#include "tests/unit/capture_builder.h"
#include "tests/unit/temp_directory.h"

#define URL "http://pyroscope.invalid"

/* Answers with the first word of $ANSWERS that it has not used: an HTTP status, or its exit code.
 */
static const char fake_curl[] = "#!/bin/sh\n"
				"[ $2 != --version ] || exit 0\n"
				"echo \"$*\" >arguments\n"
				"/bin/cat >settings\n"
				"echo >>calls\n"
				"set -- . $ANSWERS\n"
				"while read -r _; do shift; done <calls\n"
				"[ $1 -ge 100 ] || exit $1\n"
				"printf 'reason\\n%s' $1\n";

static void install_fake_curl(const char *directory)
{
	FILE *file = fopen("curl", "we");
	assert_non_null(file);
	fputs(fake_curl, file);
	assert_int_equal(fclose(file) | chmod("curl", 0700) | clearenv(), 0);
	setenv("PATH", directory, 1);
}

static struct capture *cpu_capture(bool is_redacted)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	build_sample(&raw.model, "A.run", (struct sample){.weight = 1, .profile = PROFILE_CPU});
	struct capture *capture;
	struct error err;
	const struct redaction redaction = {.applied = is_redacted};
	assert_int_equal(capture_mark_redacted(&raw, &redaction, &capture, &err), 0);
	return capture;
}

/* `context` counts the retries. */
static void check_delay(void *context, int64_t delay_ns)
{
	int64_t least_ns = 500 * NS_PER_MS << (*(int *)context)++;
	assert_in_range(delay_ns, least_ns, least_ns * 3 / 2);
}

static int push_with_answers(const char *answers, int *retries, struct error *err)
{
	setenv("ANSWERS", answers, 1);
	unlink("calls");
	*retries = 0;
	const struct push_config config = {URL "/", .tenant = "shop",
					   .wait_before_retry = check_delay, .context = retries};
	AUTO_CAPTURE struct capture *capture = cpu_capture(true);
	return push_capture(&config, capture, NULL, err);
}

static void transient_failures_are_retried_with_exponential_backoff(void **state)
{
	install_fake_curl(*state);
	int retries;
	struct error err;
	assert_int_equal(push_with_answers("7 408 429 28 503 204", &retries, &err), 1);
	assert_int_equal(retries, 5);
}

static void a_final_failure_has_a_next_step_that_fits(void **state)
{
	install_fake_curl(*state);
	const struct {
		const char *answers, *next;
		int retries;
		enum error_code code;
	} cases[] = {
		{"503 503 503 503 503 503 200", "push it again later", 5, ERROR_SYSTEM},
		{"60", "CURL_CA_BUNDLE", 0, ERROR_SYSTEM},
		{"401", "--tenant", 0, ERROR_SYSTEM},
		{"404", "base URL", 0, ERROR_SYSTEM},
		{"400", "--restamp", 0, ERROR_LIMIT},
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		int retries;
		struct error err;
		assert_int_equal(push_with_answers(cases[i].answers, &retries, &err), -1);
		assert_int_equal(retries, cases[i].retries);
		assert_int_equal(err.code, cases[i].code);
		assert_non_null(strstr(err.next, cases[i].next));
	}
}

static void the_url_and_the_credentials_are_not_on_the_command_line(void **state)
{
	install_fake_curl(*state);
	setenv("JDIAG_PUSH_TOKEN", "s\"ec\\ret", 1);
	int retries;
	struct error err;
	assert_int_equal(push_with_answers("200", &retries, &err), 1);
	assert_string_equal(file_text("settings"),
			    "url = \"" URL PYROSCOPE_PUSH_PATH "\"\n"
			    "header = \"Authorization: Bearer s\\\"ec\\\\ret\"\n"
			    "header = \"X-Scope-OrgID: shop\"\n");
	assert_non_null(strstr(file_text("arguments"), "--config -"));
	assert_null(strstr(file_text("arguments"), "Bearer"));
	assert_null(strstr(file_text("arguments"), URL));
}

static void an_unredacted_capture_is_not_sent(void **state)
{
	install_fake_curl(*state);
	AUTO_CAPTURE struct capture *capture = cpu_capture(false);
	struct error err;
	assert_int_equal(push_capture(&(struct push_config){.url = URL}, capture, NULL, &err), -1);
	assert_int_equal(access("calls", F_OK), -1);
}

static void check_invalid(const char *url, const char *cause)
{
	struct error err;
	assert_int_equal(push_check_config(&(struct push_config){url, .url_option = "--url"}, &err),
			 -1);
	assert_int_equal(err.code, ERROR_USAGE);
	assert_non_null(strstr(err.message, cause));
}

static void an_invalid_url_or_credential_is_a_usage_error(void **state)
{
	install_fake_curl(*state);
	struct error err;
	assert_int_equal(push_check_config(&(struct push_config){.url = URL}, &err), 0);
	check_invalid(NULL, "--url needs");
	check_invalid("file://curl", "--url needs");
	check_invalid("http://ann:secret@pyroscope.invalid", "must not contain credentials");
	check_invalid(URL "\nsilent", "the URL contains a control character");
	setenv("JDIAG_PUSH_TOKEN", "a\nsilent", 1);
	check_invalid(URL, "JDIAG_PUSH_TOKEN contains a control character");
	setenv("JDIAG_PUSH_USER", "ann", 1);
	check_invalid(URL, "JDIAG_PUSH_PASSWORD is not");
	setenv("JDIAG_PUSH_PASSWORD", "secret", 1);
	check_invalid(URL, "are both set");
}

/* Appends the request's labels to the buffer `context`, as one line. */
static int append_labels(void *context, const struct buffer *body, struct error *err)
{
	(void)err;
	json_auto_t *root = json_loadb((const char *)body->data, body->length, 0, NULL);
	json_t *labels, *label;
	assert_int_equal(json_unpack(root, "{s:[{s:o}]}", "series", "labels", &labels), 0);
	for (size_t i = 0; (label = json_array_get(labels, i)); i++)
		buffer_printf(context, "%s%s=%s", i ? " " : "",
			      json_string_value(json_object_get(label, "name")),
			      json_string_value(json_object_get(label, "value")));
	buffer_append_text(context, "\n");
	return 0;
}

static void each_profile_type_is_one_request_with_valid_labels(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	const enum thread_state states[] = {STATE_WAITING, STATE_BLOCKED};
	for (size_t i = 0; i < COUNT_OF(states); i++)
		build_sample(&raw.model, "A.lock",
			     (struct sample){.weight = 1,
					     .profile = PROFILE_LOCK,
					     .state = (uint8_t)states[i]});
	AUTO_CAPTURE struct capture *capture = build_capture(&raw);
	json_auto_t *tags = json_pack("{ss ss ss ss ss}", "service", "orders", "a-b", "1", "a.b",
				      "2", "__name__", "3", "empty", "");
	AUTO_BUFFER struct buffer lines = {0};
	const struct pyroscope_export export = {capture, tags, .on_request = append_labels,
						.context = &lines};
	struct error err;
	assert_int_equal(pyroscope_encode(&export, &err), 0);
	assert_string_equal(
		buffer_text(&lines),
		"__name__=mutex __delta__=false service_name=orders a_b=1 x__name__=3\n"
		"__name__=block __delta__=false service_name=orders a_b=1 x__name__=3\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		temp_directory_test(transient_failures_are_retried_with_exponential_backoff),
		temp_directory_test(a_final_failure_has_a_next_step_that_fits),
		temp_directory_test(the_url_and_the_credentials_are_not_on_the_command_line),
		temp_directory_test(an_unredacted_capture_is_not_sent),
		temp_directory_test(an_invalid_url_or_credential_is_a_usage_error),
		cmocka_unit_test(each_profile_type_is_one_request_with_valid_labels),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
