/* Reads the files of this process's threads under /proc/self/task. */
#ifndef JDIAG_JVMTI_AGENT_THREADS_TASK_FILES_H
#define JDIAG_JVMTI_AGENT_THREADS_TASK_FILES_H

#include <stdbool.h>
#include <stddef.h>

#include "jvmti-agent/protocol.h"

/* Reads /proc/self/task/TID/FILE into `text`, which gets a NUL. Returns false if it is empty. */
bool task_read_file(uint32_t tid, const char *file, char *text, size_t size);

/* Fills in the pc and sp of a thread that is asleep in the kernel. */
bool task_read_sleeping_registers(uint32_t tid, struct arch_regs *registers);

#endif
