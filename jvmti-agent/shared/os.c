#include "jvmti-agent/shared/os.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

int64_t os_clock_ns(clockid_t clock)
{
	struct timespec now;
	return clock_gettime(clock, &now) < 0 ? -1 : now.tv_sec * SECOND + now.tv_nsec;
}

int64_t os_now_ns(void)
{
	return os_clock_ns(CLOCK_MONOTONIC);
}

int64_t os_own_cpu_ns(void)
{
	return os_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

clockid_t os_cpu_clock_of(uint32_t tid)
{
	/* The kernel's MAKE_THREAD_CPUCLOCK(tid, CPUCLOCK_SCHED). */
	return (clockid_t)(~tid << 3 | 6);
}

struct timespec os_timespec(int64_t ns)
{
	return (struct timespec){.tv_sec = ns / SECOND, .tv_nsec = ns % SECOND};
}

uint32_t os_tid(void)
{
	return (uint32_t)syscall(SYS_gettid);
}

int64_t os_tick_ns(void)
{
	struct timespec resolution = {0};
	syscall(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &resolution);
	return resolution.tv_nsec;
}

void os_set_timer(int timer, int64_t first_ns, int64_t interval_ns)
{
	struct itimerspec times = {.it_value = os_timespec(first_ns),
				   .it_interval = os_timespec(interval_ns)};
	syscall(SYS_timer_settime, timer, 0, &times, NULL);
}

void *os_map(size_t bytes)
{
	long pages = syscall(SYS_mmap, NULL, bytes, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);
	if (pages == -1)
		return NULL;
	syscall(SYS_madvise, pages, bytes, MADV_NOHUGEPAGE);
	return (void *)pages;
}

void os_unmap(void *pages, size_t bytes)
{
	if (pages)
		syscall(SYS_munmap, pages, bytes);
}

bool os_discard(void *pages, size_t bytes)
{
	return syscall(SYS_madvise, pages, bytes, MADV_DONTNEED) == 0;
}

void os_flag_set(_Atomic uint32_t *flag)
{
	if (!atomic_exchange(flag, 1))
		syscall(SYS_futex, flag, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

void os_flag_wait(_Atomic uint32_t *flag, int64_t timeout_ns)
{
	struct timespec timeout = os_timespec(timeout_ns);
	if (timeout_ns > 0 && !*flag)
		syscall(SYS_futex, flag, FUTEX_WAIT_PRIVATE, 0, &timeout, NULL, 0);
	*flag = 0;
}

void os_sleep(int64_t ns)
{
	_Atomic uint32_t never = 0;
	os_flag_wait(&never, ns);
}

size_t os_read_memory(int memory, uintptr_t address, void *out, size_t bytes)
{
	long count;
	if (memory >= 0) {
		count = syscall(SYS_pread64, memory, out, bytes, address);
	} else {
		/* Only a fallback, because seccomp filters often forbid this system call. */
		struct iovec to = {out, bytes}, from = {(void *)address, bytes};
		count = syscall(SYS_process_vm_readv, syscall(SYS_getpid), &to, 1L, &from, 1L, 0L);
	}
	return count < 0 ? 0 : (size_t)count;
}
