#include "retention/prune.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "artifact/envelope.h"
#include "retention/delete.h"
#include "retention/expiry.h"

#define GIVEN_NAME "jdiag-+([0-9])T+([0-9])Z-+([0-9a-f])?(-part+([0-9])).@(tar|hprof.gz)?(.age)"
#define HEAD_BYTES (64 * 1024)

static int has_given_name(const struct dirent *entry)
{
	return fnmatch(GIVEN_NAME, entry->d_name, FNM_EXTMATCH) == 0;
}

/* Judging a file means reading all of it, and a heap dump is large. So its header is asked first.
 */
static bool is_surely_kept(int folder, const char *name, int fd, off_t size)
{
	char start[HEAD_BYTES];
	ssize_t count = pread(fd, start, sizeof start, 0);
	if (count <= 0 || count > size)
		return true;
	AUTO_BUFFER struct buffer head = {0};
	buffer_append(&head, start, (size_t)count);
	struct retention_label label;
	struct error ignored = {0};
	if (envelope_inspect(&head, (uint64_t)(size - count), &label, &ignored, &ignored) < 0)
		return false;
	struct hold hold;
	hold_read(folder, name, &label, &hold);
	return !retention_label_is_expired(&label, clock_unix_ns()) || hold.state != HOLD_NONE;
}

/* Returns whether the file had to be judged. */
static bool visit(struct invocation *invocation, int folder, const char *name)
{
	AUTO_FD int fd =
		openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
	    status.st_uid != geteuid() || is_surely_kept(folder, name, fd, status.st_size))
		return false;
	struct artifact_info found;
	struct error err;
	if (expiry_check(folder, name, fd, &(struct age_keyring){0}, &found, &err) != PRUNE_EXPIRED)
		return true;
	int done = artifact_delete(&invocation->audit, folder, name, fd, &found, NULL, &err);
	char date[CLOCK_TEXT_BYTES];
	if (done < 0)
		diagnostics_warn(&invocation->console->diag, err.next, "%s has expired: %s", name,
				 err.message);
	else if (done == DELETE_DONE)
		diagnostics_notice(&invocation->console->diag, "Deleted %s, which expired %s", name,
				   clock_format_utc(found.label.expires_unix_ns, date));
	return true;
}

void autoprune_folder(struct invocation *invocation, int folder, const char *spared)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandirat(folder, ".", &entries, has_given_name, alphasort), judged = 0;
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		if (judged < AUTOPRUNE_MAX_FILES && strcmp(name, spared) != 0)
			judged += visit(invocation, folder, name);
		free(entries[i]);
	}
}
