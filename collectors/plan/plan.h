/*
 * Choosing how far to go into a JVM. plan_make is a pure function of the situation and the request.
 */
#ifndef JDIAG_COLLECTORS_PLAN_PLAN_H
#define JDIAG_COLLECTORS_PLAN_PLAN_H

#include "collectors/collect.h"
#include "collectors/plan/builds.h"

/*
 * An agent and its two threads take a few megabytes; a JVM closer than this to its limit is spared.
 */
#define PLAN_AGENT_HEADROOM_BYTES (INT64_C(24) << 20)

/* jdiag needs three of each at most; the rest is for what the application takes meanwhile. */
#define PLAN_SPARE_THREADS 16
#define PLAN_SPARE_DESCRIPTORS 16

/* What was found by looking; see situation.h. */
struct situation {
	struct java_version version;
	uint32_t uid, gid;
	bool can_inspect; /* we have its user's rights */
	bool is_guarded;  /* even those are not enough to look into it */
	bool can_read_memory;
	int ptrace_scope; /* Yama's; 0 without it */
	bool stopped;
	bool starting;
	int64_t headroom_bytes;
	bool lacks_threads;
	bool lacks_descriptors;
	bool lacks_heap;	      /* for the agent */
	bool lacks_heap_for_listener; /* the narrower case */

	bool agent_listens; /* it was started with our agent */
	bool has_attach_socket;
	bool dynamic_loading_off;

	/* Only if there is no attach socket. */
	bool handles_quit;	  /* HotSpot's own dispatcher gets SIGQUIT */
	bool lacks_namespace_pid; /* so the trigger file cannot be named */
	bool attach_disabled;
	bool options_hidden; /* so that `attach_disabled` may be wrong */
	bool socket_lost;    /* it had one, and cannot make another */
	int tmp_errno;	     /* why it could not make one, or 0 */
};

/* An `obstacle` with a code of ERROR_NONE is none: that means of access is open. */
struct plan {
	enum access_level level;
	struct error agent_obstacle;
	struct error attach_obstacle;
	struct error memory_obstacle; /* to reading stacks from outside */
	bool agent_listens;
	bool refuses_agents; /* by its options, and that is all that is in the way */
};

struct plan plan_make(const struct situation *situation, const struct collect_request *request);

/* For how long Flight Recorder is to record: as asked, or for what no agent can give. */
int64_t plan_jfr_ns(const struct plan *plan, struct java_version version,
		    const struct collect_request *request);

struct engine_choice {
	enum engine engine;
	struct error remark; /* why not the usual one; ERROR_REFUSED if not the one asked for */
};

/* `can_walk` is whether jdiag's own stack walker understands this JVM. */
struct engine_choice plan_engine(struct java_version version, enum engine asked, bool has_agct,
				 bool can_walk);

const char *engine_name(enum engine engine);

#endif
