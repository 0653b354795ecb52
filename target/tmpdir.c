#include "target/tmpdir.h"

#include <linux/magic.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/vfs.h>

#include "core/clock.h"
#include "helper/tmpdir.h"

const char *const target_tmpdir_parents[2] = {"/dev/shm", "/tmp"};

struct free_space target_tmpdir_space(struct target *target, const char *directory)
{
	struct statfs status;
	AUTO_FD int fd = helper_call_for_fd(&target->helper, HELPER_OPEN_DIRECTORY, directory);
	if (fd < 0 || fstatfs(fd, &status) < 0)
		return (struct free_space){-1, false};

	/* A tmpfs without a size has no blocks. */
	bool is_memory = status.f_type == TMPFS_MAGIC;
	double bytes = is_memory && !status.f_blocks
			       ? 0x1p62
			       : (double)status.f_bavail * (double)status.f_bsize;
	return (struct free_space){(int64_t)MIN(bytes, 0x1p62), is_memory};
}

void target_tmpdir_remove_stale(struct target *target)
{
	for (size_t i = 0; i < COUNT_OF(target_tmpdir_parents); i++)
		helper_call(&target->helper, HELPER_TMPDIR_REMOVE_STALE, target_tmpdir_parents[i]);
}

int target_tmpdir_create(struct target_tmpdir *tmpdir, struct target *target, const char *directory)
{
	uint32_t number = (uint32_t)clock_unix_ns();
	(void)!getrandom(&number, sizeof number, GRND_NONBLOCK);
	snprintf(tmpdir->path, sizeof tmpdir->path, "%.*s/" TMPDIR_PREFIX "%08x",
		 TARGET_TMPDIR_MAX_PARENT_BYTES, directory, number);
	tmpdir->fd = helper_call_for_fd(&target->helper, HELPER_TMPDIR_CREATE, tmpdir->path);
	tmpdir->target = tmpdir->fd < 0 ? NULL : target;
	return tmpdir->fd < 0 ? -1 : 0;
}

void target_tmpdir_remove(struct target_tmpdir *tmpdir)
{
	if (!tmpdir->target)
		return;
	helper_call(&tmpdir->target->helper, HELPER_TMPDIR_REMOVE, NULL);
	fd_close(&tmpdir->fd);
	tmpdir->target = NULL;
}
