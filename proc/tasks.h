/* A process's threads as the kernel shows them to anyone: names, states and CPU time. */
#ifndef JDIAG_PROC_TASKS_H
#define JDIAG_PROC_TASKS_H

#include "core/table.h"
#include "proc/proc.h"

#define TASKS_MAX 262144

struct task {
	uint32_t host_tid; /* as we see it */
	uint32_t tid;	   /* as the JVM does */
	int64_t cpu_ns;
	uint32_t round;	    /* of tasks_refresh, when it was last there */
	bool started_later; /* than the first reading */
	char name[KERNEL_NAME_BYTES];
};

/* Rows stay, at their index, after their threads have gone. */
struct tasks {
	struct table rows;
	int proc_fd; /* borrowed */
	bool in_other_namespace;
	int inner_proc_fd;  /* borrowed; see tasks_init */
	struct table pairs; /* struct tid_pair, as of `paired_round` */
	uint32_t paired_round;
	uint32_t round;
	uint32_t active_listed; /* how many there were at the last listing */
	uint32_t threads_listed;
};

/* `inner_proc_fd` is the folder of the process in its own /proc where the kernel has no NSpid, else
 * -1. */
void tasks_init(struct tasks *tasks, int proc_fd, bool in_other_namespace, int inner_proc_fd);
void tasks_deinit(struct tasks *tasks);

/* Reads every thread's CPU time, and the names of new threads. */
void tasks_refresh(struct tasks *tasks);

/*
 * The same, but of the threads of the first reading only for those whose `tid` is a key of
 * `movers`, unless that is NULL. A thread is then named only once it has been read twice, and new
 * ones are looked for only if there are more movers, or `thread_count` has changed.
 */
void tasks_refresh_active(struct tasks *tasks, const struct table *active, uint32_t thread_count);

/* The row at `index` if its thread was there at the last refresh, or NULL. */
const struct task *tasks_live(const struct tasks *tasks, uint32_t index);

/* Reads the thread's CPU time now; -1 if it has gone. */
int64_t tasks_read_cpu_ns(const struct tasks *tasks, uint32_t host_tid);

/* Whether the kernel has counted not a nanosecond more for it since that row was read. */
bool tasks_has_not_run(const struct tasks *tasks, const struct task *task);

bool tasks_read_stat(const struct tasks *tasks, uint32_t host_tid, struct proc_stat *stat);

/* Whether one of the process's oldest threads has this name. */
bool tasks_have_name(int proc_fd, const char *name);

/* Whether the kernel's 15 bytes fit a thread's whole name, or its beginning. */
bool tasks_name_is(const char *kernel_name, const char *name);
bool tasks_name_starts_with(const char *kernel_name, const char *prefix);

/* As STRING_KERNEL_NAME. A thread of HotSpot's whose name has lost its middle gets that back. */
string_id tasks_intern_name(struct strings *strings, const char *kernel_name, size_t length);

#endif
