#include "jvmti-agent/threads/bulk_copy.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "jvmti-agent/shared/os.h"

struct bulk_copy {
	int file;
	uint8_t *bytes;
	size_t used;
	size_t count;
	struct iovec ranges[BULK_COPY_MAX_RANGES];
};

struct bulk_copy *bulk_copy_create(void)
{
	/* Past this limit, the kernel sends SIGXFSZ. */
	struct rlimit limit;
	if (getrlimit(RLIMIT_FSIZE, &limit) < 0 || limit.rlim_cur < BULK_COPY_MAX_BYTES)
		return NULL;
	struct bulk_copy *copy = os_map(sizeof *copy);
	if (!copy)
		return NULL;
	long pages = -1;
	copy->file = (int)syscall(SYS_memfd_create, "jdiag-stacks", MFD_CLOEXEC);
	if (copy->file >= 0 && syscall(SYS_ftruncate, copy->file, BULK_COPY_MAX_BYTES) == 0)
		pages = syscall(SYS_mmap, NULL, BULK_COPY_MAX_BYTES, PROT_READ | PROT_WRITE,
				MAP_SHARED, copy->file, 0L);
	if (pages == -1) {
		bulk_copy_destroy(copy);
		return NULL;
	}
	copy->bytes = (uint8_t *)pages;
	return copy;
}

void bulk_copy_destroy(struct bulk_copy *copy)
{
	if (!copy)
		return;
	os_unmap(copy->bytes, BULK_COPY_MAX_BYTES);
	if (copy->file >= 0)
		close(copy->file);
	os_unmap(copy, sizeof *copy);
}

const void *bulk_copy_add(struct bulk_copy *copy, uintptr_t address, size_t bytes)
{
	copy->ranges[copy->count++] = (struct iovec){(void *)address, bytes};
	copy->used += bytes;
	return copy->bytes + copy->used - bytes;
}

size_t bulk_copy_room(const struct bulk_copy *copy)
{
	return BULK_COPY_MAX_BYTES - copy->used;
}

static size_t write_ranges(const struct bulk_copy *copy, size_t first, size_t count, size_t offset)
{
	long written = syscall(SYS_pwritev, copy->file, copy->ranges + first, count, offset, 0L);
	return written < 0 ? 0 : (size_t)written;
}

void bulk_copy_run(struct bulk_copy *copy)
{
	/* A write can stop before the range that is unreadable, so the rest go one by one. */
	size_t written = copy->count ? write_ranges(copy, 0, copy->count, 0) : 0;
	for (size_t i = 0, offset = 0; written < copy->used && i < copy->count; i++) {
		size_t bytes = copy->ranges[i].iov_len;
		if (offset + bytes > written && write_ranges(copy, i, 1, offset) != bytes)
			memset(copy->bytes + offset, 0, bytes);
		offset += bytes;
	}
	copy->count = copy->used = 0;
}
