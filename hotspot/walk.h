/*
 * The Java stack walker. It works on a snapshot of a thread's stack. A walk is accepted only if
 * every frame is valid and it ends at the thread's first call into Java. If the top frame has
 * several possible callers, the walker keeps the first for which this holds.
 */
#ifndef JDIAG_HOTSPOT_WALK_H
#define JDIAG_HOTSPOT_WALK_H

#include "arch/snapshot.h"
#include "hotspot/hotspot.h"
#include "hotspot/walk_result.h"

/*
 * Appends the snapshot's frames to `walk`. If the top of the stack is native code, `native_caller`
 * is the frame at which native unwinding reached generated code; otherwise it is NULL.
 */
void walk_stack(struct hotspot *vm, const struct snapshot *snapshot,
		const struct frame_regs *native_caller, struct walk *walk);

#endif
