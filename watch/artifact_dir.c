#include "watch/artifact_dir.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "cli/custody/deletion.h"
#include "cli/custody/expiry.h"
#include "cli/places.h"
#include "cli/seal.h"
#include "core/text.h"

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

static struct entries list(const struct store *store, int (*is_wanted)(const struct dirent *))
{
	struct entries entries = {0};
	entries.count = scandirat(store->folder, ".", &entries.rows, is_wanted, alphasort);
	return entries;
}

static bool is_incident(const char *name)
{
	return strstr(name, SEAL_INCIDENT_MARK ".tar");
}

/* Only what a watch has written: anything else there may be unredacted, or somebody's own. */
static int is_artifact(const struct dirent *entry)
{
	const char *name = entry->d_name;
	return text_starts_with(name, PREFIX) &&
	       (entry->d_type == DT_REG || entry->d_type == DT_UNKNOWN) &&
	       (is_incident(name) || strstr(name, SEAL_PROFILE_MARK ".tar")) &&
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

static bool has(const struct store *store, const char *name)
{
	return faccessat(store->folder, name, F_OK, AT_EACCESS) == 0;
}

static bool is_unsent(const struct store *store, const char *name)
{
	char mark[MARK_BYTES];
	return store->call->options->exec && !has(store, mark_of(name, mark));
}

int store_init(struct store *store, struct call *call, struct error *err)
{
	const char *given = call->options->output ? call->options->output : ".";
	*store = (struct store){call, .folder = -1};
	if (strcmp(given, "-") == 0 || snprintf(store->path, PATH_MAX, "%s/", given) >= PATH_MAX)
		return error_set(err, ERROR_USAGE, NULL, "--dir needs the name of a folder");
	if (places_make_parents(store->path, err) < 0)
		return error_advise(err, "give --dir a folder that you can write to");
	store->folder = open(given, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (store->folder < 0 || !realpath(given, store->path))
		return error_from_errno(err, "give --dir a folder that you can write to",
					"cannot open the folder %s", given);
	if (flock(store->folder, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return error_set(err, ERROR_BUSY, "give each watch a --dir of its own",
				 "another watch is writing to %s", store->path);
	return 0;
}

void store_deinit(struct store *store)
{
	if (store->call)
		fd_close(&store->folder);
}

static struct stat status_of(const struct store *store, const char *name)
{
	struct stat status;
	return fstatat(store->folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 ? status
									       : (struct stat){0};
}

/*
 * Deletes it if it has expired, or else if there is a `need` for room, which is for the audit log.
 * Returns its fate; -1 only for a refusal.
 */
static int weed(struct store *store, const char *name, const char *need, struct error *err)
{
	AUTO_FD int fd = openat(store->folder, name,
				O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct labelled found;
	int fate = fd < 0 ? FATE_FOREIGN
			  : expiry_judge(store->folder, name, fd, &(struct age_keyring){0}, &found,
					 err);
	int64_t size = status_of(store, name).st_size;
	int done = fate < 0 ? -1 : DELETION_NEEDLESS;
	if (fate == FATE_EXPIRED || (fate == FATE_CURRENT && need))
		done = deletion_carry_out(&store->call->trail, store->folder, name, fd, &found,
					  fate == FATE_EXPIRED ? NULL : need, err);
	if (done < 0 && err->code == ERROR_REFUSED)
		return -1;
	if (done < 0)
		diagnostics_warn(&store->call->console->diag, err->next, "%s: %s", name,
				 err->message);
	if (done == DELETION_DONE && is_unsent(store, name))
		diagnostics_warn(&store->call->console->diag, NULL,
				 "%s %s before --exec could send it", name,
				 fate == FATE_EXPIRED ? "expired" : "gave way to an incident");
	store->excess_bytes -= done == DELETION_DONE ? size : 0;
	return done < 0 ? FATE_DAMAGED : fate;
}

/*
 * Judging a file means reading it. So past the first that is current, only those are judged that
 * would have expired by today's retention, and each of them once.
 */
static int weed_expired(struct store *store, const struct entries *entries, struct error *err)
{
	int64_t due_s = (clock_unix_ns() - call_retention_ns(store->call)) / NS_PER_SECOND;
	bool met_current = false;
	for (int i = 0; i < entries->count; i++) {
		const char *name = entries->rows[i]->d_name;
		if (met_current && strcmp(name, store->judged_name) <= 0)
			continue;
		bool is_due = status_of(store, name).st_mtime < due_s;
		if (met_current && !is_due)
			break;
		int fate = weed(store, name, NULL, err);
		if (fate < 0)
			return -1;
		if (is_due && strcmp(name, store->judged_name) > 0)
			snprintf(store->judged_name, sizeof store->judged_name, "%s", name);
		met_current |= fate == FATE_CURRENT;
	}
	return 0;
}

/* Profiles go before any incident does, and the last incident never. */
static int weed_for_room(struct store *store, const struct entries *entries, struct error *err)
{
	int last = entries->count - 1;
	while (last >= 0 && !is_incident(entries->rows[last]->d_name))
		last--;
	for (int i = 0; i < 2 * entries->count && store->excess_bytes > 0; i++) {
		int at = i < entries->count ? i : i - entries->count;
		const char *name = entries->rows[at]->d_name;
		if (at != last && is_incident(name) == (i >= entries->count) &&
		    !is_unsent(store, name) && weed(store, name, "max-size", err) < 0)
			return -1;
	}
	return 0;
}

static void remove_stray_marks(const struct store *store)
{
	AUTO_ENTRIES struct entries marks = list(store, is_mark);
	for (int i = 0; i < marks.count; i++) {
		const char *mark = marks.rows[i]->d_name;
		AUTO_FREE char *name = strndup(mark + 1, strlen(mark + 1) - strlen(SENT));
		if (name && !has(store, name))
			unlinkat(store->folder, mark, 0);
	}
}

int store_tidy(struct store *store, struct error *err)
{
	AUTO_ENTRIES struct entries entries = list(store, is_artifact);
	store->excess_bytes = -store->call->options->max_size;
	for (int i = 0; i < entries.count; i++)
		store->excess_bytes += status_of(store, entries.rows[i]->d_name).st_size;
	int64_t before_bytes = store->excess_bytes;
	if (weed_expired(store, &entries, err) < 0 || weed_for_room(store, &entries, err) < 0)
		return -1;
	if (store->excess_bytes < before_bytes)
		remove_stray_marks(store);
	return 0;
}

int store_give_up_profiles(struct store *store, int count, bool even_unsent, struct error *err)
{
	AUTO_ENTRIES struct entries entries = list(store, is_artifact);
	int deleted = 0;
	for (int i = 0; i < entries.count && deleted < count; i++) {
		const char *name = entries.rows[i]->d_name;
		if (is_incident(name) || (is_unsent(store, name) && !even_unsent))
			continue;
		if (weed(store, name, "disk-full", err) < 0)
			return -1;
		deleted += !has(store, name);
	}
	remove_stray_marks(store);
	return deleted;
}

size_t store_next_unsent(const struct store *store, char name[NAME_MAX + 1])
{
	AUTO_ENTRIES struct entries entries = list(store, is_artifact);
	const char *oldest = "", *next = NULL;
	size_t count = 0;
	for (int i = entries.count; i-- > 0;) {
		const char *candidate = entries.rows[i]->d_name;
		if (!is_unsent(store, candidate))
			continue;
		count++;
		oldest = candidate;
		next = strcmp(candidate, name) > 0 ? candidate : next;
	}
	snprintf(name, NAME_MAX + 1, "%s", next ? next : oldest);
	return count;
}

int store_mark_sent(const struct store *store, const char *name, struct error *err)
{
	if (!has(store, name)) /* the command has moved it */
		return 0;
	char mark[MARK_BYTES];
	AUTO_FD int fd = openat(store->folder, mark_of(name, mark),
				O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
	return fd < 0 ? error_from_errno(err, NULL, "cannot note that it was sent") : 0;
}
