/* jdiag hold: keeps artifacts past their date, or lets them go again. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "artifact/custody/lock.h"
#include "cli/commands.h"
#include "cli/custody/labelled.h"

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

static int read_label(int fd, struct labelled *found, struct error *err)
{
	AUTO_INPUT_FILE struct input_file file = {0};
	if (input_file_read_fd(&file, fd, 1U << FAMILY_ARTIFACT, err) < 0)
		return -1;
	if (!file.is_read && file.kind.family != FAMILY_SEALED_HEAP)
		return error_set(err, ERROR_UNSUPPORTED, "prune deletes only artifacts",
				 "not a jdiag artifact: it seems to be %s", file.kind.name);
	return labelled_read(&file, found, err);
}

static int place(struct call *call, const char *path, const struct labelled *found,
		 struct error *err)
{
	if (found->hold.state == HOLD_DOUBTFUL)
		return error_set(err, ERROR_BUSY, "look at it, and remove it with --release",
				 "its " HOLD_SUFFIX
				 " file cannot be read, or is another artifact's");
	struct trail *trail = &call->trail;
	const struct deed deed = {"hold", .label = &found->label, .sha256 = found->sha256};
	if (trail_add(trail, &deed, err) < 0)
		return -1;
	if (found->hold.state == HOLD_PLACED)
		return 0;
	char uid[32];
	snprintf(uid, sizeof uid, "uid %u", getuid());
	const char *by = *trail->user ? trail->user : uid;
	return hold_place(path, &found->label, found->sha256,
			  trail->claimant.length ? buffer_text(&trail->claimant) : by,
			  buffer_text(&trail->reason), err);
}

static int release(struct call *call, const char *path, const struct labelled *found,
		   struct error *err)
{
	if (found->hold.state == HOLD_NONE)
		return 0;
	const struct deed deed = {"release", .label = &found->label, .sha256 = found->sha256};
	return trail_add(&call->trail, &deed, err) < 0 ? -1 : hold_release(path, err);
}

static void tell(const struct call *call, const char *path, const struct labelled *found)
{
	char date[CLOCK_TEXT_BYTES];
	clock_format_utc(found->label.expires_unix_ns, date);
	if (call->options->release)
		diagnostics_notice(&call->console->diag, "%s %s; it %s on %s", path,
				   found->hold.state == HOLD_NONE ? "was not held" : "is released",
				   found->is_expired ? "expired" : "expires", date);
	else if (found->hold.state == HOLD_PLACED)
		diagnostics_notice(&call->console->diag, "%s is held already, since %s: %s", path,
				   found->hold.since, found->hold.reason);
	else
		diagnostics_notice(&call->console->diag,
				   "%s is held until it is released. Keep its " HOLD_SUFFIX
				   " file beside it.",
				   path);
}

static int hold_file(struct call *call, const char *path, struct error *err)
{
	char real[PATH_MAX];
	if (!realpath(path, real))
		return error_from_errno(err, "a hold needs the name of an artifact's file",
					"cannot open");
	AUTO_FD int fd = -1;
	struct labelled found = {0};
	if (open_locked(real, &fd, err) < 0 || read_label(fd, &found, err) < 0)
		return -1;
	hold_read(AT_FDCWD, real, &found.label, &found.hold);
	trail_turn_to(&call->trail, &found.label, found.sha256);
	if ((call->options->release ? release : place)(call, real, &found, err) < 0)
		return -1;
	tell(call, path, &found);
	return 0;
}

int hold_run(struct call *call, struct error *err)
{
	const struct options *options = call->options;
	if (!options->release && options_is_blank(options->reason))
		return error_set(err, ERROR_USAGE, "add --reason TEXT; or --release, to end a hold",
				 "a hold needs a reason");
	size_t failures = 0;
	for (size_t i = 0; i < options->operands.count; i++) {
		const char *path = options->operands.words[i];
		trail_settle(&call->trail);
		if (hold_file(call, path, err) == 0)
			continue;
		if (err->code == ERROR_REFUSED)
			return -1;
		error_prefix(err, "%s", path);
		console_error(call->console, err);
		trail_conclude(&call->trail, err);
		failures++;
	}
	if (failures == options->operands.count)
		return STATUS_FAILED;
	return failures ? STATUS_PARTIAL : STATUS_DONE;
}
