/*
 * The state of one capture that its collectors share, and the interface of a collector. It is used
 * by one thread, the capture's poll loop.
 *
 * All times in a capture count from when its clock starts. That is when the agent starts sampling,
 * or when it is clear that the agent is late or absent, so a profile is as long as its capture.
 */
#ifndef JDIAG_COLLECTORS_SESSION_SESSION_H
#define JDIAG_COLLECTORS_SESSION_SESSION_H

#include "collectors/plan/plan.h"
#include "collectors/session/active_threads.h"
#include "collectors/session/kernel_waits.h"
#include "collectors/session/thread_reader.h"
#include "collectors/session/vthread_waits.h"
#include "collectors/session/wait_log.h"
#include "core/clock.h"
#include "core/model/thinning.h"
#include "target/attach.h"

/* What a collector still has to do. The loop acts on the highest value of all collectors. */
enum collector_state {
	COLLECTOR_IDLE,	      /* the capture may end at any time */
	COLLECTOR_RUNNING,    /* the loop must continue until it has stopped */
	COLLECTOR_COLLECTING, /* the agent must keep running, and CAPTURE_THREAD_DUMPS is not over
			       */
	COLLECTOR_STARTING,   /* it is not known yet whether the JVM answers, so JFR must wait */
};

/* A thread dump through the agent. */
enum agent_dump_state {
	AGENT_DUMP_NONE,
	AGENT_DUMP_WANTED,
	AGENT_DUMP_SENT,
};

/* The most that has survived from one stack whose objects mostly survive garbage collection. */
struct surviving_site {
	uint32_t samples;
	double bytes;
};

/* Written by the agent's collector. The thread dump collector sets and cancels `dump`. */
struct agent_status {
	enum agent_phase phase;
	unsigned profiles; /* a bit for each enum profile_kind that it has started */
	bool can_dump;
	bool cpu_is_paused; /* it can take over the CPU profile from perf events */
	enum agent_dump_state dump;
	int64_t running_stacks_until_ns; /* in the capture's time; see session_running_stack */
	struct surviving_site surviving;
};

struct capture_session {
	struct collect_request *request; /* a copy, which session_end_now shortens */
	struct raw_capture *raw;
	struct model *model;
	struct target target;
	struct target_probe probe; /* as it was at the start */
	struct plan plan;
	struct attach_queue attach; /* the loop advances it */
	struct stack_reader stacks;
	struct thread_reader reader; /* see session_open_thread_reader */
	struct poll_set polls;

	int64_t started_ns;
	int64_t now_ns;		       /* at the start of this iteration of the loop */
	int64_t origin_ns;	       /* 0 until the clock starts */
	enum collector_state state;    /* the highest of all collectors in the last iteration */
	int64_t own_memory_left_bytes; /* before jdiag ends the capture for its own size */
	struct error early_end;	       /* why the capture ends early, if it does */
	struct error fatal;	       /* why the capture fails, if it does */

	/* What the collectors have found out. */
	struct agent_status agent;
	bool is_cpu_bound; /* so far it has used most of its cores, so extra work slows it */
	bool perf_has_cpu; /* perf events provide the CPU profile */
	struct kernel_waits kernel_waits;
	bool is_hung;	      /* the JVM has failed to answer a request for a thread dump */
	struct table names;   /* see session_thread_name */
	struct table running; /* see session_running_stack */
	struct active_threads active;
	struct vthread_waits vthread_waits;
	struct wait_log waits;
	struct metrics_snapshot metrics;
};

/* The loop calls the collectors in the order of the table in loop.c. */
struct collector {
	size_t state_bytes; /* the loop allocates it, zeroed, and passes it to each function */
	void (*begin)(void *state, struct capture_session *session);

	/* Does not wait for the JVM. Adds what it waits for to session->polls. */
	enum collector_state (*step)(void *state, struct capture_session *session);

	/* Gives the thinning each index of a sample that the state has. NULL if it never has one.
	 */
	void (*before_thinning)(void *state, struct thinning *thinning);

	/* Completes the model, and frees what the state owns. */
	void (*finish)(void *state, struct capture_session *session);
	bool skips_checkpoints; /* `finish` is not called for a checkpoint */
};

void session_start_clock(struct capture_session *session, int64_t time_ns);

/* The capture's time. It is 0 until the clock starts. */
int64_t session_time_ns(const struct capture_session *session);

/* Whether the capture's time is up, or it ends early. Collectors may still be stopping. */
bool session_is_over(const struct capture_session *session);

/* Shortens the request to the time so far, so that the capture ends now and is complete. */
void session_end_now(struct capture_session *session);

/* Makes the loop run again without sleeping. */
void session_wake(struct capture_session *session);

/* The requested duration of a profile. */
int64_t session_profile_ns(const struct capture_session *session, enum profile_kind kind);

/* See plan_provider. */
enum provider session_provider(const struct capture_session *session, enum profile_kind kind);

/* Whether the agent has started, even if it has ended since. */
bool session_has_agent(const struct capture_session *session);

/* Prepares to read stacks from outside. Fails, with the reason, if that is not possible. */
int session_open_thread_reader(struct capture_session *session, struct error *err);

/* The same for reading without stopping a thread. The agent's /proc/PID/mem is enough for that. */
int session_open_memory(struct capture_session *session, struct error *err);

/* The JVM's structures, if its memory may be read and their layout is known; or NULL. */
struct hotspot *session_readable_vm(struct capture_session *session);

/* Sets the latest value in `metrics`, and adds a point unless the value is below zero. */
void session_add_metric(struct capture_session *session, enum metric_id metric, int64_t time_ns,
			int64_t value);

void session_raise_level(struct capture_session *session, enum access_level level);
void session_add_outcome(struct capture_session *session, const char *collector,
			 enum outcome_status status, const struct error *reason);
void session_notify(const struct capture_session *session, const char *message);

/* Stores a thread's full name, for collectors that know only the kernel's 15 bytes. */
void session_set_thread_name(struct capture_session *session, uint32_t tid, string_id name);

/* The stored name of the thread, or else `kernel_name`. */
string_id session_thread_name(struct capture_session *session, uint32_t tid,
			      const char *kernel_name);

/* Stores the agent's latest sample of a running thread, for thread dumps that may not stop it. */
void session_set_running_stack(struct capture_session *session, uint32_t tid, stack_id stack);

/* 0 if there is none from the last second. */
stack_id session_running_stack(const struct capture_session *session, uint32_t tid);

/* Whether the agent is still providing those stacks. */
bool session_samples_running_threads(const struct capture_session *session);

#endif
