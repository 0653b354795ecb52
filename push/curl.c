#include "push/curl.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "core/secret.h"
#include "core/sink.h"
#include "core/spawn.h"

#define STATUS_DIGITS 3

/*
 * -q disables ~/.curlrc, and must be the first argument. The HTTP status follows the body on
 * standard output, because curl before 7.63 cannot write it anywhere else.
 */
static const char *const post_argv[] = {"curl",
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

/* Host not resolved, connection failed, timeout, empty reply, send error and receive error. */
static const int transient_exit_codes[] = {6, 7, 28, 52, 55, 56};

/* For a quoted value in curl's config file. */
static void append_escaped(struct buffer *out, const char *text)
{
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			buffer_append_byte(out, '\\');
		buffer_append_byte(out, (uint8_t)*text);
	}
}

static void append_setting(struct buffer *out, const char *name, const char *prefix,
			   const char *value)
{
	if (!value)
		return;
	buffer_printf(out, "%s = \"", name);
	append_escaped(out, prefix);
	append_escaped(out, value);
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

/* A memfd, so that credentials and profiles never reach a disk. */
static int create_memory_file(const struct buffer *content, int *fd, struct error *err)
{
	if ((*fd = memfd_create("jdiag", MFD_CLOEXEC)) < 0)
		return error_from_errno(err, NULL, "cannot create an in-memory file");
	struct fd_sink sink = sink_to_fd(*fd, "an in-memory file");
	if (buffer_check(content, err) < 0 ||
	    sink_write(&sink.sink, content->data, content->length, err) < 0)
		return -1;
	lseek(*fd, 0, SEEK_SET);
	return 0;
}

static void read_head(int fd, char text[CURL_REPLY_BYTES])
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

/* Sets the wait status. */
static int run(const struct spawn_config *config, int *status, struct error *err)
{
	pid_t child;
	if (spawn_program(config, &child, err) < 0)
		return -1;
	*status = -1;
	TEMP_FAILURE_RETRY(waitpid(child, status, 0));
	return 0;
}

int curl_check_installed(struct error *err)
{
	const char *const argv[] = {"curl", "-q", "--version", NULL};
	int status;
	return run(&(struct spawn_config){argv, .fds = {-1, -1, -1, -1}}, &status, err);
}

int curl_post(const struct curl_request *request, struct curl_reply *reply, struct error *err)
{
	AUTO_BUFFER struct buffer settings = secret_buffer();
	append_settings(request, &settings);
	const struct buffer empty = {0};
	AUTO_FD int in = -1, out = -1, errors = -1, body = -1;
	int status;
	if (create_memory_file(&settings, &in, err) < 0 ||
	    create_memory_file(&empty, &out, err) < 0 ||
	    create_memory_file(&empty, &errors, err) < 0 ||
	    create_memory_file(request->json, &body, err) < 0 ||
	    run(&(struct spawn_config){post_argv, .fds = {in, out, errors, body}}, &status, err) <
		    0)
		return -1;

	*reply = (struct curl_reply){.status = status == 0 ? read_status(out) : 0};
	read_head(status == 0 ? out : errors, reply->text);
	reply->text[strcspn(reply->text, "\r\n")] = 0;
	for (size_t i = 0; i < COUNT_OF(transient_exit_codes); i++)
		reply->is_transient |=
			WIFEXITED(status) && WEXITSTATUS(status) == transient_exit_codes[i];
	return 0;
}
