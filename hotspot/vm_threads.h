/* Reads HotSpot's list of Java threads, and each thread's JavaThread and java.lang.Thread. */
#ifndef JDIAG_HOTSPOT_VM_THREADS_H
#define JDIAG_HOTSPOT_VM_THREADS_H

#include "arch/snapshot.h"
#include "hotspot/objects.h"

#define JAVA_THREADS_MAX 262144

/* HotSpot's JavaThreadState. A transition counts as the state that it leaves. */
enum vm_state {
	VM_STATE_NEW,
	VM_STATE_IN_NATIVE,
	VM_STATE_IN_VM,
	VM_STATE_IN_JAVA,
	VM_STATE_BLOCKED,
	VM_STATE_INVALID,
};

struct listed_thread {
	uint32_t tid;
	uint64_t address; /* of its JavaThread */
};

/* The fields of a JavaThread, as read at one moment. */
struct vm_thread {
	uint64_t address;
	enum vm_state state;
	struct frame_regs anchor;
	uint64_t stack_base;
	uint64_t stack_bytes;
	uint64_t object;
	uint64_t virtual_object; /* the virtual thread that is mounted on it */
	uint64_t pending_monitor;
	uint64_t waiting_monitor;
};

/* The fields of a java.lang.Thread. */
struct thread_object {
	string_id name;
	uint64_t java_id;
	uint32_t status; /* JVMTI's state bits; 0 if they could not be read */
	uint8_t priority;
	bool is_daemon;
	uint64_t park_blocker;
};

/* Fills a table of struct listed_thread, keyed by tid, oldest thread first. */
void vm_threads_list(const struct hotspot *vm, struct table *threads);

uint32_t vm_thread_tid(const struct hotspot *vm, uint64_t address);

bool vm_thread_read(const struct objects *objects, uint64_t address, struct vm_thread *thread);

/*
 * Copies the stack of a thread that is outside Java code, from its JavaFrameAnchor to the base.
 * Fails if the anchor changes during the copy.
 */
bool vm_thread_copy_stack(const struct objects *objects, const struct vm_thread *thread,
			  uint8_t *buffer, size_t buffer_bytes, struct snapshot *snapshot);

/*
 * Fails if the garbage collector has moved the object. Under ZGC, the name is accepted only if it
 * begins like `kernel_name`.
 */
bool vm_thread_read_object(struct objects *objects, const struct vm_thread *thread,
			   const char *kernel_name, struct thread_object *object);

uint64_t thread_object_java_id(struct objects *objects, uint64_t thread_object);

/*
 * Returns an ObjectMonitor's object. `owner` gets the raw owner field, whose meaning depends on the
 * release: a JavaThread, a stack address, a Java thread id or a special value.
 */
uint64_t object_monitor_read(const struct objects *objects, uint64_t monitor, uint64_t *owner);

/* The same for the monitor on which a thread is in Object.wait, or else which it is entering. */
static inline uint64_t vm_thread_awaited_object(const struct objects *objects,
						const struct vm_thread *thread, uint64_t *owner)
{
	return object_monitor_read(
		objects,
		thread->waiting_monitor ? thread->waiting_monitor : thread->pending_monitor, owner);
}

#endif
