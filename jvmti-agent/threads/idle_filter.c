#include "jvmti-agent/threads/idle_filter.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "jvmti-agent/signal/os.h"
#include "jvmti-agent/threads/timers.h"

/* With fewer, or if over a quarter of the threads are awake, it saves too little. */
#define LEAST_SLEEPERS 256

/* Another thread that is switched out while the clocks are read spoils the sum. */
#define TRIES_MAX 3

/* It may never come out even: in a very busy JVM, or if the kernel adds up the threads anyway. */
#define MISSES_MAX 16
#define RESTING_ROUNDS 200

#define CENTURY_NS (SECOND * 3600 * 24 * 365 * 100)

static void set_timer(const struct sleepers *sleepers, int64_t ns)
{
	syscall(SYS_timer_settime, sleepers->timer, 0,
		&(struct itimerspec){.it_value = os_timespec(ns)}, NULL);
}

/*
 * While a timer is set on the process's clock, the kernel adds to a running total just what it adds
 * to each thread's clock, and reads that (cpu_clock_sample_group). Else it visits every thread.
 */
static bool keep_total(struct sleepers *sleepers)
{
	if (!sleepers->has_timer &&
	    timers_create_idle(CLOCK_PROCESS_CPUTIME_ID, &sleepers->timer)) {
		sleepers->has_timer = true;
		set_timer(sleepers, CENTURY_NS);
	}
	return sleepers->has_timer;
}

void sleepers_end(struct sleepers *sleepers)
{
	if (!sleepers->has_timer)
		return;

	/* A kernel without disarm_timer (2021) keeps the total until a deleted timer is due. */
	set_timer(sleepers, 1);
	syscall(SYS_timer_delete, sleepers->timer);
	sleepers->has_timer = false;
}

static int64_t read_sum(const struct sleepers *sleepers, const struct threads *threads)
{
	int64_t others_ns = 0;
	for (uint32_t first = 0, count = threads->count; first < count; first += SLEEPERS_GROUP) {
		for (uint64_t bits = ~sleepers->groups[first / SLEEPERS_GROUP]; bits;
		     bits &= bits - 1) {
			uint32_t tid = threads->slots[first + (uint32_t)__builtin_ctzll(bits)].tid;
			int64_t cpu_ns = tid ? os_clock_ns(os_cpu_clock_of(tid)) : 0;
			others_ns += cpu_ns > 0 ? cpu_ns : 0;
		}
	}
	return os_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - others_ns;
}

void sleepers_weigh(struct sleepers *sleepers, const struct threads *threads)
{
	sleepers->unexplained_ns = -1;
	sleepers->misses = (sleepers->misses + 1) % (MISSES_MAX + RESTING_ROUNDS);
	if (sleepers->misses > MISSES_MAX || sleepers->count < LEAST_SLEEPERS ||
	    sleepers->count < threads->count / 4 * 3 || !keep_total(sleepers)) {
		sleepers_end(sleepers);
		return;
	}
	int64_t sum_ns = read_sum(sleepers, threads);
	for (int tries = 1; tries < TRIES_MAX && sum_ns != sleepers->sum_ns; tries++) {
		int64_t again_ns = read_sum(sleepers, threads);
		if (again_ns == sum_ns)
			break;
		sum_ns = again_ns < sum_ns ? again_ns : sum_ns;
	}
	sleepers->unexplained_ns = sum_ns - sleepers->sum_ns;
	sleepers->sum_ns = sum_ns;
	if (!sleepers->unexplained_ns)
		sleepers->misses = 0;
}

uint64_t sleepers_among(const struct sleepers *sleepers, uint32_t first)
{
	return sleepers->unexplained_ns ? 0 : sleepers->groups[first / SLEEPERS_GROUP];
}

void sleepers_add(struct sleepers *sleepers, uint32_t index, int64_t cpu_ns)
{
	sleepers->groups[index / SLEEPERS_GROUP] |= UINT64_C(1) << index % SLEEPERS_GROUP;
	sleepers->count++;
	sleepers->sum_ns += cpu_ns;
}

void sleepers_note_run(struct sleepers *sleepers, uint32_t index, int64_t from_ns, int64_t to_ns)
{
	uint64_t *group = &sleepers->groups[index / SLEEPERS_GROUP];
	uint64_t bit = UINT64_C(1) << index % SLEEPERS_GROUP;
	if (!(*group & bit))
		return;
	*group &= ~bit;
	sleepers->count--;
	sleepers->sum_ns -= to_ns > 0 ? to_ns : 0;
	if (sleepers->unexplained_ns > 0)
		sleepers->unexplained_ns -= to_ns - from_ns;
}
