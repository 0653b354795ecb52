#include "watch/artifact_dir.h"

#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "core/clock.h"
#include "core/directory.h"
#include "core/make_parents.h"
#include "core/text.h"
#include "retention/delete.h"
#include "retention/expiry.h"
#include "retention/seal.h"

#define NAME_PREFIX "jdiag-"
#define SENT_SUFFIX ".sent"
#define MARKER_BYTES (NAME_MAX + 8)
#define NEXT_WRITABLE "set --dir to a directory that you can write to"

/* Why an artifact is deleted before it expires. These appear in the audit log. */
#define REASON_MAX_SIZE "max-size"
#define REASON_DISK_FULL "disk-full"

int artifact_dir_init(struct artifact_dir *dir, const struct artifact_dir_config *config,
		      struct error *err)
{
	*dir = (struct artifact_dir){*config, .fd = -1};
	const char *path = config->path;
	if (strcmp(path, "-") == 0 || snprintf(dir->path, PATH_MAX, "%s/", path) >= PATH_MAX)
		return error_set(err, ERROR_USAGE, NULL, "--dir needs the name of a directory");
	if (make_parent_directories(dir->path, err) < 0)
		return error_set_next(err, NEXT_WRITABLE);
	dir->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir->fd < 0 || !realpath(path, dir->path))
		return error_from_errno(err, NEXT_WRITABLE, "cannot open the directory %s", path);
	if (flock(dir->fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return error_set(err, ERROR_BUSY, "use a different --dir for each watch",
				 "another watch is writing to %s", dir->path);
	return 0;
}

void artifact_dir_deinit(struct artifact_dir *dir)
{
	if (dir->config.path)
		fd_close(&dir->fd);
}

static bool is_incident(const char *name)
{
	return strstr(name, SEAL_INCIDENT_SUFFIX ".tar");
}

/* Any other file may be unredacted, or belong to someone else: it is never sent or deleted. */
static bool is_watch_artifact(const struct dirent *entry)
{
	const char *name = entry->d_name;
	return text_starts_with(name, NAME_PREFIX) &&
	       (entry->d_type == DT_REG || entry->d_type == DT_UNKNOWN) &&
	       (is_incident(name) || strstr(name, SEAL_PROFILE_SUFFIX ".tar")) &&
	       (text_ends_with(name, ".tar.age") || text_ends_with(name, ".tar"));
}

/* Names start with the time, so this is oldest first. After a failure, the listing is empty. */
static void list_oldest_first(const struct artifact_dir *dir, struct directory *listing)
{
	directory_open(listing, dir->fd, ".", DIRECTORY_SORT_BY_NAME | DIRECTORY_SKIP_HIDDEN);
}

static const char *next_artifact(struct directory *listing)
{
	const struct dirent *entry;
	while ((entry = directory_next(listing)) && !is_watch_artifact(entry))
		continue;
	return entry ? entry->d_name : NULL;
}

static bool exists(const struct artifact_dir *dir, const char *name)
{
	return faccessat(dir->fd, name, F_OK, AT_EACCESS) == 0;
}

/* All zeros for a file that no longer exists. */
static struct stat stat_of(const struct artifact_dir *dir, const char *name)
{
	struct stat status;
	return fstatat(dir->fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 ? status
									 : (struct stat){0};
}

static const char *marker_name(const char *name, char marker[MARKER_BYTES])
{
	snprintf(marker, MARKER_BYTES, ".%s" SENT_SUFFIX, name);
	return marker;
}

static bool is_unsent(const struct artifact_dir *dir, const char *name)
{
	char marker[MARKER_BYTES];
	return dir->config.keep_unsent && !exists(dir, marker_name(name, marker));
}

static void remove_orphaned_markers(const struct artifact_dir *dir)
{
	AUTO_DIRECTORY struct directory listing = {0};
	directory_open(&listing, dir->fd, ".", 0);
	for (const struct dirent *entry; (entry = directory_next(&listing));) {
		const char *marker = entry->d_name;
		if (!text_starts_with(marker, "." NAME_PREFIX) ||
		    !text_ends_with(marker, SENT_SUFFIX))
			continue;
		AUTO_FREE char *name =
			strndup(marker + 1, strlen(marker + 1) - strlen(SENT_SUFFIX));
		if (name && !exists(dir, name))
			unlinkat(dir->fd, marker, 0);
	}
}

/* Returns PRUNE_DAMAGED, so that the caller goes on with the next file; or -1 for a refusal. */
static int skip_after_failure(const struct artifact_dir *dir, const char *name,
			      const struct error *err)
{
	if (err->code == ERROR_REFUSED)
		return -1;
	diagnostics_warn(dir->config.diag, err->next, "%s: %s", name, err->message);
	return PRUNE_DAMAGED;
}

/*
 * Deletes the artifact if it has expired. With an `evict_reason`, deletes it even if it has not.
 * Returns the enum prune_state that it had, or -1 for a refusal.
 */
static int try_delete(struct artifact_dir *dir, const char *name, const char *evict_reason,
		      struct error *err)
{
	AUTO_FD int fd =
		openat(dir->fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return PRUNE_UNRELATED;
	struct artifact_info info;
	int state = expiry_check(dir->fd, name, fd, &(struct age_keyring){0}, &info, err);
	if (state < 0)
		return skip_after_failure(dir, name, err);
	bool has_expired = state == PRUNE_EXPIRED;
	if (!has_expired && !(state == PRUNE_CURRENT && evict_reason))
		return state;

	int64_t size = stat_of(dir, name).st_size;
	int result = artifact_delete(dir->config.audit, dir->fd, name, fd, &info,
				     has_expired ? NULL : evict_reason, err);
	if (result < 0)
		return skip_after_failure(dir, name, err);
	if (result != DELETE_DONE)
		return state;
	dir->excess_bytes -= size;
	if (is_unsent(dir, name))
		diagnostics_warn(dir->config.diag, NULL,
				 "%s was deleted before --exec could send it: %s", name,
				 has_expired ? "it has expired"
					     : "the disk is full, and an incident needs the space");
	return state;
}

/*
 * Checking an artifact's expiry means reading all of it, so not every file is checked every time.
 * Files are checked from the oldest up to the first that has not expired. An earlier watch may have
 * used another retention, so later files can have expired too: those that are older than the
 * present retention are checked once each, and `checked_up_to` records how far that has come.
 */
static int delete_expired(struct artifact_dir *dir, struct error *err)
{
	int64_t cutoff_s = (clock_unix_ns() - dir->config.retention_ns) / NS_PER_SECOND;
	bool has_seen_current = false;
	AUTO_DIRECTORY struct directory listing = {0};
	list_oldest_first(dir, &listing);
	for (const char *name; (name = next_artifact(&listing));) {
		bool was_checked = strcmp(name, dir->checked_up_to) <= 0;
		if (has_seen_current && was_checked)
			continue;
		bool is_old = stat_of(dir, name).st_mtime < cutoff_s;
		if (has_seen_current && !is_old)
			break;
		int state = try_delete(dir, name, NULL, err);
		if (state < 0)
			return -1;
		if (is_old && !was_checked)
			snprintf(dir->checked_up_to, sizeof dir->checked_up_to, "%s", name);
		has_seen_current |= state == PRUNE_CURRENT;
	}
	return 0;
}

/* Evicts only incidents or only profiles, and not the file `keep`. */
static int evict_to_size_limit(struct artifact_dir *dir, bool incidents, const char *keep,
			       struct error *err)
{
	if (dir->excess_bytes <= 0)
		return 0;
	AUTO_DIRECTORY struct directory listing = {0};
	list_oldest_first(dir, &listing);
	for (const char *name; dir->excess_bytes > 0 && (name = next_artifact(&listing));)
		if (is_incident(name) == incidents && strcmp(name, keep) != 0 &&
		    !is_unsent(dir, name) && try_delete(dir, name, REASON_MAX_SIZE, err) < 0)
			return -1;
	return 0;
}

/* Returns the artifacts' total size. `newest_incident` is left alone if there is none. */
static int64_t measure(const struct artifact_dir *dir, char newest_incident[NAME_MAX + 1])
{
	int64_t total_bytes = 0;
	AUTO_DIRECTORY struct directory listing = {0};
	list_oldest_first(dir, &listing);
	for (const char *name; (name = next_artifact(&listing));) {
		total_bytes += stat_of(dir, name).st_size;
		if (is_incident(name))
			snprintf(newest_incident, NAME_MAX + 1, "%s", name);
	}
	return total_bytes;
}

int artifact_dir_clean(struct artifact_dir *dir, struct error *err)
{
	char newest_incident[NAME_MAX + 1] = "";
	int64_t excess_before = measure(dir, newest_incident) - dir->config.max_bytes;
	dir->excess_bytes = excess_before;
	if (delete_expired(dir, err) < 0 || evict_to_size_limit(dir, false, "", err) < 0 ||
	    evict_to_size_limit(dir, true, newest_incident, err) < 0)
		return -1;
	if (dir->excess_bytes < excess_before)
		remove_orphaned_markers(dir);
	return 0;
}

int artifact_dir_evict_profiles(struct artifact_dir *dir, int count, bool include_unsent,
				struct error *err)
{
	int evicted = 0;
	AUTO_DIRECTORY struct directory listing = {0};
	list_oldest_first(dir, &listing);
	for (const char *name; evicted < count && (name = next_artifact(&listing));) {
		if (is_incident(name) || (is_unsent(dir, name) && !include_unsent))
			continue;
		if (try_delete(dir, name, REASON_DISK_FULL, err) < 0)
			return -1;
		evicted += !exists(dir, name);
	}
	remove_orphaned_markers(dir);
	return evicted;
}

/* Going round, and not always starting at the oldest, keeps one bad file from blocking the rest. */
size_t artifact_dir_next_unsent(const struct artifact_dir *dir, char name[NAME_MAX + 1])
{
	char next[NAME_MAX + 1] = "";
	size_t count = 0;
	AUTO_DIRECTORY struct directory listing = {0};
	list_oldest_first(dir, &listing);
	for (const char *candidate; (candidate = next_artifact(&listing));) {
		if (!is_unsent(dir, candidate))
			continue;
		bool is_first_after = strcmp(next, name) <= 0 && strcmp(candidate, name) > 0;
		if (count++ == 0 || is_first_after)
			snprintf(next, sizeof next, "%s", candidate);
	}
	memcpy(name, next, sizeof next);
	return count;
}

int artifact_dir_mark_sent(const struct artifact_dir *dir, const char *name, struct error *err)
{
	if (!exists(dir, name)) /* the command has moved it away */
		return 0;
	char marker[MARKER_BYTES];
	AUTO_FD int fd = openat(dir->fd, marker_name(name, marker),
				O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
	return fd < 0 ? error_from_errno(err, NULL, "cannot record that the artifact was sent") : 0;
}
