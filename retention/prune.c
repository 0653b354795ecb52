#include "retention/prune.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "artifact/envelope.h"
#include "core/directory.h"
#include "core/text.h"
#include "retention/delete.h"

#define GENERATED_NAME "jdiag-+([0-9])T+([0-9])Z-+([0-9a-f])?(-part+([0-9])).@(tar|hprof.gz)?(.age)"
#define HEADER_BYTES (64 * 1024)
#define OPEN_FLAGS (O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

struct traversal {
	const struct prune_config *config;
	struct prune_counts *counts;
};

/* A directory entry. `path` is for messages. */
struct entry {
	int parent_fd;
	const char *name;
	const char *path;
	unsigned depth;
};

static int prune_file(const struct traversal *traversal, const struct entry *entry,
		      struct error *err)
{
	const struct prune_config *config = traversal->config;
	AUTO_FD int fd = openat(entry->parent_fd, entry->name, OPEN_FLAGS);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return errno == ENOENT ? 0
				       : error_from_errno(err, "run jdiag as the file's owner",
							  "cannot open");
	struct artifact_info info;
	int state = S_ISREG(status.st_mode) ? expiry_check(entry->parent_fd, entry->name, fd,
							   config->identities, &info, err)
					    : PRUNE_UNRELATED;
	if (state < 0)
		return -1;
	if (state == PRUNE_DAMAGED)
		diagnostics_warn(config->diag, NULL, "skipped %s: %s", entry->path, err->message);
	if (state == PRUNE_EXPIRED && config->deletes) {
		int result = artifact_delete(config->audit, entry->parent_fd, entry->name, fd,
					     &info, NULL, err);
		if (result < 0 || result == DELETE_ALREADY_GONE)
			return result < 0 ? -1 : 0;
		state = result == DELETE_HELD ? PRUNE_HELD : state;
	}
	traversal->counts->files[state]++;
	if (state == PRUNE_EXPIRED)
		config->on_expired(config->context, entry->path, &info);
	return 0;
}

/* Reports a failure and returns 0, unless it is a refusal. */
static int finish_entry(const struct traversal *traversal, const char *path, int result,
			struct error *err)
{
	const struct prune_config *config = traversal->config;
	if (result == 0 || err->code == ERROR_REFUSED) {
		audit_log_end_action(config->audit);
		return result;
	}
	audit_log_add_failure(config->audit, err);
	error_prefix(err, "%s", path);
	config->on_error(config->context, err);
	traversal->counts->errors++;
	return 0;
}

static int prune_entries(const struct traversal *traversal, const struct entry *parent,
			 struct error *err);

/* These two call each other at most PRUNE_MAX_DEPTH deep. */
// NOLINTNEXTLINE(misc-no-recursion)
static int prune_entry(const struct traversal *traversal, const struct entry *entry,
		       struct error *err)
{
	struct stat status;
	if (fstatat(entry->parent_fd, entry->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : error_from_errno(err, NULL, "cannot read its status");
	if (S_ISDIR(status.st_mode) && traversal->config->is_recursive)
		return prune_entries(traversal, entry, err);
	if (S_ISDIR(status.st_mode))
		traversal->counts->skipped_directories++;
	else if (!S_ISREG(status.st_mode))
		traversal->counts->files[PRUNE_UNRELATED]++;
	else if (!text_ends_with(entry->name, HOLD_SUFFIX))
		return prune_file(traversal, entry, err);
	return 0;
}

// NOLINTNEXTLINE(misc-no-recursion)
static int prune_entries(const struct traversal *traversal, const struct entry *parent,
			 struct error *err)
{
	if (parent->depth > PRUNE_MAX_DEPTH)
		return error_set(err, ERROR_LIMIT, "run jdiag prune on that directory itself",
				 "it is more than %d directories deep", PRUNE_MAX_DEPTH);
	AUTO_DIRECTORY struct directory directory = {0};
	if (directory_open(&directory, parent->parent_fd, parent->name,
			   DIRECTORY_SORT_BY_VERSION | DIRECTORY_NO_FOLLOW) < 0)
		return errno == ENOTDIR || errno == ELOOP
			       ? error_set(
					 err, ERROR_UNSUPPORTED,
					 "name a directory; to follow a link to one, end its name "
					 "with /",
					 "this is not a directory, and prune does not follow links")
			       : error_from_errno(err, "check its name and its permissions",
						  "cannot list");
	const char *slash = text_ends_with(parent->path, "/") ? "" : "/";
	for (const struct dirent *child; (child = directory_next(&directory));) {
		AUTO_BUFFER struct buffer path = {0};
		buffer_printf(&path, "%s%s%s", parent->path, slash, child->d_name);
		const struct entry entry = {directory.fd, child->d_name, buffer_text(&path),
					    parent->depth + 1};
		if (finish_entry(traversal, entry.path, prune_entry(traversal, &entry, err), err) <
		    0)
			return -1;
	}
	return 0;
}

int prune_directory(const struct prune_config *config, const char *path,
		    struct prune_counts *counts, struct error *err)
{
	const struct traversal traversal = {config, counts};
	int result = prune_entries(&traversal, &(struct entry){AT_FDCWD, path, path, 0}, err);
	counts->unreadable_roots += result < 0 && err->code != ERROR_REFUSED;
	return finish_entry(&traversal, path, result, err);
}

/* expiry_check reads the whole file, and a heap dump is large. This reads only the header. */
static bool header_says_to_keep(int directory_fd, const char *name, int fd)
{
	char start[HEADER_BYTES];
	ssize_t count = pread(fd, start, sizeof start, 0);
	if (count <= 0)
		return true;
	struct retention_label label;
	if (!envelope_peek_label(start, (size_t)count, &label, &(struct error){0}))
		return false;
	struct hold hold;
	hold_read(directory_fd, name, &label, &hold);
	return !retention_label_is_expired(&label, clock_unix_ns()) || hold.state != HOLD_NONE;
}

/* Returns whether the whole file had to be read. */
static bool delete_if_expired(struct audit_log *audit, const struct diagnostics *diag,
			      int directory_fd, const char *name)
{
	AUTO_FD int fd = openat(directory_fd, name, OPEN_FLAGS);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
	    status.st_uid != geteuid() || header_says_to_keep(directory_fd, name, fd))
		return false;
	struct artifact_info info;
	struct error err;
	if (expiry_check(directory_fd, name, fd, &(struct age_keyring){0}, &info, &err) !=
	    PRUNE_EXPIRED)
		return true;
	int result = artifact_delete(audit, directory_fd, name, fd, &info, NULL, &err);
	char date[CLOCK_TEXT_BYTES];
	if (result < 0)
		diagnostics_warn(diag, err.next, "%s has expired: %s", name, err.message);
	else if (result == DELETE_DONE)
		diagnostics_notice(diag, "Deleted %s, which expired %s", name,
				   clock_format_utc(info.label.expires_unix_ns, date));
	return true;
}

void prune_after_capture(struct audit_log *audit, const struct diagnostics *diag, int directory_fd,
			 const char *new_name)
{
	AUTO_DIRECTORY struct directory directory = {0};
	if (directory_open(&directory, directory_fd, ".", DIRECTORY_SORT_BY_NAME) < 0)
		return;
	int files_read = 0;
	const struct dirent *entry;
	while (files_read < PRUNE_AFTER_CAPTURE_MAX_FILES && (entry = directory_next(&directory)))
		if (fnmatch(GENERATED_NAME, entry->d_name, FNM_EXTMATCH) == 0 &&
		    strcmp(entry->d_name, new_name) != 0)
			files_read += delete_if_expired(audit, diag, directory_fd, entry->d_name);
}
