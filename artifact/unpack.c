#include "artifact/unpack.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define CREATED_MAX_ROWS (1U << 20)
#define NEXT_NEW_DIRECTORY "give -o a new directory in a writable place"

/* `created` is a table of char *: the paths that this run created, oldest first. */
static int record_created(struct table *created, const char *path, struct error *err)
{
	char *copy = strdup(path);
	if (copy && table_append(created, &copy) != TABLE_NONE)
		return 0;
	free(copy);
	remove(path);
	return error_no_memory(err);
}

static int already_exists(const char *path, struct error *err)
{
	return error_set(err, ERROR_BUSY, "give -o a new or empty directory", "%s already exists",
			 path);
}

/* Replaces *parent with its subdirectory `name`, creating it if needed. `path` is its full path. */
static int enter_directory(int *parent, const char *name, const char *path, int flags,
			   struct table *created, struct error *err)
{
	if (mkdirat(*parent, name, 0700) == 0 && record_created(created, path, err) < 0)
		return -1;
	int cause = errno;
	int child = openat(*parent, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);
	if (child < 0) {
		errno = errno == ENOENT ? cause : errno;
		return error_from_errno(err, NEXT_NEW_DIRECTORY, "cannot create the directory %s",
					path);
	}
	fd_close(parent);
	*parent = child;
	return 0;
}

/* Links are followed only in the first `trusted` bytes of the path, which the user gave. */
static int write_member(char *path, size_t trusted, struct source *content, struct table *created,
			struct error *err)
{
	AUTO_FD int parent = open(*path == '/' ? "/" : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
	char *name = path;
	for (char *slash; (slash = strchr(name, '/')); name = slash + 1) {
		*slash = 0;
		int flags = name < path + trusted ? 0 : O_NOFOLLOW;
		if (*name && enter_directory(&parent, name, path, flags, created, err) < 0)
			return -1;
		*slash = '/';
	}

	AUTO_FD int fd = openat(parent, name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
	if (fd < 0)
		return errno == EEXIST
			       ? already_exists(path, err)
			       : error_from_errno(err, NEXT_NEW_DIRECTORY, "cannot write %s", path);
	struct fd_sink sink = sink_to_fd(fd, path);
	if (record_created(created, path, err) < 0 || source_copy(content, &sink.sink, err) < 0)
		return -1;
	return close(fd_take(&fd)) < 0 ? error_from_errno(err, NULL, "cannot write %s", path) : 0;
}

/* Checks for existing files first, so that no plain text is written and then removed again. */
static int write_members(const struct table *members, const char *directory, struct table *created,
			 struct error *err)
{
	char path[PATH_MAX];
	for (uint32_t i = 0; i < members->count; i++) {
		const struct tar_member *member = table_row(members, i);
		if (snprintf(path, sizeof path, "%s/%s", directory, member->name) >= PATH_MAX)
			return error_set(err, ERROR_USAGE, NULL,
					 "the directory's name is too long");
		struct stat status;
		if (lstat(path, &status) == 0)
			return already_exists(path, err);
	}
	for (uint32_t i = 0; i < members->count; i++) {
		const struct tar_member *member = table_row(members, i);
		snprintf(path, sizeof path, "%s/%s", directory, member->name);
		struct fd_source content = source_of(member->bytes, member->size, -1);
		if (write_member(path, strlen(directory), &content.source, created, err) < 0)
			return -1;
	}
	return 0;
}

static int finish_or_undo(struct table *created, int result)
{
	char **paths = created->rows;
	for (uint32_t i = created->count; i-- > 0;) {
		if (result < 0)
			remove(paths[i]);
		free(paths[i]);
	}
	return result;
}

int artifact_unpack(const struct artifact *artifact, const char *directory, struct error *err)
{
	AUTO_TABLE struct table created = table_of(sizeof(char *), 0, CREATED_MAX_ROWS);
	return finish_or_undo(&created,
			      write_members(&artifact->members, directory, &created, err));
}

int artifact_unpack_stream(struct source *content, const char *name, const char *directory,
			   struct error *err)
{
	char path[PATH_MAX];
	if (snprintf(path, sizeof path, "%s/%s", directory, name) >= PATH_MAX)
		return error_set(err, ERROR_USAGE, NULL, "the directory's name is too long");
	AUTO_TABLE struct table created = table_of(sizeof(char *), 0, CREATED_MAX_ROWS);
	return finish_or_undo(&created,
			      write_member(path, strlen(directory), content, &created, err));
}
