/* The Java frames that one frame of a stack stands for, and the monitors that they hold. */
#ifndef JDIAG_HOTSPOT_FRAMES_H
#define JDIAG_HOTSPOT_FRAMES_H

#include "hotspot/code_cache.h"
#include "hotspot/walk.h"

enum step {
	STEP_FAILED,
	STEP_TAKEN,
	STEP_AT_BASE,
	STEP_TRUNCATED
};

struct walker {
	struct hotspot *vm;
	const struct snapshot *snapshot;
	struct walk *walk;
	struct frame_regs at;
};

/* What it means that a word is not in the copy. */
static inline enum step frames_outside_copy(const struct walker *walker)
{
	return walker->snapshot->is_truncated ? STEP_TRUNCATED : STEP_FAILED;
}

/* Reads a slot of the frame that has this frame pointer. Fails if the slot is outside the copy. */
static inline bool frames_read_slot(const struct walker *walker, uint64_t fp,
				    enum arch_frame_slot slot, uint64_t *word)
{
	return snapshot_word(walker->snapshot, arch_frame_slot(&walker->vm->arch, fp, slot), word);
}

/* For a return address. In a compiled method it has to be one that the compiler recorded. */
bool frames_find_call(const struct walker *walker, struct code_location *location);

/* Neither moves the walker. `bcp` is a register that may be newer than the frame's own slot. */
enum step frames_push_interpreted(struct walker *walker, uint64_t bcp);
enum step frames_push_compiled(struct walker *walker, const struct code_location *location);

bool frames_is_method(const struct model *model, frame_id id, const char *class, const char *name);

#endif
