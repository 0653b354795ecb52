#include "push/push.h"

#include <sys/wait.h>

#include "core/environment.h"
#include "core/span.h"
#include "core/spawn.h"
#include "core/text.h"
#include "push/curl.h"

#define ENDPOINT "/push.v1.PusherService/Push"
#define TOKEN "JDIAG_PUSH_TOKEN"
#define USER "JDIAG_PUSH_USER"
#define PASSWORD "JDIAG_PUSH_PASSWORD"
#define NEXT_CREDENTIALS "set " TOKEN ", or " USER " and " PASSWORD
#define TRIES 6
#define FIRST_REST_NS (500 * NS_PER_MS)
#define SETTING_MAX_BYTES 8192

static int check_setting(const char *name, const char *value, struct error *err)
{
	if (value && (!text_is_printable(value) || strlen(value) > SETTING_MAX_BYTES))
		return error_set(err, ERROR_USAGE, "look for a line end in it",
				 "%s has a control character, or more than %d bytes", name,
				 SETTING_MAX_BYTES);
	return 0;
}

int push_client_check(const struct options *options, struct error *err)
{
	struct span rest = span_of(options->url ? options->url : "");
	if ((!span_take(&rest, "http://") && !span_take(&rest, "https://")) || span_is_empty(rest))
		return error_set(err, ERROR_USAGE,
				 "give one such as http://pyroscope:4040; there is no default",
				 "%s needs the server's address",
				 options_have(options, "push") ? "--push" : "--url");
	if (strpbrk(rest.at, "@?#"))
		return error_set(err, ERROR_USAGE,
				 "others can see a command line; " NEXT_CREDENTIALS,
				 "the address may hold no credentials and no query");
	if (!environment_get(USER) != !environment_get(PASSWORD) ||
	    (environment_get(USER) && environment_get(TOKEN)))
		return error_set(err, ERROR_USAGE, NEXT_CREDENTIALS,
				 "the credentials are half given, or given twice");
	const char *const variables[] = {TOKEN, USER, PASSWORD};
	for (size_t i = 0; i < COUNT_OF(variables); i++)
		if (check_setting(variables[i], environment_get(variables[i]), err) < 0)
			return -1;
	pid_t child;
	const char *const words[] = {"curl", "-q", "--version", NULL};
	if (check_setting("the address", options->url, err) < 0 ||
	    check_setting("--tenant", options->tenant, err) < 0 ||
	    spawn_program(&(struct spawn_config){words, .fds = {-1, -1, -1, -1}}, &child, err) < 0)
		return -1;
	TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	return 0;
}

static bool is_worth_repeating(const struct curl_reply *reply)
{
	return reply->is_passing || reply->status == 408 || reply->status == 429 ||
	       reply->status >= 500;
}

static int explain(const struct curl_reply *reply, bool is_old, struct error *err)
{
	if (!reply->status)
		return error_set(err, ERROR_SYSTEM,
				 "check the address; for a CA of your own, set CURL_CA_BUNDLE",
				 "the server was not reached: %s", reply->text);
	enum error_code code = ERROR_SYSTEM;
	const char *next = "check the address: it is the server's own, with no path of the API";
	if (reply->status == 401 || reply->status == 403) {
		next = NEXT_CREDENTIALS "; a server with tenants needs --tenant";
	} else if (is_worth_repeating(reply)) {
		next = "it was tried several times; the artifact is still there, to be sent later";
	} else if (reply->status == 400 || reply->status == 413 || reply->status == 422) {
		code = ERROR_LIMIT;
		next = is_old ? "by default it takes nothing older than an hour: add --restamp, or "
				"--since 1h"
			      : "its limits, or its proxy's, may be lower than Pyroscope's "
				"defaults";
	}
	return error_set(err, code, next, "the server answered %d%s%s", reply->status,
			 *reply->text ? ": " : "", reply->text);
}

int push_client_post(struct invocation *call, const struct buffer *json, bool is_old,
		     struct error *err)
{
	struct span base = span_of(call->options->url);
	while (span_take_last(&base, "/") || span_take_last(&base, ENDPOINT))
		continue;
	AUTO_BUFFER struct buffer url = {0};
	buffer_printf(&url, "%.*s" ENDPOINT, (int)span_length(base), base.at);
	const struct curl_request request = {buffer_text(&url),	    environment_get(TOKEN),
					     environment_get(USER), environment_get(PASSWORD),
					     call->options->tenant, json};
	for (unsigned tried = 1;; tried++) {
		struct curl_reply reply;
		if (curl_post(&request, &reply, err) < 0)
			return -1;
		if (reply.status / 100 == 2)
			return 0;
		if (!is_worth_repeating(&reply) || tried == TRIES)
			return explain(&reply, is_old, err);

		/* With jitter, so that a fleet does not come back all at once. */
		int64_t rest_ns = FIRST_REST_NS << (tried - 1);
		rest_ns += clock_jitter_ns(clock_monotonic_ns(), rest_ns / 2);
		console_progress(call->console, "The server is not ready; trying again");
		usleep((unsigned)(rest_ns / NS_PER_US));
		console_end_progress(call->console);
	}
}
