/*
 * One capture in progress, as the collectors share it.
 *
 * A capture has a window, from which all its times count. It opens when the agent starts sampling,
 * or when it is clear that the agent will be late or absent; so a profile is as long as its
 * capture.
 */
#ifndef JDIAG_COLLECTORS_SESSION_SESSION_H
#define JDIAG_COLLECTORS_SESSION_SESSION_H

#include "collectors/plan/plan.h"
#include "collectors/session/active_threads.h"
#include "collectors/session/thread_reader.h"
#include "collectors/session/vthread_waits.h"
#include "core/clock.h"
#include "target/attach.h"

enum agent_phase {
	AGENT_ABSENT, /* not tried, or failed: see plan.why_no_agent */
	AGENT_COMING,
	AGENT_RUNNING,
	AGENT_ENDED,
};

struct capture_session {
	const struct collect_request *request;
	struct raw_capture *raw;
	struct model *model;
	struct target target;
	struct target_probe probe; /* as it was at the start */
	struct plan plan;
	struct attach attach;
	struct stack_reader stacks;
	struct thread_reader reader; /* see session_open_thread_reader */
	struct poll_set polls;
	struct table names; /* see session_thread_name */

	int64_t started_ns;
	int64_t now_ns;		/* at the start of this turn */
	int64_t origin_ns;	/* 0 until the window opens */
	struct error early_end; /* why the capture ends early, if it does */
	struct error fatal;	/* why there is to be no capture at all */

	/* Between the agent's collector and the thread dumps'. */
	enum agent_phase agent;
	bool agent_can_dump;
	uint32_t agent_dumps_asked;
	uint32_t agent_dumps_done;
	bool has_tried_a_dump;
	bool dumps_finished;

	bool lacks_monitor_events; /* the agent runs, but leaves those waits to the holders' */
	struct table running;	   /* see session_running_stack */
	int64_t running_until_ns;  /* how long the agent fills that, in the capture's time */
	struct active_threads
		active; /* from the agent's collector, for the holders' and the metrics' */
	struct vthread_waits vthread_waits; /* from the collectors of agent, dumps and holders */
	struct metrics_snapshot metrics;    /* from the holders' collector and the metrics' */
	bool may_end;			    /* the pulse has said so */

	/* Between the JFR collector and the others. */
	bool is_stalled;     /* the JVM has failed to answer */
	bool jfr_is_calling; /* it has the attach client, and a deadline for giving it back */
	bool jfr_stands_in;  /* for the agent's allocation samples */
};

/* Collectors take their turns, and finish, in the order of the table in collect.c. */
struct collector {
	size_t state_bytes; /* zeroed; handed to each function */
	void (*begin)(void *state, struct capture_session *session);
	/* Never blocks. Returns true while the capture may not end, and has a deadline for that. */
	bool (*step)(void *state, struct capture_session *session);
	/* Completes the model and frees the state's own. */
	void (*finish)(void *state, struct capture_session *session);
};

void session_start_clock(struct capture_session *session, int64_t time_ns);

/* Since the window opened; 0 before. */
int64_t session_time_ns(const struct capture_session *session);

/* Whether the window has closed, by the clock or early. */
bool session_is_over(const struct capture_session *session);

/* For how long a signal is asked for. */
int64_t session_profile_ns(const struct capture_session *session, enum profile_kind kind);

/* Whether the agent has started, even if it has ended since. */
bool session_has_agent(const struct capture_session *session);

/* For reading stacks from outside. Fails, saying why, where that is not possible. */
int session_open_thread_reader(struct capture_session *session, struct error *err);

/* The same where no thread need be stopped: an agent hands over the memory, whatever our rights. */
int session_open_memory(struct capture_session *session, struct error *err);

void session_raise_level(struct capture_session *session, enum access_level level);
void session_add_outcome(struct capture_session *session, const char *collector,
			 enum outcome_status status, const struct error *reason);
void session_notify(const struct capture_session *session, const char *message);

/* Notes a thread's whole name, for collectors that know only the kernel's 15 bytes. */
void session_set_thread_name(struct capture_session *session, uint32_t tid, string_id name);

/* The name learned for the thread, or else `kernel_name`. */
string_id session_thread_name(struct capture_session *session, uint32_t tid,
			      const char *kernel_name);

/* Notes where the agent has last found a thread running, for those who may not stop it. */
void session_set_running_stack(struct capture_session *session, uint32_t tid, stack_id stack);

/* 0 if there is none from the last second. */
stack_id session_running_stack(const struct capture_session *session, uint32_t tid);

/* Whether it is still noting them. */
bool session_samples_running_threads(const struct capture_session *session);

/* Whether any signal is asked for. */
bool session_wants_samples(const struct capture_session *session);

#endif
