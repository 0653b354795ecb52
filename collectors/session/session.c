#include "collectors/session/session.h"

#include <sys/param.h>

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

void session_start_clock(struct capture_session *session, int64_t time_ns)
{
	if (session->origin_ns)
		return;
	session->origin_ns = time_ns;
	session->model->started_unix_ns = clock_unix_ns() - (clock_monotonic_ns() - time_ns);
	poll_set_add_deadline(&session->polls, time_ns);
}

int64_t session_time_ns(const struct capture_session *session)
{
	return session->origin_ns ? clock_monotonic_ns() - session->origin_ns : 0;
}

bool session_is_over(const struct capture_session *session)
{
	if (session->early_end.code)
		return true;
	if (session->request->mode == CAPTURE_THREAD_DUMPS)
		return session->state < COLLECTOR_COLLECTING;
	return session->origin_ns &&
	       session->now_ns - session->origin_ns >= session->request->duration_ns;
}

void session_end_now(struct capture_session *session)
{
	struct collect_request *request = session->request;
	request->duration_ns = MAX(session->now_ns - session->origin_ns, 1);
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		request->profiles[kind].duration_ns =
			MIN(request->profiles[kind].duration_ns, request->duration_ns);
	session_wake(session);
}

void session_wake(struct capture_session *session)
{
	poll_set_add_deadline(&session->polls, session->now_ns);
}

int64_t session_profile_ns(const struct capture_session *session, enum profile_kind kind)
{
	return session->request->profiles[kind].duration_ns;
}

enum provider session_provider(const struct capture_session *session, enum profile_kind kind)
{
	if (kind == PROFILE_CPU && session->perf_has_cpu)
		return PROVIDER_PERF;
	return plan_provider(&session->plan, session->agent.phase, session->agent.profiles, kind);
}

bool session_has_agent(const struct capture_session *session)
{
	return session->agent.phase == AGENT_RUNNING || session->agent.phase == AGENT_ENDED;
}

int session_open_thread_reader(struct capture_session *session, struct error *err)
{
	return thread_reader_open(&session->reader, &session->target, &session->stacks,
				  &session->plan.why_no_memory, err);
}

int session_open_memory(struct capture_session *session, struct error *err)
{
	struct error none = {0};
	return thread_reader_open(&session->reader, &session->target, &session->stacks,
				  session_has_agent(session) ? &none : &session->plan.why_no_memory,
				  err);
}

struct hotspot *session_readable_vm(struct capture_session *session)
{
	bool may_read = session_has_agent(session) || !session->plan.why_no_memory.code;
	return may_read && stack_reader_can_walk(&session->stacks) ? &session->stacks.vm : NULL;
}

void session_add_metric(struct capture_session *session, enum metric_id metric, int64_t time_ns,
			int64_t value)
{
	session->metrics.metrics[metric] = value;
	if (value >= 0)
		model_add_point(session->model, metric, 0, time_ns, value);
}

void session_raise_level(struct capture_session *session, enum access_level level)
{
	if (level > session->model->level)
		session->model->level = level;
}

void session_add_outcome(struct capture_session *session, const char *collector,
			 enum outcome_status status, const struct error *reason)
{
	bool has_reason = reason && reason->code;
	model_add_outcome(session->model, collector, status, has_reason ? reason->message : NULL,
			  has_reason ? reason->next : NULL);
}

void session_notify(const struct capture_session *session, const char *message)
{
	if (session->request->notice)
		session->request->notice(session->request->context, message);
}

void session_set_thread_name(struct capture_session *session, uint32_t tid, string_id name)
{
	if (!session->names.row_bytes)
		session->names = table_of(sizeof(struct known_name), sizeof tid, THREADS_MAX_ROWS);
	if (!tid || !name)
		return;
	struct known_name *known = table_row(
		&session->names, table_intern(&session->names, &(struct known_name){tid, name}));
	if (known)
		known->name = name; /* the kernel reuses the tid of a thread that has ended */
}

string_id session_thread_name(struct capture_session *session, uint32_t tid,
			      const char *kernel_name)
{
	const struct known_name *known =
		table_row(&session->names, table_find(&session->names, &tid));
	return known ? known->name
		     : tasks_intern_name(&session->model->strings, kernel_name,
					 strlen(kernel_name));
}

void session_set_running_stack(struct capture_session *session, uint32_t tid, stack_id stack)
{
	if (!session->running.row_bytes)
		session->running = table_of(sizeof(struct running), sizeof tid, THREADS_MAX_ROWS);
	struct running seen = {tid, stack, session->now_ns};
	struct running *row = table_row(&session->running, table_intern(&session->running, &seen));
	if (row)
		*row = seen;
}

stack_id session_running_stack(const struct capture_session *session, uint32_t tid)
{
	const struct running *row =
		table_row(&session->running, table_find(&session->running, &tid));
	return row && session->now_ns - row->seen_ns < RUNNING_MAX_AGE_NS ? row->stack : 0;
}

bool session_samples_running_threads(const struct capture_session *session)
{
	return session->agent.phase == AGENT_RUNNING && session->agent.running_stacks_until_ns &&
	       session_time_ns(session) <
		       session->agent.running_stacks_until_ns + RUNNING_MAX_AGE_NS / 2;
}
