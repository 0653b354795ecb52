/* jdiag hold: keeps artifacts past their date, or lets them go again. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "cli/commands.h"
#include "retention/inspect.h"
#include "retention/lock.h"

/* With the lock that prune takes too, so that a file is either held or gone. */
static int open_locked(const char *path, int *fd, struct error *err)
{
	struct stat status;
	*fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (*fd < 0)
		return error_from_errno(err, "check your right to read it", "cannot open");
	if (lock_take(*fd, err) < 0)
		return -1;
	if (fstat(*fd, &status) < 0 || !S_ISREG(status.st_mode))
		return error_set(err, ERROR_UNSUPPORTED, "name the artifact's own file",
				 "not a regular file");
	return status.st_nlink ? 0 : error_set(err, ERROR_GONE, NULL, "it has just been deleted");
}

static int read_label(int fd, struct artifact_info *found, struct error *err)
{
	AUTO_INPUT_FILE struct input_file file = {0};
	if (input_file_read_fd(&file, fd, 1U << FILE_ARTIFACT, err) < 0)
		return -1;
	if (!file.is_read && file.type.format != FILE_ENCRYPTED_HEAP_DUMP)
		return error_set(err, ERROR_UNSUPPORTED, "prune deletes only artifacts",
				 "not a jdiag artifact: it seems to be %s", file.type.name);
	return artifact_inspect(&file, found, err);
}

static int place(struct invocation *invocation, const char *path, const struct artifact_info *found,
		 struct error *err)
{
	if (found->hold.state == HOLD_INVALID)
		return error_set(err, ERROR_BUSY, "look at it, and remove it with --release",
				 "its " HOLD_SUFFIX
				 " file cannot be read, or is another artifact's");
	struct audit_log *audit = &invocation->audit;
	const struct audit_event event = {"hold", .label = &found->label, .sha256 = found->sha256};
	if (audit_log_add(audit, &event, err) < 0)
		return -1;
	if (found->hold.state == HOLD_PLACED)
		return 0;
	char uid[32];
	snprintf(uid, sizeof uid, "uid %u", getuid());
	const char *by = *audit->user ? audit->user : uid;
	return hold_place(path, &found->label, found->sha256,
			  audit->claimant.length ? buffer_text(&audit->claimant) : by,
			  buffer_text(&audit->reason), err);
}

static int release(struct invocation *invocation, const char *path,
		   const struct artifact_info *found, struct error *err)
{
	if (found->hold.state == HOLD_NONE)
		return 0;
	const struct audit_event event = {"release", .label = &found->label,
					  .sha256 = found->sha256};
	return audit_log_add(&invocation->audit, &event, err) < 0 ? -1 : hold_release(path, err);
}

static void tell(const struct invocation *invocation, const char *path,
		 const struct artifact_info *found)
{
	char date[CLOCK_TEXT_BYTES];
	clock_format_utc(found->label.expires_unix_ns, date);
	if (invocation->options->release)
		diagnostics_notice(&invocation->console->diag, "%s %s; it %s on %s", path,
				   found->hold.state == HOLD_NONE ? "was not held" : "is released",
				   found->is_expired ? "expired" : "expires", date);
	else if (found->hold.state == HOLD_PLACED)
		diagnostics_notice(&invocation->console->diag, "%s is held already, since %s: %s",
				   path, found->hold.since, found->hold.reason);
	else
		diagnostics_notice(&invocation->console->diag,
				   "%s is held until it is released. Keep its " HOLD_SUFFIX
				   " file beside it.",
				   path);
}

static int hold_file(struct invocation *invocation, const char *path, struct error *err)
{
	char real[PATH_MAX];
	if (!realpath(path, real))
		return error_from_errno(err, "a hold needs the name of an artifact's file",
					"cannot open");
	AUTO_FD int fd = -1;
	struct artifact_info found = {0};
	if (open_locked(real, &fd, err) < 0 || read_label(fd, &found, err) < 0)
		return -1;
	hold_read(AT_FDCWD, real, &found.label, &found.hold);
	audit_log_set_artifact(&invocation->audit, &found.label, found.sha256);
	if ((invocation->options->release ? release : place)(invocation, real, &found, err) < 0)
		return -1;
	tell(invocation, path, &found);
	return 0;
}

int hold_run(struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	if (!options->release && text_is_blank(options->reason))
		return error_set(err, ERROR_USAGE, "add --reason TEXT; or --release, to end a hold",
				 "a hold needs a reason");
	size_t failures = 0;
	for (size_t i = 0; i < options->operands.count; i++) {
		const char *path = options->operands.words[i];
		audit_log_end_action(&invocation->audit);
		if (hold_file(invocation, path, err) == 0)
			continue;
		if (err->code == ERROR_REFUSED)
			return -1;
		error_prefix(err, "%s", path);
		console_error(invocation->console, err);
		audit_log_add_failure(&invocation->audit, err);
		failures++;
	}
	if (failures == options->operands.count)
		return STATUS_FAILED;
	return failures ? STATUS_PARTIAL : STATUS_DONE;
}
