/* Looks at a target for all that the planner wants to know. Changes nothing. */
#ifndef JDIAG_COLLECTORS_PLAN_PROBE_H
#define JDIAG_COLLECTORS_PLAN_PROBE_H

#include "collectors/plan/plan.h"
#include "target/target.h"

/*
 * Gives a JVM that is starting a few seconds to finish, unless `stop_fd` becomes readable. Fails,
 * naming what it is, if the process is not a HotSpot JVM.
 */
int probe_await_jvm(struct target *target, int stop_fd, struct error *err);

struct target_probe probe_target(struct target *target);

/* Whether it prints a warning when an agent is first loaded. */
bool probe_warns_of_agents(const struct target *target);

/* Adds what matters only to the agent. It can take 0.2 s, if standard error is not being read. */
void probe_for_loading(struct target *target, struct target_probe *probe);

/* Likewise, and best called once the agent has handed over the JVM's memory. */
void probe_for_sampling(struct target *target, struct target_probe *probe);

/* Likewise, before a JVMTI environment is made. It can take 0.2 s. */
void probe_for_jvmti(struct target *target, struct target_probe *probe);

/* The name of the `index`th profiler that jdiag knows of, if it is in the JVM; else "". NULL past
 * the last. */
const char *probe_other_profiler(const struct target *target, size_t index);

/* Connects to the agent that the JVM was started with. Returns the socket, or -1. */
int probe_connect_to_agent(struct target *target);

#endif
