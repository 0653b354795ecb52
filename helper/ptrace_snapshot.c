#include "helper/ptrace_snapshot.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "core/clock.h"
#include "core/text.h"
#include "proc/proc.h"

#define RED_ZONE_BYTES 128
#define UNKNOWN_STACK_BYTES ((size_t)32 << 10)
#define SYSCALL_TEXT_BYTES 256

struct look {
	int proc_fd;
	int memory;
	int tid;
	struct peek peek;
	uint8_t *stack;
};

static uint64_t read_word(const struct look *look, uint64_t address)
{
	uint64_t word;
	return address && pread(look->memory, &word, sizeof word, (off_t)address) == sizeof word
		       ? word
		       : 0;
}

static void copy_stack(struct look *look)
{
	struct snapshot *snapshot = &look->peek.snapshot;
	const struct position *at = &look->peek.anchor_at;
	snapshot->anchor = (struct position){read_word(look, at->pc), read_word(look, at->sp),
					     read_word(look, at->fp)};
	snapshot->stack_address = snapshot->top.sp - RED_ZONE_BYTES;

	uint64_t base = look->peek.stack_base;
	size_t wanted =
		base > snapshot->top.sp ? base - snapshot->stack_address : UNKNOWN_STACK_BYTES;
	snapshot->is_cut = wanted > PEEK_MAX_STACK_BYTES;
	ssize_t count =
		pread(look->memory, look->stack, snapshot->is_cut ? PEEK_MAX_STACK_BYTES : wanted,
		      (off_t)snapshot->stack_address);
	snapshot->stack_bytes = count < 0 ? 0 : (size_t)count;
}

/* "running", or "NUMBER ARGUMENTS... 0xSP 0xPC". It is empty if the thread is not the target's. */
static void read_syscall(const struct look *look, char text[SYSCALL_TEXT_BYTES])
{
	char path[48];
	snprintf(path, sizeof path, "task/%d/syscall", look->tid);
	proc_read_small(look->proc_fd, path, text, SYSCALL_TEXT_BYTES);
}

static bool look_at_sleeper(struct look *look)
{
	char before[SYSCALL_TEXT_BYTES], after[SYSCALL_TEXT_BYTES];
	struct position top = {0};
	read_syscall(look, before);
	for (const char *at = before; (at = strstr(at, " 0x"));) {
		at += strlen(" 0x");
		top.sp = top.pc;
		text_take_number(&at, 16, &top.pc);
	}
	if (!top.sp)
		return false;
	look->peek.snapshot.top = top;
	copy_stack(look);
	read_syscall(look, after);
	look->peek.was_asleep = strcmp(before, after) == 0;
	return look->peek.was_asleep;
}

static int look_while_stopped(struct look *look)
{
	/* Through the target's own folder: the id may have passed to a stranger. */
	char path[32];
	snprintf(path, sizeof path, "task/%d", look->tid);
	if (faccessat(look->proc_fd, path, F_OK, 0) < 0 ||
	    ptrace(PTRACE_SEIZE, look->tid, NULL, NULL) < 0)
		return -1;

	int status = 0;
	ptrace(PTRACE_INTERRUPT, look->tid, NULL, NULL);
	if (TEMP_FAILURE_RETRY(waitpid(look->tid, &status, __WALL)) < 0 || !WIFSTOPPED(status)) {
		errno = ESRCH;
		return -1;
	}
	int64_t stopped_ns = clock_monotonic_ns();
	struct user_regs_struct registers;
	long result = ptrace(PTRACE_GETREGS, look->tid, NULL, &registers);
	if (result == 0) {
		look->peek.snapshot =
			(struct snapshot){.top = {registers.rip, registers.rsp, registers.rbp},
					  .rax = registers.rax,
					  .rbx = registers.rbx,
					  .r13 = registers.r13};
		copy_stack(look);
	}

	/*
	 * It may have stopped for a signal instead, such as the SIGSEGV of a null check: pass that
	 * on.
	 */
	long signal_number = status >> 16 == PTRACE_EVENT_STOP ? 0 : WSTOPSIG(status);
	look->peek.held_ns = clock_monotonic_ns() - stopped_ns;
	ptrace(PTRACE_DETACH, look->tid, NULL, signal_number);
	return (int)result;
}

int peek_thread(int proc_fd, int memory, int tid, int file)
{
	AUTO_FREE uint8_t *stack = malloc(PEEK_MAX_STACK_BYTES);
	struct look look = {.proc_fd = proc_fd, .memory = memory, .tid = tid, .stack = stack};
	if (!stack || pread(file, &look.peek, sizeof look.peek, 0) != sizeof look.peek)
		return -1;
	if (look.peek.needs_all_registers || !look_at_sleeper(&look)) {
		errno = EAGAIN;
		if (!look.peek.may_stop || look_while_stopped(&look) < 0)
			return -1;
	}
	size_t count = look.peek.snapshot.stack_bytes;
	bool written = pwrite(file, stack, count, sizeof look.peek) == (ssize_t)count &&
		       pwrite(file, &look.peek, sizeof look.peek, 0) == sizeof look.peek;
	explicit_bzero(stack, count);
	return written ? 0 : -1;
}
