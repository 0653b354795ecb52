#include "hotspot/frame_monitors.h"

/* An interpreter's BasicObjectLock. */
#define LOCK_BYTES 16
#define LOCK_OBJECT 8

/* From debugInfo.cpp and location.hpp. */
#define VALUE_LOCATION 0
#define VALUE_CONSTANT_OOP 2
#define LOCATION_TYPE_MASK 0xf
#define LOCATION_IN_REGISTER 0x10
#define LOCATION_OFFSET_SHIFT 5
#define STACK_SLOT_BYTES 4

#define MONITOR_LIST_MAX_BYTES 256

static void add(struct walk *walk, struct frame_monitor monitor)
{
	monitor.depth = (uint32_t)walk->count;
	if (monitor.reference && walk->monitor_count < WALK_MAX_MONITORS)
		walk->monitors[walk->monitor_count++] = monitor;
}

void frame_monitors_add_interpreted(const struct hotspot *vm, const struct snapshot *snapshot,
				    struct frame_regs frame, struct walk *walk)
{
	/*
	 * The slot above the BasicObjectLocks points to the lowest of them. From JDK 22 it holds a
	 * negative offset from the frame pointer, in words.
	 */
	uint64_t end = arch_frame_slot(&vm->arch, frame.fp, ARCH_SLOT_MONITOR_TOP), at;
	snapshot_word(snapshot, end, &at);
	if ((int64_t)at < 0)
		at = frame.fp + 8 * at;
	if (at < frame.sp || end - at > (uint64_t)WALK_MAX_MONITORS * LOCK_BYTES)
		return;
	for (struct frame_monitor monitor = {0}; at < end; at += LOCK_BYTES)
		if (snapshot_word(snapshot, at + LOCK_OBJECT, &monitor.reference))
			add(walk, monitor);
}

static struct frame_monitor at_location(const struct hotspot *vm, const struct snapshot *snapshot,
					struct frame_regs frame, uint32_t location)
{
	struct frame_monitor monitor = {0};
	uint64_t offset = location >> LOCATION_OFFSET_SHIFT;
	if (!(location & LOCATION_IN_REGISTER))
		snapshot_word(snapshot, frame.sp + offset * STACK_SLOT_BYTES, &monitor.reference);
	else if (offset == arch_register_numbers.vmreg_fp)
		monitor.reference = frame.fp; /* the only register that a call preserves */
	if ((location & LOCATION_TYPE_MASK) == vm->layout.narrow_oop_location) {
		monitor.reference = (uint32_t)monitor.reference;
		monitor.form = REFERENCE_NARROW;
	}
	return monitor;
}

/*
 * The list is a count, and then a MonitorValue for each monitor: the location of its BasicLock, its
 * object, and whether the compiler has eliminated the lock.
 */
void frame_monitors_add_compiled(const struct hotspot *vm, const struct snapshot *snapshot,
				 struct frame_regs frame, const struct blob *blob,
				 const struct scope *scope, struct walk *walk)
{
	if (!scope->monitors)
		return;
	uint8_t bytes[MONITOR_LIST_MAX_BYTES];
	struct cursor list = hotspot_copy(vm, blob->scopes + scope->monitors, bytes, sizeof bytes);
	for (uint32_t left = hotspot_read_uint(vm, &list); left && !list.failed; left--) {
		hotspot_read_uint(vm, &list);
		uint32_t kind = hotspot_read_uint(vm, &list), value = hotspot_read_uint(vm, &list);
		bool eliminated = cursor_le(&list, 1);

		/*
		 * Any other kind is a scalar-replaced object. Its length is not known, so the rest
		 * of the list cannot be read.
		 */
		if (kind != VALUE_LOCATION && kind != VALUE_CONSTANT_OOP)
			return;
		struct frame_monitor monitor = {.form = REFERENCE_IN_CODE};
		if (kind == VALUE_LOCATION)
			monitor = at_location(vm, snapshot, frame, value);
		else if (value)
			monitor.reference =
				memory_word(vm->memory, blob->oops + 8 * ((uint64_t)value - 1));
		if (!eliminated && !list.failed)
			add(walk, monitor);
	}
}

uint64_t frame_monitor_object(const struct objects *objects, const struct frame_monitor *monitor)
{
	return monitor->form == REFERENCE_NARROW
		       ? objects_decode_narrow(objects, monitor->reference)
		       : objects_decode_locked(objects, monitor->reference);
}
