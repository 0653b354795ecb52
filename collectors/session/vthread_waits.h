/*
 * The lock waits of virtual threads that the agent cannot report: those for java.util.concurrent
 * locks, and those for a monitor that outlast the capture at both ends. The dumps show the
 * unmounted threads; the holders' collector sees those that are pinned to a carrier.
 */
#ifndef JDIAG_COLLECTORS_SESSION_VTHREAD_WAITS_H
#define JDIAG_COLLECTORS_SESSION_VTHREAD_WAITS_H

#include "core/model/model.h"

/* How much the agent says of virtual threads' waits for monitors. */
enum vthread_reports {
	REPORTS_NONE, /* it does not take that signal */
	REPORTS_SOME, /* it passed over some, or they were lost */
	REPORTS_ALL,  /* each that began or ended */
};

struct vthread_waits {
	enum vthread_reports reports;
	bool monitors_pin;     /* a thread that waits for one is always on a carrier */
	int64_t from_ns;       /* when the lock profile began, in the capture's time */
	struct table listings; /* the dumps that have all virtual threads, even if that is none */
	struct table reported; /* the Java ids of the threads */
	struct table pinned;   /* those that were seen to wait for a monitor on a carrier */
	uint32_t rounds;       /* in which they could be */
};

void vthread_waits_init(struct vthread_waits *waits);
void vthread_waits_deinit(struct vthread_waits *waits);

/* The model's newest dump is such a one, and was complete by `time_ns`. */
void vthread_waits_note_listing(struct vthread_waits *waits, const struct model *model,
				int64_t time_ns);
void vthread_waits_note_reported(struct vthread_waits *waits, uint64_t java_id);
void vthread_waits_note_pinned(struct vthread_waits *waits, uint64_t java_id,
			       const struct sample *seen);

/* Adds the rest to the lock profile. Each listing within its time stands for an equal part of it.
 */
void vthread_waits_fill_in(const struct vthread_waits *waits, struct model *model);

#endif
