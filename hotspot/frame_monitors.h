/* The objects that a frame has locked. */
#ifndef JDIAG_HOTSPOT_FRAME_MONITORS_H
#define JDIAG_HOTSPOT_FRAME_MONITORS_H

#include "hotspot/code_cache.h"
#include "hotspot/objects.h"
#include "hotspot/walk.h"

/* These two note them for the frame that is about to be pushed. */
void held_by_interpreter(const struct hotspot *vm, const struct snapshot *snapshot,
			 struct position frame, struct walk *walk);

void held_by_scope(const struct hotspot *vm, const struct snapshot *snapshot, struct position frame,
		   const struct blob *blob, const struct scope *scope, struct walk *walk);

/* The address of one that was noted on a thread's stack. */
uint64_t held_object(const struct objects *objects, const struct held_monitor *monitor);

#endif
