#include "push/push.h"

#include <sys/param.h>

#include "core/clock.h"
#include "core/environment.h"
#include "core/span.h"
#include "core/text.h"
#include "push/curl.h"
#include "push/pyroscope.h"

#define TOKEN "JDIAG_PUSH_TOKEN"
#define USER "JDIAG_PUSH_USER"
#define PASSWORD "JDIAG_PUSH_PASSWORD"
#define NEXT_CREDENTIALS "set either " TOKEN ", or both " USER " and " PASSWORD
#define MAX_ATTEMPTS 6
#define FIRST_BACKOFF_NS (500 * NS_PER_MS)
#define SETTING_MAX_BYTES 8192

/* The state of one push_capture. */
struct upload {
	const struct push_config *config;
	const char *url; /* with the API's path */
	int64_t started_unix_ns;
	int requests;
};

/* A newline would start another setting in curl's config file. */
static int check_setting(const char *name, const char *value, struct error *err)
{
	if (value && (!text_is_printable(value) || strlen(value) > SETTING_MAX_BYTES))
		return error_set(err, ERROR_USAGE, "check that it does not end with a newline",
				 "%s contains a control character, or is longer than %d bytes",
				 name, SETTING_MAX_BYTES);
	return 0;
}

static int check_url(const struct push_config *config, struct error *err)
{
	struct span rest = span_of(config->url ? config->url : "");
	if ((!span_take(&rest, "http://") && !span_take(&rest, "https://")) || span_is_empty(rest))
		return error_set(
			err, ERROR_USAGE, "for example: http://pyroscope:4040; there is no default",
			"%s needs the server's URL, with http:// or https://", config->url_option);
	if (strpbrk(rest.at, "@?#"))
		return error_set(err, ERROR_USAGE,
				 "other users can see a command line; " NEXT_CREDENTIALS,
				 "the URL must not contain credentials, a query or a fragment");
	return check_setting("the URL", config->url, err);
}

static int check_credentials(struct error *err)
{
	const char *token = environment_get(TOKEN), *user = environment_get(USER),
		   *password = environment_get(PASSWORD);
	if (!user != !password)
		return error_set(err, ERROR_USAGE, NEXT_CREDENTIALS, "%s is set, but %s is not",
				 user ? USER : PASSWORD, user ? PASSWORD : USER);
	if (user && token)
		return error_set(err, ERROR_USAGE, NEXT_CREDENTIALS,
				 TOKEN " and " USER " are both set");
	if (check_setting(TOKEN, token, err) < 0 || check_setting(USER, user, err) < 0)
		return -1;
	return check_setting(PASSWORD, password, err);
}

int push_check_config(const struct push_config *config, struct error *err)
{
	if (check_url(config, err) < 0 || check_credentials(err) < 0 ||
	    check_setting("--tenant", config->tenant, err) < 0)
		return -1;
	return curl_check_installed(err);
}

static bool is_retryable(const struct curl_reply *reply)
{
	return reply->is_transient || reply->status == 408 || reply->status == 429 ||
	       reply->status >= 500;
}

static int fail_with_reply(const struct upload *upload, const struct curl_reply *reply,
			   struct error *err)
{
	if (!reply->status)
		return error_set(
			err, ERROR_SYSTEM,
			"check the URL; if the server uses a private CA, set CURL_CA_BUNDLE",
			"cannot reach the server: %s", reply->text);
	enum error_code code = ERROR_SYSTEM;
	const char *next = "check the URL: it must be the server's base URL, without an API path";
	if (reply->status == 401 || reply->status == 403) {
		next = NEXT_CREDENTIALS "; a multi-tenant server also needs --tenant";
	} else if (is_retryable(reply)) {
		next = "all retries failed; the artifact is kept, so you can push it again later";
	} else if (reply->status == 400 || reply->status == 413 || reply->status == 422) {
		code = ERROR_LIMIT;
		next = clock_unix_ns() - upload->started_unix_ns > PYROSCOPE_MAX_AGE_NS
			       ? "by default, Pyroscope rejects profiles older than an hour; add "
				 "--restamp, or --since 1h"
			       : "check whether the server, or a proxy in front of it, has lower "
				 "limits than Pyroscope's defaults";
	}
	return error_set(err, code, next, "the server answered %d%s%s", reply->status,
			 *reply->text ? ": " : "", reply->text);
}

/* The jitter keeps many clients from retrying at the same moment. */
static void back_off(const struct push_config *config, unsigned attempt)
{
	int64_t delay_ns = FIRST_BACKOFF_NS << (attempt - 1);
	delay_ns += clock_jitter_ns(clock_monotonic_ns(), delay_ns / 2);
	if (config->wait_before_retry)
		config->wait_before_retry(config->context, delay_ns);
	else
		usleep((unsigned)(delay_ns / NS_PER_US));
}

static int post_with_retries(void *context, const struct buffer *body, struct error *err)
{
	struct upload *upload = context;
	const struct curl_request request = {
		.url = upload->url,
		.json = body,
		.token = environment_get(TOKEN),
		.user = environment_get(USER),
		.password = environment_get(PASSWORD),
		.tenant = upload->config->tenant,
	};
	upload->requests++;
	for (unsigned attempt = 1;; attempt++) {
		struct curl_reply reply;
		if (curl_post(&request, &reply, err) < 0)
			return -1;
		if (reply.status / 100 == 2)
			return 0;
		if (!is_retryable(&reply) || attempt == MAX_ATTEMPTS)
			return fail_with_reply(upload, &reply, err);
		back_off(upload->config, attempt);
	}
}

/* Accepts a URL that already ends with the API's path, or with slashes. */
static void append_endpoint(struct buffer *out, const char *url)
{
	struct span base = span_of(url);
	while (span_take_last(&base, "/") || span_take_last(&base, PYROSCOPE_PUSH_PATH))
		continue;
	buffer_printf(out, "%.*s" PYROSCOPE_PUSH_PATH, (int)span_length(base), base.at);
}

int push_capture(const struct push_config *config, const struct capture *capture,
		 const json_t *tags, struct error *err)
{
	if (!capture_redaction(capture)->applied)
		return error_set(err, ERROR_USAGE, "use a policy that redacts",
				 "unredacted profiles cannot be pushed");
	AUTO_BUFFER struct buffer url = {0};
	append_endpoint(&url, config->url);
	if (buffer_check(&url, err) < 0)
		return -1;

	const struct model *model = capture_model(capture);
	struct upload upload = {config, buffer_text(&url),
				.started_unix_ns = model->started_unix_ns};
	if (config->restamp)
		upload.started_unix_ns =
			clock_unix_ns() - MIN(model->duration_ns, PYROSCOPE_MAX_AGE_NS / 2);
	const struct pyroscope_export export = {
		.capture = capture,
		.tags = tags,
		.service = config->service,
		.started_unix_ns = upload.started_unix_ns,
		.on_request = post_with_retries,
		.context = &upload,
	};
	return pyroscope_encode(&export, err) < 0 ? -1 : upload.requests;
}
