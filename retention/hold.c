#include "retention/hold.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "artifact/output.h"
#include "core/json.h"

#define HOLD_FORMAT 1

struct hold_name {
	char text[PATH_MAX + sizeof HOLD_SUFFIX];
};

static struct hold_name name_for(const char *artifact)
{
	struct hold_name name;
	snprintf(name.text, sizeof name.text, "%s" HOLD_SUFFIX, artifact);
	return name;
}

void hold_parse(const void *bytes, size_t count, const struct retention_label *label,
		struct hold *hold)
{
	struct json_state state = {0};
	json_auto_t *root = json_loadb(bytes, count, 0, NULL);
	bool is_for_artifact = strcmp(json_get_text(&state, root, "id"), label->id) == 0;
	*hold = (struct hold){.state = is_for_artifact ? HOLD_PLACED : HOLD_INVALID};
	snprintf(hold->since, sizeof hold->since, "%s", json_get_text(&state, root, "since"));
	snprintf(hold->by, sizeof hold->by, "%s", json_get_text(&state, root, "by"));
	snprintf(hold->reason, sizeof hold->reason, "%s", json_get_text(&state, root, "reason"));
}

void hold_read(int directory_fd, const char *name, const struct retention_label *label,
	       struct hold *hold)
{
	AUTO_FD int fd = openat(directory_fd, name_for(name).text,
				O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	bool is_absent = fd < 0 && (errno == ENOENT || errno == ENAMETOOLONG);
	*hold = (struct hold){.state = is_absent ? HOLD_NONE : HOLD_INVALID};
	struct stat status;
	AUTO_BUFFER struct buffer text = {0};
	if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
	    buffer_read_all(&text, fd, HOLD_MAX_BYTES, &(struct error){0}) == 0)
		hold_parse(buffer_text(&text), text.length, label, hold);
}

void hold_find(const char *path, const struct retention_label *label, struct hold *hold)
{
	char real[PATH_MAX];
	hold_read(AT_FDCWD, realpath(path, real) ? real : path, label, hold);
}

/* Whoever may read the artifact must be able to see that it is held. */
static void copy_permissions(const char *path, int fd)
{
	struct stat status;
	if (stat(path, &status) < 0)
		return;
	bool has_owner = fchown(fd, status.st_uid, status.st_gid) == 0;
	bool has_group = has_owner || fchown(fd, (uid_t)-1, status.st_gid) == 0;
	fchmod(fd, 0600 | (status.st_mode & (has_group ? 0044 : 0004)));
}

int hold_place(const char *path, const struct retention_label *label, const char *sha256,
	       const char *by, const char *reason, struct error *err)
{
	char now[CLOCK_TEXT_BYTES];
	struct json_state state = {0};
	json_auto_t *root = json_object();
	json_put_number(&state, root, "format", HOLD_FORMAT);
	json_put_text(&state, root, "id", label->id);
	json_put_text(&state, root, "sha256", sha256);
	json_put_text(&state, root, "since", clock_format_utc(clock_unix_ns(), now));
	json_put_text(&state, root, "by", by);
	json_put_text(&state, root, "reason", reason);
	AUTO_BUFFER struct buffer text = {0};
	json_append(&text, root, JSON_INDENT(2));
	buffer_append_byte(&text, '\n');
	if (state.no_memory)
		return error_no_memory(err);

	AUTO_OUTPUT struct output output = {0};
	if (output_prepare(&output, name_for(path).text, err) < 0 ||
	    output_begin(&output, "", err) < 0 || sink_drain(&output.sink.sink, &text, err) < 0)
		return error_set_next(err, "a hold is a file beside the artifact: move the "
					   "artifact to a directory that you can write to");
	copy_permissions(path, output.sink.fd);
	return output_commit(&output, err);
}

int hold_release(const char *path, struct error *err)
{
	struct hold_name name = name_for(path);
	if (unlink(name.text) < 0)
		return error_from_errno(err, "check that you can write to its directory",
					"cannot remove %s", name.text);
	return 0;
}
