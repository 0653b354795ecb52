#include "helper/ptrace_snapshot.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "arch/arch.h"
#include "core/clock.h"
#include "proc/sleep.h"

#define UNKNOWN_STACK_BYTES ((size_t)32 << 10)

struct tracee {
	int proc_fd;
	int memory;
	int tid;
	struct ptrace_snapshot header;
	uint8_t *stack;
};

static uint64_t read_word(const struct tracee *tracee, uint64_t address)
{
	uint64_t word;
	return address && pread(tracee->memory, &word, sizeof word, (off_t)address) == sizeof word
		       ? word
		       : 0;
}

static void copy_stack(struct tracee *tracee)
{
	struct snapshot *snapshot = &tracee->header.snapshot;
	const struct frame_regs *at = &tracee->header.anchor_at;
	snapshot->anchor = (struct frame_regs){read_word(tracee, at->pc), read_word(tracee, at->sp),
					       read_word(tracee, at->fp)};
	snapshot->stack_address = arch_stack_start(snapshot->top.sp);

	uint64_t base = tracee->header.stack_base;
	size_t wanted =
		base > snapshot->top.sp ? base - snapshot->stack_address : UNKNOWN_STACK_BYTES;
	snapshot->is_truncated = wanted > PTRACE_SNAPSHOT_MAX_STACK_BYTES;
	ssize_t count = pread(tracee->memory, tracee->stack,
			      snapshot->is_truncated ? PTRACE_SNAPSHOT_MAX_STACK_BYTES : wanted,
			      (off_t)snapshot->stack_address);
	snapshot->stack_bytes = count < 0 ? 0 : (size_t)count;
}

/* Fails if the thread does not belong to the target. */
static bool snapshot_sleeping(struct tracee *tracee)
{
	struct syscall_state before, after;
	if (sleep_read_syscall(tracee->proc_fd, (uint32_t)tracee->tid, &before) <= 0)
		return false;
	tracee->header.snapshot.top = before.top;
	copy_stack(tracee);
	tracee->header.was_asleep =
		sleep_read_syscall(tracee->proc_fd, (uint32_t)tracee->tid, &after) > 0 &&
		memcmp(&before, &after, sizeof before) == 0;
	return tracee->header.was_asleep;
}

static int snapshot_stopped(struct tracee *tracee)
{
	/* Check that the thread is still the target's: another process may have reused the tid. */
	char path[32];
	snprintf(path, sizeof path, "task/%d", tracee->tid);
	if (faccessat(tracee->proc_fd, path, F_OK, 0) < 0 ||
	    ptrace(PTRACE_SEIZE, tracee->tid, NULL, NULL) < 0)
		return -1;

	int status = 0;
	ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL);
	if (TEMP_FAILURE_RETRY(waitpid(tracee->tid, &status, __WALL)) < 0 || !WIFSTOPPED(status)) {
		errno = ESRCH;
		return -1;
	}
	int64_t stopped_ns = clock_monotonic_ns();
	struct arch_regs regs;
	int result = arch_regs_from_ptrace(tracee->tid, &regs);
	if (result == 0) {
		snapshot_set_regs(&tracee->header.snapshot, &regs);
		copy_stack(tracee);
	}

	/*
	 * The thread may have stopped for a signal instead, such as the SIGSEGV of a null check.
	 * That signal must still be delivered.
	 */
	long signal_number = status >> 16 == PTRACE_EVENT_STOP ? 0 : WSTOPSIG(status);
	tracee->header.stopped_for_ns = clock_monotonic_ns() - stopped_ns;
	ptrace(PTRACE_DETACH, tracee->tid, NULL, signal_number);
	return result;
}

int ptrace_snapshot_take(int proc_fd, int memory, int tid, int file)
{
	AUTO_FREE uint8_t *stack = malloc(PTRACE_SNAPSHOT_MAX_STACK_BYTES);
	struct tracee tracee = {.proc_fd = proc_fd, .memory = memory, .tid = tid, .stack = stack};
	if (!stack || pread(file, &tracee.header, sizeof tracee.header, 0) != sizeof tracee.header)
		return -1;
	if (tracee.header.needs_all_registers || !snapshot_sleeping(&tracee)) {
		errno = EAGAIN;
		if (!tracee.header.may_stop || snapshot_stopped(&tracee) < 0)
			return -1;
	}
	size_t count = tracee.header.snapshot.stack_bytes;
	bool written =
		pwrite(file, stack, count, sizeof tracee.header) == (ssize_t)count &&
		pwrite(file, &tracee.header, sizeof tracee.header, 0) == sizeof tracee.header;
	explicit_bzero(stack, count);
	return written ? 0 : -1;
}
