#include "collectors/session/session.h"

#define RUNNING_MAX_AGE_NS NS_PER_SECOND

struct running {
	uint32_t tid;
	stack_id stack;
	int64_t seen_ns;
};

struct known_name {
	uint32_t tid;
	string_id name;
};

void run_open_window(struct run *run, int64_t time_ns)
{
	if (run->origin_ns)
		return;
	run->origin_ns = time_ns;
	run->model->started_unix_ns = clock_unix_ns() - (clock_monotonic_ns() - time_ns);
	waiting_until(&run->waiting, time_ns);
}

int64_t run_time_ns(const struct run *run)
{
	return run->origin_ns ? clock_monotonic_ns() - run->origin_ns : 0;
}

bool run_is_over(const struct run *run)
{
	if (run->cut.code)
		return true;
	if (!run->request->duration_ns)
		return run->dumps_finished;
	return run->origin_ns && run->now_ns - run->origin_ns >= run->request->duration_ns;
}

int64_t run_signal_ns(const struct run *run, enum profile_kind kind)
{
	return run->request->signals[kind].duration_ns;
}

bool run_has_agent(const struct run *run)
{
	return run->agent == AGENT_RUNNING || run->agent == AGENT_ENDED;
}

int run_open_observer(struct run *run, struct error *err)
{
	return observer_open(&run->observer, &run->target, &run->stacks, &run->plan.memory_obstacle,
			     err);
}

int run_open_memory(struct run *run, struct error *err)
{
	struct error none = {0};
	return observer_open(&run->observer, &run->target, &run->stacks,
			     run_has_agent(run) ? &none : &run->plan.memory_obstacle, err);
}

void run_reach(struct run *run, enum access_level level)
{
	if (level > run->model->level)
		run->model->level = level;
}

void run_add_outcome(struct run *run, const char *collector, enum outcome_status status,
		     const struct error *reason)
{
	bool has_reason = reason && reason->code;
	model_add_outcome(run->model, collector, status, has_reason ? reason->message : NULL,
			  has_reason ? reason->next : NULL);
}

void run_notify(const struct run *run, const char *message)
{
	if (run->request->notice)
		run->request->notice(run->request->context, message);
}

void run_learn_name(struct run *run, uint32_t tid, string_id name)
{
	if (!run->names.row_bytes)
		run->names = table_of(sizeof(struct known_name), sizeof tid, THREADS_MAX_ROWS);
	if (!tid || !name)
		return;
	struct known_name *known =
		table_row(&run->names, table_intern(&run->names, &(struct known_name){tid, name}));
	if (known)
		known->name = name; /* the kernel gives an ended thread's tid to another */
}

string_id run_thread_name(struct run *run, uint32_t tid, const char *kernel_name)
{
	const struct known_name *known = table_row(&run->names, table_find(&run->names, &tid));
	return known ? known->name
		     : tasks_intern_name(&run->model->strings, kernel_name, strlen(kernel_name));
}

void run_note_running(struct run *run, uint32_t tid, stack_id stack)
{
	if (!run->running.row_bytes)
		run->running = table_of(sizeof(struct running), sizeof tid, THREADS_MAX_ROWS);
	struct running seen = {tid, stack, run->now_ns};
	struct running *row = table_row(&run->running, table_intern(&run->running, &seen));
	if (row)
		*row = seen;
}

stack_id run_running_stack(const struct run *run, uint32_t tid)
{
	const struct running *row = table_row(&run->running, table_find(&run->running, &tid));
	return row && run->now_ns - row->seen_ns < RUNNING_MAX_AGE_NS ? row->stack : 0;
}

bool run_samples_running(const struct run *run)
{
	return run->agent == AGENT_RUNNING && run->running_until_ns &&
	       run_time_ns(run) < run->running_until_ns + RUNNING_MAX_AGE_NS / 2;
}

bool run_wants_samples(const struct run *run)
{
	bool any = false;
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		any |= run_signal_ns(run, kind) > 0;
	return any;
}
