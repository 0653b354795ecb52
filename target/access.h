/*
 * Whether each way into a JVM is open and safe: attach, the agent, and reading its memory. All
 * functions are pure. Each returns 0, or -1 with the reason and the next step in `why_not`.
 */
#ifndef JDIAG_TARGET_ACCESS_H
#define JDIAG_TARGET_ACCESS_H

#include "target/probe.h"

/* What attach and the agent both need: the rights of the JVM's user, and a JVM that is running. */
int access_check_running(const struct target_probe *probe, struct error *why_not);

int access_check_attach(const struct target_probe *probe, struct error *why_not);

/* An agent that is not listening yet is loaded through attach. `why_no_attach` may have no code. */
int access_check_agent(const struct target_probe *probe, const struct error *why_no_attach,
		       struct error *why_not);

int access_check_memory(const struct target_probe *probe, struct error *why_not);

#endif
