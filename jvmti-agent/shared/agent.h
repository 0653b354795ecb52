/*
 * The agent's state, which is its only global variable. Four kinds of code use it:
 *
 * - The control thread owns a session, its socket, its deadline and its timers. It never calls into
 *   the JVM, so a hung JVM cannot block it.
 * - The worker thread is attached to the JVM and makes every slow JNI and JVMTI call.
 * - JVMTI callbacks run on the application's threads.
 * - The signal handler runs on any thread.
 *
 * Callbacks and the handler may use `session` only between agent_enter and agent_leave.
 */
#ifndef JDIAG_JVMTI_AGENT_SHARED_AGENT_H
#define JDIAG_JVMTI_AGENT_SHARED_AGENT_H

#include <jvmti.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "jvmti-agent/protocol.h"
#include "jvmti-agent/shared/alloc_interval.h"
#include "jvmti-agent/shared/governor.h"
#include "jvmti-agent/shared/rate_limiter.h"
#include "jvmti-agent/shared/ring.h"
#include "jvmti-agent/shared/thread_slots.h"
#include "jvmti-agent/shared/tick_weights.h"
#include "jvmti-agent/shared/vm_layout.h"

/* A session's phase. It never goes back to an earlier one. */
enum phase {
	PHASE_PREPARING, /* the worker is attaching to the JVM */
	PHASE_PREPARED,	 /* the worker waits for the control thread to start sampling */
	PHASE_RUNNING,
	PHASE_STOPPING, /* the worker sends its last records and detaches from the JVM */
	PHASE_STOPPED,
};

#define SENT_STACKS_MAX 4096

/* One capture. Zeroed at its start. */
struct agent_session {
	int socket;
	int memory; /* /proc/self/mem, or -1 */
	struct record_start config;
	uint8_t start_error[EVENT_COUNT];
	_Atomic int64_t origin_ns;
	_Atomic int phase;
	_Atomic uint32_t active; /* EVENT_BITs being sampled now */

	int64_t poll_scale;		/* multiplies the poll intervals of the agent's threads */
	_Atomic uint32_t worker_wakeup; /* a futex, set when the worker has work to do */
	_Atomic uint32_t dumps_requested;
	_Atomic bool has_first_round; /* the first wall-clock round, of all stacks, is done */
	_Atomic bool flushes_fast;
	int64_t backlog_ns; /* when a flush last found a large part of the ring in use */
	_Atomic uint64_t lost[EVENT_COUNT];
	_Atomic int64_t skipped_wait_ns;
	_Atomic bool has_skipped_waits;
	_Atomic uint64_t random;
	_Atomic int64_t next_task_search_ns;
	_Atomic uint32_t starts_since_task_search;

	_Atomic uint64_t sent_stacks[SENT_STACKS_MAX]; /* see stack_hash.h */

	struct ring ring;
	struct tick_weights ticks;
	struct bulk_copy *bulk_copy;
	struct handler_buffers *handler_buffers;
	uint8_t *stack_copy; /* the worker's buffer, of PROTOCOL_MAX_STACK_BYTES */
	struct thread_table threads;
	struct idle_filter *idle_filter;
	struct wait_probes *wait_probes; /* the worker's */
	struct methods *methods;
	struct live_objects *live;
	struct alloc_counters *alloc_counters;
	struct governor governor;
	struct alloc_interval alloc_interval;
	struct rate_limiter
		garbage_limiter;	   /* for allocation sites whose objects were seen to die */
	struct rate_limiter alloc_limiter; /* for the other sites */
	struct rate_limiter lock_limiter;
	struct rate_limiter long_wait_limiter;
};

struct agent {
	JavaVM *java;
	jvmtiEnv *jvmti; /* NULL until a capture needs it */
	int jvmti_major; /* from JDK 9, equal to the JDK's major version */
	struct vm vm;
	bool can_dump;
	int signal_number; /* 0 until the handler is installed */
	void (*on_vm_init)(void);
	void (*on_vm_death)(void);
	jobject shutdown_hook; /* a global reference during a capture; see jvm/shutdown_hook.h */
	bool is_own_file_open;
	_Atomic uint32_t classes_with_ids; /* given jmethodIDs on loading, in all sessions */

	/* A tid and its slot's `alloc_interval`, by hash of the tid, kept for the next session. */
	_Atomic uint64_t alloc_intervals[THREADS_BUCKETS];

	_Atomic bool vm_dead;
	_Atomic bool busy; /* a session exists */
	_Atomic int64_t busy_until_ns;
	_Atomic bool is_preemptible;	/* the session stops if another CLI connects */
	_Atomic bool is_preempted;	/* another CLI has connected */
	_Atomic bool accepts_callbacks; /* handlers and callbacks may use the session */
	_Atomic uint32_t inflight;
	struct agent_session session;
};

extern struct agent agent __attribute__((visibility("hidden")));

static inline void agent_leave(void)
{
	atomic_fetch_sub(&agent.inflight, 1);
}

/* Returns the session, which is valid until agent_leave, or NULL if there is none. */
static inline struct agent_session *agent_enter(void)
{
	atomic_fetch_add(&agent.inflight, 1);
	if (agent.accepts_callbacks && !agent.vm_dead)
		return &agent.session;
	agent_leave();
	return NULL;
}

/* Like agent_enter, but returns NULL unless the event is being sampled. */
static inline struct agent_session *agent_enter_for(enum protocol_event event)
{
	struct agent_session *session = agent_enter();
	if (session && !(session->active & EVENT_BIT(event))) {
		agent_leave();
		return NULL;
	}
	return session;
}

#endif
