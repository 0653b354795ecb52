/*
 * The agent's state for each thread of the process (a slot), and the table of slots. The functions
 * are in threads/thread_table.h; the types are here because the signal handler uses them too.
 */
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
	SLOT_STARTING, /* seen in /proc once; a signal could harm it if it is still starting */
	SLOT_ACTIVE,
	SLOT_DETACHED,	   /* detached from the JVM, and will probably exit */
	SLOT_AGENT_THREAD, /* one of the agent's threads */
};

struct thread_slot {
	_Atomic uint32_t tid;
	_Atomic uint32_t phase;
	_Atomic uintptr_t vm_thread; /* its JavaThread, if the JDK lists the thread */
	_Atomic(jobject) object;     /* a global reference; see jvm/java_threads.h */

	/* Protected by the table's lock. */
	uint32_t next; /* in its bucket or the free list: an index plus one */
	uint32_t last_scan;
	int timer;
	bool has_timer;
	bool has_low_stack; /* too little for a signal; see threads/stack_headroom.h */

	/* Shared with the signal handler. */
	_Atomic bool name_changes;
	_Atomic uint8_t ticks_left;    /* see tick_weights.h */
	_Atomic uint8_t thread_weight; /* see tick_weights_of_thread */
	uint8_t timed_samples;	       /* since then, up to a few; see cpu_timer.c */
	int64_t tick_error_ns;	       /* its CPU time until then, minus the weights */
	_Atomic int64_t timer_interval_ns;
	_Atomic int64_t cpu_sampled_ns;	 /* its CPU time is covered by samples up to here */
	_Atomic int64_t cpu_pending_ns;	 /* safepoint engine: CPU time that still needs a stack */
	_Atomic int64_t wall_request_ns; /* when the handler was asked for a sample, or NO_TIME */
	_Atomic int64_t name_request_ns; /* the first sample since the name was read, or NO_TIME */

	_Atomic uint64_t latest_wait; /* see jvm/monitors.c */
	uint32_t alloc_interval;      /* see jvm/alloc.c; 0 if not known */

	/* Set when the slot is activated. After that, the worker writes them. */
	_Atomic int64_t start_ns;
	_Atomic int64_t wall_cpu_ns; /* its CPU clock at the last wall sample, or NO_TIME */
	_Atomic uint64_t name_hash;
	_Atomic bool wall_started;
	uint8_t skipped_names;	  /* wall samples since its name was read */
	uint64_t wall_stack_hash; /* of its last wall sample */
	int64_t wall_time_ns;	  /* of its last wall sample in a batch */
	bool in_prior_wait;	  /* blocked on a monitor since before the capture */
};

struct thread_table {
	struct thread_slot *slots;
	_Atomic uint32_t count;			    /* slots from this index on were never used */
	_Atomic uint32_t missed;		    /* threads that got no slot or no timer */
	_Atomic uint64_t flagged[THREADS_MAX / 64]; /* a bit for each slot that needs the worker */
	_Atomic uint16_t slot_cache[THREADS_BUCKETS]; /* a slot index, by hash of the JavaThread */
	_Atomic bool has_unlisted; /* a slot without a JavaThread may be a Java thread */
	_Atomic bool has_thinned;  /* a slot may stand for more or fewer threads than one */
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
