#include "proc/sleep.h"

#include <stdio.h>
#include <string.h>

#include "core/span.h"

#define SYSCALL_TEXT_BYTES 256

static ssize_t read_task_file(int proc_fd, uint32_t host_tid, const char *file, char *text,
			      size_t size)
{
	char path[48];
	snprintf(path, sizeof path, "task/%u/%s", host_tid, file);
	return proc_read_small(proc_fd, path, text, size);
}

bool sleep_parse_syscall(const char *text, struct syscall_state *state)
{
	*state = (struct syscall_state){.number = NO_SYSCALL};
	struct span rest = span_of(text);
	uint64_t number, words[COUNT_OF(state->arguments) + 2];
	bool is_negative = span_take(&rest, "-");
	if (!span_take_number(&rest, 10, &number))
		return false;
	size_t count = 0;
	while (count < COUNT_OF(words) && span_take(&rest, " 0x") &&
	       span_take_number(&rest, 16, &words[count]))
		count++;
	if (count < 2)
		return false;
	state->number = is_negative || number > INT32_MAX ? NO_SYSCALL : (int64_t)number;
	state->top = (struct frame_regs){.pc = words[count - 1], .sp = words[count - 2]};
	memcpy(state->arguments, words, (count - 2) * sizeof *words);
	return state->top.sp != 0;
}

int sleep_read_syscall(int proc_fd, uint32_t host_tid, struct syscall_state *state)
{
	char text[SYSCALL_TEXT_BYTES];
	if (read_task_file(proc_fd, host_tid, "syscall", text, sizeof text) < 0)
		return -1;
	return sleep_parse_syscall(text, state);
}

void sleep_read_wchan(int proc_fd, uint32_t host_tid, char name[WCHAN_BYTES])
{
	/* Instead of a name, it can be "0", and before Linux 4.4 an address. */
	if (read_task_file(proc_fd, host_tid, "wchan", name, WCHAN_BYTES) <= 0 ||
	    (*name >= '0' && *name <= '9') || !span_is_alnum_or(span_of(name), "_."))
		*name = 0;
}
