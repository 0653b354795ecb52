#include "jvmti-agent/threads/stack_headroom.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "jvmti-agent/threads/task_files.h"

#define PAGE_BYTES 4096
#define SMALL_STACK_BYTES (40 << 10)
#define MIN_HEADROOM_BYTES (16 << 10)

/*
 * rt_sigprocmask reads the new mask before it rejects the invalid request, so EFAULT means that the
 * address is unreadable. /proc/self/mem cannot tell, because it reads guard pages too.
 */
static bool is_readable(uintptr_t address)
{
	return syscall(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) == 0 ||
	       errno != EFAULT;
}

static bool stack_ends_within(uintptr_t address, uintptr_t bytes)
{
	for (uintptr_t below = PAGE_BYTES; below <= bytes; below += PAGE_BYTES)
		if (!is_readable((address - below) & -(uintptr_t)PAGE_BYTES))
			return true;
	return false;
}

bool stack_headroom_is_low(uint32_t tid)
{
	/* The main thread's stack grows on demand. */
	if (tid == (uint32_t)getpid())
		return false;

	/* glibc keeps the head of a thread's robust list at the base of its stack. */
	uintptr_t base = 0;
	size_t head_bytes;
	struct arch_regs registers;
	syscall(SYS_get_robust_list, tid, &base, &head_bytes);
	return (base && stack_ends_within(base, SMALL_STACK_BYTES)) ||
	       (task_read_sleeping_registers(tid, &registers) &&
		stack_ends_within(registers.sp, MIN_HEADROOM_BYTES));
}
