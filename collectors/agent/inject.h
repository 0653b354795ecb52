/*
 * Getting the agent into a running JVM, and a connection from it. In order of preference: the
 * copy that an earlier capture left loaded; a file in our memory; a file in the JVM's /tmp or
 * /dev/shm that is removed at once. Success means that the agent has called, whatever the JVM says.
 */
#ifndef JDIAG_COLLECTORS_AGENT_INJECT_H
#define JDIAG_COLLECTORS_AGENT_INJECT_H

#include "collectors/session/session.h"
#include "target/fd_share.h"

struct injection {
	bool begun;
	int listener;
	int image;
	int socket; /* the agent's call */
	size_t next_method;
	bool attach_is_ours;
	char nonce[17];
	char socket_path[FD_SHARE_PATH_BYTES];
};

/*
 * Call until it returns a socket, or fails. Otherwise it returns -1 with err->code unchanged, and
 * is waiting for the JVM.
 */
int inject_step(struct injection *injection, struct capture_session *session, struct error *err);

/* Withdraws all that was on offer, so that a request which the JVM reads late starts nothing. */
void inject_end(struct injection *injection, struct capture_session *session);

#endif
