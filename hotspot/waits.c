#include "hotspot/waits.h"

#include <string.h>
#include <sys/param.h>

#include "core/text.h"
#include "hotspot/metadata.h"

/* The owner of a monitor that a waiter has inflated while the holder has it on its lock stack. */
#define ANONYMOUS_OWNER 1
#define LOCK_STACK_MAX_ENTRIES 8

#define STACK_MAX_BYTES (UINT64_C(1) << 30)
#define WRAPPERS_MAX 3

#define SEARCHED_MAX_BYTES 4096 /* of a JavaThread, or of the VM's frames on a stack */
#define MIRROR_FIELDS_BYTES 192

static const char *const lock_classes[] = {
	"java.util.concurrent.locks.Reentrant",
	"java.util.concurrent.locks.StampedLock",
	"java.util.concurrent.Semaphore",
};

bool waits_is_lock_class(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(lock_classes); i++)
		if (text_starts_with(name, lock_classes[i]))
			return true;
	return false;
}

static uint64_t java_thread_of(struct objects *objects, uint64_t object)
{
	return objects_number_field(objects, object, objects_class(objects, object), "eetop", 8);
}

static bool has_on_lock_stack(const struct objects *objects, const struct vm_thread *thread,
			      uint64_t object)
{
	const struct hotspot *vm = objects->vm;
	const struct layout *layout = &vm->layout;
	if (!layout_has(layout->thread_lock_stack))
		return false;

	/* The top is an offset within the thread. */
	uint64_t at = layout->thread_lock_stack + layout->lock_stack_base;
	uint64_t top = memory_number(
		vm->memory, thread->address + layout->thread_lock_stack + layout->lock_stack_top,
		4);
	for (int i = 0; i < LOCK_STACK_MAX_ENTRIES && at < top; i++, at += 8) {
		uint64_t entry = memory_word(vm->memory, thread->address + at);
		if (objects_canonical_address(objects, objects_decode_locked(objects, entry)) ==
		    objects_canonical_address(objects, object))
			return true;
	}
	return false;
}

/* From JDK 24 an owner is a Java id. Before, it is a JavaThread or an address in its stack. */
static bool is_owner(struct objects *objects, const struct vm_thread *thread, uint64_t owner,
		     uint64_t object)
{
	if (owner == ANONYMOUS_OWNER)
		return has_on_lock_stack(objects, thread, object);
	if (release_has(objects->vm->layout.major, FEATURE_OWNER_IS_ID))
		return thread_object_java_id(objects, thread->virtual_object
							      ? thread->virtual_object
							      : thread->object) == owner;
	return owner == thread->address ||
	       (owner < thread->stack_base && thread->stack_base - owner <= thread->stack_bytes &&
		thread->stack_bytes <= STACK_MAX_BYTES);
}

static string_id class_of(const struct objects *objects, uint64_t object)
{
	return metadata_class_name(objects->vm, objects_class(objects, object));
}

static struct awaited find_monitor(struct objects *objects, const struct table *threads,
				   uint64_t monitor)
{
	uint64_t owner, object = object_monitor_read(objects, monitor, &owner);
	struct awaited awaited = {AWAITED_MONITOR, class_of(objects, object), 0};
	const struct vm_thread *other;
	for (uint32_t i = 0; owner && !awaited.holder && (other = table_row(threads, i)); i++)
		if (is_owner(objects, other, owner, object))
			awaited.holder = other->address;
	return awaited;
}

static struct awaited find_blocker(struct objects *objects, uint64_t blocker)
{
	struct awaited awaited = {AWAITED_NOTHING, class_of(objects, blocker), 0};
	if (waits_is_lock_class(model_text(objects->vm->model, awaited.class_name)))
		awaited.kind = AWAITED_LOCK;

	/* A ReentrantReadWriteLock records only its first reader. */
	uint64_t holder = objects_follow_field(objects, blocker, "exclusiveOwnerThread");
	holder = holder ? holder : objects_follow_field(objects, blocker, "firstReader");
	if (holder)
		awaited.kind = AWAITED_LOCK;
	else if (objects_has_field(objects, objects_class(objects, blocker), "runner"))
		awaited.kind = AWAITED_TASK; /* a FutureTask, which may not have started yet */
	awaited.holder = java_thread_of(
		objects, holder ? holder : objects_follow_field(objects, blocker, "runner"));
	return awaited;
}

struct awaited waits_find(struct objects *objects, const struct table *threads,
			  const struct vm_thread *thread)
{
	if (thread->state != VM_STATE_BLOCKED)
		return (struct awaited){0};
	if (thread->pending_monitor)
		return find_monitor(objects, threads, thread->pending_monitor);
	if (thread->waiting_monitor) {
		uint64_t owner,
			object = object_monitor_read(objects, thread->waiting_monitor, &owner);
		uint64_t joined = java_thread_of(objects, object);
		return joined && joined != thread->address
			       ? (struct awaited){AWAITED_TASK, class_of(objects, object), joined}
			       : (struct awaited){0};
	}
	uint64_t object = thread->virtual_object ? thread->virtual_object : thread->object;
	uint64_t blocker =
		objects_reference_field(objects, object, objects->thread_class, "parkBlocker");
	return blocker ? find_blocker(objects, blocker) : (struct awaited){0};
}

/* The thread that is initializing the Klass at this address; 0 if none is, or it is no Klass. */
static uint64_t initializer_of(const struct hotspot *vm, uint64_t class)
{
	const struct layout *layout = &vm->layout;
	if (!class || class % 8 ||
	    memory_number(vm->memory, class + layout->class_init_state, 1) !=
		    layout->being_initialized)
		return 0;
	uint64_t pool = memory_word(vm->memory, class + layout->class_pool);
	return memory_word(vm->memory, pool + layout->pool_holder) == class
		       ? memory_word(vm->memory, class + layout->class_init_thread)
		       : 0;
}

/*
 * The initialization lock is in an injected field of java.lang.Class whose offset is not known, so
 * all fields are compared.
 */
static bool has_init_lock(const struct objects *objects, uint64_t class, uint64_t lock)
{
	uint8_t bytes[MIRROR_FIELDS_BYTES];
	struct cursor fields =
		hotspot_copy(objects->vm, objects_mirror(objects, class), bytes, sizeof bytes);
	while (fields.left >= 8) {
		uint64_t object = objects->references.used
					  ? objects_decode_narrow(objects, cursor_le(&fields, 4))
					  : objects_decode(objects, cursor_le(&fields, 8));
		if (objects_canonical_address(objects, object) ==
		    objects_canonical_address(objects, lock))
			return true;
	}
	return false;
}

/*
 * Searches `range` for a pointer to a Klass that another thread is initializing. If `lock` is not
 * 0, it must be that class's initialization lock.
 */
static uint64_t find_initializing_class(const struct objects *objects,
					const struct vm_thread *thread, struct address_range range,
					uint64_t lock, uint64_t *initializer)
{
	uint8_t bytes[SEARCHED_MAX_BYTES];
	struct cursor words = hotspot_copy(objects->vm, range.begin, bytes,
					   MIN(range.end - range.begin, sizeof bytes));
	while (words.left >= 8) {
		uint64_t class = cursor_le(&words, 8);
		*initializer = initializer_of(objects->vm, class);
		if (*initializer && *initializer != thread->address &&
		    (!lock || has_init_lock(objects, class, lock)))
			return class;
	}
	*initializer = 0;
	return 0;
}

/*
 * VMStructs does not describe JavaThread::_class_to_be_initialized, so the whole JavaThread is
 * searched. JDK 8 has no such field. There the Klass is in the VM's frames on the stack, among
 * stale words, and the monitor on which the thread waits identifies the right one.
 */
bool waits_class_init(struct objects *objects, const struct vm_thread *thread,
		      string_id *class_name, uint64_t *initializer)
{
	const struct hotspot *vm = objects->vm;
	*class_name = 0;
	*initializer = 0;
	if (thread->state != VM_STATE_BLOCKED || !thread->anchor.sp)
		return false;
	struct address_range fields = {thread->address, thread->address + vm->layout.thread_bytes};
	struct address_range frames = {thread->anchor.sp - SEARCHED_MAX_BYTES, thread->anchor.sp};
	uint64_t owner, lock = object_monitor_read(objects, thread->waiting_monitor, &owner);
	uint64_t class = find_initializing_class(objects, thread, fields, 0, initializer);
	if (!class && lock)
		class = find_initializing_class(objects, thread, frames, lock, initializer);
	*class_name = class ? metadata_class_name(vm, class) : 0;
	return *class_name != 0;
}

uint32_t waits_queued_tasks(struct objects *objects, const struct vm_thread *thread,
			    uint64_t *executor)
{
	uint64_t holder =
		objects_reference_field(objects, thread->object, objects->thread_class, "holder");
	uint64_t task = holder ? objects_follow_field(objects, holder, "task")
			       : objects_reference_field(objects, thread->object,
							 objects->thread_class, "target");
	uint64_t queue = 0;
	for (int i = 0; task && !queue && i < WRAPPERS_MAX; i++) {
		*executor = objects_follow_field(objects, task, "this$0");
		queue = objects_follow_field(objects, *executor, "workQueue");
		uint64_t inner = objects_follow_field(objects, task, "wrappedRunnable");
		task = inner ? inner : objects_follow_field(objects, task, "runnable");
	}

	if (!queue)
		*executor = 0;

	/* A LinkedBlockingQueue counts in an AtomicInteger, and the JDK's others in an int. */
	bool is_boxed = objects_follow_field(objects, queue, "putLock");
	uint64_t counter = is_boxed ? objects_follow_field(objects, queue, "count") : queue;
	uint64_t count = objects_number_field(objects, counter, objects_class(objects, counter),
					      is_boxed ? "value" : "count", 4);
	return count <= INT32_MAX ? (uint32_t)count : 0;
}
