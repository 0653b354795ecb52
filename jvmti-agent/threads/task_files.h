/* Reads the files of this process's threads under /proc/self/task. */
#ifndef JDIAG_JVMTI_AGENT_THREADS_TASK_FILES_H
#define JDIAG_JVMTI_AGENT_THREADS_TASK_FILES_H

#include <stdbool.h>
#include <stddef.h>

#include "jvmti-agent/protocol.h"

/* Reads /proc/self/task/TID/FILE as a NUL-terminated string. Returns false if nothing was read. */
bool task_read_file(uint32_t tid, const char *file, char *text, size_t size);

/* Gets the pc and sp of a thread that sleeps in the kernel. Returns false if it is running. */
bool task_read_sleeping_registers(uint32_t tid, struct arch_regs *registers);

#endif
