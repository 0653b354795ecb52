#include "target/fd_share.h"

#include <stdio.h>
#include <sys/mman.h>

/* From Linux 6.3, where vm.memfd_noexec can change the default. */
#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

int fd_share_create_memfd(const char *name, bool executable)
{
	unsigned flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
	int fd = executable ? memfd_create(name, flags | MFD_EXEC) : -1;
	return fd >= 0 ? fd : memfd_create(name, flags);
}

bool fd_share_with_target(struct target *target, int fd, int number, char path[FD_SHARE_PATH_BYTES])
{
	int shared = target_sees_us(target) ? helper_call_with_fd(&target->helper, HELPER_SHARE_FD,
								  NULL, number, fd)
					    : -1;
	snprintf(path, FD_SHARE_PATH_BYTES, "/proc/%d/fd/%d", target->helper.pid, shared);
	return shared >= 0;
}
