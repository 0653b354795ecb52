/*
 * What a thread waits for and who has it, read from the one object concerned rather than by a walk
 * of the heap. The JVM runs on meanwhile, so an answer can be out of date.
 */
#ifndef JDIAG_HOTSPOT_WAITS_H
#define JDIAG_HOTSPOT_WAITS_H

#include "hotspot/vm_threads.h"

enum awaited_kind {
	AWAITED_NOTHING, /* nothing that has an owner */
	AWAITED_MONITOR,
	AWAITED_LOCK, /* of java.util.concurrent, or a semaphore */
	AWAITED_TASK, /* a FutureTask, or a thread's end */
};

struct awaited {
	enum awaited_kind kind;
	string_id class_name;
	uint64_t holder; /* its JavaThread, or 0 */
};

/* Whether a park blocker of this class is a lock or a semaphore of the JDK's. */
bool waits_is_lock_class(const char *name);

/* `threads` has a struct vm_thread for each Java thread. */
struct awaited waits_find(struct objects *objects, const struct table *threads,
			  const struct vm_thread *thread);

/*
 * For a thread that is blocked in the VM while its Java state is runnable: the class whose
 * initialisation it waits for, and the JavaThread that runs that. Fails if it waits for none.
 */
bool waits_class_init(struct objects *objects, const struct vm_thread *thread,
		      string_id *class_name, uint64_t *initialiser);

/* How many tasks wait in the queue of the executor that the thread works for; 0 if not known. */
uint32_t waits_queued_tasks(struct objects *objects, const struct vm_thread *thread,
			    uint64_t *executor);

#endif
