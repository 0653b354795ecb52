/* Why a JVM does not answer, judged from which of its threads use the CPU meanwhile. */
#ifndef JDIAG_COLLECTORS_THREAD_DUMP_HANG_DIAGNOSIS_H
#define JDIAG_COLLECTORS_THREAD_DUMP_HANG_DIAGNOSIS_H

#include "collectors/session/session.h"

#define HANG_MAX_BUSY_THREADS 3

enum hang_kind {
	HANG_STOPPED,
	HANG_VM_OPERATION, /* collecting, or taking the dump: worth waiting for */
	HANG_SAFEPOINT,	   /* Java threads run on while the JVM waits for them to stop */
	HANG_SILENT,
};

struct hang_diagnosis {
	enum hang_kind kind;
	bool is_certain;	 /* the JVM's memory has confirmed it */
	bool came_after_request; /* so that the safepoint may be the one that jdiag asked for */
	size_t busy_count;
	struct task busy_threads[HANG_MAX_BUSY_THREADS];

	int64_t started_ns;
	struct table cpu_before_ns; /* beside the tasks' rows */
};

/* Call hang_diagnosis_finish a fifth of a second or more after hang_diagnosis_start. */
void hang_diagnosis_start(struct hang_diagnosis *hang, struct capture_session *session);
void hang_diagnosis_finish(struct hang_diagnosis *hang, struct capture_session *session);
void hang_diagnosis_deinit(struct hang_diagnosis *hang);

/*
 * Takes back a knock that the JVM has seen and failed to answer, so that a later jdiag can knock
 * again. One that it may yet see has to stay: see envoy/knock.h.
 */
void hang_diagnosis_cancel_trigger(struct capture_session *session);

void hang_diagnosis_explain(const struct hang_diagnosis *hang, struct error *reason);

/* Puts the condition, and who is behind it, among the facts. */
void hang_diagnosis_record(const struct hang_diagnosis *hang, struct capture_session *session);

#endif
