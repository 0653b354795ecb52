#include "retention/delete.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "retention/lock.h"

static int unlink_if_unchanged(int directory_fd, const char *name, const struct stat *checked,
			       struct error *err)
{
	struct stat now;
	if (fstatat(directory_fd, name, &now, AT_SYMLINK_NOFOLLOW) < 0 ||
	    now.st_dev != checked->st_dev || now.st_ino != checked->st_ino)
		return error_set(err, ERROR_BUSY, "run the command again",
				 "the file was replaced while jdiag was checking it");
	if (unlinkat(directory_fd, name, 0) < 0)
		return error_from_errno(err, "run jdiag as the file's owner", "cannot delete");
	return 0;
}

int artifact_delete(struct audit_log *audit, int directory_fd, const char *name, int fd,
		    struct artifact_info *info, const char *why, struct error *err)
{
	/* Another process may have held or deleted the file. With the lock, none can any more. */
	struct stat checked;
	if (lock_take(fd, err) < 0)
		return -1;
	if (fstat(fd, &checked) < 0)
		return error_from_errno(err, NULL, "cannot read its status");
	if (!checked.st_nlink)
		return DELETE_ALREADY_GONE;
	hold_read(directory_fd, name, &info->label, &info->hold);
	if (info->hold.state != HOLD_NONE)
		return DELETE_HELD;

	audit_log_set_artifact(audit, &info->label, info->sha256);
	if (faccessat(directory_fd, ".", W_OK, AT_EACCESS) < 0 &&
	    (errno == EACCES || errno == EROFS))
		return error_from_errno(err, "run jdiag as the directory's owner", "cannot delete");
	const struct audit_event event = {"delete", why, .label = &info->label,
					  .sha256 = info->sha256};
	if (audit_log_add(audit, &event, err) < 0)
		return -1;
	if (unlink_if_unchanged(directory_fd, name, &checked, err) < 0) {
		audit_log_add_failure(audit, err);
		return -1;
	}
	return DELETE_DONE;
}
