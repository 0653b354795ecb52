#include "retention/set_hold.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "retention/lock.h"

/* Deleting takes the same lock, so a file ends up either held or deleted, never both. */
static int open_locked(const char *path, int *fd, struct error *err)
{
	struct stat status;
	*fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (*fd < 0)
		return error_from_errno(err, "check the file's permissions", "cannot open");
	if (lock_take(*fd, err) < 0)
		return -1;
	if (fstat(*fd, &status) < 0 || !S_ISREG(status.st_mode))
		return error_set(err, ERROR_UNSUPPORTED, "name the artifact's own file",
				 "not a regular file");
	return status.st_nlink ? 0 : error_set(err, ERROR_GONE, NULL, "it has just been deleted");
}

static int read_label(int fd, struct artifact_info *info, struct error *err)
{
	AUTO_INPUT_FILE struct input_file file = {0};
	if (input_file_open_fd(&file, fd, err) < 0)
		return -1;
	if (!file_format_is_retained(file.type.format))
		return error_set(err, ERROR_UNSUPPORTED,
				 "only artifacts need a hold: jdiag deletes no other files",
				 "not a jdiag artifact: it seems to be %s", file.type.name);
	return artifact_inspect(&file, info, err);
}

static int place(struct audit_log *audit, const char *path, const struct artifact_info *info,
		 struct error *err)
{
	if (info->hold.state == HOLD_INVALID)
		return error_set(err, ERROR_BUSY, "check that file, and remove it with --release",
				 HOLD_INVALID_TEXT);
	const struct audit_event event = {"hold", .label = &info->label, .sha256 = info->sha256};
	if (audit_log_add(audit, &event, err) < 0)
		return -1;
	if (info->hold.state == HOLD_PLACED)
		return 0;
	char uid[32];
	snprintf(uid, sizeof uid, "uid %u", getuid());
	const char *by = *audit->user ? audit->user : uid;
	return hold_place(path, &info->label, info->sha256,
			  audit->operator_name.length ? buffer_text(&audit->operator_name) : by,
			  buffer_text(&audit->reason), err);
}

static int release(struct audit_log *audit, const char *path, const struct artifact_info *info,
		   struct error *err)
{
	if (info->hold.state == HOLD_NONE)
		return 0;
	const struct audit_event event = {"release", .label = &info->label, .sha256 = info->sha256};
	return audit_log_add(audit, &event, err) < 0 ? -1 : hold_release(path, err);
}

int artifact_set_hold(struct audit_log *audit, const char *path, bool is_held,
		      struct artifact_info *before, struct error *err)
{
	char real[PATH_MAX];
	if (!realpath(path, real))
		return error_from_errno(err, "a hold needs the name of an artifact's file",
					"cannot open");
	AUTO_FD int fd = -1;
	if (open_locked(real, &fd, err) < 0 || read_label(fd, before, err) < 0)
		return -1;
	hold_read(AT_FDCWD, real, &before->label, &before->hold);
	audit_log_set_artifact(audit, &before->label, before->sha256);
	return (is_held ? place : release)(audit, real, before, err);
}
