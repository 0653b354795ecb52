/*
 * Tracks a process's threads through /proc/PID/task: their names, states and CPU time. This needs
 * no special permission.
 */
#ifndef JDIAG_PROC_TASKS_H
#define JDIAG_PROC_TASKS_H

#include "core/table.h"
#include "proc/proc.h"
#include "proc/scheduler.h"

#define TASKS_MAX PROC_MAX_IDS

struct task {
	uint32_t host_tid; /* in jdiag's PID namespace */
	uint32_t tid;	   /* in the JVM's PID namespace */
	int64_t cpu_ns;
	uint32_t round;	    /* the last refresh in which the thread existed */
	bool started_later; /* it started after the first refresh */
	char name[KERNEL_NAME_BYTES];

	/* The first reading, and its time on the monotonic clock. Zero without schedstat. */
	struct schedstat first;
	int64_t first_ns;
};

/* A row keeps its index, and stays after its thread has exited. */
struct tasks {
	struct table rows;
	int proc_fd; /* borrowed */
	bool in_other_namespace;
	int inner_proc_fd;  /* borrowed; see tasks_init */
	struct table pairs; /* struct tid_pair, as of `paired_round` */
	uint32_t paired_round;
	uint32_t round;
	uint32_t active_listed; /* these two: the counts when /proc/PID/task was last listed */
	uint32_t threads_listed;
};

/*
 * If the kernel reports no NSpid, `inner_proc_fd` is the process's directory in its own /proc.
 * Otherwise it is -1.
 */
void tasks_init(struct tasks *tasks, int proc_fd, bool in_other_namespace, int inner_proc_fd);
void tasks_deinit(struct tasks *tasks);

/* Reads every thread's CPU time, and the names of new threads. */
void tasks_refresh(struct tasks *tasks);

/*
 * A cheaper tasks_refresh. `active` is keyed by `tid` and lists the threads known to have run. A
 * thread that existed at the first refresh is read only if it is in `active`. A thread's name is
 * read only once the thread has been seen twice. New threads are searched for only if the size of
 * `active` or `thread_count` has changed. With a NULL `active`, this is tasks_refresh.
 */
void tasks_refresh_active(struct tasks *tasks, const struct table *active, uint32_t thread_count);

/* The row at `index` if its thread existed at the last refresh, or NULL. */
const struct task *tasks_live(const struct tasks *tasks, uint32_t index);

/* Reads the thread's current CPU time; -1 if the thread has exited. */
int64_t tasks_read_cpu_ns(const struct tasks *tasks, uint32_t host_tid);

/* Whether the thread's CPU time is still exactly that in `task`. False if only ticks are known. */
bool tasks_has_not_run(const struct tasks *tasks, const struct task *task);

/* For a thread that may be newer than the last refresh. `tid` and `name` can be 0 and empty. */
struct task tasks_identify(struct tasks *tasks, uint32_t host_tid);

bool tasks_read_stat(const struct tasks *tasks, uint32_t host_tid, struct proc_stat *stat);

/* Whether one of the process's oldest threads has this name. */
bool tasks_have_name(int proc_fd, const char *name);

/* Compare a name that was shortened to the kernel's 15 bytes with a full name, or a prefix. */
bool tasks_name_is(const char *kernel_name, const char *name);
bool tasks_name_starts_with(const char *kernel_name, const char *prefix);

/*
 * Interns the name as STRING_KERNEL_NAME. If it is one of HotSpot's own thread names, shortened in
 * the middle, the full name is restored.
 */
string_id tasks_intern_name(struct strings *strings, const char *kernel_name, size_t length);

#endif
