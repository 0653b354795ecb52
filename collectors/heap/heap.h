/*
 * A JVM's heap, through attach: a class histogram, or the bytes of a dump. These calls block, each
 * for a bounded time, and end early when `stop_fd` becomes readable.
 */
#ifndef JDIAG_COLLECTORS_HEAP_HEAP_H
#define JDIAG_COLLECTORS_HEAP_HEAP_H

#include "core/model/capture.h"
#include "core/model/histogram.h"
#include "core/source.h"

/* Beyond these the kubelet restarts the JVM's container, or evicts its pod. 0 is none. */
struct heap_pod_limits {
	int64_t liveness_ns;   /* the shortest pause that can fail the liveness probe for good */
	int64_t storage_bytes; /* the pod's ephemeral storage */
	int64_t scratch_bytes; /* the part of it that the scratch folder may take, if that counts */
};

struct heap_request {
	int pid;
	bool is_histogram;
	bool collects;	      /* garbage first, where that is safe */
	bool must_collect;    /* the user said so */
	const char *scratch;  /* where the JVM may write a plain file; NULL for nowhere */
	int64_t max_pause_ns; /* 0 for the default */
	int stop_fd;	      /* may change until the histogram or the dump is asked for */
	struct heap_pod_limits pod;
};

/* What is to be expected. */
struct heap_estimate {
	int64_t used_bytes;
	int64_t pause_ns;
	int64_t max_pause_ns;	/* 0 if the JVM cannot be cut short */
	bool is_split;		/* see heap_begin_dump */
	int64_t headroom_bytes; /* below its cgroup's limit */
	int64_t storage_bytes;	/* that its pod seems to have left; INT64_MAX for no limit */
	bool collects;
	const char *collection_bug; /* why it does not, though it was to; or NULL */
};

struct heap_session;

/*
 * Finds out whether the request can be met, without pausing the JVM, and puts the facts in `raw`.
 * Borrows both.
 */
int heap_session_open(const struct heap_request *request, struct raw_capture *raw,
		      struct heap_session **session, struct heap_estimate *estimate,
		      struct error *err);

/* Lets go of the JVM, in any state, and removes all that was made in its file system. */
void heap_session_cleanup(struct heap_session **session);

int heap_take_histogram(struct heap_session *session, struct histogram *histogram,
			struct error *err);

/*
 * Returns the unscrubbed dump, or NULL. The JVM may stay paused until it has all been read, and the
 * source ends well only if the dump is whole. A split dump's source has the heap's segments; the
 * rest goes to `aside` meanwhile.
 */
struct source *heap_begin_dump(struct heap_session *session, struct sink *header_sink,
			       struct error *err);

/* After the source has ended: from asking for the dump until the JVM's answer. */
int64_t heap_took_ns(const struct heap_session *session);

#endif
