/* The per-thread state. */
#ifndef JDIAG_JVMTI_AGENT_SHARED_THREAD_SLOTS_H
#define JDIAG_JVMTI_AGENT_SHARED_THREAD_SLOTS_H

#include <jni.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define THREADS_MAX 65536
#define THREADS_BUCKETS 4096
#define NO_TIME (-1)

enum slot_phase {
	SLOT_FREE,
	SLOT_STARTING, /* once, in /proc; it may still be starting, when a signal can harm it */
	SLOT_ACTIVE,
	SLOT_DETACHED,	   /* it has left the JVM, and will probably exit */
	SLOT_AGENT_THREAD, /* one of the agent's threads */
};

struct thread_slot {
	_Atomic uint32_t tid;
	_Atomic uint32_t phase;
	_Atomic uintptr_t vm_thread; /* its JavaThread, if the JDK lists the thread */
	_Atomic(jobject) object;     /* a global reference; see jvm/java_threads.h */

	/* Under the lock. */
	uint32_t next; /* in its bucket or the free list: an index plus one */
	uint32_t last_scan;
	int timer;
	bool has_timer;
	bool has_low_stack; /* for a signal handler; see stack_room.h */

	/* Shared with the signal handler. */
	_Atomic bool name_changes;
	_Atomic int64_t timer_interval_ns;
	_Atomic int64_t cpu_sampled_ns;	 /* the reading of its CPU clock that samples account for */
	_Atomic int64_t cpu_pending_ns;	 /* safepoint engine: CPU time that still needs a stack */
	_Atomic int64_t wall_request_ns; /* the tick that waits for the handler, or NO_TIME */
	_Atomic int64_t name_request_ns; /* the first sample since the name was read, or NO_TIME */

	_Atomic uint64_t latest_wait; /* see jvm/monitors.c */

	/* Set when the slot goes live, and then the naming thread's. */
	_Atomic int64_t start_ns;
	_Atomic int64_t wall_cpu_ns; /* its CPU clock at the last wall sample, or NO_TIME */
	_Atomic uint64_t name_hash;
	_Atomic bool wall_started;
	bool in_prior_wait; /* blocked on a monitor since before the capture */
};

struct thread_table {
	struct thread_slot *slots;
	_Atomic uint32_t count;			      /* no slot past this was ever used */
	_Atomic uint32_t missed;		      /* threads that got no slot or no timer */
	_Atomic uint64_t flagged[THREADS_MAX / 64];   /* slots with work for the naming thread */
	_Atomic uint16_t slot_cache[THREADS_BUCKETS]; /* by JavaThread: where its slot may be */
	_Atomic bool has_unlisted; /* a Java thread may be among those not known as such */
	int64_t next_listing_ns;

	pthread_mutex_t lock; /* never held across a call into the JVM */
	uint32_t buckets[THREADS_BUCKETS];
	uint32_t free_list;
	uint32_t scan;
	uint32_t timer_count;
	uint32_t timer_limit;
};

static inline void slot_flag_for_worker(struct thread_table *threads,
					const struct thread_slot *slot)
{
	size_t index = (size_t)(slot - threads->slots);
	threads->flagged[index / 64] |= UINT64_C(1) << index % 64;
}

#endif
