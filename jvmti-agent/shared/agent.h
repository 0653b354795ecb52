/*
 * The agent's one global. Four kinds of code touch it:
 *
 * - The clock thread owns a session, its socket, its deadline and its timers. It never enters the
 *   JVM.
 * - The naming thread is attached to the JVM and makes every slow JNI and JVMTI call.
 * - JVMTI callbacks run on the application's threads.
 * - The signal handler runs anywhere.
 *
 * The last two may use `session` only between agent_enter and agent_leave.
 */
#ifndef JDIAG_JVMTI_AGENT_SHARED_AGENT_H
#define JDIAG_JVMTI_AGENT_SHARED_AGENT_H

#include <jvmti.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "jvmti-agent/protocol.h"
#include "jvmti-agent/shared/governor.h"
#include "jvmti-agent/shared/ring.h"
#include "jvmti-agent/shared/thread_slots.h"
#include "jvmti-agent/shared/vm_layout.h"

/* Only ever advances. */
enum phase {
	PHASE_PREPARING, /* the naming thread is joining the JVM */
	PHASE_PREPARED,	 /* it waits for the clock thread to start the capture */
	PHASE_RUNNING,
	PHASE_STOPPING, /* the naming thread says its last words and leaves the JVM */
	PHASE_STOPPED,
};

/* One capture. Zeroed at its start. */
struct agent_session {
	int socket;
	int memory; /* /proc/self/mem, or -1 */
	struct record_start config;
	uint8_t start_error[EVENT_COUNT];
	_Atomic int64_t origin_ns;
	_Atomic int phase;
	_Atomic uint32_t active; /* EVENT_BITs being sampled now */

	int64_t poll_scale; /* by how much the rests of the agent's threads are longer */
	_Atomic uint32_t worker_wakeup; /* a futex: there is something for the naming thread */
	_Atomic uint32_t dumps_requested;
	_Atomic bool has_first_round; /* of wall-clock samples, which takes every stack */
	_Atomic bool flushes_fast;
	_Atomic uint64_t lost[EVENT_COUNT];
	_Atomic int64_t skipped_wait_ns;
	_Atomic uint64_t random;
	_Atomic int64_t next_task_search_ns;

	struct ring ring;
	struct handler_buffers *handler_buffers;
	uint8_t *stack_copy; /* the naming thread's, of PROTOCOL_MAX_STACK_BYTES */
	struct thread_table threads;
	struct idle_filter *idle_filter;
	struct methods *methods;
	struct live_objects *live;
	struct governor governor;
};

struct agent {
	JavaVM *java;
	jvmtiEnv *jvmti; /* NULL until a capture needs it */
	int jvmti_major; /* from JDK 9, the JDK's own */
	struct vm vm;
	bool can_dump;
	int signal_number; /* 0 until a handler is installed; it then stays */
	void (*on_vm_init)(void);
	void (*on_vm_death)(void);
	bool is_own_file_open;
	_Atomic uint32_t classes_with_ids; /* as they were loaded, over all sessions */

	_Atomic bool vm_dead;
	_Atomic bool busy; /* a session exists */
	_Atomic int64_t busy_until_ns;
	_Atomic bool is_preemptible;	/* the session gives way to another */
	_Atomic bool is_preempted;	/* ...and one has called */
	_Atomic bool accepts_callbacks; /* handlers and callbacks may enter it */
	_Atomic uint32_t inflight;
	struct agent_session session;
};

extern struct agent agent __attribute__((visibility("hidden")));

static inline void agent_leave(void)
{
	atomic_fetch_sub(&agent.inflight, 1);
}

/* Returns the session, which stays until agent_leave; or NULL. */
static inline struct agent_session *agent_enter(void)
{
	atomic_fetch_add(&agent.inflight, 1);
	if (agent.accepts_callbacks && !agent.vm_dead)
		return &agent.session;
	agent_leave();
	return NULL;
}

/* As agent_enter, but only while the signal is being sampled. */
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
