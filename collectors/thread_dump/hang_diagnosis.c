#include "collectors/thread_dump/hang_diagnosis.h"

#include <signal.h>
#include <string.h>

#include "core/model/gc_threads.h"
#include "core/model/jvm_condition.h"
#include "core/text.h"

/* A thread is busy if it used this share of a core. It is low because the JVM may be throttled. */
#define BUSY_PERCENT 15

/* The application works if this many threads ran, or if they used this share of a core. */
#define WORKING_THREADS 8
#define WORKING_PERCENT 2

#define CANCEL_CHECKS 3
#define CANCEL_CHECK_US 10000

/* How HotSpot's own threads are named. */
static const char *const vm_workers[] = {"VM Thread", "RuntimeWorker", "Attach Listener"};
static const char *const ignored_threads[] = {"C1 Compiler", "C2 Compiler", "JVMCI", "jdiag-"};

static bool is_among(const char *name, const char *const *prefixes, size_t count)
{
	while (count && !tasks_name_starts_with(name, prefixes[count - 1]))
		count--;
	return count > 0;
}

void hang_diagnosis_deinit(struct hang_diagnosis *hang)
{
	table_deinit(&hang->cpu_before_ns);
}

void hang_diagnosis_start(struct hang_diagnosis *hang, struct capture_session *session)
{
	struct tasks *tasks = &session->target.tasks;
	hang_diagnosis_deinit(hang);
	hang->cpu_before_ns = table_of(sizeof(int64_t), 0, TASKS_MAX);
	hang->started_ns = clock_monotonic_ns();
	tasks_refresh(tasks);
	const struct task *task;
	for (uint32_t i = 0; (task = table_row(&tasks->rows, i)); i++)
		table_append(&hang->cpu_before_ns, &task->cpu_ns);
}

static bool knows_no_safepoint_is_pending(struct capture_session *session)
{
	struct error ignored;
	return session_open_thread_reader(session, &ignored) == 0 &&
	       thread_reader_safepoint_pending(&session->reader) == TRISTATE_NO;
}

/* A thread that wakes during a safepoint also runs, but only once and only for a moment. */
static bool is_working(const struct hang_diagnosis *hang, struct capture_session *session,
		       uint32_t threads, int64_t cpu_ns)
{
	struct error ignored;
	session_open_thread_reader(session, &ignored);
	enum safepoint_state state = thread_reader_safepoint_state(&session->reader);
	bool uses_cpu = cpu_ns > (clock_monotonic_ns() - hang->started_ns) * WORKING_PERCENT / 100;
	if (state == SAFEPOINT_NONE)
		return uses_cpu || threads >= WORKING_THREADS;
	return !safepoint_is_in_progress(state) && uses_cpu && threads >= WORKING_THREADS;
}

void hang_diagnosis_finish(struct hang_diagnosis *hang, struct capture_session *session)
{
	struct tasks *tasks = &session->target.tasks;
	int64_t busy_ns = (clock_monotonic_ns() - hang->started_ns) * BUSY_PERCENT / 100;
	int64_t vm_ns = 0, application_ns = 0;
	uint32_t application_threads = 0;
	tasks_refresh(tasks);
	hang->busy_count = 0;
	const int64_t *before_ns;
	for (uint32_t i = 0; (before_ns = table_row(&hang->cpu_before_ns, i)); i++) {
		const struct task *task = tasks_live(tasks, i);
		if (!task || is_among(task->name, ignored_threads, COUNT_OF(ignored_threads)))
			continue;
		if (gc_threads_include(task->name) ||
		    is_among(task->name, vm_workers, COUNT_OF(vm_workers))) {
			vm_ns += task->cpu_ns - *before_ns;
			continue;
		}
		application_ns += task->cpu_ns - *before_ns;
		application_threads += task->cpu_ns > *before_ns;
		if (task->cpu_ns - *before_ns > busy_ns && hang->busy_count < HANG_MAX_BUSY_THREADS)
			hang->busy_threads[hang->busy_count++] = *task;
	}

	target_refresh_stat(&session->target);
	if (target_is_stopped(&session->target))
		hang->kind = HANG_STOPPED;
	else if (vm_ns > 2 * busy_ns)
		hang->kind = HANG_VM_OPERATION;
	else if (hang->busy_count && !knows_no_safepoint_is_pending(session))
		hang->kind = HANG_SAFEPOINT;
	else if (is_working(hang, session, application_threads, application_ns))
		hang->kind = HANG_SLOW;
	else
		hang->kind = HANG_SILENT;
}

static bool has_slept_since_refresh(struct tasks *tasks, const char *name)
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

/* If SIGQUIT was delivered and no safepoint blocks it, a sleeping dispatcher has handled it. */
void hang_diagnosis_cancel_trigger(struct capture_session *session)
{
	struct target *target = &session->target;
	struct error ignored;
	if (!session->attach.has_triggered || !target_refresh_status(target) ||
	    target->status.pending_signals & UINT64_C(1) << (SIGQUIT - 1) ||
	    session_open_thread_reader(session, &ignored) < 0)
		return;
	tasks_refresh(&target->tasks);
	for (int attempts = 0; attempts < CANCEL_CHECKS; attempts++) {
		usleep(CANCEL_CHECK_US);
		if (!thread_reader_is_between_safepoints(&session->reader) ||
		    !has_slept_since_refresh(&target->tasks, "Signal Dispatcher"))
			return;
	}
	helper_call(&target->helper, HELPER_CANCEL_ATTACH_TRIGGER, NULL);
}

void hang_diagnosis_explain(const struct hang_diagnosis *hang, struct error *reason)
{
	if (hang->kind == HANG_STOPPED)
		error_set(
			reason, ERROR_TIMEOUT,
			"jdiag does not resume it; to resume it, use `kill -CONT` or the debugger",
			"the JVM is stopped, by a signal or a debugger");
	else if (hang->kind == HANG_VM_OPERATION)
		error_set(reason, ERROR_TIMEOUT,
			  "look at the GC metrics, and try again when the operation has finished",
			  "the JVM did not answer; it is busy with a garbage collection or another "
			  "VM "
			  "operation");
	else if (hang->kind == HANG_SAFEPOINT)
		error_set(reason, ERROR_TIMEOUT,
			  "look for a long counted loop in that thread; "
			  "-XX:+UseCountedLoopSafepoints prevents this",
			  "the JVM %s stuck before a safepoint; thread %u is still running%s",
			  hang->is_certain ? "is" : "did not answer, and seems",
			  hang->busy_threads[0].tid,
			  hang->came_after_request ? ". It stopped after jdiag asked, so jdiag's "
						     "request may have caused the safepoint"
						   : "");
	else if (hang->kind == HANG_SLOW)
		error_set(reason, ERROR_TIMEOUT, "check whether it is short of CPU time",
			  "the JVM did not answer in time, although its threads are running");
	else
		error_set(reason, ERROR_TIMEOUT,
			  "check whether it is throttled, frozen, swapping or waiting for a disk",
			  "the JVM did not answer in time");
}

void hang_diagnosis_record(const struct hang_diagnosis *hang, struct capture_session *session)
{
	static const enum jvm_condition conditions[] = {
		[HANG_STOPPED] = JVM_CONDITION_STOPPED,
		[HANG_VM_OPERATION] = JVM_CONDITION_IN_VM_OPERATION,
		[HANG_SAFEPOINT] = JVM_CONDITION_STUCK_BEFORE_SAFEPOINT,
		[HANG_SLOW] = JVM_CONDITION_NONE,
		[HANG_SILENT] = JVM_CONDITION_NOT_ANSWERING,
	};
	model_set_jvm_condition(session->model, conditions[hang->kind]);
	for (size_t i = 0; hang->kind == HANG_SAFEPOINT && i < hang->busy_count; i++) {
		const struct task *task = &hang->busy_threads[i];
		struct fact fact = {.id = FACT_STALLED_BY,
				    .text = session_thread_name(session, task->tid, task->name)};
		table_append(&session->model->facts, &fact);
	}
}
