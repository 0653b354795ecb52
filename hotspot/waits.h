/*
 * Finds what a thread is waiting for, and which thread holds it. This reads only the monitor or
 * park blocker concerned, and does not walk the heap. The JVM keeps running, so a result can be out
 * of date.
 */
#ifndef JDIAG_HOTSPOT_WAITS_H
#define JDIAG_HOTSPOT_WAITS_H

#include "hotspot/vm_threads.h"

enum awaited_kind {
	AWAITED_NOTHING, /* nothing that has an owner */
	AWAITED_MONITOR,
	AWAITED_LOCK, /* a java.util.concurrent lock or semaphore */
	AWAITED_TASK, /* a FutureTask, or Thread.join */
};

struct awaited {
	enum awaited_kind kind;
	string_id class_name;
	uint64_t holder; /* its JavaThread, or 0 */
};

/* Whether a park blocker of this class belongs to one of the JDK's locks or semaphores. */
bool waits_is_lock_class(const char *name);

/* `threads` has a struct vm_thread for each Java thread. */
struct awaited waits_find(struct objects *objects, const struct table *threads,
			  const struct vm_thread *thread);

/*
 * For a thread that is blocked in the VM while its Java state is RUNNABLE: finds the class whose
 * initialization it waits for, and the JavaThread that is initializing it. Returns false if the
 * thread waits for no class.
 */
bool waits_class_init(struct objects *objects, const struct vm_thread *thread,
		      string_id *class_name, uint64_t *initializer);

/* The queue length of the executor that this worker thread belongs to; 0 if it is not known. */
uint32_t waits_queued_tasks(struct objects *objects, const struct vm_thread *thread,
			    uint64_t *executor);

#endif
