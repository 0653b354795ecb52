/*
 * The listener thread of an agent loaded with -agentpath. It sleeps until a CLI connects, and
 * passes the connection to control_accept.
 */
#ifndef JDIAG_JVMTI_AGENT_CONTROL_LISTENER_H
#define JDIAG_JVMTI_AGENT_CONTROL_LISTENER_H

void listener_start(void);

/* Removes the socket's file. */
void listener_clean_up(void);

#endif
