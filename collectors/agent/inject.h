/*
 * Loads the agent into a running JVM through the attach mechanism, and accepts its connection.
 *
 * The library comes from the first of these that works: the copy that an earlier capture left
 * loaded; a memfd of jdiag; a file in the JVM's /tmp or /dev/shm, which is removed at once. Loading
 * has succeeded if the agent has connected, whatever the JVM replies.
 */
#ifndef JDIAG_COLLECTORS_AGENT_INJECT_H
#define JDIAG_COLLECTORS_AGENT_INJECT_H

#include "collectors/session/session.h"
#include "target/fd_share.h"

struct injection {
	bool begun;
	int listener;
	int image;
	int socket; /* the agent's connection */
	size_t next_method;
	struct attach_call call;
	char nonce[17];
	char socket_path[FD_SHARE_PATH_BYTES];
};

/*
 * Does not wait for the JVM. Returns the connected socket, or -1. If err->code is unchanged after
 * -1, the JVM has not replied yet: call it again.
 */
int inject_step(struct injection *injection, struct capture_session *session, struct error *err);

/* Removes the socket and the library, so that a load request that runs late starts nothing. */
void inject_end(struct injection *injection, struct capture_session *session);

#endif
