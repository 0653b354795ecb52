/*
 * The envoy's half of HotSpot's attach handshake: a trigger file in /tmp, and SIGQUIT. The caller
 * has proved that the process is a JVM that catches the signal.
 *
 * A JVM that gets the signal and finds no trigger, or has a listener already, prints a thread dump
 * into the application's output. So the signal is sent once, by whoever holds a lock on the
 * trigger, and the trigger stays until the JVM has answered or is known to have seen it.
 */
#ifndef JDIAG_HELPER_ATTACH_TRIGGER_H
#define JDIAG_HELPER_ATTACH_TRIGGER_H

#include <stdbool.h>

struct attach_trigger {
	int pid;
	int namespace_pid;
	int proc_fd; /* borrowed, as is `root` */
	int root;
	int directory; /* these two are -1 unless an answer is awaited */
	int file;
};

/* Returns 0, also if another jdiag has knocked already; or -1 with errno set. */
int attach_trigger_send(struct attach_trigger *trigger);

/* Removes the trigger if it is no longer needed, or if `force`. Returns whether it has gone. */
bool attach_trigger_remove(struct attach_trigger *trigger, bool force);

#endif
