/*
 * A client of HotSpot's attach mechanism that never blocks: one call at a time, driven by
 * attach_poll. It starts the JVM's listener if need be. Use it only where the plan allows.
 */
#ifndef JDIAG_TARGET_ATTACH_H
#define JDIAG_TARGET_ATTACH_H

#include "core/poll_set.h"
#include "target/target.h"

#define ATTACH_REPLY_MAX_BYTES ((size_t)256 << 20)

enum attach_state {
	ATTACH_IDLE,
	ATTACH_PENDING,
	ATTACH_ANSWERED, /* see `status` and attach_reply */
	ATTACH_FAILED,	 /* see `failure` */
};

struct attach {
	struct target *target;
	enum attach_state state;
	int64_t started_ns; /* of the call */
	int64_t sent_ns;
	bool has_triggered;
	int socket;
	struct buffer request;
	struct buffer reply;
	int status; /* the reply's first line; 0 does not always mean success */
	struct error failure;
};

void attach_init(struct attach *attach, struct target *target);
void attach_deinit(struct attach *attach);

/* Only when ATTACH_IDLE. HotSpot's protocol has three arguments; those not needed are "". */
void attach_begin(struct attach *attach, const char *command, const char *first, const char *second,
		  const char *third);

enum attach_state attach_poll(struct attach *attach, struct poll_set *polls);

/* What follows the status line. */
const char *attach_reply(const struct attach *attach, size_t *length);

/* Ends the call in any state. The JVM may still carry out one that it has not answered. */
void attach_end(struct attach *attach);

#endif
