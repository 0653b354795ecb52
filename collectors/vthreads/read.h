/* Reads one virtual thread, mounted or not, from the JVM's memory. */
#ifndef JDIAG_COLLECTORS_VTHREADS_READ_H
#define JDIAG_COLLECTORS_VTHREADS_READ_H

#include "collectors/session/thread_reader.h"

#define VIRTUAL_STATES_MAX 100

struct vthread_reader {
	struct thread_reader *reader;
	uint64_t class;
	bool may_stop;			    /* a running carrier, to copy its stack */
	uint8_t states[VIRTUAL_STATES_MAX]; /* enum thread_state, by the JDK's own numbers */
};

struct vthread_snapshot {
	uint64_t java_id;
	enum thread_state state; /* STATE_TERMINATED also if it has not started */
	uint64_t blocker;	 /* what it has parked for */
	uint64_t monitor;	 /* the object whose monitor it waits for, or waits in */
	uint64_t waiter;	 /* HotSpot's record of that wait, if the thread is unmounted */
};

void vthread_reader_init(struct vthread_reader *vthreads, struct thread_reader *reader,
			 uint64_t class, bool may_stop);

/*
 * Leaves the thread's Java frames in the stack reader's `walk`, with its monitors as plain
 * addresses. That is WALK_BROKEN and empty if the thread kept changing.
 */
void vthread_read(struct vthread_reader *vthreads, uint64_t thread,
		  struct vthread_snapshot *result);

/* Appends its name. Fails if that, or the thread with this id, is no longer there. */
bool vthread_read_name(struct vthread_reader *vthreads, uint64_t thread, uint64_t java_id,
		       struct buffer *name);

/* Only the id and the wait of what runs on a JavaThread, virtual or not. Fails if it has none. */
bool vthread_read_wait(struct vthread_reader *vthreads, uint64_t java_thread,
		       struct vthread_snapshot *result);

#endif
