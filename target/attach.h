/*
 * The client of HotSpot's attach mechanism. The JVM serves one command at a time, so one queue owns
 * the socket and sends the calls in the order in which they were submitted. It starts the JVM's
 * attach listener if that is safe. Nothing here waits for the JVM.
 *
 * A call belongs to whoever submits it, and must not be moved until attach_call_end.
 */
#ifndef JDIAG_TARGET_ATTACH_H
#define JDIAG_TARGET_ATTACH_H

#include "core/poll_set.h"
#include "target/heap_headroom.h"
#include "target/target.h"

#define ATTACH_REPLY_MAX_BYTES ((size_t)256 << 20)

enum attach_state {
	ATTACH_IDLE,
	ATTACH_QUEUED, /* behind another call */
	ATTACH_PENDING,
	ATTACH_ANSWERED, /* see `status` and attach_reply */
	ATTACH_FAILED,	 /* see `failure` */
};

/* A zeroed one is idle. */
struct attach_call {
	enum attach_state state;
	struct attach_queue *queue;
	struct attach_call *next;
	int64_t started_ns; /* when it reached the front of the queue */
	int64_t sent_ns;
	int64_t answered_ns;
	struct buffer request;
	struct buffer reply;
	int status; /* the reply's first line; 0 does not always mean success */
	struct error failure;
};

struct attach_queue {
	struct target *target;
	struct attach_call *front; /* NULL if the queue is empty */
	int socket;		   /* of the front call, or -1 */
	unsigned heap_shortage;	   /* the one that forbids SIGQUIT; may be changed after init */
	struct heap_check heap;	   /* must pass before SIGQUIT is sent */
	bool has_triggered;	   /* SIGQUIT was sent, and the listener has not appeared yet */
};

void attach_queue_init(struct attach_queue *queue, struct target *target);

/* Advances the front call. Adds to `polls` what it waits for, or a deadline of now if it is done.
 */
void attach_queue_step(struct attach_queue *queue, struct poll_set *polls);

/*
 * Ends whatever `call` was used for before. HotSpot's protocol has three arguments; those that the
 * command does not need are "".
 */
void attach_submit(struct attach_queue *queue, struct attach_call *call, const char *command,
		   const char *first, const char *second, const char *third);

/* Runs a diagnostic command, as the jcmd tool does. */
void attach_submit_jcmd(struct attach_queue *queue, struct attach_call *call, const char *command);

static inline bool attach_call_is_done(const struct attach_call *call)
{
	return call->state == ATTACH_ANSWERED || call->state == ATTACH_FAILED;
}

/* The text after the status line. */
const char *attach_reply(const struct attach_call *call, size_t *length);

/* Ends the call in any state. The JVM may still carry out a command that it has not answered. */
void attach_call_end(struct attach_call *call);

#endif
