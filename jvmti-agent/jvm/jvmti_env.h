/*
 * The agent's only JVMTI environment. From JDK 19, creating one slows every virtual thread switch
 * until the JVM exits, so it is created only when a capture needs it.
 */
#ifndef JDIAG_JVMTI_AGENT_JVM_JVMTI_ENV_H
#define JDIAG_JVMTI_AGENT_JVM_JVMTI_ENV_H

#include <stdbool.h>

/*
 * Sets agent.jvmti if it is NULL. Call it from Agent_OnLoad or from a thread attached to the JVM.
 */
bool jvmti_env_create(void);

#endif
