#include "proc/tasks.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "core/clock.h"
#include "core/text.h"
#include "proc/pid_namespace.h"

/* The JVM starts its own threads first, a few for each CPU, so they are among this many oldest. */
#define OLDEST_COUNT 1024

static void read_name(int proc_fd, uint32_t host_tid, char name[KERNEL_NAME_BYTES])
{
	char path[PROC_TASK_PATH_BYTES], text[KERNEL_NAME_BYTES + 1];
	ssize_t length =
		proc_read_small(proc_fd, proc_task_path(path, host_tid, "comm"), text, sizeof text);
	memset(name, 0, KERNEL_NAME_BYTES);
	if (length > 0)
		memcpy(name, text, (size_t)length - 1);
}

void tasks_init(struct tasks *tasks, int proc_fd, bool in_other_namespace, int inner_proc_fd)
{
	*tasks = (struct tasks){
		.rows = table_of(sizeof(struct task), sizeof(uint32_t), TASKS_MAX),
		.proc_fd = proc_fd,
		.in_other_namespace = in_other_namespace,
		.inner_proc_fd = inner_proc_fd,
		.pairs = table_of(sizeof(struct tid_pair), sizeof(uint32_t), TASKS_MAX)};
}

void tasks_deinit(struct tasks *tasks)
{
	table_deinit(&tasks->rows);
	table_deinit(&tasks->pairs);
}

bool tasks_read_stat(const struct tasks *tasks, uint32_t host_tid, struct proc_stat *stat)
{
	char path[PROC_TASK_PATH_BYTES];
	return proc_read_stat(tasks->proc_fd, proc_task_path(path, host_tid, "stat"), stat);
}

/* Returns 0 if it is not available. */
static int64_t read_exact_cpu_ns(const struct tasks *tasks, uint32_t host_tid)
{
	struct schedstat stat;
	return scheduler_read_stat(tasks->proc_fd, host_tid, &stat) ? stat.cpu_ns : 0;
}

bool tasks_has_not_run(const struct tasks *tasks, const struct task *task)
{
	return task->cpu_ns && read_exact_cpu_ns(tasks, task->host_tid) == task->cpu_ns;
}

/* Without CONFIG_SCHED_INFO there are only whole ticks. */
static int64_t read_ticks_ns(const struct tasks *tasks, uint32_t host_tid)
{
	struct proc_stat stat;
	return tasks_read_stat(tasks, host_tid, &stat) ? stat.cpu_ns : -1;
}

int64_t tasks_read_cpu_ns(const struct tasks *tasks, uint32_t host_tid)
{
	int64_t cpu_ns = read_exact_cpu_ns(tasks, host_tid);
	return cpu_ns ? cpu_ns : read_ticks_ns(tasks, host_tid);
}

/* Returns 0 if the thread could not be matched in this refresh. */
static uint32_t namespace_tid(struct tasks *tasks, uint32_t host_tid)
{
	if (!tasks->in_other_namespace)
		return host_tid;
	char path[PROC_TASK_PATH_BYTES];
	struct proc_status status;
	if (tasks->inner_proc_fd < 0)
		return proc_read_status(tasks->proc_fd, proc_task_path(path, host_tid, "status"),
					&status) &&
				       status.namespace_pid
			       ? (uint32_t)status.namespace_pid
			       : host_tid;
	if (tasks->paired_round != tasks->round) {
		table_deinit(&tasks->pairs);
		pid_namespace_pair_tids(tasks->proc_fd, tasks->inner_proc_fd, &tasks->pairs);
		tasks->paired_round = tasks->round;
	}
	const struct tid_pair *pair =
		table_row(&tasks->pairs, table_find(&tasks->pairs, &host_tid));
	return pair ? pair->tid : 0;
}

struct task tasks_identify(struct tasks *tasks, uint32_t host_tid)
{
	struct task task = {.host_tid = host_tid};
	read_name(tasks->proc_fd, host_tid, task.name);
	if (*task.name || !tasks->in_other_namespace)
		task.tid = namespace_tid(tasks, host_tid);
	return task;
}

/* A known thread that is not in `active` keeps its previous CPU time, and its name is not read. */
static void refresh_one(struct tasks *tasks, uint32_t host_tid, const struct table *active)
{
	struct task *task = table_row(&tasks->rows, table_find(&tasks->rows, &host_tid));
	bool is_known = task && task->round && task->round == tasks->round - 1;
	if (is_known && active && !task->started_later &&
	    table_find(active, &task->tid) == TABLE_NONE) {
		task->round = tasks->round;
		return;
	}
	struct schedstat stat;
	bool is_exact = scheduler_read_stat(tasks->proc_fd, host_tid, &stat);
	int64_t cpu_ns = is_exact ? stat.cpu_ns : read_ticks_ns(tasks, host_tid);
	if (!task && cpu_ns >= 0)
		task = table_row(&tasks->rows,
				 table_intern(&tasks->rows, &(struct task){.host_tid = host_tid}));
	if (!task || cpu_ns < 0)
		return;
	if (!is_known)
		*task = (struct task){.host_tid = host_tid, .started_later = tasks->round > 1};
	if (!is_known && is_exact) {
		task->first = stat;
		task->first_ns = clock_monotonic_ns();
	}
	if (!task->tid)
		task->tid = namespace_tid(tasks, host_tid);
	if (!*task->name && (is_known || !active))
		read_name(tasks->proc_fd, host_tid, task->name);
	task->cpu_ns = cpu_ns;
	task->round = tasks->round;
}

void tasks_refresh_active(struct tasks *tasks, const struct table *active, uint32_t thread_count)
{
	if (active && tasks->round && active->count == tasks->active_listed &&
	    thread_count == tasks->threads_listed) {
		tasks->round++;
		const struct task *task;
		for (uint32_t i = 0; (task = table_row(&tasks->rows, i)); i++)
			if (task->round == tasks->round - 1)
				refresh_one(tasks, task->host_tid, active);
		return;
	}
	AUTO_DIRECTORY struct directory listing;
	if (directory_open(&listing, tasks->proc_fd, "task", 0) < 0)
		return;
	tasks->round++;
	tasks->active_listed = active ? active->count : UINT32_MAX;
	tasks->threads_listed = thread_count;
	for (uint32_t host_tid; (host_tid = proc_next_id(&listing));)
		refresh_one(tasks, host_tid, active);
}

void tasks_refresh(struct tasks *tasks)
{
	tasks_refresh_active(tasks, NULL, 0);
}

const struct task *tasks_live(const struct tasks *tasks, uint32_t index)
{
	const struct task *task = table_row(&tasks->rows, index);
	return task && task->round == tasks->round ? task : NULL;
}

/*
 * From JDK 26, a long name is shortened in the middle, as in "Signal ..atcher". Earlier releases
 * cut off its end.
 */
bool tasks_name_starts_with(const char *kernel_name, const char *prefix)
{
	const char *gap =
		strlen(kernel_name) == KERNEL_NAME_BYTES - 1 ? strstr(kernel_name, "..") : NULL;
	size_t kept =
		gap && gap > kernel_name ? (size_t)(gap - kernel_name) : KERNEL_NAME_BYTES - 1;
	return strncmp(kernel_name, prefix, strnlen(prefix, kept)) == 0;
}

bool tasks_name_is(const char *kernel_name, const char *name)
{
	const char *gap = strstr(kernel_name, "..");
	return strncmp(kernel_name, name, KERNEL_NAME_BYTES - 1) == 0 ||
	       (gap && strlen(name) >= KERNEL_NAME_BYTES &&
		tasks_name_starts_with(kernel_name, name) &&
		text_ends_with(name, gap + strlen("..")));
}

/*
 * HotSpot's long thread names. A number may follow each. Several of Shenandoah's end in "Thread",
 * and share one row.
 */
static const char *const long_names[] = {
	"Shenandoah GC Threads#", "Shenandoah Thread", "VM Periodic Task Thread", "ZWorkerYoung#",
	"RuntimeWorker#",	  "C1 CompilerThread", "C2 CompilerThread"};

string_id tasks_intern_name(struct strings *strings, const char *kernel_name, size_t length)
{
	char seen[KERNEL_NAME_BYTES] = "", full_name[64];
	if (length == KERNEL_NAME_BYTES - 1 && memmem(kernel_name, length, "..", strlen("..")))
		memcpy(seen, kernel_name, length);
	const char *number = seen + strlen(seen);
	while (number > seen && isdigit((unsigned char)number[-1]))
		number--;
	for (size_t i = 0; *seen && i < COUNT_OF(long_names); i++) {
		snprintf(full_name, sizeof full_name, "%s%s", long_names[i], number);
		if (tasks_name_is(seen, full_name))
			return strings_intern(strings, STRING_KERNEL_NAME, full_name,
					      strlen(full_name));
	}
	return strings_intern(strings, STRING_KERNEL_NAME, kernel_name, length);
}

bool tasks_have_name(int proc_fd, const char *name)
{
	AUTO_DIRECTORY struct directory listing;
	directory_open(&listing, proc_fd, "task", 0);
	bool found = false;
	uint32_t host_tid;
	for (int i = 0; !found && i < OLDEST_COUNT && (host_tid = proc_next_id(&listing)); i++) {
		char seen[KERNEL_NAME_BYTES];
		read_name(proc_fd, host_tid, seen);
		found = tasks_name_is(seen, name);
	}
	return found;
}
