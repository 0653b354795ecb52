/*
 * Thread dumps: all the information in HotSpot's text, as numbers and typed strings. A dump owns
 * a run of dump_threads and a run of dump_waits (its deadlock report); a thread owns a run of
 * dump_locks. Stacks and names are shared with the samples. A zeroed field means "not known".
 *
 * To build one, in this order:
 *
 *	struct dump *dump = model_add_dump(model, time_ns);
 *	struct dump_thread *thread = model_add_dump_thread(model, dump, &row);	for each thread
 *	model_add_dump_lock(model, thread, &lock);				for each lock
 *	model_find_deadlocks(model, dump, err);					unless the JVM did
 *
 * Only the newest dump and its newest thread can grow. A full table counts the loss and gives
 * NULL, which the later calls accept. A pointer lasts until the next row of its type is added.
 */
#ifndef JDIAG_CORE_MODEL_DUMPS_H
#define JDIAG_CORE_MODEL_DUMPS_H

#include "core/model/samples.h"

#define DUMPS_MAX_ROWS 1000
#define DUMP_THREADS_MAX_ROWS (1U << 20)
#define DUMP_LOCKS_MAX_ROWS (2U << 20)
#define DUMP_WAITS_MAX_ROWS 16384
#define DUMP_THREAD_MAX_LOCKS 16384

enum dump_flag {
	DUMP_HAS_JNI_REFS = 1 << 0,
	DUMP_HAS_WEAK_REFS = 1 << 1,
	/*
	 * Format details of older JVMs. Without these flags, a dump is printed as JDK 25 prints it.
	 */
	DUMP_HEX_NID = 1 << 2,
	DUMP_NO_BRACKETED_NID = 1 << 3,
	DUMP_ONE_SPACE_AFTER_STATUS = 1 << 4,
	DUMP_NO_GAPS_IN_REPORT = 1 << 5,
	DUMP_CUT_OFF = 1 << 6, /* the input ended before the dump did */
};

struct dump {
	int64_t time_ns;       /* since the start of the capture */
	int64_t local_seconds; /* the JVM's own time stamp, which has no zone, read as if UTC */
	string_id vm;	       /* STRING_VERSION: "OpenJDK 64-Bit Server VM (21.0.10 mixed mode)" */
	uint32_t flags;	       /* enum dump_flag */
	uint32_t first_thread;
	uint32_t thread_count;
	uint32_t first_wait;
	uint32_t wait_count;
	uint32_t deadlock_count;
	uint32_t withheld_lines; /* lines that did not parse */
	uint32_t jni_refs;
	uint32_t jni_weak_refs;
};

enum dump_thread_flag {
	DUMP_THREAD_DAEMON = 1 << 0,
	DUMP_THREAD_VIRTUAL = 1 << 1,
	DUMP_THREAD_IDLE_COMPILER = 1 << 2,	  /* "No compile task" */
	DUMP_THREAD_LISTS_SYNCHRONIZERS = 1 << 3, /* they were looked for; there may be none */
	/* Which fields are known, for fields where zero is a valid value. */
	DUMP_THREAD_HAS_OS_PRIORITY = 1 << 4,
	DUMP_THREAD_HAS_CPU = 1 << 5,
	DUMP_THREAD_HAS_ELAPSED = 1 << 6,
	DUMP_THREAD_HAS_ALLOCATED = 1 << 7,
	DUMP_THREAD_HAS_DEFINED_CLASSES = 1 << 8,
	DUMP_THREAD_HAS_STACK_POINTER = 1 << 9,
};

/* A compile task's marks, as in -XX:+PrintCompilation: bit i of `marks` is character i. */
#define DUMP_COMPILE_MARKS "%s!bn"

struct dump_compile_task {
	frame_id method; /* 0 if there is no task */
	uint32_t id;
	uint32_t osr_bci; /* if marked '%' */
	uint32_t bytes;
	uint8_t marks;
	uint8_t tier; /* 0 without tiered compilation */
};

/*
 * One entry of a dump. A virtual thread is an entry of its own if it is listed by name, with no
 * nid. One that is mounted appears in its carrier's entry, which then has no status or state.
 */
struct dump_thread {
	thread_id thread; /* its `tid` is the nid */
	stack_id stack;
	uint8_t state; /* enum thread_state; STATE_UNKNOWN where the dump gives none */
	uint8_t priority;
	int16_t os_priority;
	uint32_t flags;		/* enum dump_thread_flag */
	string_id status;	/* STRING_DUMP_PHRASE: "waiting on condition" */
	string_id state_detail; /* STRING_DUMP_PHRASE: "parking" */
	uint64_t java_id;	/* 0 for the VM's own threads */
	uint64_t address;	/* "tid="; other analysers identify threads by it */
	uint64_t stack_pointer;
	int64_t cpu_ns;
	int64_t elapsed_ns;
	uint64_t allocated_bytes;
	uint64_t mounted_java_id;
	stack_id mounted_stack;
	uint32_t defined_classes;
	struct dump_compile_task task;
	uint32_t first_lock; /* these two are set by the builder */
	uint32_t lock_count;
};

enum dump_lock_kind {
	LOCK_HELD,	  /* "locked"; also used for a monitor that Object.wait released */
	LOCK_ENTERING,	  /* "waiting to lock" */
	LOCK_WAITING_ON,  /* in Object.wait */
	LOCK_REENTERING,  /* "waiting to re-lock in wait()" */
	LOCK_PARKED_ON,	  /* "parking to wait for" */
	LOCK_ELIMINATED,  /* optimised away by the compiler */
	LOCK_CLASS_INIT,  /* waits for another thread to initialise `class_name` */
	LOCK_SYNCHRONIZER /* an ownable synchronizer that the thread holds; has no depth */
};

struct dump_lock {
	uint64_t object;      /* its address, or any number that identifies it in this dump */
	string_id class_name; /* STRING_CLASS */
	uint32_t depth;	      /* of its frame: 0 is the top; past the base if it has no frame */
	uint8_t kind;	      /* enum dump_lock_kind */
	bool is_class;	      /* the object is the java.lang.Class of `class_name` */
	bool mounted;	      /* it belongs to `mounted_stack` */
};

enum dump_wait_kind {
	WAIT_MONITOR,
	WAIT_JNI_MONITOR,
	WAIT_RAW_MONITOR, /* of JVMTI; it has no object */
	WAIT_SYNCHRONIZER,
};

/* One step of a deadlock. JDK 8 also lists threads that only lead into the cycle. */
struct dump_wait {
	uint64_t monitor; /* the address of HotSpot's ObjectMonitor */
	uint64_t object;
	string_id class_name;
	uint32_t deadlock; /* its index; the steps of one deadlock are adjacent */
	uint32_t waiter;   /* an index for model_dump_thread */
	uint32_t holder;   /* likewise, or TABLE_NONE */
	uint8_t kind;	   /* enum dump_wait_kind */
};

struct dump_tables {
	struct table dumps;
	struct table threads;
	struct table locks;
	struct table waits;
};

void dump_tables_init(struct dump_tables *tables);
void dump_tables_deinit(struct dump_tables *tables);
uint64_t dump_tables_overflow(const struct dump_tables *tables);

uint32_t model_dump_count(const struct model *model);
const struct dump *model_dump(const struct model *model, uint32_t index);

/* `index` is below dump->thread_count. */
const struct dump_thread *model_dump_thread(const struct model *model, const struct dump *dump,
					    uint32_t index);

/*
 * `index` is below thread->lock_count. Locks are in order of depth, followed by those of the
 * mounted stack, and then by the synchronizers.
 */
const struct dump_lock *model_dump_lock(const struct model *model, const struct dump_thread *thread,
					uint32_t index);

/* `index` is below dump->wait_count. */
const struct dump_wait *model_dump_wait(const struct model *model, const struct dump *dump,
					uint32_t index);

/* The lock that the thread is blocked on, or NULL. A thread in Object.wait is blocked on none. */
const struct dump_lock *model_awaited_lock(const struct model *model,
					   const struct dump_thread *thread);

struct dump *model_add_dump(struct model *model, int64_t time_ns);

/* The newest dump, or NULL. */
struct dump *model_last_dump(struct model *model);

struct dump_thread *model_add_dump_thread(struct model *model, struct dump *dump,
					  const struct dump_thread *thread);

/* Locks may come in any order. */
void model_add_dump_lock(struct model *model, struct dump_thread *thread,
			 const struct dump_lock *lock);

/* wait->deadlock is dump->deadlock_count to begin a deadlock, or one less to continue it. */
void model_add_dump_wait(struct model *model, struct dump *dump, const struct dump_wait *wait);

/* Removes the threads and deadlocks that were added to the newest dump since the copy `before`. */
void model_rewind_dump(struct model *model, struct dump *dump, const struct dump *before);

/* Gives a thread the status and state detail that HotSpot would, from its state and stack. */
void model_describe_dump_thread(struct model *model, struct dump_thread *thread);

/* Adds to the report each cycle of monitors and synchronizers that it does not have yet. */
int model_find_deadlocks(struct model *model, struct dump *dump, struct error *err);

#endif
