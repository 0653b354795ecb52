/* What the one poll loop waits for next. Each collector adds to it on every turn. */
#ifndef JDIAG_CORE_POLL_SET_H
#define JDIAG_CORE_POLL_SET_H

#include <poll.h>
#include <stddef.h>
#include <stdint.h>

#include "core/clock.h"

#define POLL_SET_MAX_FDS 8

struct poll_set {
	struct pollfd fds[POLL_SET_MAX_FDS];
	nfds_t count;
	int64_t until_ns; /* on the monotonic clock */
};

static inline void poll_set_add_fd(struct poll_set *polls, int fd)
{
	if (polls->count < POLL_SET_MAX_FDS)
		polls->fds[polls->count++] = (struct pollfd){.fd = fd, .events = POLLIN};
}

static inline void poll_set_add_deadline(struct poll_set *polls, int64_t time_ns)
{
	if (time_ns < polls->until_ns)
		polls->until_ns = time_ns;
}

/* Sleeps until one of those things comes. Each descriptor's `revents` then says if it has. */
static inline void poll_set_wait(struct poll_set *polls)
{
	int64_t left_ns = polls->until_ns - clock_monotonic_ns();
	left_ns = left_ns > 0 ? left_ns : 0;
	ppoll(polls->fds, polls->count,
	      &(struct timespec){left_ns / NS_PER_SECOND, left_ns % NS_PER_SECOND}, NULL);
}

#endif
