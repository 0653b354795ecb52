#include "artifact/spool.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/vfs.h>

#include "core/format.h"

#define CHECK_EVERY_BYTES (1 << 20)
#define MAX_RESERVED_BYTES 64e6
#define RESERVED_SHARE 0.1

/* A heap dump needs three spools and the output, and they share the headroom. */
#define COPIES 4

static int open_unnamed_file(const char *directory)
{
	int fd = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	char path[PATH_MAX];
	if (fd >= 0 || snprintf(path, sizeof path, "%s/.jdiag-spool-XXXXXX", directory) >= PATH_MAX)
		return fd;
	fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	return fd;
}

static bool is_in_memory(int fd)
{
	struct statfs status;
	return fstatfs(fd, &status) == 0 &&
	       (status.f_type == TMPFS_MAGIC || status.f_type == RAMFS_MAGIC);
}

static int check_free_space(const struct spool *spool, struct error *err)
{
	if (spool->count > (uint64_t)spool->max_memory_bytes)
		return error_set(err, ERROR_LIMIT, spool->next,
				 "%s would go to a directory in memory (tmpfs), and the "
				 "JVM's cgroup has too little memory left",
				 spool->content);
	struct statfs status;
	if (fstatfs(spool->file.fd, &status) < 0 || !status.f_blocks)
		return 0;
	double block = (double)status.f_bsize;
	double needed = MIN((double)status.f_blocks * block * RESERVED_SHARE, MAX_RESERVED_BYTES) +
			CHECK_EVERY_BYTES + (spool->is_beside_output ? (double)spool->count : 0);
	if ((double)status.f_bavail * block >= needed)
		return 0;
	return error_set(err, ERROR_LIMIT, spool->next,
			 "%s would fill the file system that holds its temporary file",
			 spool->content);
}

static int write_spooled(struct sink *sink, const void *bytes, size_t count, struct error *err)
{
	struct spool *spool = (struct spool *)sink;
	bool needs_check =
		spool->count / CHECK_EVERY_BYTES != (spool->count + count) / CHECK_EVERY_BYTES;
	spool->count += count;
	if (spool->count > (uint64_t)spool->max_disk_bytes)
		return error_set(err, ERROR_LIMIT,
				 "use --histogram, or raise limits.ephemeral-storage",
				 "the heap dump would use more than %s, a quarter of the ephemeral "
				 "storage that the pod has left, and could get it evicted",
				 format_bytes((double)spool->max_disk_bytes).text);
	if (needs_check && check_free_space(spool, err) < 0)
		return -1;
	return sink_write(&spool->encryptor.sink, bytes, count, err);
}

static int open_in_best_directory(int directory_fd, bool *is_beside_output)
{
	char path[32];
	snprintf(path, sizeof path, "/proc/self/fd/%d", directory_fd);
	const char *const directories[] = {directory_fd < 0 ? NULL : path, getenv("TMPDIR"),
					   "/var/tmp", "/tmp", "/dev/shm"};
	for (int allows_memory = 0; allows_memory < 2; allows_memory++) {
		for (size_t i = 0; i < COUNT_OF(directories); i++) {
			AUTO_FD int fd = directories[i] && *directories[i]
						 ? open_unnamed_file(directories[i])
						 : -1;
			*is_beside_output = i == 0;
			if (fd >= 0 && (allows_memory || !is_in_memory(fd)))
				return fd_take(&fd);
		}
	}
	return -1;
}

int spool_create(const struct spool_location *location, struct spool **spool, struct error *err)
{
	bool is_beside_output;
	AUTO_FD int fd = open_in_best_directory(location->directory_fd, &is_beside_output);
	if (fd < 0)
		return error_from_errno(err, "set TMPDIR to a directory that you can write in",
					"cannot create a temporary file");
	if (age_init(err) < 0)
		return -1;
	struct spool *created = *spool = calloc(1, sizeof **spool);
	if (!created)
		return error_no_memory(err);
	created->sink.write = write_spooled;
	created->is_beside_output = is_beside_output;
	created->content = location->content;
	created->next = location->next;
	bool costs_memory = is_in_memory(fd) || is_in_memory(location->directory_fd);
	created->max_memory_bytes =
		costs_memory ? MAX(location->memory_headroom_bytes, 0) / COPIES : INT64_MAX;
	created->max_disk_bytes =
		is_in_memory(fd) ? INT64_MAX : location->disk_headroom_bytes / COPIES;
	created->file = sink_to_fd(fd_take(&fd), "an encrypted temporary file");
	randombytes_buf(created->key.bytes, sizeof created->key.bytes);
	return age_stream_init(&created->encryptor, &created->key, &created->file.sink, err);
}

void spool_cleanup(struct spool **spool)
{
	if (!*spool)
		return;
	fd_close(&(*spool)->file.fd);
	sodium_memzero(*spool, sizeof **spool);
	free(*spool);
	*spool = NULL;
}

int spool_finish(struct spool *spool, struct error *err)
{
	return age_stream_finish(&spool->encryptor, err);
}

struct source *spool_read_from(struct spool *spool, uint64_t offset, struct error *err)
{
	lseek(spool->file.fd, 0, SEEK_SET);
	spool->stored = source_of(NULL, 0, spool->file.fd);
	if (age_decryptor_init(&spool->decryptor, &spool->key, &spool->stored.source, err) < 0)
		return NULL;
	lseek(spool->file.fd, (off_t)age_decryptor_seek(&spool->decryptor, offset), SEEK_SET);
	return &spool->decryptor.source;
}

struct source *spool_rewind(struct spool *spool, struct error *err)
{
	return spool_finish(spool, err) < 0 ? NULL : spool_read_from(spool, 0, err);
}
