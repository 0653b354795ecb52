/* For an agent loaded at start-up: a thread that sleeps until a CLI connects. */
#ifndef JDIAG_JVMTI_AGENT_CONTROL_LISTENER_H
#define JDIAG_JVMTI_AGENT_CONTROL_LISTENER_H

void listener_start(void);

/* Removes the socket's file. */
void listener_clean_up(void);

#endif
