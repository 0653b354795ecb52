/*
 * Makes HotSpot start its attach listener: creates the trigger file /tmp/.attach_pidPID and sends
 * SIGQUIT. This runs in the helper. The caller must have checked that the process is a JVM and that
 * it catches SIGQUIT.
 *
 * If the JVM gets SIGQUIT and finds no trigger file, or already has a listener, it prints a thread
 * dump into the application's output. So only the process that holds a lock on the file sends the
 * signal, and only once. The file stays until the JVM has created its socket or is known to have
 * handled the signal.
 */
#ifndef JDIAG_HELPER_ATTACH_TRIGGER_H
#define JDIAG_HELPER_ATTACH_TRIGGER_H

#include <stdbool.h>

struct attach_trigger {
	int pid;
	int namespace_pid;
	int proc_fd; /* borrowed, as is `root` */
	int root;
	int directory; /* this and `file` are -1 unless the trigger is pending */
	int file;
};

/* Returns 0, also if another jdiag has already sent the trigger; or -1 with errno set. */
int attach_trigger_send(struct attach_trigger *trigger);

/*
 * Removes the file if the JVM has created its socket or has exited, or if `force` is set. Returns
 * whether the file is gone.
 */
bool attach_trigger_remove(struct attach_trigger *trigger, bool force);

#endif
