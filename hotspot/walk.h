/*
 * The Java frames of a stack copy. A walk counts only if every step is sound and it ends at the
 * thread's first call into Java; where the top frame leaves room for doubt, that decides.
 */
#ifndef JDIAG_HOTSPOT_WALK_H
#define JDIAG_HOTSPOT_WALK_H

#include "arch/snapshot.h"
#include "hotspot/hotspot.h"

#define WALK_MAX_FRAMES 2048
#define WALK_MAX_MONITORS 64

enum walk_end {
	WALK_BROKEN, /* `frames` has what is certain: the code at the top */
	WALK_COMPLETE,
	WALK_TRUNCATED,
};

/* A slot that holds a locked object. */
struct frame_monitor {
	uint64_t reference;
	uint32_t depth; /* in `frames` */
	enum {
		REFERENCE_ON_STACK,
		REFERENCE_NARROW,
		REFERENCE_IN_CODE
	} form;
};

struct walk {
	/* Set by the caller. `add_native` appends the native frames that start at `from`. */
	bool wants_monitors;
	void (*add_native)(void *context, struct walk *walk, struct frame_regs from);
	void *context;

	enum walk_end end;
	size_t count;
	frame_id frames[WALK_MAX_FRAMES]; /* leaf first */

	/*
	 * If a virtual thread is mounted: how many of the frames are its own, and if some are
	 * missing.
	 */
	size_t mounted_count;
	bool mounted_truncated;

	size_t monitor_count;
	struct frame_monitor monitors[WALK_MAX_MONITORS];
};

/*
 * Appends to the frames that `walk` has. `native_caller` is where the unwinding of native frames
 * at the top came to generated code, or NULL.
 */
void walk_stack(struct hotspot *vm, const struct snapshot *snapshot,
		const struct frame_regs *native_caller, struct walk *walk);

static inline bool walk_push(struct walk *walk, frame_id frame)
{
	if (walk->count == WALK_MAX_FRAMES)
		return false;
	walk->frames[walk->count++] = frame;
	return true;
}

#endif
