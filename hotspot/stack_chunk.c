#include "hotspot/stack_chunk.h"

#include <sys/param.h>

#include "hotspot/frames.h"

#define CHUNKS_MAX WALK_MAX_FRAMES

/*
 * From stackChunkOop.hpp. Once the GC has seen a chunk, its references are encoded as in the heap.
 */
#define FLAG_GC_MODE 0x08
#define FLAG_HAS_BITMAP 0x10

struct chunk {
	uint64_t sp, bottom, end; /* addresses */
	uint64_t flags;
	uint64_t parent;
};

struct stack_chunk_top stack_chunk_top_of(struct objects *objects, uint64_t continuation)
{
	uint64_t chunk = objects_follow_field(objects, continuation, "tail");
	return (struct stack_chunk_top){
		chunk,
		objects_number_field(objects, chunk, objects_class(objects, chunk), "sp", 4)};
}

static bool read_chunk(struct objects *objects, uint64_t object, struct chunk *chunk)
{
	const struct hotspot *vm = objects->vm;
	uint64_t class = objects_class(objects, object);
	if (!objects_has_field(objects, class, "sp"))
		return false;

	/*
	 * The stack words follow the fields. The layout helper is the instance size, with a flag in
	 * its lowest bit.
	 */
	uint64_t words =
		object +
		memory_number(vm->memory, class + vm->layout.class_layout_helper, 4) / 8 * 8;
	uint64_t size = objects_number_field(objects, object, class, "size", 4);
	uint64_t bottom =
		objects_has_field(objects, class, "bottom")
			? objects_number_field(objects, object, class, "bottom", 4)
			: size - objects_number_field(objects, object, class, "argsize", 4);
	*chunk = (struct chunk){
		.sp = words + 8 * objects_number_field(objects, object, class, "sp", 4),
		.bottom = words + 8 * bottom,
		.end = words + 8 * size,
		.flags = objects_number_field(objects, object, class, "flags", 1),
		.parent = objects_reference_field(objects, object, class, "parent"),
	};
	return bottom <= size;
}

/* In a StackChunk, a pointer into an interpreted frame is stored as a word offset from `base`. */
static bool read_relative(const struct walker *walker, uint64_t base, uint64_t slot_address,
			  uint64_t *address)
{
	bool found = snapshot_word(walker->snapshot, slot_address, address);
	*address = base + 8 * *address;
	return found;
}

static bool read_relative_slot(const struct walker *walker, enum arch_frame_slot slot,
			       uint64_t *address)
{
	uint64_t fp = walker->at.fp;
	return read_relative(walker, fp, arch_frame_slot(&walker->vm->arch, fp, slot), address);
}

/*
 * Each step_ function advances to the caller. `record` is the address of the frame record, in which
 * the frame's callee saved the frame pointer and return address. If the callee is interpreted,
 * there is a gap between that record and the frame.
 */
static enum step step_interpreted(struct walker *walker, const struct chunk *chunk,
				  uint64_t *record)
{
	uint64_t locals;
	walker->at.sp = *record;
	if (!read_relative(walker, *record, *record, &walker->at.fp) || walker->at.fp <= *record ||
	    walker->at.fp >= chunk->end)
		return STEP_FAILED;
	if (!read_relative_slot(walker, ARCH_SLOT_LOCALS, &locals))
		return frames_outside_copy(walker);
	enum step result = frames_push_interpreted(walker, 0);
	if (result != STEP_TAKEN)
		return result;
	if (locals + 8 >= chunk->bottom)
		return STEP_AT_BASE;
	*record = walker->at.fp;
	return read_relative_slot(walker, ARCH_SLOT_SENDER_SP, &walker->at.sp)
		       ? STEP_TAKEN
		       : frames_outside_copy(walker);
}

static enum step step_compiled(struct walker *walker, const struct chunk *chunk, uint64_t *record)
{
	struct code_location location;
	if (walker->at.sp <= *record || !frames_find_call(walker, &location))
		return STEP_FAILED;
	enum step result = frames_push_compiled(walker, &location);
	walker->at.sp += location.blob->frame_bytes;
	*record = walker->at.sp - arch_frame_record_bytes;
	bool is_last = walker->at.sp + arch_frame_record_bytes >= chunk->bottom;
	return result == STEP_TAKEN && is_last ? STEP_AT_BASE : result;
}

static enum step walk_copy(struct walker *walker, const struct chunk *chunk)
{
	enum step result = STEP_TAKEN;
	for (uint64_t record = chunk->sp - arch_frame_record_bytes; result == STEP_TAKEN;) {
		struct frame_regs saved;
		if (!arch_caller_by_fp(walker->snapshot, record, &saved))
			return frames_outside_copy(walker);
		walker->at.pc = saved.pc;
		walker->at.fp = saved.fp;
		result = range_has(walker->vm->interpreter, saved.pc)
				 ? step_interpreted(walker, chunk, &record)
				 : step_compiled(walker, chunk, &record);
	}
	return result;
}

static void decode_monitor(const struct objects *objects, const struct chunk *chunk,
			   struct frame_monitor *monitor)
{
	uint64_t flags = monitor->form == REFERENCE_IN_CODE ? 0 : chunk->flags;
	if (monitor->form == REFERENCE_NARROW ||
	    (flags & FLAG_HAS_BITMAP && objects->references.used))
		monitor->reference = objects_decode_narrow(objects, (uint32_t)monitor->reference);
	else if (flags & FLAG_GC_MODE)
		monitor->reference = objects_decode(objects, monitor->reference);
	else
		monitor->reference = objects_decode_locked(objects, monitor->reference);
	monitor->form = REFERENCE_ON_STACK;
}

static enum step walk_chunk(struct objects *objects, const struct chunk *chunk, uint8_t *buffer,
			    size_t buffer_bytes, struct walk *walk)
{
	uint64_t from = chunk->sp - arch_frame_record_bytes, bytes = chunk->end - from;
	struct snapshot copy = {.is_truncated = bytes > buffer_bytes,
				.stack_address = from,
				.stack = buffer,
				.stack_bytes = MIN(bytes, buffer_bytes)};
	if (!memory_read(objects->vm->memory, from, buffer, copy.stack_bytes))
		return STEP_FAILED;
	size_t first_monitor = walk->monitor_count;
	struct walker walker = {objects->vm, &copy, walk, {.sp = chunk->sp}};
	enum step result = walk_copy(&walker, chunk);
	explicit_bzero(buffer, copy.stack_bytes);
	for (size_t i = first_monitor; i < walk->monitor_count; i++)
		decode_monitor(objects, chunk, &walk->monitors[i]);
	return result;
}

void stack_chunk_walk(struct objects *objects, uint64_t chunk, uint8_t *buffer, size_t buffer_bytes,
		      struct walk *walk)
{
	enum step result = STEP_AT_BASE;
	walk->wants_monitors = true;
	for (int i = 0; chunk && result == STEP_AT_BASE; i++) {
		struct chunk fields = {0};
		if (i == CHUNKS_MAX || !read_chunk(objects, chunk, &fields))
			result = STEP_FAILED;
		else if (fields.sp < fields.bottom)
			result = walk_chunk(objects, &fields, buffer, buffer_bytes, walk);
		chunk = fields.parent;
	}

	walk->end = result == STEP_TRUNCATED ? WALK_TRUNCATED : WALK_BROKEN;
	if (result == STEP_AT_BASE && walk->count &&
	    frames_is_method(objects->vm->model, walk->frames[walk->count - 1],
			     "jdk.internal.vm.Continuation", "enter"))
		walk->end = WALK_COMPLETE;
}
