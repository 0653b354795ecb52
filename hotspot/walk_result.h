/* The result of a stack walk: the frames, and the monitors that they hold. */
#ifndef JDIAG_HOTSPOT_WALK_RESULT_H
#define JDIAG_HOTSPOT_WALK_RESULT_H

#include "arch/regs.h"
#include "core/model/model.h"

#define WALK_MAX_FRAMES 2048
#define WALK_MAX_MONITORS 64

enum walk_end {
	WALK_BROKEN, /* `frames` has only the code at the top of the stack, which is certain */
	WALK_COMPLETE,
	WALK_TRUNCATED,
};

/* A reference to an object that a frame has locked. frame_monitor_object decodes it. */
struct frame_monitor {
	uint64_t reference;
	uint32_t depth; /* the index of the frame */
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

	/* If a virtual thread is mounted, the first `mounted_count` frames belong to it. */
	size_t mounted_count;
	bool mounted_truncated; /* it has older frames in the heap */

	size_t monitor_count;
	struct frame_monitor monitors[WALK_MAX_MONITORS];
};

static inline bool walk_push(struct walk *walk, frame_id frame)
{
	if (walk->count == WALK_MAX_FRAMES)
		return false;
	walk->frames[walk->count++] = frame;
	return true;
}

#endif
