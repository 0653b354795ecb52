#include "jvmti-agent/threads/idle_filter.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "jvmti-agent/shared/os.h"
#include "jvmti-agent/threads/timers.h"

/* The filter saves too little with fewer idle threads, or if under 3/4 of all threads are idle. */
#define MIN_IDLE_THREADS 256

/* The sum is wrong if another thread is descheduled while the clocks are read, so retry. */
#define TRIES_MAX 3

/*
 * The sum may never stay equal: in a very busy JVM, or if the kernel keeps no running total. After
 * this many rounds without a match, the filter is switched off for BACKOFF_ROUNDS.
 */
#define MISSES_MAX 16
#define BACKOFF_ROUNDS 200

#define CENTURY_NS (SECOND * 3600 * 24 * 365 * 100)

struct idle_filter {
	uint64_t groups[THREADS_MAX / IDLE_FILTER_GROUP]; /* a bit for each slot */
	uint32_t count;
	int64_t sum_ns;		/* the idle threads' CPU time at the last round */
	int64_t unexplained_ns; /* growth of the sum not yet attributed to a thread */
	uint32_t misses;	/* rounds since the sum last stayed the same */
	int timer;
	bool has_timer;
};

struct idle_filter *idle_filter_create(void)
{
	return os_map(sizeof(struct idle_filter));
}

void idle_filter_destroy(struct idle_filter *idle_filter)
{
	/* The worker has not deleted the timer if the JVM died first. */
	if (idle_filter)
		idle_filter_end(idle_filter);
	os_unmap(idle_filter, sizeof *idle_filter);
}

/*
 * While a timer is set on the process's CPU clock, the kernel keeps a running total that grows by
 * exactly what is added to the threads' clocks, and reads that (cpu_clock_sample_group). Without a
 * timer, each read visits every thread.
 */
static bool enable_running_total(struct idle_filter *idle_filter)
{
	if (!idle_filter->has_timer &&
	    timers_create_noop(CLOCK_PROCESS_CPUTIME_ID, &idle_filter->timer)) {
		idle_filter->has_timer = true;
		os_set_timer(idle_filter->timer, CENTURY_NS, 0);
	}
	return idle_filter->has_timer;
}

void idle_filter_end(struct idle_filter *idle_filter)
{
	if (!idle_filter->has_timer)
		return;

	/* Kernels before disarm_timer (2021) keep the total until a deleted timer would expire. */
	os_set_timer(idle_filter->timer, 1, 0);
	syscall(SYS_timer_delete, idle_filter->timer);
	idle_filter->has_timer = false;
}

static int64_t read_sum(const struct idle_filter *idle_filter, const struct thread_table *threads)
{
	int64_t others_ns = 0;
	for (uint32_t first = 0, count = threads->count; first < count;
	     first += IDLE_FILTER_GROUP) {
		for (uint64_t bits = ~idle_filter->groups[first / IDLE_FILTER_GROUP]; bits;
		     bits &= bits - 1) {
			uint32_t tid = threads->slots[first + (uint32_t)__builtin_ctzll(bits)].tid;
			int64_t cpu_ns = tid ? os_clock_ns(os_cpu_clock_of(tid)) : 0;
			others_ns += cpu_ns > 0 ? cpu_ns : 0;
		}
	}
	return os_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - others_ns;
}

void idle_filter_begin_round(struct idle_filter *idle_filter, const struct thread_table *threads)
{
	idle_filter->unexplained_ns = -1;
	idle_filter->misses = (idle_filter->misses + 1) % (MISSES_MAX + BACKOFF_ROUNDS);
	if (idle_filter->misses > MISSES_MAX || idle_filter->count < MIN_IDLE_THREADS ||
	    idle_filter->count < threads->count / 4 * 3 || !enable_running_total(idle_filter)) {
		idle_filter_end(idle_filter);
		return;
	}
	int64_t sum_ns = read_sum(idle_filter, threads);
	for (int tries = 1; tries < TRIES_MAX && sum_ns != idle_filter->sum_ns; tries++) {
		int64_t again_ns = read_sum(idle_filter, threads);
		if (again_ns == sum_ns)
			break;
		sum_ns = again_ns < sum_ns ? again_ns : sum_ns;
	}
	idle_filter->unexplained_ns = sum_ns - idle_filter->sum_ns;
	idle_filter->sum_ns = sum_ns;
	if (!idle_filter->unexplained_ns)
		idle_filter->misses = 0;
}

uint64_t idle_filter_unchanged(const struct idle_filter *idle_filter, uint32_t first)
{
	return idle_filter->unexplained_ns ? 0 : idle_filter->groups[first / IDLE_FILTER_GROUP];
}

void idle_filter_add(struct idle_filter *idle_filter, uint32_t index, int64_t cpu_ns)
{
	idle_filter->groups[index / IDLE_FILTER_GROUP] |= UINT64_C(1) << index % IDLE_FILTER_GROUP;
	idle_filter->count++;
	idle_filter->sum_ns += cpu_ns;
}

void idle_filter_remove(struct idle_filter *idle_filter, uint32_t index, int64_t from_ns,
			int64_t to_ns)
{
	uint64_t *group = &idle_filter->groups[index / IDLE_FILTER_GROUP];
	uint64_t bit = UINT64_C(1) << index % IDLE_FILTER_GROUP;
	if (!(*group & bit))
		return;
	*group &= ~bit;
	idle_filter->count--;
	idle_filter->sum_ns -= to_ns > 0 ? to_ns : 0;
	if (idle_filter->unexplained_ns > 0)
		idle_filter->unexplained_ns -= to_ns - from_ns;
}
