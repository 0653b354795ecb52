/* What the one poll loop waits for next. Each collector adds to it on every turn. */
#ifndef JDIAG_CORE_POLL_SET_H
#define JDIAG_CORE_POLL_SET_H

#include <poll.h>
#include <stddef.h>
#include <stdint.h>

#include "core/clock.h"

#define WAITING_MAX_FDS 8

struct waiting {
	struct pollfd fds[WAITING_MAX_FDS];
	nfds_t count;
	int64_t until_ns; /* on the monotonic clock */
};

static inline void waiting_for(struct waiting *waiting, int fd)
{
	if (waiting->count < WAITING_MAX_FDS)
		waiting->fds[waiting->count++] = (struct pollfd){.fd = fd, .events = POLLIN};
}

static inline void waiting_until(struct waiting *waiting, int64_t time_ns)
{
	if (time_ns < waiting->until_ns)
		waiting->until_ns = time_ns;
}

/* Sleeps until one of those things comes. Each descriptor's `revents` then says if it has. */
static inline void waiting_wait(struct waiting *waiting)
{
	int64_t left_ns = waiting->until_ns - clock_monotonic_ns();
	left_ns = left_ns > 0 ? left_ns : 0;
	ppoll(waiting->fds, waiting->count,
	      &(struct timespec){left_ns / NS_PER_SECOND, left_ns % NS_PER_SECOND}, NULL);
}

#endif
