/*
 * Reads a JVM's state, free resources and options, which decide what is safe to do in it. Probing
 * sends the JVM nothing and changes nothing.
 */
#ifndef JDIAG_TARGET_PROBE_H
#define JDIAG_TARGET_PROBE_H

#include "target/heap_headroom.h"
#include "target/target.h"

/* What a JVM can be short of. */
enum resource {
	RESOURCE_THREADS = 1 << 0,
	RESOURCE_SOME_HEAP = 1 << 1, /* see HEAP_TOO_FULL_FOR_THREAD */
	RESOURCE_HEAP = 1 << 2,
	RESOURCE_DESCRIPTORS = 1 << 3,
	RESOURCE_MEMORY = 1 << 4,
	RESOURCE_STANDARD_ERROR = 1 << 5,
};

/* What a JVM bug can depend on, besides the JDK version. */
enum bug_condition {
	WITH_VIRTUAL_THREADS = 1 << 0,
	WITH_PINNING_TRACES = 1 << 1,
	WITH_SHENANDOAH = 1 << 2,
	WITH_OTHER_PROFILER = 1 << 3,
	WITH_DELETED_SOCKET = 1 << 4,
	WITH_SOME_NATIVE_ATTACHES = 1 << 5, /* native threads may attach now and then */
	WITH_MANY_NATIVE_ATTACHES = 1 << 6,
};

struct target_probe {
	struct java_version version;
	uint32_t uid, gid;
	bool can_inspect;  /* jdiag has the rights of the JVM's user */
	bool is_protected; /* even those rights are not enough to inspect it */
	bool can_read_memory;
	int ptrace_scope; /* kernel.yama.ptrace_scope; 0 without Yama */
	bool stopped;
	bool starting;
	int64_t headroom_bytes; /* below the memory limit of its cgroup */
	unsigned lacks;		/* enum resource */
	unsigned conditions;	/* enum bug_condition */

	bool agent_listens; /* it was started with jdiag's agent */
	bool has_attach_socket;
	bool dynamic_loading_off;

	/* These are set only if there is no attach socket. */
	bool handles_quit;	  /* HotSpot's Signal Dispatcher gets SIGQUIT */
	bool lacks_namespace_pid; /* the name of the attach trigger file is unknown */
	bool attach_disabled;
	bool options_hidden; /* some options cannot be read, so `attach_disabled` may be wrong */
	bool socket_lost;    /* the attach socket was deleted, and the JVM cannot make another */
	int tmp_errno;	     /* why the JVM cannot write to /tmp, or 0 */
};

/* Blocks for 0.3 s if the heap is full. */
struct target_probe probe_target(struct target *target);

/* The same without blocking. `heap_shortages` is the result of a heap_check. */
struct target_probe probe_with_heap_result(struct target *target, unsigned heap_shortages);

/* Adds what loading the agent depends on. Blocks for 0.2 s if nobody reads standard error. */
void probe_for_loading(struct target *target, struct target_probe *probe);

/* Adds what sampling depends on. Best called after the agent has given access to the memory. */
void probe_for_sampling(struct target *target, struct target_probe *probe);

/* Adds what a new JVMTI environment depends on: see native_attach_rate.h. */
void probe_set_native_attach_rate(struct target_probe *probe, double per_second);

/* Whether the JVM prints a warning when an agent is first loaded. */
bool probe_warns_of_agents(const struct target *target);

/* Whether the JVM has ever started a virtual thread. */
enum tristate probe_uses_virtual_threads(struct target *target);

/*
 * Goes through the profilers that jdiag recognises. Returns the name of the one at `index` if it
 * is loaded in the JVM, "" if it is not, and NULL after the last.
 */
const char *probe_other_profiler(const struct target *target, size_t index);

/* Connects to the agent that the JVM was started with. Returns the socket, or -1. */
int probe_connect_to_agent(struct target *target);

#endif
