#include "collectors/waits/collector.h"

#include <sys/param.h>

#include "collectors/waits/figures.h"
#include "collectors/waits/unseen.h"
#include "collectors/waits/woken.h"

#define SLICE_NS (10 * NS_PER_MS)

/* How often to look for threads that have become active. */
#define SEARCH_EVERY_NS (250 * NS_PER_MS)
#define COUNTED_THREADS_MAX 8192

/* A thread with less of its time in waits that were seen once needs no other way to count them. */
#define UNCOUNTED_DIVISOR 4

/* Asking when a thread last ran takes 20 us, and most threads that share a stack are idle. */
#define LAST_RUNS_MAX 256
#define LAST_RUNS_OF_EACH_STACK 4
#define LAST_RUNS_OF_ONE_STACK_MAX 64

/* Each is one pass over the tasks, in slices. */
enum pass {
	PASS_NONE,
	PASS_EACH_STACK,
	PASS_MORE_OF_EACH_STACK,
	PASS_FIRST_COUNTS,
	PASS_LAST_COUNTS,
};

struct stack_reads {
	uint32_t hash;
	uint32_t count;
};

struct waits {
	enum pass pass;
	uint32_t next_task;
	bool has_begun;
	bool has_ended;
	int64_t next_search_ns;
	uint32_t counted_threads;
	uint32_t searched_active; /* these two: the counts at the last search */
	uint32_t searched_tasks;
	uint32_t last_runs;
	struct table stack_reads;
	struct scheduler_clocks clocks;
};

static void read_last_run(struct waits *waits, struct capture_session *session,
			  const struct task *task, struct waiting_thread *thread)
{
	if (!thread->first_wait || thread->changes || waits->last_runs >= LAST_RUNS_MAX)
		return;
	struct stack_reads *reads = table_row(
		&waits->stack_reads,
		table_intern(&waits->stack_reads, &(struct stack_reads){thread->first_wait, 0}));
	if (!reads || reads->count >= (waits->pass == PASS_EACH_STACK ? LAST_RUNS_OF_EACH_STACK
								      : LAST_RUNS_OF_ONE_STACK_MAX))
		return;
	reads->count++;
	waits->last_runs++;
	thread->first_wait = 0;

	/* A thread that has run meanwhile may have moved to another CPU, with another clock. */
	const struct tasks *tasks = &session->target.tasks;
	int64_t ran_ns;
	if (scheduler_read_last_run(&waits->clocks, tasks->proc_fd, task->host_tid, &ran_ns) &&
	    ran_ns < session->origin_ns && tasks_has_not_run(tasks, task))
		thread->before_ms = wait_figure_ms(session->origin_ns - ran_ns);
}

static struct switch_counts read_counts(const struct capture_session *session,
					const struct task *task)
{
	int proc_fd = session->target.tasks.proc_fd;
	struct switch_counts counts = {
		.voluntary = scheduler_read_voluntary_switches(proc_fd, task->host_tid)};
	if (counts.voluntary >= 0)
		counts.time_ns = MAX(session_time_ns(session), 1);
	scheduler_read_stat(proc_fd, task->host_tid, &counts.stat);
	return counts;
}

static void read_first_counts(struct waits *waits, const struct capture_session *session,
			      const struct task *task, struct waiting_thread *thread)
{
	if (!thread->is_active || thread->at_first.logged_ns ||
	    waits->counted_threads >= COUNTED_THREADS_MAX)
		return;
	waits->counted_threads++;
	thread->first = read_counts(session, task);
	thread->at_first =
		(struct logged_waits){thread->waits, thread->once_ns, MAX(thread->logged_ns, 1)};
}

static void visit(struct waits *waits, struct capture_session *session, const struct task *task)
{
	const struct table *threads = &session->waits.threads;
	struct waiting_thread *thread = table_row(threads, table_find(threads, &task->tid));
	if (!thread)
		return;
	if (waits->pass == PASS_FIRST_COUNTS)
		read_first_counts(waits, session, task, thread);
	else if (waits->pass != PASS_LAST_COUNTS)
		read_last_run(waits, session, task, thread);
	else if (thread->first.time_ns)
		thread->last = read_counts(session, task);
}

static void begin_pass(struct waits *waits, enum pass pass)
{
	waits->pass = pass;
	waits->next_task = 0;
	waits->has_ended |= pass == PASS_LAST_COUNTS;
}

static void continue_pass(struct waits *waits, struct capture_session *session, int64_t until_ns)
{
	const struct tasks *tasks = &session->target.tasks;
	while (waits->next_task < tasks->rows.count) {
		if (clock_monotonic_ns() >= until_ns)
			return;
		const struct task *task = tasks_live(tasks, waits->next_task++);
		if (task)
			visit(waits, session, task);
	}
	begin_pass(waits, waits->pass == PASS_EACH_STACK ? PASS_MORE_OF_EACH_STACK : PASS_NONE);
}

/* A new thread is among the tasks only after their next refresh. */
static void search_if_due(struct waits *waits, const struct capture_session *session)
{
	uint32_t active = session->waits.active_threads, tasks = session->target.tasks.rows.count;
	if (session->now_ns < waits->next_search_ns || active == waits->counted_threads ||
	    (active == waits->searched_active && tasks == waits->searched_tasks))
		return;
	waits->next_search_ns = session->now_ns + SEARCH_EVERY_NS;
	waits->searched_active = active;
	waits->searched_tasks = tasks;
	begin_pass(waits, PASS_FIRST_COUNTS);
}

static void begin(void *state, struct capture_session *session)
{
	(void)session;
	struct waits *waits = state;
	waits->stack_reads = table_of(sizeof(struct stack_reads), sizeof(uint32_t), LAST_RUNS_MAX);
	scheduler_clocks_init(&waits->clocks);
}

/* It asks for no deadline, since the samplers wake the loop often enough. */
static enum collector_state step(void *state, struct capture_session *session)
{
	struct waits *waits = state;
	if (!session->waits.rounds || !session->target.tasks.round)
		return COLLECTOR_IDLE;
	if (!waits->has_ended &&
	    (session_is_over(session) ||
	     session_time_ns(session) >= session_profile_ns(session, PROFILE_WALL)))
		begin_pass(waits, PASS_LAST_COUNTS);
	else if (!waits->has_begun && !waits->has_ended)
		begin_pass(waits, PASS_EACH_STACK);
	else if (!waits->pass && !waits->has_ended)
		search_if_due(waits, session);
	waits->has_begun = true;

	if (waits->pass)
		continue_pass(waits, session, clock_monotonic_ns() + SLICE_NS);
	if (waits->pass)
		session_wake(session);
	return COLLECTOR_IDLE;
}

/*
 * If samples were lost or very few, a thread may be seen to be active too late, or never. Every
 * task has an early reading of how often it ran, but not of how often it was preempted. That share
 * is taken from its whole life.
 */
static void count_from_first_refresh(const struct capture_session *session, const struct task *task,
				     struct waiting_thread *thread)
{
	struct switch_counts last = read_counts(session, task);
	if (!last.time_ns || last.stat.runs < task->first.runs || !last.stat.runs)
		return;
	int64_t runs = last.stat.runs - task->first.runs;
	double woken_share = MIN((double)last.voluntary / (double)last.stat.runs, 1);
	thread->first = (struct switch_counts){
		.time_ns = (task->first_ns - session->origin_ns) | 1,
		.voluntary = last.voluntary - (int64_t)((double)runs * woken_share + 0.5),
		.stat = task->first};
	thread->last = last;
	thread->at_first = (struct logged_waits){0};
	thread->has_not_run = !thread->changes && last.stat.cpu_ns == task->first.cpu_ns &&
			      last.time_ns - thread->first.time_ns >= thread->logged_ns / 2;
}

static void count_remaining(struct waits *waits, struct capture_session *session)
{
	const struct table *threads = &session->waits.threads;
	const struct task *task;
	for (uint32_t i = 0; (task = table_row(&session->target.tasks.rows, i)); i++) {
		struct waiting_thread *thread = table_row(threads, table_find(threads, &task->tid));
		if (thread && thread->once_ns > thread->logged_ns / UNCOUNTED_DIVISOR &&
		    !waiting_thread_counts_cover_waits(thread) && task->first_ns &&
		    !task->started_later && waits->counted_threads++ < COUNTED_THREADS_MAX)
			count_from_first_refresh(session, task, thread);
	}
}

static void finish(void *state, struct capture_session *session)
{
	struct waits *waits = state;
	if (!waits->has_ended)
		begin_pass(waits, PASS_LAST_COUNTS); /* this is a checkpoint */
	if (waits->pass)
		continue_pass(waits, session, INT64_MAX);
	count_remaining(waits, session);
	wait_figures_complete(&session->waits, session->model);
	woken_spans_correct(&session->waits, session->model);
	table_deinit(&waits->stack_reads);
	scheduler_clocks_deinit(&waits->clocks);
}

const struct collector waits_collector = {
	.state_bytes = sizeof(struct waits), .begin = begin, .step = step, .finish = finish};
