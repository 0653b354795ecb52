/* Finds the objects that a Java frame has locked with `synchronized`. */
#ifndef JDIAG_HOTSPOT_FRAME_MONITORS_H
#define JDIAG_HOTSPOT_FRAME_MONITORS_H

#include "hotspot/code_cache.h"
#include "hotspot/objects.h"
#include "hotspot/walk_result.h"

/* These two add a frame's monitors to `walk`. Call them just before pushing that frame. */
void frame_monitors_add_interpreted(const struct hotspot *vm, const struct snapshot *snapshot,
				    struct frame_regs frame, struct walk *walk);

void frame_monitors_add_compiled(const struct hotspot *vm, const struct snapshot *snapshot,
				 struct frame_regs frame, const struct blob *blob,
				 const struct scope *scope, struct walk *walk);

/* The address of the locked object, for a monitor that was found on a thread's stack. */
uint64_t frame_monitor_object(const struct objects *objects, const struct frame_monitor *monitor);

#endif
