/*
 * The descriptors and the earliest deadline that a poll loop waits for. The loop clears the set at
 * the start of each iteration, and each of its parts adds what it is waiting for.
 */
#ifndef JDIAG_CORE_POLL_SET_H
#define JDIAG_CORE_POLL_SET_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/clock.h"

#define POLL_SET_MAX_FDS 8
#define POLL_SET_OVERFLOW_NS (10 * NS_PER_MS)

struct poll_set {
	struct pollfd fds[POLL_SET_MAX_FDS];
	nfds_t count;
	int64_t until_ns; /* on the monotonic clock */
};

static inline void poll_set_add_deadline(struct poll_set *polls, int64_t time_ns)
{
	if (time_ns < polls->until_ns)
		polls->until_ns = time_ns;
}

/* ppoll ignores -1. If the set is full, a short deadline lets the owner try its descriptor again.
 */
static inline void poll_set_add_fd(struct poll_set *polls, int fd)
{
	if (polls->count < POLL_SET_MAX_FDS)
		polls->fds[polls->count++] = (struct pollfd){.fd = fd, .events = POLLIN};
	else
		poll_set_add_deadline(polls, clock_monotonic_ns() + POLL_SET_OVERFLOW_NS);
}

/* Sleeps until a descriptor is readable or the deadline has passed. */
static inline void poll_set_wait(struct poll_set *polls)
{
	int64_t left_ns = polls->until_ns - clock_monotonic_ns();
	left_ns = left_ns > 0 ? left_ns : 0;
	ppoll(polls->fds, polls->count,
	      &(struct timespec){left_ns / NS_PER_SECOND, left_ns % NS_PER_SECOND}, NULL);
}

/* After poll_set_wait. */
static inline bool poll_set_is_ready(const struct poll_set *polls, int fd)
{
	for (nfds_t i = 0; i < polls->count; i++)
		if (polls->fds[i].fd == fd && polls->fds[i].revents)
			return true;
	return false;
}

#endif
