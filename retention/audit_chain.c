#include "retention/audit_chain.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <syslog.h>

#include "core/encoding.h"
#include "core/json.h"
#include "retention/lock.h"

#define HASH_DIGITS (DIGEST_TEXT_BYTES - 1)
#define HASH_MEMBER ",\"hash\":\""
#define TAIL_BYTES (sizeof HASH_MEMBER - 1 + HASH_DIGITS + sizeof "\"}" - 1)
#define NO_HASH "0000000000000000000000000000000000000000000000000000000000000000"
#define SYSLOG_TIMEOUT_SECONDS 2
#define READ_BYTES ((size_t)64 * 1024)

static const char *hash_of(const struct audit_link *link)
{
	return *link->hash ? link->hash : NO_HASH;
}

void audit_append_line(const json_t *entry, struct audit_link *link, struct buffer *out)
{
	size_t start = out->length;
	json_append(out, entry, JSON_COMPACT);
	if (out->failure)
		return;
	buffer_truncate(out, out->length - strlen("}"));
	buffer_printf(out, ",\"prev\":\"%s\"", hash_of(link));
	digest_of(buffer_text(out) + start, out->length - start, link->hash);
	buffer_printf(out, HASH_MEMBER "%s\"}\n", link->hash);
}

/* The hash at the end of a line. After a line without one, the chain starts again. */
static struct audit_link link_of(struct span line)
{
	struct audit_link link = {0};
	if (span_length(line) < TAIL_BYTES)
		return link;
	struct span tail = {line.end - TAIL_BYTES, line.end};
	if (span_take(&tail, HASH_MEMBER) && span_take_last(&tail, "\"}") &&
	    span_is_alnum_or(tail, ""))
		memcpy(link.hash, tail.at, HASH_DIGITS);
	return link;
}

/* Starts `text` with a newline if the file does not end with one. */
static int find_last_link(int fd, off_t size, struct audit_link *link, struct buffer *text)
{
	char end[4096];
	size_t count = MIN(sizeof end, (size_t)size);
	if (pread(fd, end, count, size - (off_t)count) != (ssize_t)count)
		return -1;
	if (count && end[count - 1] != '\n')
		buffer_append_byte(text, '\n');
	while (count && strchr(" \t\r\n", end[count - 1]) && end[count - 1])
		count--;
	*link = link_of(span_over(end, count));
	return 0;
}

int audit_write_file(const char *path, const json_t *entry, bool must_sync, struct buffer *line,
		     struct error *err)
{
	/* In a shared directory, fs.protected_regular refuses O_CREAT on another user's file. */
	const int flags = O_RDWR | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	AUTO_FD int fd = open(path, flags);
	if (fd < 0 && errno == ENOENT)
		fd = open(path, flags | O_CREAT, 0600);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return error_from_errno(err, NULL, "cannot open %s", path);
	if (!S_ISREG(status.st_mode))
		return error_set(err, ERROR_UNSUPPORTED, NULL, "%s is not a regular file", path);
	if (lock_take(fd, err) < 0)
		return error_prefix(err, "%s", path);

	struct audit_link link;
	AUTO_BUFFER struct buffer text = {0};
	if (fstat(fd, &status) < 0 || find_last_link(fd, status.st_size, &link, &text) < 0)
		return error_from_errno(err, NULL, "cannot read %s", path);
	size_t start = text.length;
	audit_append_line(entry, &link, &text);
	struct fd_sink to = sink_to_fd(fd, path);
	if (buffer_check(&text, err) < 0)
		return -1;
	if (sink_write(&to.sink, text.data, text.length, err) < 0 ||
	    (must_sync && fdatasync(fd) < 0 &&
	     error_from_errno(err, NULL, "cannot write %s", path))) {
		/* This fails on an append-only file; `audit --verify` then reports the line. */
		if (ftruncate(fd, status.st_size) < 0)
			error_prefix(err, "the log may end with a partial line");
		return -1;
	}
	buffer_truncate(line, 0);
	buffer_append(line, text.data + start, text.length - start);
	return 0;
}

static int send_to_syslog(int type, const struct buffer *message)
{
	const struct sockaddr_un address = {AF_UNIX, AUDIT_SYSLOG_SOCKET};
	const struct timeval timeout = {SYSLOG_TIMEOUT_SECONDS, 0};
	size_t count = message->length + (type == SOCK_STREAM); /* a stream needs the final NUL */
	AUTO_FD int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) < 0 ||
	    connect(fd, (const struct sockaddr *)&address, sizeof address) < 0)
		return -1;
	return send(fd, message->data, count, MSG_NOSIGNAL) == (ssize_t)count ? 0 : -1;
}

/* syslog() is not used, because it does not report that no daemon is listening. */
int audit_write_syslog(const struct buffer *line, struct error *err)
{
	AUTO_BUFFER struct buffer message = {0};
	buffer_printf(&message, "<%d>jdiag[%d]: %.*s", LOG_AUTHPRIV | LOG_INFO, getpid(),
		      (int)strcspn(buffer_text(line), "\n"), buffer_text(line));
	if (buffer_check(&message, err) < 0)
		return -1;
	if (send_to_syslog(SOCK_DGRAM, &message) == 0 ||
	    (errno == EPROTOTYPE && send_to_syslog(SOCK_STREAM, &message) == 0))
		return 0;
	return error_from_errno(err, NULL, "cannot write to syslog at " AUDIT_SYSLOG_SOCKET);
}

struct reader {
	struct audit_link link;
	uint64_t number;
	int (*visit)(const struct audit_line *line, void *context, struct error *err);
	void *context;
};

static int read_line(struct reader *reader, struct span text, struct error *err)
{
	if (++reader->number == 1)
		span_take(&text, "\xef\xbb\xbf");
	text = span_trimmed(text);
	if (span_is_empty(text))
		return 0;
	struct audit_link before = reader->link;
	reader->link = link_of(text);
	json_auto_t *entry = json_loadb(text.at, span_length(text), JSON_REJECT_DUPLICATES, NULL);
	const char *previous = json_string_value(json_object_get(entry, "prev"));
	struct audit_line line = {reader->number, AUDIT_INTACT, entry, reader->link.hash};
	char hash[DIGEST_TEXT_BYTES];
	if (!previous || !*line.hash)
		line = (struct audit_line){reader->number, AUDIT_DAMAGED, NULL, ""};
	else if (strcmp(digest_of(text.at, span_length(text) - TAIL_BYTES, hash), line.hash) != 0)
		line.fault = AUDIT_EDITED;
	else if (strcmp(previous, hash_of(&before)) != 0)
		line.fault = AUDIT_UNLINKED;
	return reader->visit(&line, reader->context, err);
}

int audit_read(struct source *in,
	       int (*visit)(const struct audit_line *line, void *context, struct error *err),
	       void *context, struct error *err)
{
	struct reader reader = {.visit = visit, .context = context};
	AUTO_BUFFER struct buffer pending = {0};
	for (bool has_ended = false; !has_ended;) {
		size_t before = pending.length;
		uint8_t *space = buffer_extend(&pending, READ_BYTES);
		ssize_t count = space ? source_fill(in, space, READ_BYTES, err) : -1;
		if (count < 0)
			return space ? -1 : buffer_check(&pending, err);
		buffer_truncate(&pending, before + (size_t)count);
		has_ended = (size_t)count < READ_BYTES;
		if (!reader.number && encoding_is_utf16(pending.data, pending.length))
			return error_set(err, ERROR_UNSUPPORTED,
					 "copy it again as binary, or convert it with iconv",
					 "the log was saved as UTF-16");

		struct span rest = span_over(buffer_text(&pending), pending.length);
		while (has_ended ? !span_is_empty(rest) : span_find(rest, '\n') != NULL)
			if (read_line(&reader, span_take_until(&rest, '\n'), err) < 0)
				return -1;
		if (span_length(rest) > AUDIT_LINE_MAX_BYTES)
			return error_set(err, ERROR_LIMIT, "check that it is the right file",
					 "line %llu is longer than %zu KiB",
					 (unsigned long long)reader.number + 1,
					 AUDIT_LINE_MAX_BYTES >> 10);
		buffer_consume(&pending, pending.length - span_length(rest));
	}
	return 0;
}
