/*
 * What the agent and the CLI say to each other over a Unix stream socket. Both ends are on one
 * machine, so the structs travel as they are. Every record starts with a header and is padded to
 * a multiple of eight bytes.
 *
 *   agent: HELLO (with a descriptor of its memory), or BUSY and nothing more
 *   CLI:   START
 *   agent: STARTED, then any other records, then a STATUS with `final` set
 *   CLI:   DUMP, YIELD, HURRY or STOP after START; closing the socket also stops everything
 *
 * Times are nanoseconds since STARTED. A JVM can hold an agent of an older release, so any change
 * here needs a new PROTOCOL_VERSION; the header, HELLO's first field and BUSY never change.
 */
#ifndef JDIAG_JVMTI_AGENT_PROTOCOL_H
#define JDIAG_JVMTI_AGENT_PROTOCOL_H

#include <stdint.h>

#include "arch/regs.h"

#define PROTOCOL_VERSION 4
#define PROTOCOL_MAX_RECORD_BYTES (512 * 1024)
#define PROTOCOL_MAX_STACK_BYTES (256 * 1024)
#define PROTOCOL_MAX_FRAMES 2048
#define PROTOCOL_MAX_TEXT_BYTES 1024
#define PROTOCOL_MAX_LINES 8192

/* Of a monitor wait, this much is thinned under load; the rest always counts in full. */
#define PROTOCOL_SHORT_WAIT_NS 10000000

/* The key of a virtual thread's wait is this plus its Java id. Any other has the tid in it. */
#define PROTOCOL_VTHREAD_KEY_BIT (UINT64_C(1) << 63)

/*
 * Where an agent loaded with -agentpath listens: a file named by the JVM's pid in its own
 * namespace, and an abstract name, for a JVM that cannot write to /tmp, that also has the inode
 * of that namespace.
 */
#define PROTOCOL_SOCKET_FILE "/tmp/.jdiag_pid%d"
#define PROTOCOL_SOCKET_ABSTRACT "jdiag/%s/%d"

enum record_type {
	RECORD_HELLO = 1,
	RECORD_BUSY,
	RECORD_START,
	RECORD_STOP,
	RECORD_DUMP,
	RECORD_STARTED,
	RECORD_STATUS,
	RECORD_PADDING,
	RECORD_THREAD,
	RECORD_THREAD_END,
	RECORD_METHOD,
	RECORD_SAMPLE,
	RECORD_ROUND_END,
	RECORD_WAIT_END,
	RECORD_DUMP_THREAD,
	RECORD_DUMP_MONITOR,
	RECORD_DUMP_END,
	RECORD_THREAD_START,
	RECORD_SURVIVED,
	RECORD_COLLECTED,
	RECORD_PREEMPTIBLE, /* stop as soon as another CLI calls */
	RECORD_FLUSH_FAST,  /* send samples at once: their classes are being unloaded */
};

enum protocol_event {
	EVENT_CPU,
	EVENT_WALL,
	EVENT_ALLOC,
	EVENT_LOCK,
	EVENT_LIVE, /* only while EVENT_ALLOC runs, whose samples it follows */
	EVENT_COUNT,
};

#define EVENT_BIT(event) (1U << (event))

/* How the Java stack of a running thread is taken. */
enum protocol_engine {
	PROTOCOL_ENGINE_AGCT,
	PROTOCOL_ENGINE_COPY,
	PROTOCOL_ENGINE_SAFEPOINT,
};

/* Which Java stacks the CLI wants a copy of, when the engine is AGCT. */
enum protocol_copy_mode {
	COPY_NEVER,
	COPY_ON_FAILURE,
	COPY_ALWAYS,
};

enum protocol_state {
	PROTOCOL_RUNNABLE,
	PROTOCOL_NATIVE_WAIT,
	PROTOCOL_BLOCKED,
	PROTOCOL_WAITING,
	PROTOCOL_TIMED_WAITING,
};

/* The agent's SONAME. The CLI writes a checksum over the zeros, so that each build has its own. */
#define PROTOCOL_LIBRARY_NAME "libjdiag-00000000"

/* Why a signal could not be started. */
enum protocol_start_error {
	START_OK,
	START_UNSUPPORTED,	/* the JVM lacks the capability */
	START_CAPABILITY_TAKEN, /* another agent holds it */
	START_NO_FREE_SIGNAL,	/* every signal that we could use has a handler */
	START_UNKNOWN_LAYOUT,	/* the JVM does not describe its threads as HotSpot does */
	START_ATTACH_FAILED,
};

/* Why a sample has no Java frames. -1 to -10 are AsyncGetCallTrace's own results. */
enum protocol_failure {
	FAILURE_NONE = 0,
	FAILURE_UNSAFE = -20,	    /* the thread was where AsyncGetCallTrace may crash */
	FAILURE_NOT_SAMPLED = -21,  /* the time is known, but no stack was taken in it */
	FAILURE_NO_METHOD_ID = -22, /* a method in the stack has none */
	FAILURE_NOT_TRIED = -23,    /* the copy is all that the engine takes */
};

struct record_header {
	uint32_t bytes; /* of the whole record */
	uint32_t type;
};

struct record_hello {
	struct record_header header;
	uint32_t version;
	uint8_t has_agct;
	uint8_t can_dump;  /* it was loaded at start-up, and may ask who owns a monitor */
	uint8_t has_jvmti; /* it has a JVMTI environment already */
	uint8_t unused;
};

struct record_busy {
	struct record_header header;
	int64_t remaining_ns;
};

struct record_start {
	struct record_header header;
	int64_t lease_ns;		  /* everything stops after this long */
	int64_t duration_ns[EVENT_COUNT]; /* 0 for a signal that is not wanted */
	int64_t interval[EVENT_COUNT];	  /* nanoseconds, or bytes for allocation */
	uint32_t budget_permille;	  /* of the JVM's CPU use, or of one core if that is more */
	uint8_t engine;
	uint8_t wall_may_signal; /* the JDK's sockets bear an interrupted system call */
	uint8_t has_handshakes;	 /* one thread's stack can be taken without stopping the others */
	uint8_t copy_mode;	 /* enum protocol_copy_mode */
	uint8_t uses_jvmti; /* without it there are only CPU and wall samples, by the copy engine */
	uint8_t resolves_methods;    /* the CLI cannot, or may not, follow a method id itself */
	uint8_t has_virtual_threads; /* the release has them, whether or not they are used */
	uint8_t unused[5];
};

struct record_started {
	struct record_header header;
	uint8_t start_error[EVENT_COUNT];
	uint8_t unused[3];
};

/* Sent a few times a second, so that the figures outlive a JVM that is killed. */
struct record_status {
	struct record_header header;
	int64_t time_ns;
	int64_t cost_ns; /* CPU time of the agent's threads, handlers and callbacks */
	uint64_t lost[EVENT_COUNT];
	uint32_t peak_slowdown[EVENT_COUNT]; /* the most that the governor divided the rate by */
	uint32_t missed_threads;	     /* had no slot or no timer */
	uint32_t final;
	uint32_t skipped_wait_ms; /* the short parts of the waits passed over; 0 if unknown */
};

/*
 * THREAD: the thread has had the name that follows since `time_ns`. THREAD_START: it started then,
 * and the signature of its task's class follows, if that is known.
 */
struct record_thread {
	struct record_header header;
	int64_t time_ns;
	uint32_t tid;
	uint16_t name_bytes;
	uint8_t is_kernel_name;
	uint8_t is_first; /* the thread was not known before; a tid can be used again */
};

/*
 * THREAD_END; TICK, after each round of wall-clock sampling; WAIT_END; SURVIVED, for an object that
 * has outlived a collection; COLLECTED, for one that had, and for the youngest that is gone.
 */
struct record_marker {
	struct record_header header;
	int64_t time_ns;
	uint64_t key; /* the tid, or the key of the wait or the object */
};

struct protocol_line {
	uint16_t bci;
	uint16_t line;
};

/* Followed by the lines, then the class's signature, the method's name and the source file. */
struct record_method {
	struct record_header header;
	uint64_t method;
	uint16_t line_count;
	uint16_t class_bytes;
	uint16_t name_bytes;
	uint16_t file_bytes;
};

/* Laid out as jvmtiFrameInfo. A negative `bci` is not a position in the method. */
struct protocol_frame {
	uint64_t method; /* 0 if the method has no id */
	int64_t bci;
};

#define PROTOCOL_BCI_NATIVE (-1)
#define PROTOCOL_BCI_UNKNOWN (-2)

/* HotSpot's note of a thread's last Java frame. */
struct protocol_anchor {
	uint64_t pc;
	uint64_t sp;
	uint64_t fp;
};

/*
 * Followed by the Java frames, leaf first; the subject's class signature; and the stack copy.
 *
 * CPU    `weight` is nanoseconds.
 * Wall   From `since_ns` until its next wall sample, the thread is in this state and stack.
 * Alloc  `weight` is bytes. A `key` means that the object is being watched.
 * Lock   The wait began at `since_ns` and lasts until the WAIT_END with this `key`. Its first
 *        PROTOCOL_SHORT_WAIT_NS stand for `weight` waits.
 */
struct record_sample {
	struct record_header header;
	int64_t time_ns;
	int64_t since_ns;
	int64_t weight;
	uint64_t key;
	struct arch_regs registers; /* zero if there is nothing to unwind */
	struct protocol_anchor anchor;
	uint64_t stack_address; /* of the copy's first byte */
	uint32_t stack_bytes;
	uint32_t tid;
	uint16_t frame_count;
	uint16_t subject_bytes;
	uint8_t events; /* one stack can serve as a CPU and a wall sample */
	uint8_t state;
	int8_t failure;
	uint8_t is_truncated; /* the stack goes on beyond the copy */
};

/* One thread of a dump. Followed by its frames, leaf first, and its name. */
struct record_dump_thread {
	struct record_header header;
	int64_t java_id;
	int64_t cpu_ns;
	uint64_t vm_thread;
	uint32_t tid;
	uint32_t jvmti_state;
	uint16_t frame_count;
	uint16_t name_bytes;
	uint8_t priority;
	uint8_t is_daemon;
	uint8_t unused[2];
};

enum protocol_monitor_role {
	MONITOR_OWNED,
	MONITOR_AWAITED,
	MONITOR_PARKED_FOR, /* a park's blocker; `owner_java_id` may name its holder */
};

/* A lock of the last DUMP_THREAD. Followed by its class's signature. */
struct record_dump_monitor {
	struct record_header header;
	uint64_t identity; /* equal for one object throughout a dump */
	int64_t owner_java_id;
	int32_t depth; /* of the frame, from the leaf; -1 if unknown */
	uint16_t class_bytes;
	uint8_t role;
	uint8_t unused;
};

#endif
