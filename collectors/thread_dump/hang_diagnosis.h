/* Why a JVM does not answer, judged from which of its threads use the CPU meanwhile. */
#ifndef JDIAG_COLLECTORS_THREAD_DUMP_HANG_DIAGNOSIS_H
#define JDIAG_COLLECTORS_THREAD_DUMP_HANG_DIAGNOSIS_H

#include "collectors/session/session.h"

#define STALL_MAX_SUSPECTS 3

enum stall_kind {
	STALL_STOPPED,
	STALL_VM_AT_WORK, /* collecting, or taking the dump: worth waiting for */
	STALL_SAFEPOINT,  /* Java threads run on while the JVM waits for them to stop */
	STALL_SILENT,
};

struct stall {
	enum stall_kind kind;
	bool is_certain;	 /* the JVM's memory has confirmed it */
	bool came_after_request; /* so that the safepoint may be the one that jdiag asked for */
	size_t suspect_count;
	struct task suspects[STALL_MAX_SUSPECTS];

	int64_t watched_since_ns;
	struct table cpu_before_ns; /* beside the tasks' rows */
};

/* Call stall_judge a fifth of a second or more after stall_watch. */
void stall_watch(struct stall *stall, struct run *run);
void stall_judge(struct stall *stall, struct run *run);
void stall_deinit(struct stall *stall);

/*
 * Takes back a knock that the JVM has seen and failed to answer, so that a later jdiag can knock
 * again. One that it may yet see has to stay: see envoy/knock.h.
 */
void stall_withdraw_knock(struct run *run);

void stall_explain(const struct stall *stall, struct error *reason);

/* Puts the condition, and who is behind it, among the facts. */
void stall_record(const struct stall *stall, struct run *run);

#endif
