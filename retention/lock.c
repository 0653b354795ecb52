#include "retention/lock.h"

#include <sys/file.h>

#include "core/clock.h"

#define RETRY_US 1000

int lock_take(int fd, struct error *err)
{
	int64_t deadline_ns = clock_monotonic_ns() + LOCK_TIMEOUT_SECONDS * NS_PER_SECOND;
	while (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
		if (clock_monotonic_ns() > deadline_ns)
			return error_set(err, ERROR_BUSY,
					 "run lslocks to see which process has the lock",
					 "another process has kept it locked for %d s",
					 LOCK_TIMEOUT_SECONDS);
		usleep(RETRY_US);
	}
	return 0;
}
