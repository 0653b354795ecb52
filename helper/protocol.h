/*
 * What jdiag and its envoy say to each other: one packet each way, each with at most one
 * descriptor.
 */
#ifndef JDIAG_HELPER_PROTOCOL_H
#define JDIAG_HELPER_PROTOCOL_H

#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define ENVOY_ARGUMENT "--envoy"
#define ENVOY_SOCKET_FD 3
#define ENVOY_PROC_FD 4

/* Paths are the target's, and are resolved without leaving its root. */
enum envoy_verb {
	ENVOY_BECOME_TRACER,   /* as the next, but keep CAP_SYS_PTRACE, and never be shown */
	ENVOY_BECOME,	       /* take the target's identity; always the first order */
	ENVOY_OPEN_PROC,       /* open a file of /proc/PID */
	ENVOY_OPEN,	       /* open a regular file for reading */
	ENVOY_FIND_SOCKET,     /* whether the path is a socket */
	ENVOY_FIND_DESCRIPTOR, /* proc_find_descriptor */
	ENVOY_CHECK_WRITABLE,  /* whether a file could be made in the folder */
	ENVOY_CONNECT,	       /* to a socket file, or to an abstract name */
	ENVOY_LISTEN,	       /* make a socket file, until TIDY */
	ENVOY_PLACE,	       /* copy the descriptor's content to a new file, until TIDY */
	ENVOY_SHOW,  /* let the target open the descriptor as /proc/ENVOY/fd/NUMBER, until TIDY */
	ENVOY_TIDY,  /* undo those three */
	ENVOY_KNOCK, /* ask HotSpot to start its attach listener */
	ENVOY_WITHDRAW, /* remove the trigger of a knock that the JVM has seen and not answered */
	ENVOY_PEEK,	/* write a struct peek of the thread NUMBER to the descriptor; see peek.h */
	ENVOY_OPEN_FOLDER, /* with O_PATH */
	ENVOY_SWEEP,	   /* this and the next six: see room.h. The path is of a folder of rooms */
	ENVOY_ROOM_MAKE,   /* ...of the room */
	ENVOY_ROOM_PUT,	   /* ...a name in it */
	ENVOY_ROOM_TAKE,
	ENVOY_ROOM_PIPE,
	ENVOY_ROOM_RENEW,
	ENVOY_ROOM_CLEAR,
	ENVOY_WILL,  /* the path is a jcmd command to run when jdiag has gone, or empty */
	ENVOY_LEAVE, /* tidy and exit; the answer is 1 if it has to stay for a knock or a will */
	ENVOY_VERB_COUNT,
};

struct envoy_order {
	uint32_t verb;
	int32_t number;
	char path[PATH_MAX];
};

struct envoy_answer {
	int32_t error; /* an errno */
	int32_t number;
};

/* `fd` is -1 for none. */
ssize_t packet_send(int socket, const void *bytes, size_t count, int fd);
ssize_t packet_receive(int socket, void *bytes, size_t size, int *fd);

#endif
