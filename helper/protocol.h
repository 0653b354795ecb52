/*
 * The protocol between jdiag and its helper process, over a SOCK_SEQPACKET socket. Each request
 * gets one reply. Both are one packet, which can carry one file descriptor.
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

/*
 * PATH, NUMBER and FD are the request's path, number and descriptor. A path is in the target's
 * file system, and is resolved without leaving the target's root directory.
 */
enum helper_opcode {
	/*
	 * The first request is one of these two. It takes the credentials of the target, whose pid
	 * is NUMBER. A tracer keeps CAP_SYS_PTRACE, and therefore refuses HELPER_SHARE_FD.
	 */
	HELPER_INIT_TRACER,
	HELPER_INIT,

	HELPER_OPEN_PROC,	  /* open /proc/PID/PATH */
	HELPER_OPEN_FILE,	  /* open the regular file PATH for reading */
	HELPER_CHECK_SOCKET,	  /* fail unless PATH is a socket */
	HELPER_FIND_DESCRIPTOR,	  /* call proc_find_descriptor with PATH as the text */
	HELPER_COUNT_DESCRIPTORS, /* call descriptors_write_kinds with FD */
	HELPER_CHECK_WRITABLE,	  /* fail unless a file can be created in the directory PATH */
	HELPER_CONNECT,		  /* connect to the socket file or abstract name PATH */

	HELPER_LISTEN,		  /* create the listening socket PATH */
	HELPER_CREATE_TEMP_FILE,  /* create the file PATH with the content of FD */
	HELPER_SHARE_FD,	  /* let the target open FD as /proc/HELPER/fd/NUMBER */
	HELPER_REMOVE_TEMP_FILES, /* undo the three requests above */

	HELPER_TRIGGER_ATTACH,	      /* make HotSpot start its attach listener */
	HELPER_CANCEL_ATTACH_TRIGGER, /* remove a trigger file that the JVM has seen and ignored */
	HELPER_SNAPSHOT_THREAD,	      /* write a struct ptrace_snapshot of thread NUMBER to FD */
	HELPER_OPEN_DIRECTORY,	      /* open the directory PATH with O_PATH */

	/* These call the functions of helper/tmpdir.h. */
	HELPER_TMPDIR_REMOVE_STALE, /* PATH is the parent directory */
	HELPER_TMPDIR_CREATE,	    /* PATH is the new directory */
	HELPER_TMPDIR_WRITE_FILE,   /* for this and the next two, PATH is a name in it */
	HELPER_TMPDIR_TAKE_FILE,
	HELPER_TMPDIR_CREATE_FIFO,
	HELPER_TMPDIR_RENEW_LEASE,
	HELPER_TMPDIR_REMOVE,

	/* PATH is a jcmd command, such as JFR.stop, to run after jdiag has exited. "" clears it. */
	HELPER_SET_JFR_CLEANUP,

	/*
	 * Remove the temporary files and exit. The reply is 1 if the helper must first wait to
	 * remove an attach trigger, or run the cleanup command.
	 */
	HELPER_EXIT,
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

/* `fd` is -1 if the packet has no descriptor. Both return the byte count, or -1 with errno set. */
ssize_t packet_send(int socket, const void *bytes, size_t count, int fd);
ssize_t packet_receive(int socket, void *bytes, size_t size, int *fd);

#endif
