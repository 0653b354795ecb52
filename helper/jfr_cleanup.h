/*
 * Stops jdiag's JFR recording if jdiag exits or dies without having stopped it. The JFR collector
 * gives the helper the command before it starts the recording, and withdraws it afterwards.
 */
#ifndef JDIAG_HELPER_JFR_CLEANUP_H
#define JDIAG_HELPER_JFR_CLEANUP_H

#define JFR_CLEANUP_COMMAND_BYTES 256

/*
 * Sends a diagnostic command on a new connection to the attach socket, and waits up to 30 s for the
 * answer. The JVM serves one request at a time, so it runs after any that jdiag left pending.
 */
void jfr_cleanup_run(int socket, const char *command);

#endif
