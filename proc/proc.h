/*
 * Reads and parses the files under /proc/PID. `directory` is a descriptor of /proc/PID, or of
 * whatever `path` is relative to. Nothing here keeps state.
 */
#ifndef JDIAG_PROC_PROC_H
#define JDIAG_PROC_PROC_H

#include "core/buffer.h"
#include "core/directory.h"
#include "core/model/strings.h"

#define PROC_FILE_MAX_BYTES ((size_t)64 << 20)
#define PROC_MAX_IDS 262144 /* the pids or tids that are read from one directory */
#define PROC_MAX_GROUPS 64
#define PROC_TASK_PATH_BYTES 48
#define KERNEL_NAME_BYTES (STRING_KERNEL_NAME_BYTES + 1)

/* /proc/PID/stat, or a thread's. */
struct proc_stat {
	char name[KERNEL_NAME_BYTES];
	char state; /* 'R', 'S', 'D', 'T', 't', 'Z'... */
	uint32_t threads;
	int64_t cpu_ns;
	int64_t age_ns;
	uint64_t start_ticks; /* since boot */
	int64_t resident_bytes;
};

struct proc_status {
	int tgid;
	int namespace_pid; /* as the process itself sees it; 0 if the kernel does not say */
	uid_t uid;	   /* effective */
	gid_t gid;
	gid_t groups[PROC_MAX_GROUPS];
	size_t group_count;
	bool lists_signals;	  /* false under gVisor, whose status has no signal masks */
	uint64_t caught_signals;  /* bit n - 1 for signal n */
	uint64_t pending_signals; /* the same, for signals sent to the whole process */
	uint64_t permitted_capabilities;
	uint32_t cpus; /* the number of CPUs in its affinity mask */
};

/* Writes "task/TID/FILE" to `path`, and returns it. */
const char *proc_task_path(char path[PROC_TASK_PATH_BYTES], uint32_t host_tid, const char *file);

/* Reads a small file into `text`, NUL-terminated. Returns the length, or -1 with errno set. */
ssize_t proc_read_small(int directory, const char *path, char *text, size_t size);

/* Replaces the buffer's content with the file's. */
bool proc_read(int directory, const char *path, struct buffer *out);

bool proc_parse_stat(const char *text, struct proc_stat *stat);
bool proc_read_stat(int directory, const char *path, struct proc_stat *stat);
bool proc_parse_status(const char *text, struct proc_status *status);
bool proc_read_status(int directory, const char *path, struct proc_status *status);

/* The value on the line that starts with `key` and white space, or NULL. */
const char *proc_field(const char *text, const char *key);

/* That field as a decimal number, or -1. */
int64_t proc_number(const char *text, const char *key);

/* The resident pages that files or shared memory back, from statm; 0 if that cannot be read. */
int64_t proc_resident_file_bytes(int directory);

/* The next process id or thread id in a directory of /proc; 0 at the end. */
uint32_t proc_next_id(struct directory *listing);

/*
 * The number of one of the process's descriptors whose link target contains `text`; or -1 with
 * errno set.
 */
int proc_find_descriptor(int directory, const char *text);

/* kernel.yama.ptrace_scope; 0 without Yama. */
int proc_ptrace_scope(void);

#endif
