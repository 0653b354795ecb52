/*
 * Choosing how far to go into a JVM. plan_make is a pure function of the situation and the request.
 */
#ifndef JDIAG_COLLECTORS_PLAN_PLAN_H
#define JDIAG_COLLECTORS_PLAN_PLAN_H

#include "collectors/collect.h"
#include "target/known_jvm_bugs.h"

/*
 * An agent and its two threads take a few megabytes; a JVM closer than this to its limit is spared.
 */
#define PLAN_AGENT_HEADROOM_BYTES (INT64_C(24) << 20)

/* jdiag needs three of each at most; the rest is for what the application takes meanwhile. */
#define PLAN_MIN_FREE_THREADS 16
#define PLAN_MIN_FREE_DESCRIPTORS 16

/* What was found by looking; see situation.h. */
struct target_probe {
	struct java_version version;
	uint32_t uid, gid;
	bool can_inspect;  /* we have its user's rights */
	bool is_protected; /* even those are not enough to look into it */
	bool can_read_memory;
	int ptrace_scope; /* Yama's; 0 without it */
	bool stopped;
	bool starting;
	int64_t headroom_bytes;
	unsigned lacks;	     /* enum resource */
	unsigned conditions; /* enum bug_condition */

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
	struct error why_no_agent;
	struct error why_no_attach;
	struct error why_no_memory; /* to reading stacks from outside */
	bool agent_listens;
};

struct plan plan_make(const struct target_probe *probe, const struct collect_request *request);

#endif
