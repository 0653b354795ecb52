/* HotSpot's attach protocol, version 1: the path of the socket and the encoding of a request. */
#ifndef JDIAG_HELPER_ATTACH_WIRE_H
#define JDIAG_HELPER_ATTACH_WIRE_H

#include "core/buffer.h"

/* In the JVM's file system, with the pid that the JVM has in its own PID namespace. */
#define ATTACH_SOCKET_FILE "/tmp/.java_pid%d"

/* Appends one request. A request always has three arguments; pass "" for those that are unused. */
void attach_wire_encode(struct buffer *out, const char *command, const char *first,
			const char *second, const char *third);

#endif
