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
	AGENT_ABSENT, /* not tried, or failed: see plan.agent_obstacle */
	AGENT_COMING,
	AGENT_RUNNING,
	AGENT_ENDED,
};

struct run {
	const struct collect_request *request;
	struct raw_capture *raw;
	struct model *model;
	struct target target;
	struct situation situation; /* as it was at the start */
	struct plan plan;
	struct attach attach;
	struct stack_reader stacks;
	struct observer observer; /* see run_open_observer */
	struct waiting waiting;
	struct table names; /* see run_thread_name */

	int64_t began_ns;
	int64_t now_ns;	    /* at the start of this turn */
	int64_t origin_ns;  /* 0 until the window opens */
	struct error cut;   /* why the capture ends early, if it does */
	struct error fatal; /* why there is to be no capture at all */

	/* Between the agent's collector and the thread dumps'. */
	enum agent_phase agent;
	bool agent_can_dump;
	uint32_t agent_dumps_asked;
	uint32_t agent_dumps_done;
	bool has_tried_a_dump;
	bool dumps_finished;

	bool lacks_monitor_events; /* the agent runs, but leaves those waits to the holders' */
	struct table running;	   /* see run_running_stack */
	int64_t running_until_ns;  /* how long the agent fills that, in the capture's time */
	struct movers movers; /* from the agent's collector, for the holders' and the metrics' */
	struct virtual_waits virtual_waits; /* from the collectors of agent, dumps and holders */
	struct collect_pulse pulse;	    /* from the holders' collector and the metrics' */
	bool may_end;			    /* the pulse has said so */

	/* Between the JFR collector and the others. */
	bool is_stalled;     /* the JVM has failed to answer */
	bool jfr_is_calling; /* it has the attach client, and a deadline for giving it back */
	bool jfr_stands_in;  /* for the agent's allocation samples */
};

/* Collectors take their turns, and finish, in the order of the table in collect.c. */
struct collector {
	size_t state_bytes; /* zeroed; handed to each function */
	void (*begin)(void *state, struct run *run);
	/* Never blocks. Returns true while the capture may not end, and has a deadline for that. */
	bool (*step)(void *state, struct run *run);
	/* Completes the model and frees the state's own. */
	void (*finish)(void *state, struct run *run);
};

void run_open_window(struct run *run, int64_t time_ns);

/* Since the window opened; 0 before. */
int64_t run_time_ns(const struct run *run);

/* Whether the window has closed, by the clock or early. */
bool run_is_over(const struct run *run);

/* For how long a signal is asked for. */
int64_t run_signal_ns(const struct run *run, enum profile_kind kind);

/* Whether the agent has started, even if it has ended since. */
bool run_has_agent(const struct run *run);

/* For reading stacks from outside. Fails, saying why, where that is not possible. */
int run_open_observer(struct run *run, struct error *err);

/* The same where no thread need be stopped: an agent hands over the memory, whatever our rights. */
int run_open_memory(struct run *run, struct error *err);

void run_reach(struct run *run, enum access_level level);
void run_add_outcome(struct run *run, const char *collector, enum outcome_status status,
		     const struct error *reason);
void run_notify(const struct run *run, const char *message);

/* Notes a thread's whole name, for collectors that know only the kernel's 15 bytes. */
void run_learn_name(struct run *run, uint32_t tid, string_id name);

/* The name learned for the thread, or else `kernel_name`. */
string_id run_thread_name(struct run *run, uint32_t tid, const char *kernel_name);

/* Notes where the agent has last found a thread running, for those who may not stop it. */
void run_note_running(struct run *run, uint32_t tid, stack_id stack);

/* 0 if there is none from the last second. */
stack_id run_running_stack(const struct run *run, uint32_t tid);

/* Whether it is still noting them. */
bool run_samples_running(const struct run *run);

/* Whether any signal is asked for. */
bool run_wants_samples(const struct run *run);

#endif
