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

#define HELPER_ARGUMENT "--helper"
#define HELPER_SOCKET_FD 3
#define HELPER_PROC_FD 4

/* Paths are the target's, and are resolved without leaving its root. */
enum helper_opcode {
	HELPER_INIT_TRACER,	 /* as the next, but keep CAP_SYS_PTRACE, and never be shown */
	HELPER_INIT,		 /* take the target's identity; always the first order */
	HELPER_OPEN_PROC,	 /* open a file of /proc/PID */
	HELPER_OPEN_FILE,	 /* open a regular file for reading */
	HELPER_CHECK_SOCKET,	 /* whether the path is a socket */
	HELPER_FIND_DESCRIPTOR,	 /* proc_find_descriptor */
	HELPER_CHECK_WRITABLE,	 /* whether a file could be made in the folder */
	HELPER_CONNECT,		 /* to a socket file, or to an abstract name */
	HELPER_LISTEN,		 /* make a socket file, until TIDY */
	HELPER_CREATE_TEMP_FILE, /* copy the descriptor's content to a new file, until TIDY */
	HELPER_SHARE_FD, /* let the target open the descriptor as /proc/ENVOY/fd/NUMBER, until TIDY
			  */
	HELPER_REMOVE_TEMP_FILES,     /* undo those three */
	HELPER_TRIGGER_ATTACH,	      /* ask HotSpot to start its attach listener */
	HELPER_CANCEL_ATTACH_TRIGGER, /* remove the trigger of a knock that the JVM has seen and not
					 answered */
	HELPER_SNAPSHOT_THREAD,	      /* write a struct ptrace_snapshot of the thread NUMBER to the
					 descriptor; see peek.h */
	HELPER_OPEN_DIRECTORY,	      /* with O_PATH */
	HELPER_TMPDIR_REMOVE_STALE, /* this and the next six: see room.h. The path is of a folder of
				       rooms */
	HELPER_TMPDIR_CREATE,	    /* ...of the room */
	HELPER_TMPDIR_WRITE_FILE,   /* ...a name in it */
	HELPER_TMPDIR_TAKE_FILE,
	HELPER_TMPDIR_CREATE_FIFO,
	HELPER_TMPDIR_RENEW_LEASE,
	HELPER_TMPDIR_REMOVE,
	HELPER_SET_CLEANUP_COMMAND, /* the path is a jcmd command to run when jdiag has gone, or
				       empty */
	HELPER_EXIT, /* tidy and exit; the answer is 1 if it has to stay for a knock or a will */
	HELPER_OPCODE_COUNT,
};

struct helper_request {
	uint32_t opcode;
	int32_t number;
	char path[PATH_MAX];
};

struct helper_reply {
	int32_t error; /* an errno */
	int32_t number;
};

/* `fd` is -1 for none. */
ssize_t packet_send(int socket, const void *bytes, size_t count, int fd);
ssize_t packet_receive(int socket, void *bytes, size_t size, int *fd);

#endif
