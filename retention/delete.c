#include "retention/delete.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "retention/lock.h"

static int unlink_same(int folder, const char *name, const struct stat *judged, struct error *err)
{
	struct stat now;
	if (fstatat(folder, name, &now, AT_SYMLINK_NOFOLLOW) < 0 || now.st_dev != judged->st_dev ||
	    now.st_ino != judged->st_ino)
		return error_set(err, ERROR_BUSY, "run it again", "it was replaced meanwhile");
	if (unlinkat(folder, name, 0) < 0)
		return error_from_errno(err, "run it as the file's owner", "cannot delete");
	return 0;
}

int artifact_delete(struct audit_log *audit, int folder, const char *name, int fd,
		    struct artifact_info *found, const char *why, struct error *err)
{
	/* A hold may have come meanwhile, or another prune. With the lock, neither can. */
	struct stat judged;
	if (lock_take(fd, err) < 0)
		return -1;
	if (fstat(fd, &judged) < 0)
		return error_from_errno(err, NULL, "cannot look at it");
	if (!judged.st_nlink)
		return DELETE_ALREADY_GONE;
	hold_read(folder, name, &found->label, &found->hold);
	if (found->hold.state != HOLD_NONE)
		return DELETE_HELD;

	audit_log_set_artifact(audit, &found->label, found->sha256);
	if (faccessat(folder, ".", W_OK, AT_EACCESS) < 0 && (errno == EACCES || errno == EROFS))
		return error_from_errno(err, "run it as the folder's owner", "cannot delete");
	const struct audit_event event = {"delete", why, .label = &found->label,
					  .sha256 = found->sha256};
	if (audit_log_add(audit, &event, err) < 0)
		return -1;
	if (unlink_same(folder, name, &judged, err) < 0) {
		audit_log_add_failure(audit, err);
		return -1;
	}
	return DELETE_DONE;
}
