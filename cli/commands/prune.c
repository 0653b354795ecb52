/* jdiag prune: lists the artifacts that have expired, or deletes them. */
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "cli/commands.h"
#include "core/format.h"
#include "core/text.h"
#include "retention/delete.h"
#include "retention/expiry.h"
#include "retention/keys.h"

#define MAX_DEPTH 16

static const char *const fate_names[PRUNE_COUNT] = {"foreign", "damaged", "current", "held",
						    "expired"};

struct job {
	struct invocation *invocation;
	struct age_keyring keys;
	uint64_t counts[PRUNE_COUNT];
	uint64_t failures;
	uint64_t folders; /* that were not entered */
	struct buffer lines;
	struct json_state state;
	json_t *rows;
};

static void job_deinit(struct job *job)
{
	age_keyring_deinit(&job->keys);
	buffer_deinit(&job->lines);
	json_decref(job->rows);
}

static void list(struct job *job, const char *path, enum prune_state state,
		 const struct artifact_info *found)
{
	const struct options *options = job->invocation->options;
	job->counts[state]++;
	if (options->format == FORMAT_JSON && state == PRUNE_EXPIRED) {
		json_t *row = artifact_info_put_json(&job->state, job->rows, path, found);
		json_put(&job->state, row, "deleted", json_boolean(options->deletes));
	} else if (state == PRUNE_EXPIRED) {
		char date[CLOCK_TEXT_BYTES];
		buffer_printf(&job->lines, "%s  expired %s  ", found->label.id,
			      clock_format_utc(found->label.expires_unix_ns, date));
		text_append_printable(&job->lines, path);
		buffer_append_byte(&job->lines, '\n');
	}
}

static int visit_file(struct job *job, int folder, const char *name, const char *path,
		      struct error *err)
{
	AUTO_FD int fd =
		openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return errno == ENOENT
			       ? 0
			       : error_from_errno(err, "run it as the file's owner", "cannot open");
	struct artifact_info found;
	int state = S_ISREG(status.st_mode)
			    ? expiry_check(folder, name, fd, &job->keys, &found, err)
			    : PRUNE_UNRELATED;
	if (state < 0)
		return -1;
	if (state == PRUNE_DAMAGED)
		diagnostics_warn(&job->invocation->console->diag, NULL, "%s is left alone: %s",
				 path, err->message);
	if (state == PRUNE_EXPIRED && job->invocation->options->deletes) {
		int done = artifact_delete(&job->invocation->audit, folder, name, fd, &found, NULL,
					   err);
		if (done < 0 || done == DELETE_ALREADY_GONE)
			return done < 0 ? -1 : 0;
		state = done == DELETE_HELD ? PRUNE_HELD : state;
	}
	list(job, path, (enum prune_state)state, &found);
	return 0;
}

/* Tells of a failure and goes on; only a refusal ends it all. */
static int survive(struct job *job, const char *path, int result, struct error *err)
{
	if (result == 0 || err->code == ERROR_REFUSED) {
		audit_log_end_action(&job->invocation->audit);
		return result;
	}
	audit_log_add_failure(&job->invocation->audit, err);
	error_prefix(err, "%s", path);
	console_error(job->invocation->console, err);
	job->failures++;
	return 0;
}

static int visit_folder(struct job *job, int parent, const char *name, const char *path,
			unsigned depth, struct error *err);

/* These two call each other MAX_DEPTH deep at most. */
// NOLINTNEXTLINE(misc-no-recursion)
static int visit_entry(struct job *job, int folder, const char *name, const char *path,
		       unsigned depth, struct error *err)
{
	struct stat status;
	if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : error_from_errno(err, NULL, "cannot look at it");
	if (S_ISDIR(status.st_mode) && job->invocation->options->recursive)
		return visit_folder(job, folder, name, path, depth + 1, err);
	if (S_ISDIR(status.st_mode))
		job->folders++;
	else if (S_ISREG(status.st_mode) && !text_ends_with(name, HOLD_SUFFIX))
		return visit_file(job, folder, name, path, err);
	else if (!S_ISREG(status.st_mode))
		job->counts[PRUNE_UNRELATED]++;
	return 0;
}

static int is_within(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

// NOLINTNEXTLINE(misc-no-recursion)
static int visit_folder(struct job *job, int parent, const char *name, const char *path,
			unsigned depth, struct error *err)
{
	if (depth > MAX_DEPTH)
		return error_set(err, ERROR_LIMIT, "name it on its own",
				 "it is more than %d folders deep", MAX_DEPTH);
	AUTO_FD int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (folder < 0 && (errno == ENOTDIR || errno == ELOOP))
		return error_set(err, ERROR_UNSUPPORTED,
				 "name a folder; to go through a link to one, end its name with /",
				 "this is no folder, and prune follows no link");
	AUTO_FREE struct dirent **entries = NULL;
	int count = folder < 0 ? -1 : scandirat(folder, ".", &entries, is_within, versionsort);
	if (count < 0)
		return error_from_errno(err, "check its name and your right to read it",
					"cannot list");
	int result = 0;
	for (int i = 0; i < count; i++) {
		const char *child = entries[i]->d_name;
		AUTO_BUFFER struct buffer shown = {0};
		buffer_printf(&shown, "%s%s%s", path, text_ends_with(path, "/") ? "" : "/", child);
		if (result == 0)
			result = survive(
				job, buffer_text(&shown),
				visit_entry(job, folder, child, buffer_text(&shown), depth, err),
				err);
		free(entries[i]);
	}
	return result;
}

static void summarise(const struct job *job)
{
	const uint64_t *counts = job->counts;
	AUTO_BUFFER struct buffer text = {0};
	if (job->invocation->options->deletes)
		buffer_printf(&text, "Deleted %s.",
			      format_plural(counts[PRUNE_EXPIRED], "artifact").text);
	else
		buffer_printf(&text, "%s expired%s.",
			      format_plural(counts[PRUNE_EXPIRED], "artifact").text,
			      counts[PRUNE_EXPIRED] ? "; nothing is deleted without --delete" : "");
	const char *lead = " Left alone: ";
	for (enum prune_state state = PRUNE_EXPIRED; state-- > 0;) {
		if (!counts[state])
			continue;
		buffer_printf(&text, "%s%s %s", lead, format_count(counts[state]).text,
			      fate_names[state]);
		lead = ", ";
	}
	if (job->folders)
		buffer_printf(&text, "%s%s (see --recursive)", lead,
			      format_plural(job->folders, "folder").text);
	diagnostics_notice(&job->invocation->console->diag, "%s", buffer_text(&text));
}

int prune_run(struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	__attribute__((cleanup(job_deinit))) struct job job = {invocation, .rows = json_array()};
	/* It needs no key, but one that was named must be there. */
	if (keys_find_identities(options, &job.keys, err) < 0 && keys_names_identities(options))
		return -1;

	int result = 0;
	size_t unread = 0;
	for (size_t i = 0; result == 0 && i < options->operands.count; i++) {
		const char *path = options->operands.words[i];
		int visited = visit_folder(&job, AT_FDCWD, path, path, 0, err);
		unread += visited < 0;
		result = survive(&job, path, visited, err);
	}
	if (result == 0 && unread == options->operands.count)
		return STATUS_FAILED;

	/* What was deleted before a refusal is told too. */
	if (options->format == FORMAT_JSON) {
		json_append(&job.lines, job.rows, JSON_INDENT(2));
		buffer_append_byte(&job.lines, '\n');
	}
	struct error other, *trouble = result < 0 ? &other : err;
	if ((job.state.no_memory ? error_no_memory(trouble)
				 : console_print(invocation->console, &job.lines, trouble)) < 0 ||
	    result < 0)
		return -1;
	summarise(&job);
	return job.failures ? STATUS_PARTIAL : STATUS_DONE;
}
