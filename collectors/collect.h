/*
 * Collects a raw (unredacted) capture from a live JVM, on the calling thread. The code is in
 * loop.c, doctor.c and jvm_discovery.c. This header, heap/heap.h and kubernetes.h are the interface
 * of collectors/.
 */
#ifndef JDIAG_COLLECTORS_COLLECT_H
#define JDIAG_COLLECTORS_COLLECT_H

#include "collectors/plan/request.h"

/* One line of `jdiag ps`. The strings are in the capture that collect_discover_jvms fills. */
struct discovered_jvm {
	int pid;
	uint32_t uid, gid;
	string_id main;
	string_id version;
	string_id user;
	string_id container; /* the first digits of its id, or "yes" if only that much is known */
	int64_t uptime_ns;
	double cpu_percent; /* of one core, over a fifth of a second */
};

/*
 * Lists the JVMs that have `part` in the name of their main class or jar, or all for NULL.
 * Initialises `jvms` as a table of struct discovered_jvm.
 */
int collect_discover_jvms(const char *part, struct raw_capture *raw, struct table *jvms,
			  struct error *err);

/*
 * Says what collect_run would do, without sending the JVM anything: fills in the facts, the access
 * level, and an outcome for each check. The engine is stored as that of the CPU profile.
 * With a pid of 0, the outcomes are about jdiag's own rights.
 */
int collect_doctor(const struct collect_request *request, struct raw_capture *raw,
		   struct error *err);

/*
 * Turns the PID argument into a process id: a number, part of a main class or jar name, or NULL
 * for the only JVM. Several matches are an error that lists them.
 */
int collect_choose_pid(const char *argument, int *pid, bool *ambiguous, struct error *err);

/*
 * Fills `raw`, which is initialised and empty, id and times included. Fails only if there is no
 * evidence at all; the capture's outcomes say what is missing.
 */
int collect_run(const struct collect_request *request, struct raw_capture *raw, struct error *err);

#endif
