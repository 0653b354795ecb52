/*
 * The lock waits of virtual threads that the agent cannot report: those for java.util.concurrent
 * locks, and those for a monitor that begin before the capture and end after it. Thread
 * dumps show the unmounted threads; the lock holders' collector sees those that are pinned to a
 * carrier.
 */
#ifndef JDIAG_COLLECTORS_SESSION_VTHREAD_WAITS_H
#define JDIAG_COLLECTORS_SESSION_VTHREAD_WAITS_H

#include "core/model/model.h"

/* Which of the virtual threads' waits for monitors the agent reports. */
enum vthread_reports {
	REPORTS_NONE, /* it takes no lock profile */
	REPORTS_SOME, /* it skipped or lost some */
	REPORTS_ALL,  /* each that began or ended */
};

struct vthread_waits {
	enum vthread_reports reports;
	bool monitors_pin;     /* a thread that waits for one is always on a carrier */
	int64_t from_ns;       /* when the lock profile began, in the capture's time */
	struct table listings; /* the dumps that have all virtual threads, even if that is none */
	struct table reported; /* the Java ids of the threads that the agent has reported */
	struct table pinned;   /* those that were seen to wait for a monitor on a carrier */
	uint32_t rounds;       /* in which that could be seen */
};

void vthread_waits_init(struct vthread_waits *waits);
void vthread_waits_deinit(struct vthread_waits *waits);

/* The model's newest dump has all virtual threads, and was complete by `time_ns`. */
void vthread_waits_note_listing(struct vthread_waits *waits, const struct model *model,
				int64_t time_ns);
void vthread_waits_note_reported(struct vthread_waits *waits, uint64_t java_id);
void vthread_waits_note_pinned(struct vthread_waits *waits, uint64_t java_id,
			       const struct sample *seen);

/* Adds the unreported waits to the lock profile. Each listing represents an equal part of it. */
void vthread_waits_fill_in(const struct vthread_waits *waits, struct model *model);

#endif
