#include "watch/artifact_dir.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "core/make_parents.h"
#include "core/text.h"
#include "retention/delete.h"
#include "retention/expiry.h"
#include "retention/seal.h"

#define PREFIX "jdiag-"
#define SENT ".sent"
#define MARK_BYTES (NAME_MAX + 8)

/* Names begin with the time, so this is oldest first. */
struct entries {
	struct dirent **rows;
	int count;
};

#define AUTO_ENTRIES __attribute__((cleanup(entries_deinit)))

static void entries_deinit(struct entries *entries)
{
	for (int i = 0; i < entries->count; i++)
		free(entries->rows[i]);
	free((void *)entries->rows);
}

static struct entries list(const struct artifact_dir *dir, int (*is_wanted)(const struct dirent *))
{
	struct entries entries = {0};
	entries.count = scandirat(dir->folder, ".", &entries.rows, is_wanted, alphasort);
	return entries;
}

static bool is_incident(const char *name)
{
	return strstr(name, SEAL_INCIDENT_SUFFIX ".tar");
}

/* Only what a watch has written: anything else there may be unredacted, or somebody's own. */
static int is_artifact(const struct dirent *entry)
{
	const char *name = entry->d_name;
	return text_starts_with(name, PREFIX) &&
	       (entry->d_type == DT_REG || entry->d_type == DT_UNKNOWN) &&
	       (is_incident(name) || strstr(name, SEAL_PROFILE_SUFFIX ".tar")) &&
	       (text_ends_with(name, ".tar.age") || text_ends_with(name, ".tar"));
}

static int is_mark(const struct dirent *entry)
{
	return text_starts_with(entry->d_name, "." PREFIX) && text_ends_with(entry->d_name, SENT);
}

static const char *mark_of(const char *name, char mark[MARK_BYTES])
{
	snprintf(mark, MARK_BYTES, ".%s" SENT, name);
	return mark;
}

static bool has(const struct artifact_dir *dir, const char *name)
{
	return faccessat(dir->folder, name, F_OK, AT_EACCESS) == 0;
}

static bool is_unsent(const struct artifact_dir *dir, const char *name)
{
	char mark[MARK_BYTES];
	return dir->call->options->exec && !has(dir, mark_of(name, mark));
}

int artifact_dir_init(struct artifact_dir *dir, struct invocation *call, struct error *err)
{
	const char *given = call->options->output ? call->options->output : ".";
	*dir = (struct artifact_dir){call, .folder = -1};
	if (strcmp(given, "-") == 0 || snprintf(dir->path, PATH_MAX, "%s/", given) >= PATH_MAX)
		return error_set(err, ERROR_USAGE, NULL, "--dir needs the name of a folder");
	if (make_parent_directories(dir->path, err) < 0)
		return error_set_next(err, "give --dir a folder that you can write to");
	dir->folder = open(given, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir->folder < 0 || !realpath(given, dir->path))
		return error_from_errno(err, "give --dir a folder that you can write to",
					"cannot open the folder %s", given);
	if (flock(dir->folder, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return error_set(err, ERROR_BUSY, "give each watch a --dir of its own",
				 "another watch is writing to %s", dir->path);
	return 0;
}

void artifact_dir_deinit(struct artifact_dir *dir)
{
	if (dir->call)
		fd_close(&dir->folder);
}

static struct stat status_of(const struct artifact_dir *dir, const char *name)
{
	struct stat status;
	return fstatat(dir->folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 ? status
									     : (struct stat){0};
}

/*
 * Deletes it if it has expired, or else if there is a `need` for room, which is for the audit log.
 * Returns its fate; -1 only for a refusal.
 */
static int evict(struct artifact_dir *dir, const char *name, const char *need, struct error *err)
{
	AUTO_FD int fd = openat(dir->folder, name,
				O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct artifact_info found;
	int fate =
		fd < 0 ? PRUNE_UNRELATED
		       : expiry_check(dir->folder, name, fd, &(struct age_keyring){0}, &found, err);
	int64_t size = status_of(dir, name).st_size;
	int done = fate < 0 ? -1 : DELETE_ALREADY_GONE;
	if (fate == PRUNE_EXPIRED || (fate == PRUNE_CURRENT && need))
		done = artifact_delete(&dir->call->audit, dir->folder, name, fd, &found,
				       fate == PRUNE_EXPIRED ? NULL : need, err);
	if (done < 0 && err->code == ERROR_REFUSED)
		return -1;
	if (done < 0)
		diagnostics_warn(&dir->call->console->diag, err->next, "%s: %s", name,
				 err->message);
	if (done == DELETE_DONE && is_unsent(dir, name))
		diagnostics_warn(&dir->call->console->diag, NULL,
				 "%s %s before --exec could send it", name,
				 fate == PRUNE_EXPIRED ? "expired" : "gave way to an incident");
	dir->excess_bytes -= done == DELETE_DONE ? size : 0;
	return done < 0 ? PRUNE_DAMAGED : fate;
}

/*
 * Judging a file means reading it. So past the first that is current, only those are judged that
 * would have expired by today's retention, and each of them once.
 */
static int evict_expired(struct artifact_dir *dir, const struct entries *entries, struct error *err)
{
	int64_t due_s = (clock_unix_ns() - invocation_retention_ns(dir->call)) / NS_PER_SECOND;
	bool met_current = false;
	for (int i = 0; i < entries->count; i++) {
		const char *name = entries->rows[i]->d_name;
		if (met_current && strcmp(name, dir->judged_name) <= 0)
			continue;
		bool is_due = status_of(dir, name).st_mtime < due_s;
		if (met_current && !is_due)
			break;
		int fate = evict(dir, name, NULL, err);
		if (fate < 0)
			return -1;
		if (is_due && strcmp(name, dir->judged_name) > 0)
			snprintf(dir->judged_name, sizeof dir->judged_name, "%s", name);
		met_current |= fate == PRUNE_CURRENT;
	}
	return 0;
}

/* Profiles go before any incident does, and the last incident never. */
static int evict_for_room(struct artifact_dir *dir, const struct entries *entries,
			  struct error *err)
{
	int last = entries->count - 1;
	while (last >= 0 && !is_incident(entries->rows[last]->d_name))
		last--;
	for (int i = 0; i < 2 * entries->count && dir->excess_bytes > 0; i++) {
		int at = i < entries->count ? i : i - entries->count;
		const char *name = entries->rows[at]->d_name;
		if (at != last && is_incident(name) == (i >= entries->count) &&
		    !is_unsent(dir, name) && evict(dir, name, "max-size", err) < 0)
			return -1;
	}
	return 0;
}

static void remove_stray_marks(const struct artifact_dir *dir)
{
	AUTO_ENTRIES struct entries marks = list(dir, is_mark);
	for (int i = 0; i < marks.count; i++) {
		const char *mark = marks.rows[i]->d_name;
		AUTO_FREE char *name = strndup(mark + 1, strlen(mark + 1) - strlen(SENT));
		if (name && !has(dir, name))
			unlinkat(dir->folder, mark, 0);
	}
}

int artifact_dir_tidy(struct artifact_dir *dir, struct error *err)
{
	AUTO_ENTRIES struct entries entries = list(dir, is_artifact);
	dir->excess_bytes = -dir->call->options->max_size;
	for (int i = 0; i < entries.count; i++)
		dir->excess_bytes += status_of(dir, entries.rows[i]->d_name).st_size;
	int64_t before_bytes = dir->excess_bytes;
	if (evict_expired(dir, &entries, err) < 0 || evict_for_room(dir, &entries, err) < 0)
		return -1;
	if (dir->excess_bytes < before_bytes)
		remove_stray_marks(dir);
	return 0;
}

int artifact_dir_give_up_profiles(struct artifact_dir *dir, int count, bool even_unsent,
				  struct error *err)
{
	AUTO_ENTRIES struct entries entries = list(dir, is_artifact);
	int deleted = 0;
	for (int i = 0; i < entries.count && deleted < count; i++) {
		const char *name = entries.rows[i]->d_name;
		if (is_incident(name) || (is_unsent(dir, name) && !even_unsent))
			continue;
		if (evict(dir, name, "disk-full", err) < 0)
			return -1;
		deleted += !has(dir, name);
	}
	remove_stray_marks(dir);
	return deleted;
}

size_t artifact_dir_next_unsent(const struct artifact_dir *dir, char name[NAME_MAX + 1])
{
	AUTO_ENTRIES struct entries entries = list(dir, is_artifact);
	const char *oldest = "", *next = NULL;
	size_t count = 0;
	for (int i = entries.count; i-- > 0;) {
		const char *candidate = entries.rows[i]->d_name;
		if (!is_unsent(dir, candidate))
			continue;
		count++;
		oldest = candidate;
		next = strcmp(candidate, name) > 0 ? candidate : next;
	}
	snprintf(name, NAME_MAX + 1, "%s", next ? next : oldest);
	return count;
}

int artifact_dir_mark_sent(const struct artifact_dir *dir, const char *name, struct error *err)
{
	if (!has(dir, name)) /* the command has moved it */
		return 0;
	char mark[MARK_BYTES];
	AUTO_FD int fd = openat(dir->folder, mark_of(name, mark),
				O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
	return fd < 0 ? error_from_errno(err, NULL, "cannot note that it was sent") : 0;
}
