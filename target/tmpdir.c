#include "target/tmpdir.h"

#include <linux/magic.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/vfs.h>

#include "core/clock.h"
#include "helper/tmpdir.h"

const char *const scratch_folders[2] = {"/dev/shm", "/tmp"};

struct space scratch_space(struct target *target, const char *folder)
{
	struct statfs status;
	AUTO_FD int fd = envoy_fetch(&target->envoy, ENVOY_OPEN_FOLDER, folder);
	if (fd < 0 || fstatfs(fd, &status) < 0)
		return (struct space){-1, false};

	/* A tmpfs without a size has no blocks. */
	bool is_memory = status.f_type == TMPFS_MAGIC;
	double bytes = is_memory && !status.f_blocks
			       ? 0x1p62
			       : (double)status.f_bavail * (double)status.f_bsize;
	return (struct space){(int64_t)MIN(bytes, 0x1p62), is_memory};
}

void scratch_sweep(struct target *target)
{
	for (size_t i = 0; i < COUNT_OF(scratch_folders); i++)
		envoy_ask(&target->envoy, ENVOY_SWEEP, scratch_folders[i]);
}

int scratch_make(struct scratch *scratch, struct target *target, const char *folder)
{
	uint32_t number = (uint32_t)clock_unix_ns();
	(void)!getrandom(&number, sizeof number, GRND_NONBLOCK);
	snprintf(scratch->path, sizeof scratch->path, "%.*s/" ROOM_PREFIX "%08x",
		 SCRATCH_MAX_FOLDER_BYTES, folder, number);
	scratch->fd = envoy_fetch(&target->envoy, ENVOY_ROOM_MAKE, scratch->path);
	scratch->target = scratch->fd < 0 ? NULL : target;
	return scratch->fd < 0 ? -1 : 0;
}

void scratch_clear(struct scratch *scratch)
{
	if (!scratch->target)
		return;
	envoy_ask(&scratch->target->envoy, ENVOY_ROOM_CLEAR, NULL);
	fd_close(&scratch->fd);
	scratch->target = NULL;
}
