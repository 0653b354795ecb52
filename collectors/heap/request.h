/* What a heap histogram or a heap dump is asked to do, and what it is expected to cost. */
#ifndef JDIAG_COLLECTORS_HEAP_REQUEST_H
#define JDIAG_COLLECTORS_HEAP_REQUEST_H

#include <stdbool.h>
#include <stdint.h>

/* Beyond these the kubelet restarts the JVM's container, or evicts its pod. 0 means no limit. */
struct heap_pod_limits {
	int64_t liveness_ns; /* the shortest pause after which the liveness probe can restart it */
	int64_t storage_bytes; /* the pod's ephemeral storage */
	int64_t scratch_bytes; /* how much of it the scratch directory may use, if that counts */
};

struct heap_request {
	int pid;
	bool is_histogram;
	bool collects;	      /* run a garbage collection first, if that is safe */
	bool must_collect;    /* the user asked for that explicitly */
	const char *scratch;  /* where the JVM may write an unscrubbed dump; NULL for nowhere */
	int64_t max_pause_ns; /* 0 for the default */
	int stop_fd;	      /* may change until the histogram or the dump is started */
	struct heap_pod_limits pod;
};

struct heap_estimate {
	int64_t used_bytes;
	int64_t pause_ns;
	int64_t max_pause_ns;	/* 0 if the pause cannot be aborted */
	bool is_split;		/* see heap_begin_dump */
	int64_t headroom_bytes; /* below its cgroup's memory limit */
	int64_t storage_bytes;	/* that its pod seems to have left; INT64_MAX for no limit */
	int64_t scratch_bytes;	/* how much of that the scratch directory may use; or INT64_MAX */
	bool collects;
	const char *collection_bug; /* why a requested garbage collection is skipped, or NULL */
};

#endif
