/* Finds out why a JVM does not answer, from which of its threads are using the CPU. */
#ifndef JDIAG_COLLECTORS_THREAD_DUMP_HANG_DIAGNOSIS_H
#define JDIAG_COLLECTORS_THREAD_DUMP_HANG_DIAGNOSIS_H

#include "collectors/session/session.h"

#define HANG_MAX_BUSY_THREADS 3

enum hang_kind {
	HANG_STOPPED,
	HANG_VM_OPERATION, /* a GC, or the dump itself: worth waiting for */
	HANG_SAFEPOINT,	   /* the JVM waits for Java threads that keep running */
	HANG_SLOW,	   /* the application's threads run, so the JVM is only late */
	HANG_SILENT,
};

struct hang_diagnosis {
	enum hang_kind kind;
	bool is_certain;	 /* the JVM's memory has confirmed it */
	bool came_after_request; /* so jdiag's request may have caused the safepoint */
	size_t busy_count;
	struct task busy_threads[HANG_MAX_BUSY_THREADS];

	int64_t started_ns;
	struct table cpu_before_ns; /* one for each row of the tasks */
};

/* Call hang_diagnosis_finish a fifth of a second or more after hang_diagnosis_start. */
void hang_diagnosis_start(struct hang_diagnosis *hang, struct capture_session *session);
void hang_diagnosis_finish(struct hang_diagnosis *hang, struct capture_session *session);
void hang_diagnosis_deinit(struct hang_diagnosis *hang);

/*
 * Removes the attach trigger file if the JVM has handled SIGQUIT without starting its listener, so
 * that a later jdiag can try again. Otherwise the file must stay: see helper/attach_trigger.h.
 */
void hang_diagnosis_cancel_trigger(struct capture_session *session);

void hang_diagnosis_explain(const struct hang_diagnosis *hang, struct error *reason);

/* Records the condition, and the threads that cause it, as facts. */
void hang_diagnosis_record(const struct hang_diagnosis *hang, struct capture_session *session);

#endif
