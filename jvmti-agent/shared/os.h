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

/* -1 if the clock is that of a thread that has gone. */
int64_t os_clock_ns(clockid_t clock);
int64_t os_now_ns(void);
int64_t os_own_cpu_ns(void);
clockid_t os_cpu_clock_of(uint32_t tid);
struct timespec os_timespec(int64_t ns);
uint32_t os_tid(void);

/* Zeroed pages that cost nothing until touched; NULL on failure. */
void *os_map(size_t bytes);
void os_unmap(void *pages, size_t bytes);

/* Makes whole pages untouched again. */
bool os_discard(void *pages, size_t bytes);

/* A flag to sleep on. os_flag_wait clears it, and returns at once if it was raised. */
void os_flag_set(_Atomic uint32_t *flag);
void os_flag_wait(_Atomic uint32_t *flag, int64_t timeout_ns);
void os_sleep(int64_t ns);

/* Reads this process's memory without risk of a fault. Returns the count. */
size_t os_read_memory(int memory, uintptr_t address, void *out, size_t bytes);

#endif
