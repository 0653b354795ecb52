#include "artifact/output.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "core/clock.h"
#include "core/text.h"

#define FILE_MODE 0600
#define NUMBERED_NAME_MAX_TRIES 100
#define NEXT_WRITABLE_PLACE "name a writable place with -o, or use -o - for standard output"

struct fd_path {
	char text[32];
};

static struct fd_path path_of_fd(int fd)
{
	struct fd_path path;
	snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
	return path;
}

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

static bool is_empty_file(const struct stat *status)
{
	return S_ISREG(status->st_mode) && !status->st_size;
}

static bool is_null_device(const struct stat *status)
{
	return S_ISCHR(status->st_mode) && status->st_rdev == makedev(1, 3);
}

/* /dev/null does not count: two outputs that are both discarded cannot get mixed up. */
bool output_is_stdout(const char *path)
{
	struct stat named, out;
	return strcmp(path, "-") == 0 ||
	       (stat(path, &named) == 0 && fstat(STDOUT_FILENO, &out) == 0 &&
		out.st_dev == named.st_dev && out.st_ino == named.st_ino && !is_null_device(&out));
}

static int cannot_write(const struct output *output, struct error *err)
{
	if (output->kind == OUTPUT_DIRECTORY)
		return error_from_errno(err, NEXT_WRITABLE_PLACE, "cannot write in %s",
					*output->path ? output->path : "the current directory");
	return error_from_errno(err, NEXT_WRITABLE_PLACE, "cannot write %s", output->path);
}

static int name_is_taken(const struct output *output, struct error *err)
{
	return error_set(err, ERROR_BUSY, "remove it, or choose another name with -o",
			 "%s already exists", output->path);
}

/* An O_TMPFILE file disappears even after SIGKILL. Giving it a name later needs /proc. */
static int create_temporary(struct output *output, struct error *err)
{
	int *fd = &output->sink.fd;
	*fd = openat(output->directory_fd, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, FILE_MODE);
	if (*fd >= 0 && access(path_of_fd(*fd).text, F_OK) < 0)
		fd_close(fd);
	if (*fd < 0) {
		char name[sizeof output->temporary];
		snprintf(name, sizeof name, ".jdiag-%" PRIx64 ".tmp", (uint64_t)clock_unix_ns());
		*fd = openat(output->directory_fd, name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC,
			     FILE_MODE);
		if (*fd < 0)
			return cannot_write(output, err);
		memcpy(output->temporary, name, sizeof name);
	}
	/*
	 * Overrides an unusual umask. This fails on a file system without modes, which is harmless.
	 */
	fchmod(*fd, FILE_MODE);
	return 0;
}

static void remove_temporary(struct output *output)
{
	fd_close(&output->sink.fd);
	if (*output->temporary)
		unlinkat(output->directory_fd, output->temporary, 0);
	*output->temporary = 0;
}

static int prepare_file(struct output *output, enum output_kind kind, struct error *err)
{
	output->kind = kind;
	size_t length = kind == OUTPUT_DIRECTORY ? strlen(output->path)
						 : (size_t)(base_name(output->path) - output->path);
	char directory[PATH_MAX] = ".";
	if (length)
		snprintf(directory, sizeof directory, "%.*s", (int)length, output->path);
	output->directory_fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (output->directory_fd < 0)
		return cannot_write(output, err);
	if (create_temporary(output, err) < 0)
		return -1;

	/* Writing one block detects a disk that is already full. */
	static const uint8_t probe[4096];
	int result =
		write(output->sink.fd, probe, sizeof probe) < 0 ? cannot_write(output, err) : 0;
	remove_temporary(output);
	return result;
}

static int prepare_stream(struct output *output, enum output_kind kind, struct error *err)
{
	output->kind = kind;
	if (kind == OUTPUT_STDOUT) {
		snprintf(output->path, sizeof output->path, "standard output");
		output->sink.fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	} else {
		output->sink.fd = open(output->path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	}
	struct stat status;
	if (output->sink.fd < 0 || fstat(output->sink.fd, &status) < 0 ||
	    write(output->sink.fd, "", 0) < 0)
		return cannot_write(output, err);
	if (is_empty_file(&status))
		fchmod(output->sink.fd, FILE_MODE);
	return 0;
}

int output_prepare(struct output *output, const char *path, struct error *err)
{
	*output = (struct output){.sink = sink_to_fd(-1, output->path), .directory_fd = -1};
	if (!path)
		return prepare_file(output, OUTPUT_DIRECTORY, err);
	if (!*path || strlen(path) >= sizeof output->path - NAME_MAX)
		return error_set(err, ERROR_USAGE, "give -o a file, a directory or -",
				 "the output's name is %s", *path ? "too long" : "empty");
	memcpy(output->path, path, strlen(path));
	if (output_is_stdout(path))
		return prepare_stream(output, OUTPUT_STDOUT, err);

	struct stat link, target;
	if (lstat(path, &link) < 0)
		return errno == ENOENT ? prepare_file(output, OUTPUT_FILE, err)
				       : cannot_write(output, err);
	if (stat(path, &target) < 0)
		return name_is_taken(output, err);
	if (S_ISDIR(target.st_mode))
		return prepare_file(output, OUTPUT_DIRECTORY, err);
	if (is_empty_file(&link)) /* as mktemp leaves it */
		return prepare_file(output, OUTPUT_FILE, err);
	if (S_ISFIFO(target.st_mode) || S_ISCHR(target.st_mode) || is_empty_file(&target))
		return prepare_stream(output, OUTPUT_STREAM, err);
	return name_is_taken(output, err);
}

void output_deinit(struct output *output)
{
	if (output->kind == OUTPUT_NONE)
		return;
	remove_temporary(output);
	fd_close(&output->directory_fd);
}

int output_begin(struct output *output, const char *name, struct error *err)
{
	if (output->kind == OUTPUT_DIRECTORY) {
		size_t used = strlen(output->path);
		snprintf(output->path + used, sizeof output->path - used, "%s%s",
			 !used || text_ends_with(output->path, "/") ? "" : "/", name);
		output->kind = OUTPUT_FILE;
	}
	return output->kind == OUTPUT_FILE ? create_temporary(output, err) : 0;
}

/* Like rename(), but fails with EEXIST. */
static int rename_no_replace(struct output *output, const char *name)
{
	int directory_fd = output->directory_fd;
	if (!*output->temporary)
		return linkat(AT_FDCWD, path_of_fd(output->sink.fd).text, directory_fd, name,
			      AT_SYMLINK_FOLLOW);
	int result =
		renameat2(directory_fd, output->temporary, directory_fd, name, RENAME_NOREPLACE);
	if (result == 0 || errno == EEXIST)
		return result;

	/* Network and sandbox file systems lack that flag, and some lack links too. */
	AUTO_FD int placeholder =
		openat(directory_fd, name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, FILE_MODE);
	if (placeholder < 0)
		return -1;
	if (renameat(directory_fd, output->temporary, directory_fd, name) == 0)
		return 0;
	int cause = errno;
	unlinkat(directory_fd, name, 0);
	errno = cause;
	return -1;
}

int output_commit(struct output *output, struct error *err)
{
	/* EINVAL and EROFS are how pipes and devices say that they have nothing to sync. */
	if (fsync(output->sink.fd) < 0 && errno != EINVAL && errno != EROFS)
		return cannot_write(output, err);
	if (output->kind == OUTPUT_FILE) {
		const char *name = base_name(output->path);
		struct stat status;
		if (fstatat(output->directory_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    is_empty_file(&status))
			unlinkat(output->directory_fd, name, 0);
		if (rename_no_replace(output, name) < 0)
			return errno == EEXIST ? name_is_taken(output, err)
					       : cannot_write(output, err);

		/* A write-only directory cannot be opened, so its new entry cannot be synced. */
		AUTO_FD int directory_fd = openat(output->directory_fd, ".", O_RDONLY | O_CLOEXEC);
		if (directory_fd >= 0)
			fsync(directory_fd);
	}
	remove_temporary(output);
	return 0;
}

int output_commit_numbered(struct output *output, struct error *err)
{
	size_t length = strlen(output->path);
	for (int number = 1; output_commit(output, err) < 0; number++) {
		if (err->code != ERROR_BUSY || number == NUMBERED_NAME_MAX_TRIES)
			return -1;
		snprintf(output->path + length, sizeof output->path - length, ".%d", number);
	}
	return 0;
}
