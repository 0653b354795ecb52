/*
 * The wire protocol between the agent and the CLI, over a Unix stream socket. Both ends run on one
 * machine, so structs are sent in native layout. Every record starts with a header and is padded
 * to a multiple of eight bytes.
 *
 *   agent: HELLO (with a descriptor of /proc/self/mem), or BUSY and nothing more
 *   CLI:   START
 *   agent: STARTED, then any other records, then a STATUS with `final` set
 *   CLI:   DUMP, PREEMPTIBLE, FLUSH_FAST, RESUME_CPU or STOP, after START; closing the socket
 *          is like STOP
 *
 * Times are nanoseconds since STARTED.
 *
 * A JVM started with -agentpath can have the agent of another jdiag release. The CLI supports only
 * its own PROTOCOL_VERSION and reports any other, so raise the version with every change here. To
 * keep that check working, never change the header, HELLO's first field or BUSY.
 */
#ifndef JDIAG_JVMTI_AGENT_PROTOCOL_H
#define JDIAG_JVMTI_AGENT_PROTOCOL_H

#include <stdint.h>

#include "arch/regs.h"

#define PROTOCOL_VERSION 7
#define PROTOCOL_MAX_RECORD_BYTES (512 * 1024)
#define PROTOCOL_MAX_STACK_BYTES (256 * 1024)
#define PROTOCOL_MAX_FRAMES 2048
#define PROTOCOL_MAX_TEXT_BYTES 1024
#define PROTOCOL_MAX_LINES 8192

/* Under load, monitor waits are sampled up to this length. Time beyond it is always counted. */
#define PROTOCOL_SHORT_WAIT_NS 10000000

/* If very many waits are longer, the agent doubles that length up to this many times. */
#define PROTOCOL_SHORT_WAIT_MAX_DOUBLINGS 5

/* More allocation or lock samples than this use more memory without improving the profile. */
#define PROTOCOL_MAX_SAMPLES_PER_SECOND 2000
/* A stack's hash has the number of a period of this length in its lowest bits. */
#define PROTOCOL_HASH_PERIOD_NS INT64_C(2000000000)
#define PROTOCOL_HASH_PERIOD_MASK UINT64_C(0xff)

/*
 * How long after a wall-clock sample a wait is probed. Batches take turns: a long lag finds more
 * ends of waits, and a short one measures shorter waits. A later probe gives no rate.
 */
#define PROTOCOL_SHORT_PROBE_NS INT64_C(700000)
#define PROTOCOL_MEDIUM_PROBE_NS INT64_C(4000000)
#define PROTOCOL_LONG_PROBE_NS INT64_C(14000000)
#define PROTOCOL_PROBE_MAX_NS (2 * PROTOCOL_LONG_PROBE_NS)
#define PROTOCOL_MANY_BATCHES 64
#define PROTOCOL_FAR_ROUND_NS INT64_C(130000000)

static inline int64_t protocol_probe_lag_ns(uint32_t batch)
{
	if (batch % 3 == 2)
		return PROTOCOL_SHORT_PROBE_NS;
	return batch % 3 ? PROTOCOL_LONG_PROBE_NS : PROTOCOL_MEDIUM_PROBE_NS;
}

/*
 * A wait that has not ended is probed again, each time after twice the lag. Returns when that is
 * due, or INT64_MAX if the next round comes soon after. Once there have been many batches, their
 * first probes are enough, unless rounds are far apart.
 */
static inline int64_t protocol_next_probe_ns(uint32_t batches, int64_t sampled_ns, int64_t now_ns,
					     int64_t round_ns)
{
	if (batches > PROTOCOL_MANY_BATCHES && round_ns - sampled_ns < PROTOCOL_FAR_ROUND_NS)
		return INT64_MAX;
	int64_t lag_ns = 2 * (now_ns - sampled_ns);
	int64_t due_ns =
		sampled_ns + (lag_ns > PROTOCOL_PROBE_MAX_NS ? lag_ns : PROTOCOL_PROBE_MAX_NS);
	return due_ns + PROTOCOL_PROBE_MAX_NS <= round_ns ? due_ns : INT64_MAX;
}

/* A virtual thread's wait has this bit and its Java id as the key. Other keys contain the tid. */
#define PROTOCOL_VTHREAD_KEY_BIT (UINT64_C(1) << 63)

/*
 * The sockets on which an agent loaded with -agentpath listens. The file's name has the JVM's pid
 * in its own PID namespace. The abstract socket is for a JVM that cannot write to /tmp; its name
 * also has the inode of that namespace.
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
	RECORD_PREEMPTIBLE, /* stop as soon as another CLI connects */
	RECORD_FLUSH_FAST,  /* send samples at once: their classes are being unloaded */
	RECORD_RESUME_CPU,  /* ends `cpu_is_paused` */
	RECORD_ALLOCATED,
	RECORD_WAIT_PROBES,
};

enum protocol_event {
	EVENT_CPU,
	EVENT_WALL,
	EVENT_ALLOC,
	EVENT_LOCK,
	EVENT_LIVE, /* tracks objects sampled by EVENT_ALLOC, so it needs that event */
	EVENT_COUNT,
};

#define EVENT_BIT(event) (1U << (event))

/* How the Java stack of a running thread is taken. */
enum protocol_engine {
	PROTOCOL_ENGINE_AGCT,
	PROTOCOL_ENGINE_COPY,
	PROTOCOL_ENGINE_SAFEPOINT,
};

/* With the AGCT engine: when the agent also sends a copy of the stack's memory. */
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

/* The agent's SONAME. The CLI replaces the zeros by a checksum, so that it is unique to a build. */
#define PROTOCOL_LIBRARY_NAME "libjdiag-00000000"

/* Why sampling of an event could not start. */
enum protocol_start_error {
	START_OK,
	START_UNSUPPORTED,	/* the JVM lacks the capability */
	START_CAPABILITY_TAKEN, /* another agent holds the capability */
	START_NO_FREE_SIGNAL,	/* all POSIX signals that the agent can use have handlers */
	START_UNKNOWN_LAYOUT,	/* the JVM's VMStructs do not describe its threads */
	START_ATTACH_FAILED,
};

/* Why a sample has no Java frames. -1 to -10 are AsyncGetCallTrace's own results. */
enum protocol_failure {
	FAILURE_NONE = 0,
	FAILURE_UNSAFE = -20,	    /* calling AsyncGetCallTrace here could crash the JVM */
	FAILURE_NOT_SAMPLED = -21,  /* the time is known, but no stack was taken in it */
	FAILURE_NO_METHOD_ID = -22, /* a method in the stack has none */
	FAILURE_NOT_TRIED = -23,    /* the agent sends only a copy of the stack's memory */
};

struct record_header {
	uint32_t bytes; /* of the whole record */
	uint32_t type;
};

struct record_hello {
	struct record_header header;
	uint32_t version;
	uint8_t has_agct;
	uint8_t can_dump;  /* loaded at start-up, so it can read monitor owners */
	uint8_t has_jvmti; /* a JVMTI environment exists already */
	uint8_t unused;
};

struct record_busy {
	struct record_header header;
	int64_t remaining_ns;
};

struct record_start {
	struct record_header header;
	int64_t lease_ns;		  /* everything stops after this long */
	int64_t duration_ns[EVENT_COUNT]; /* 0 for an event that is not wanted */
	int64_t interval[EVENT_COUNT];	  /* nanoseconds, or bytes for allocation */
	uint32_t budget_permille;	  /* of the JVM's CPU use, or of one core if that is more */
	uint8_t engine;
	uint8_t wall_may_signal;  /* the JDK's socket code handles EINTR correctly */
	uint8_t has_handshakes;	  /* one thread's stack can be taken without stopping the others */
	uint8_t copy_mode;	  /* enum protocol_copy_mode */
	uint8_t uses_jvmti;	  /* if not, only CPU and wall samples by the copy engine */
	uint8_t resolves_methods; /* the CLI cannot, or may not, read a jmethodID itself */
	uint8_t has_virtual_threads; /* the JDK supports them, even if none are in use */
	uint8_t cpu_is_paused;	     /* perf events take the CPU samples, until RESUME_CPU */
	uint32_t min_alloc_interval; /* 0 if the agent must not change the interval */

	/* How many samples a second are enough. */
	uint32_t alloc_samples_per_second;
	uint32_t lock_samples_per_second;
};

struct record_started {
	struct record_header header;
	uint8_t start_error[EVENT_COUNT];
	uint8_t unused[3];
};

/* Sent a few times a second, so that the CLI has these numbers even if the JVM is killed. */
struct record_status {
	struct record_header header;
	int64_t time_ns;
	int64_t cost_ns; /* CPU time of the agent's threads, handlers and callbacks */
	uint64_t lost[EVENT_COUNT];
	uint32_t peak_slowdown[EVENT_COUNT]; /* the governor's largest divisor of the rate */
	uint32_t missed_threads;	     /* threads that got no slot or no timer */
	uint32_t final;

	/* The sum of the unsampled waits, each up to the length of a short one. 0 if unknown. */
	uint32_t skipped_wait_ms;
	uint32_t has_skipped_waits;
	uint32_t peak_alloc_interval;
	uint32_t unreached_threads; /* by the first wall-clock round, while it is not done */

	/* The CPU time that the ticks have missed, beyond chance. See `is_tick_remainder`. */
	int64_t missed_by_ticks_ns;
};

/*
 * THREAD: followed by the name that the thread has had since `time_ns`.
 *
 * THREAD_START: the thread started at `time_ns`. Followed by the class signature of its task, if
 * that is known.
 */
struct record_thread {
	struct record_header header;
	int64_t time_ns;
	uint32_t tid;
	uint16_t name_bytes;
	uint8_t is_kernel_name;
	uint8_t is_first; /* the first record of this thread; its tid may have been used before */
};

/*
 * The body of these records:
 *
 * - THREAD_END and WAIT_END.
 * - ROUND_END, after each round of wall-clock sampling. The key is the time at which the round
 *   began, or 0 if a sample was lost in it. A thread without a sample had not run up to that time.
 * - SURVIVED, for a tracked object that has survived a garbage collection.
 * - COLLECTED, for a survivor that was collected later, and for the youngest collected object.
 */
struct record_marker {
	struct record_header header;
	int64_t time_ns;
	uint64_t key; /* the tid, or the key of the wait or the object */
};

/*
 * WAIT_PROBES is a header and any number of these. It follows the ROUND_END of the samples that it
 * is about, and says whether each thread had run `lag_us` after its sample.
 */
struct protocol_probe {
	uint32_t tid;
	uint32_t lag_us;
	uint32_t has_run;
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

/* HotSpot's JavaFrameAnchor: the last Java frame of a thread that is outside Java code. */
struct protocol_anchor {
	uint64_t pc;
	uint64_t sp;
	uint64_t fp;
};

/* Where a sampled object is. Only a JVM with a biased sampler has other values than the first. */
enum protocol_placement {
	PLACED_IN_TLAB,
	PLACED_OUTSIDE,
	PLACED_AFTER_DISTURBANCE, /* first in a TLAB, after a collection or an object outside one */
};

struct protocol_allocation {
	uint32_t size;
	uint32_t interval;   /* at which the JVM drew this sample */
	uint32_t tlab_bytes; /* the usual size of the thread's TLABs; 0 if that does not matter */
	uint8_t placement;
	uint8_t is_counted; /* the thread's ALLOCATED record includes this object */
	uint8_t unused[2];
};

/* The JVM's exact count of a thread's allocated bytes. Sent when the thread or the sampling ends.
 */
struct record_allocated {
	struct record_header header;
	int64_t bytes;
	int64_t placed_bytes;  /* the part of `bytes` that is known to be inside or outside TLABs */
	int64_t outside_bytes; /* of that part */
	uint32_t tid;
	uint32_t is_new; /* the thread started during the capture */
};

/*
 * Followed by the Java frames, leaf first; the subject's class signature; and the stack copy.
 *
 * CPU    `weight` is nanoseconds.
 * Wall   From `since_ns` until its next wall sample, the thread is in this state and stack.
 * Alloc  `weight` is bytes. A `key` means that the object is tracked for EVENT_LIVE.
 * Lock   The wait began at `since_ns` and lasts until the WAIT_END with this `key`. Its first
 *        PROTOCOL_SHORT_WAIT_NS << `short_wait_doublings` count `weight` times.
 *
 * A sample with a `stack_hash` and no copy has the stack of the earlier sample with that hash.
 */
struct record_sample {
	struct record_header header;
	int64_t time_ns;
	int64_t since_ns;
	int64_t weight;
	uint64_t key;
	uint64_t stack_hash;	    /* or 0; see shared/stack_hash.h */
	struct arch_regs registers; /* zero if there is nothing to unwind */
	struct protocol_anchor anchor;
	struct protocol_allocation allocation;
	uint64_t stack_address; /* of the copy's first byte */
	uint32_t stack_bytes;
	uint32_t tid;
	uint16_t frame_count;
	uint16_t subject_bytes;
	uint8_t events; /* one stack can serve as a CPU and a wall sample */
	uint8_t state;
	uint8_t short_wait_doublings;
	int8_t failure;
	uint8_t is_truncated; /* the stack is larger than the copy */

	/*
	 * CPU time of a thread that fewer ticks hit than expected. Other threads were hit more
	 * often, so these samples count only up to the status's `missed_by_ticks_ns` in all.
	 */
	uint8_t is_tick_remainder;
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
	MONITOR_PARKED_FOR, /* the park blocker; `owner_java_id` is its holder, if known */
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
