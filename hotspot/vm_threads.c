#include "hotspot/vm_threads.h"

#include <string.h>
#include <sys/param.h>

#define LIST_TRIES 5
#define ANCHOR_MAX_BYTES 64
#define NAME_COMPARED_BYTES 7

/* Of JVMTI's thread state. */
#define STATUS_ALIVE 0x1U
#define STATUS_BITS 0x7ffU

uint32_t vm_thread_tid(const struct hotspot *vm, uint64_t address)
{
	uint64_t os_thread = memory_word(vm->memory, address + vm->layout.thread_os);
	return (uint32_t)memory_number(vm->memory, os_thread + vm->layout.os_thread_id, 4);
}

static void list_one(const struct hotspot *vm, uint64_t address, struct table *threads)
{
	struct listed_thread thread = {vm_thread_tid(vm, address), address};
	if (thread.tid)
		table_intern(threads, &thread);
}

/*
 * Up to JDK 11 the threads form a linked list, newest first. Fails if a thread exits during the
 * read and breaks the list.
 */
static bool read_linked_list(const struct hotspot *vm, struct table *addresses)
{
	uint64_t expected = memory_number(vm->memory, vm->layout.thread_count_at, 4);
	uint64_t address = memory_word(vm->memory, vm->layout.thread_list_at);
	for (uint32_t count = 0; address && table_intern(addresses, &address) == count; count++)
		address = memory_word(vm->memory, address + vm->layout.thread_next);
	return !address &&
	       addresses->count >=
		       MIN(expected, memory_number(vm->memory, vm->layout.thread_count_at, 4));
}

/* HotSpot replaces the ThreadsList whenever a thread starts or exits, so copy it in one read. */
static bool read_array(const struct hotspot *vm, struct table *addresses)
{
	const struct layout *layout = &vm->layout;
	uint64_t list = memory_word(vm->memory, layout->thread_array_at);
	uint64_t count = memory_number(vm->memory, list + layout->thread_array_length, 4);
	AUTO_FREE uint64_t *copy =
		count && count <= JAVA_THREADS_MAX ? malloc(count * sizeof *copy) : NULL;
	if (!copy ||
	    !memory_read(vm->memory, memory_word(vm->memory, list + layout->thread_array_data),
			 copy, count * sizeof *copy))
		return false;
	bool is_current = list == memory_word(vm->memory, layout->thread_array_at);
	for (uint64_t i = count; i--;)
		table_intern(addresses, &copy[i]);
	return is_current;
}

void vm_threads_list(const struct hotspot *vm, struct table *threads)
{
	AUTO_TABLE struct table addresses =
		table_of(sizeof(uint64_t), sizeof(uint64_t), JAVA_THREADS_MAX);
	bool is_complete = false;
	for (int tries = 0; !is_complete && tries < LIST_TRIES; tries++) {
		table_deinit(&addresses);
		is_complete = layout_has(vm->layout.thread_list_at)
				      ? read_linked_list(vm, &addresses)
				      : read_array(vm, &addresses);
	}
	table_deinit(threads);
	*threads = table_of(sizeof(struct listed_thread), sizeof(uint32_t), JAVA_THREADS_MAX);
	for (uint32_t i = addresses.count; i--;)
		list_one(vm, *(const uint64_t *)table_row(&addresses, i), threads);
}

/* From JDK 16, HotSpot's structures refer to an object through an OopHandle. */
static uint64_t resolve_oop_field(const struct objects *objects, uint64_t field)
{
	const struct hotspot *vm = objects->vm;
	return objects_decode(objects, release_has(vm->layout.major, FEATURE_OOP_HANDLES)
					       ? memory_word(vm->memory, field)
					       : field);
}

/* In releases that have transition states, each is the state that it leaves, plus 1. */
static enum vm_state state_of(const struct layout *layout, uint64_t number)
{
	if (layout_has(layout->state_leaving_java))
		number &= ~UINT64_C(1);
	if (number == layout->state_blocked)
		return VM_STATE_BLOCKED;
	if (number == layout->state_in_java)
		return VM_STATE_IN_JAVA;
	if (number == layout->state_in_vm)
		return VM_STATE_IN_VM;
	if (number == layout->state_in_native)
		return VM_STATE_IN_NATIVE;
	return number < layout->state_in_native ? VM_STATE_NEW : VM_STATE_INVALID;
}

static struct frame_regs anchor_at(const struct layout *layout, struct cursor copy, uint64_t offset)
{
	return (struct frame_regs){hotspot_field(copy, offset + layout->anchor_pc, 8),
				   hotspot_field(copy, offset + layout->anchor_sp, 8),
				   hotspot_field(copy, offset + layout->anchor_fp, 8)};
}

bool vm_thread_read(const struct objects *objects, uint64_t address, struct vm_thread *thread)
{
	const struct hotspot *vm = objects->vm;
	const struct layout *layout = &vm->layout;
	uint8_t bytes[LAYOUT_MAX_OFFSET / 2];
	struct cursor copy = hotspot_copy(vm, address, bytes, sizeof bytes);
	*thread = (struct vm_thread){
		.address = address,
		.state = state_of(layout, hotspot_field(copy, layout->thread_state, 1)),
		.anchor = anchor_at(layout, copy, layout->thread_anchor),
		.stack_base = hotspot_field(copy, layout->thread_stack_base, 8),
		.stack_bytes = hotspot_field(copy, layout->thread_stack_size, 8),
		.object = resolve_oop_field(objects, hotspot_field(copy, layout->thread_object, 8)),
		.virtual_object =
			resolve_oop_field(objects, hotspot_field(copy, layout->thread_virtual, 8)),
		.pending_monitor = hotspot_field(copy, layout->thread_pending_monitor, 8),
		.waiting_monitor = hotspot_field(copy, layout->thread_waiting_monitor, 8),
	};
	if (thread->virtual_object == thread->object)
		thread->virtual_object = 0;
	return thread->stack_base && thread->state != VM_STATE_INVALID;
}

static bool has_same_anchor(const struct hotspot *vm, const struct vm_thread *thread)
{
	uint8_t bytes[ANCHOR_MAX_BYTES];
	struct frame_regs anchor = anchor_at(
		&vm->layout,
		hotspot_copy(vm, thread->address + vm->layout.thread_anchor, bytes, sizeof bytes),
		0);
	return memcmp(&anchor, &thread->anchor, sizeof anchor) == 0;
}

bool vm_thread_copy_stack(const struct objects *objects, const struct vm_thread *thread,
			  uint8_t *buffer, size_t buffer_bytes, struct snapshot *snapshot)
{
	uint64_t from = arch_anchor_stack_start(thread->anchor.sp),
		 bytes = thread->stack_base - from;
	*snapshot = (struct snapshot){.anchor = thread->anchor,
				      .is_truncated = bytes > buffer_bytes,
				      .stack_address = from,
				      .stack = buffer,
				      .stack_bytes = MIN(bytes, buffer_bytes)};
	return thread->anchor.sp &&
	       memory_read(objects->vm->memory, from, buffer, snapshot->stack_bytes) &&
	       has_same_anchor(objects->vm, thread);
}

uint64_t thread_object_java_id(struct objects *objects, uint64_t thread_object)
{
	return objects_number_field(objects, thread_object, objects->thread_class, "tid", 8);
}

static string_id read_name(struct objects *objects, uint64_t thread, const char *kernel_name)
{
	AUTO_BUFFER struct buffer name = {0};
	if (!objects_append_string(
		    objects,
		    objects_reference_field(objects, thread, objects->thread_class, "name"), &name))
		return 0;

	/*
	 * Under ZGC the reference may be stale, and another string may be at that address. Only the
	 * start of the kernel's name is compared, because a long name can be shortened in the
	 * middle.
	 */
	const char *text = buffer_text(&name);
	size_t compared_bytes = strnlen(kernel_name, NAME_COMPARED_BYTES);
	if (objects->zgc.kind != ZGC_NONE && strncmp(text, kernel_name, compared_bytes) != 0 &&
	    strcmp(text, "main") != 0)
		return 0;
	return strings_intern(&objects->vm->model->strings, STRING_THREAD_NAME, text, name.length);
}

static bool read_object(struct objects *objects, const struct vm_thread *thread,
			const char *kernel_name, struct thread_object *object)
{
	uint64_t class = objects->thread_class;
	*object = (struct thread_object){0};
	if (objects_number_field(objects, thread->object, class, "eetop", 8) != thread->address)
		return false;
	object->name = read_name(objects, thread->object, kernel_name);
	object->java_id = thread_object_java_id(objects, thread->object);
	object->park_blocker =
		objects_reference_field(objects, thread->object, class, "parkBlocker");

	/* From JDK 19, the fields that only platform threads need are in a Thread.FieldHolder. */
	uint64_t holder = objects_reference_field(objects, thread->object, class, "holder");
	uint64_t fields = holder ? holder : thread->object;
	class = holder ? objects_class(objects, holder) : class;
	object->status = (uint32_t)objects_number_field(objects, fields, class, "threadStatus", 4);
	object->priority = (uint8_t)objects_number_field(objects, fields, class, "priority", 4);
	object->is_daemon = objects_number_field(objects, fields, class, "daemon", 1);
	if (!(object->status & STATUS_ALIVE) || object->status & ~STATUS_BITS)
		*object = (struct thread_object){.name = object->name, .java_id = object->java_id};
	return true;
}

/* Its fields and its name are usually close together, so the cache saves most system calls. */
bool vm_thread_read_object(struct objects *objects, const struct vm_thread *thread,
			   const char *kernel_name, struct thread_object *object)
{
	struct memory *memory = objects->vm->memory;
	if (memory->cache)
		return read_object(objects, thread, kernel_name, object);
	memory_cache_begin(memory);
	bool is_read = read_object(objects, thread, kernel_name, object);
	memory_cache_end(memory);
	return is_read;
}

uint64_t object_monitor_read(const struct objects *objects, uint64_t monitor, uint64_t *owner)
{
	const struct hotspot *vm = objects->vm;
	*owner = monitor ? memory_word(vm->memory, monitor + vm->layout.monitor_owner) : 0;
	return monitor ? resolve_oop_field(
				 objects,
				 memory_word(vm->memory, monitor + vm->layout.monitor_object))
		       : 0;
}
