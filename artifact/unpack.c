#include "artifact/unpack.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "artifact/manifest.h"
#include "core/secret.h"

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

/*
 * Returns a descriptor, or -1. Links are followed only in the first `trusted` bytes of the path,
 * which the user gave.
 */
static int create_file(char *path, size_t trusted, struct table *created, struct error *err)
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
	return record_created(created, path, err) < 0 ? -1 : fd_take(&fd);
}

static int close_file(int *fd, const char *path, struct error *err)
{
	return close(fd_take(fd)) < 0 ? error_from_errno(err, NULL, "cannot write %s", path) : 0;
}

static int make_path(const char *directory, const char *name, char path[PATH_MAX],
		     struct error *err)
{
	if (snprintf(path, PATH_MAX, "%s/%s", directory, name) >= PATH_MAX)
		return error_set(err, ERROR_USAGE, NULL, "the directory's name is too long");
	return 0;
}

static int write_stream(struct source *content, const char *name, const char *directory,
			struct table *created, struct error *err)
{
	char path[PATH_MAX];
	if (make_path(directory, name, path, err) < 0)
		return -1;
	AUTO_FD int fd = create_file(path, strlen(directory), created, err);
	struct fd_sink file = sink_to_fd(fd, path);
	if (fd < 0 || source_copy(content, &file.sink, err) < 0)
		return -1;
	return close_file(&fd, path, err);
}

/* Sets `written` to describe the file. */
static int write_member(const struct artifact *artifact, const struct member *member,
			const char *directory, struct table *created, struct member_info *written,
			struct error *err)
{
	char path[PATH_MAX];
	*written = member->info;
	if (make_path(directory, artifact_extracted_name(artifact, member, written->name), path,
		      err) < 0)
		return -1;
	AUTO_FD int fd = create_file(path, strlen(directory), created, err);
	struct fd_sink file = sink_to_fd(fd, path);
	struct digest_sink digest;
	digest_sink_init(&digest, &file.sink);
	bool is_changed = strcmp(written->name, member->info.name) != 0;
	if (fd < 0 ||
	    artifact_copy_member(artifact, member, is_changed ? &digest.sink : &file.sink, err) < 0)
		return -1;
	if (is_changed) {
		written->size = digest.count;
		digest_sink_finish(&digest, written->sha256);
	}
	return close_file(&fd, path, err);
}

static int write_new_manifest(const struct artifact *artifact, const struct table *entries,
			      const char *directory, struct table *created, struct error *err)
{
	AUTO_BUFFER struct buffer text = secret_buffer();
	if (manifest_write_extracted(artifact->manifest, entries, &text, err) < 0)
		return -1;
	struct fd_source content = source_of(text.data, text.length, -1);
	return write_stream(&content.source, MANIFEST_MEMBER, directory, created, err);
}

static int write_members(const struct artifact *artifact, const char *directory,
			 struct table *created, struct error *err)
{
	bool is_converted = manifest_format(artifact->manifest) != ARTIFACT_FORMAT_UNCOMPRESSED;
	AUTO_TABLE struct table entries = table_of(sizeof(struct member_info), 0, TAR_MAX_MEMBERS);
	const struct member *member;
	for (uint32_t i = 0; (member = table_row(&artifact->members.rows, i)); i++) {
		if (is_converted && strcmp(member->info.name, MANIFEST_MEMBER) == 0)
			continue;
		struct member_info written;
		if (write_member(artifact, member, directory, created, &written, err) < 0)
			return -1;
		if (artifact_lists(artifact, member) &&
		    table_append(&entries, &written) == TABLE_NONE)
			return error_no_memory(err);
	}
	return is_converted ? write_new_manifest(artifact, &entries, directory, created, err) : 0;
}

/* This comes first, so that no plain text is written and then removed again. */
static int check_no_file_exists(const struct artifact *artifact, const char *directory,
				struct error *err)
{
	const struct member *member;
	for (uint32_t i = 0; (member = table_row(&artifact->members.rows, i)); i++) {
		char name[TAR_NAME_BYTES], path[PATH_MAX];
		if (make_path(directory, artifact_extracted_name(artifact, member, name), path,
			      err) < 0)
			return -1;
		struct stat status;
		if (lstat(path, &status) == 0)
			return already_exists(path, err);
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
	if (check_no_file_exists(artifact, directory, err) < 0)
		return -1;
	AUTO_TABLE struct table created = table_of(sizeof(char *), 0, CREATED_MAX_ROWS);
	return finish_or_undo(&created, write_members(artifact, directory, &created, err));
}

int artifact_unpack_stream(struct source *content, const char *name, const char *directory,
			   struct error *err)
{
	AUTO_TABLE struct table created = table_of(sizeof(char *), 0, CREATED_MAX_ROWS);
	return finish_or_undo(&created, write_stream(content, name, directory, &created, err));
}
