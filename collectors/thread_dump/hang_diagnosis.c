#include "collectors/thread_dump/hang_diagnosis.h"

#include <signal.h>
#include <string.h>

#include "core/model/gc_threads.h"
#include "core/text.h"

/*
 * A thread is at work if it had this share of a core. It is low because the JVM may be throttled.
 */
#define AT_WORK_PERCENT 15

#define WITHDRAWAL_LOOKS 3
#define WITHDRAWAL_LOOK_US 10000

/* How HotSpot's own threads are named. */
static const char *const vm_workers[] = {"VM Thread", "RuntimeWorker", "Attach Listener"};
static const char *const bystanders[] = {"C1 Compiler", "C2 Compiler", "JVMCI", "jdiag-"};

static bool is_among(const char *name, const char *const *prefixes, size_t count)
{
	while (count && !tasks_name_starts_with(name, prefixes[count - 1]))
		count--;
	return count > 0;
}

void stall_deinit(struct stall *stall)
{
	table_deinit(&stall->cpu_before_ns);
}

void stall_watch(struct stall *stall, struct run *run)
{
	struct tasks *tasks = &run->target.tasks;
	stall_deinit(stall);
	stall->cpu_before_ns = table_of(sizeof(int64_t), 0, TASKS_MAX);
	stall->watched_since_ns = clock_monotonic_ns();
	tasks_refresh(tasks);
	const struct task *task;
	for (uint32_t i = 0; (task = table_row(&tasks->rows, i)); i++)
		table_append(&stall->cpu_before_ns, &task->cpu_ns);
}

static bool knows_no_safepoint_is_pending(struct run *run)
{
	struct error ignored;
	return run_open_observer(run, &ignored) == 0 &&
	       observer_safepoint_pending(&run->observer) == TRISTATE_NO;
}

void stall_judge(struct stall *stall, struct run *run)
{
	struct tasks *tasks = &run->target.tasks;
	int64_t at_work_ns =
		(clock_monotonic_ns() - stall->watched_since_ns) * AT_WORK_PERCENT / 100;
	int64_t vm_ns = 0;
	tasks_refresh(tasks);
	stall->suspect_count = 0;
	const int64_t *before_ns;
	for (uint32_t i = 0; (before_ns = table_row(&stall->cpu_before_ns, i)); i++) {
		const struct task *task = tasks_live(tasks, i);
		if (!task || is_among(task->name, bystanders, COUNT_OF(bystanders)))
			continue;
		if (gc_threads_include(task->name) ||
		    is_among(task->name, vm_workers, COUNT_OF(vm_workers)))
			vm_ns += task->cpu_ns - *before_ns;
		else if (task->cpu_ns - *before_ns > at_work_ns &&
			 stall->suspect_count < STALL_MAX_SUSPECTS)
			stall->suspects[stall->suspect_count++] = *task;
	}

	target_refresh_stat(&run->target);
	if (run->target.stat.state == 'T' || run->target.stat.state == 't')
		stall->kind = STALL_STOPPED;
	else if (vm_ns > 2 * at_work_ns)
		stall->kind = STALL_VM_AT_WORK;
	else if (stall->suspect_count && !knows_no_safepoint_is_pending(run))
		stall->kind = STALL_SAFEPOINT;
	else
		stall->kind = STALL_SILENT;
}

static bool has_slept_since_the_last_look(struct tasks *tasks, const char *name)
{
	for (uint32_t i = 0; i < tasks->rows.count; i++) {
		const struct task *task = tasks_live(tasks, i);
		struct proc_stat stat;
		if (task && tasks_name_is(task->name, name))
			return tasks_read_stat(tasks, task->host_tid, &stat) && stat.state == 'S' &&
			       tasks_read_cpu_ns(tasks, task->host_tid) == task->cpu_ns;
	}
	return false;
}

/* With the signal taken and no safepoint in its way, a sleeping dispatcher has done its part. */
void stall_withdraw_knock(struct run *run)
{
	struct target *target = &run->target;
	struct error ignored;
	if (!run->attach.knocked || !target_refresh_status(target) ||
	    target->status.pending_signals & UINT64_C(1) << (SIGQUIT - 1) ||
	    run_open_observer(run, &ignored) < 0)
		return;
	tasks_refresh(&target->tasks);
	for (int looks = 0; looks < WITHDRAWAL_LOOKS; looks++) {
		usleep(WITHDRAWAL_LOOK_US);
		if (!observer_is_between_safepoints(&run->observer) ||
		    !has_slept_since_the_last_look(&target->tasks, "Signal Dispatcher"))
			return;
	}
	envoy_ask(&target->envoy, ENVOY_WITHDRAW, NULL);
}

void stall_explain(const struct stall *stall, struct error *reason)
{
	if (stall->kind == STALL_STOPPED)
		error_set(reason, ERROR_TIMEOUT,
			  "jdiag leaves it so; `kill -CONT` or the debugger resumes it",
			  "the JVM is stopped, by a signal or a debugger");
	else if (stall->kind == STALL_VM_AT_WORK)
		error_set(reason, ERROR_TIMEOUT,
			  "see the GC figures; try again when it has finished",
			  "the JVM did not answer; it is busy with a collection or another VM "
			  "operation");
	else if (stall->kind == STALL_SAFEPOINT)
		error_set(
			reason, ERROR_TIMEOUT,
			"look for a long counted loop in that thread; "
			"-XX:+UseCountedLoopSafepoints helps",
			"the JVM %s stuck before a safepoint; thread %u is still running%s",
			stall->is_certain ? "is" : "did not answer, and seems",
			stall->suspects[0].tid,
			stall->came_after_request
				? ". It stopped after jdiag asked, so the safepoint may be jdiag's"
				: "");
	else
		error_set(reason, ERROR_TIMEOUT,
			  "see whether it is throttled, frozen, swapping or waiting for a disk",
			  "the JVM did not answer in time");
}

void stall_record(const struct stall *stall, struct run *run)
{
	static const char *const conditions[] = {"stopped", "in a long VM operation",
						 "stuck before a safepoint", "not answering"};
	model_set_text(run->model, FACT_CONDITION, conditions[stall->kind]);
	for (size_t i = 0; stall->kind == STALL_SAFEPOINT && i < stall->suspect_count; i++) {
		const struct task *task = &stall->suspects[i];
		struct fact fact = {.id = FACT_STALLED_BY,
				    .text = run_thread_name(run, task->tid, task->name)};
		table_append(&run->model->facts, &fact);
	}
}
