/*
 * The agent's one JVMTI environment. From JDK 19, creating it makes every switch of a virtual
 * thread slower until the JVM exits, so that is left until a capture asks for it.
 */
#ifndef JDIAG_JVMTI_AGENT_JVM_JVMTI_ENV_H
#define JDIAG_JVMTI_AGENT_JVM_JVMTI_ENV_H

#include <stdbool.h>

/* Sets agent.jvmti, unless it is set. For Agent_OnLoad, or a thread that is attached to the JVM. */
bool jvmti_env_create(void);

#endif
