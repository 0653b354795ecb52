#include "jvmti-agent/threads/task_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool task_read_file(uint32_t tid, const char *file, char *text, size_t size)
{
	char path[64];
	snprintf(path, sizeof path, "/proc/self/task/%u/%s", tid, file);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t count = fd < 0 ? -1 : read(fd, text, size - 1);
	if (fd >= 0)
		close(fd);
	if (count > 0 && text[count - 1] == '\n')
		count--;
	text[count > 0 ? count : 0] = 0;
	return count > 0;
}

static uint64_t parse_hex(const char *text)
{
	uint64_t value = 0;
	for (text += 2; (*text >= '0' && *text <= '9') || (*text >= 'a' && *text <= 'f'); text++)
		value = value << 4 | (uint64_t)(*text <= '9' ? *text - '0' : *text - 'a' + 10);
	return value;
}

/* For a thread that is asleep, the kernel shows "NUMBER ARGUMENTS... 0xSP 0xPC". */
bool task_read_sleeping_registers(uint32_t tid, struct arch_regs *registers)
{
	char text[256];
	char *last = task_read_file(tid, "syscall", text, sizeof text) ? strrchr(text, ' ') : NULL;
	if (!last)
		return false;
	*last = 0;
	const char *before = strrchr(text, ' ');
	*registers = (struct arch_regs){.pc = parse_hex(last + 1),
					.sp = before ? parse_hex(before + 1) : 0};
	for (const char *at = text; *at >= '0' && *at <= '9'; at++)
		registers->syscall = registers->syscall * 10 + (uint64_t)(*at - '0');
	registers->syscall += *text != '-';
	return true;
}
