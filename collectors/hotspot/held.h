/* The objects that a frame has locked. */
#ifndef JDIAG_COLLECTORS_HOTSPOT_HELD_H
#define JDIAG_COLLECTORS_HOTSPOT_HELD_H

#include "collectors/hotspot/code.h"
#include "collectors/hotspot/objects.h"
#include "collectors/hotspot/walk.h"

/* These two note them for the frame that is about to be pushed. */
void held_by_interpreter(const struct hotspot *vm, const struct snapshot *snapshot,
			 struct position frame, struct walk *walk);

void held_by_scope(const struct hotspot *vm, const struct snapshot *snapshot, struct position frame,
		   const struct blob *blob, const struct scope *scope, struct walk *walk);

/* The address of one that was noted on a thread's stack. */
uint64_t held_object(const struct objects *objects, const struct held_monitor *monitor);

#endif
