#include "push/curl.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "core/secret.h"
#include "core/sink.h"
#include "core/spawn.h"

#define STATUS_DIGITS 3

/*
 * -q comes first, and keeps ~/.curlrc out. The status follows the body on standard output, since
 * curl can write it elsewhere only from 7.63 on.
 */
static const char *const words[] = {"curl",
				    "-q",
				    "--silent",
				    "--show-error",
				    "--globoff",
				    "--proto",
				    "=http,https",
				    "--max-time",
				    "30",
				    "--max-filesize",
				    "1000000",
				    "--header",
				    "Content-Type: application/json",
				    "--header",
				    "Expect:",
				    "--data-binary",
				    "@/dev/fd/3",
				    "--write-out",
				    "\n%{http_code}",
				    "--config",
				    "-",
				    NULL};

/* Of curl's exit codes: no address, no connection, too slow, and a connection that broke. */
static const int passing_failures[] = {6, 7, 28, 52, 55, 56};

static void append_quoted(struct buffer *out, const char *text)
{
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			buffer_append_byte(out, '\\');
		buffer_append_byte(out, (uint8_t)*text);
	}
}

static void append_setting(struct buffer *out, const char *name, const char *lead,
			   const char *value)
{
	if (!value)
		return;
	buffer_printf(out, "%s = \"", name);
	append_quoted(out, lead);
	append_quoted(out, value);
	buffer_append_text(out, "\"\n");
}

static void append_settings(const struct curl_request *request, struct buffer *out)
{
	AUTO_BUFFER struct buffer user = {0};
	buffer_printf(&user, "%s:", request->user ? request->user : "");
	append_setting(out, "url", "", request->url);
	append_setting(out, "header", "Authorization: Bearer ", request->token);
	append_setting(out, "header", "X-Scope-OrgID: ", request->tenant);
	append_setting(out, "user", buffer_text(&user), request->password);
	buffer_propagate_failure(out, &user);
}

/* It has no name, and is never on a disk. */
static int make_file(const struct buffer *content, int *fd, struct error *err)
{
	if ((*fd = memfd_create("jdiag", MFD_CLOEXEC)) < 0)
		return error_from_errno(err, NULL, "cannot make a file in memory");
	struct fd_sink sink = sink_to_fd(*fd, "a file in memory");
	if (buffer_check(content, err) < 0 ||
	    sink_write(&sink.sink, content->data, content->length, err) < 0)
		return -1;
	lseek(*fd, 0, SEEK_SET);
	return 0;
}

static void read_start(int fd, char text[CURL_REPLY_BYTES])
{
	ssize_t count = pread(fd, text, CURL_REPLY_BYTES - 1, 0);
	text[count > 0 ? count : 0] = 0;
}

static int read_status(int fd)
{
	char digits[STATUS_DIGITS + 1] = "";
	if (lseek(fd, -STATUS_DIGITS, SEEK_END) < 0 || read(fd, digits, STATUS_DIGITS) < 0)
		return 0;
	return (int)strtol(digits, NULL, 10);
}

int curl_post(const struct curl_request *request, struct curl_reply *reply, struct error *err)
{
	AUTO_BUFFER struct buffer settings = secret_buffer();
	append_settings(request, &settings);
	const struct buffer empty = {0};
	AUTO_FD int in = -1, out = -1, messages = -1, body = -1;
	pid_t child;
	if (make_file(&settings, &in, err) < 0 || make_file(&empty, &out, err) < 0 ||
	    make_file(&empty, &messages, err) < 0 || make_file(request->json, &body, err) < 0 ||
	    spawn_program(&(struct spawn_config){words, .fds = {in, out, messages, body}}, &child,
			  err) < 0)
		return -1;
	int status = -1;
	TEMP_FAILURE_RETRY(waitpid(child, &status, 0));

	*reply = (struct curl_reply){.status = status == 0 ? read_status(out) : 0};
	read_start(status == 0 ? out : messages, reply->text);
	reply->text[strcspn(reply->text, "\r\n")] = 0;
	for (size_t i = 0; i < COUNT_OF(passing_failures); i++)
		reply->is_passing |=
			WIFEXITED(status) && WEXITSTATUS(status) == passing_failures[i];
	return 0;
}
