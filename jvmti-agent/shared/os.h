/*
 * The system calls that the agent needs, all safe in a signal handler. They go through syscall()
 * where an unversioned libc symbol would be missing or bind to an obsolete ABI.
 */
#ifndef JDIAG_JVMTI_AGENT_SHARED_OS_H
#define JDIAG_JVMTI_AGENT_SHARED_OS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

/* Returns -1 for the CPU clock of a thread that has exited. */
int64_t os_clock_ns(clockid_t clock);
int64_t os_now_ns(void);
int64_t os_own_cpu_ns(void);
clockid_t os_cpu_clock_of(uint32_t tid);
struct timespec os_timespec(int64_t ns);
uint32_t os_tid(void);

/* The time between two ticks of the kernel's scheduler. */
int64_t os_tick_ns(void);

/* Makes a POSIX timer expire after `first_ns`, and then after each `interval_ns` unless that is 0.
 */
void os_set_timer(int timer, int64_t first_ns, int64_t interval_ns);

/* Maps zeroed pages, which use no memory until they are written. Returns NULL on failure. */
void *os_map(size_t bytes);
void os_unmap(void *pages, size_t bytes);

/* Returns whole pages to the kernel. They then read as zeros. */
bool os_discard(void *pages, size_t bytes);

/* A futex-based flag. os_flag_wait returns at once if the flag is set, and always clears it. */
void os_flag_set(_Atomic uint32_t *flag);
void os_flag_wait(_Atomic uint32_t *flag, int64_t timeout_ns);
void os_sleep(int64_t ns);

/*
 * Reads this process's memory without risk of a fault. `memory` is /proc/self/mem, or -1. Returns
 * the number of bytes read.
 */
size_t os_read_memory(int memory, uintptr_t address, void *out, size_t bytes);

#endif
