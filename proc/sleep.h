/* Where a thread sleeps in the kernel, from /proc/PID/task/TID. Nothing here keeps state. */
#ifndef JDIAG_PROC_SLEEP_H
#define JDIAG_PROC_SLEEP_H

#include "arch/regs.h"
#include "proc/proc.h"

#define WCHAN_BYTES 128
#define NO_SYSCALL (-1)

struct syscall_state {
	int64_t number; /* NO_SYSCALL if it sleeps for another reason, such as a page fault */
	struct frame_regs top; /* without the frame pointer */
	uint64_t arguments[6];
};

/* The text is "running", or "NUMBER ARGUMENTS... 0xSP 0xPC". Returns whether the thread sleeps. */
bool sleep_parse_syscall(const char *text, struct syscall_state *state);

/* Needs permission to ptrace the thread. Returns 1 if it sleeps, 0 if not, or -1 with errno set. */
int sleep_read_syscall(int proc_fd, uint32_t host_tid, struct syscall_state *state);

/* The kernel's function that the thread sleeps in. Empty if it runs, or if the kernel hides that.
 */
void sleep_read_wchan(int proc_fd, uint32_t host_tid, char name[WCHAN_BYTES]);

#endif
