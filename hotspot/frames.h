/*
 * Decodes one physical frame into its Java frames, including inlined ones, and their monitors. It
 * is used for thread stacks (walk.h) and for StackChunks (stack_chunk.h), which differ in how they
 * find the next frame.
 */
#ifndef JDIAG_HOTSPOT_FRAMES_H
#define JDIAG_HOTSPOT_FRAMES_H

#include "hotspot/code_cache.h"
#include "hotspot/walk_result.h"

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

/* The result of a step that needs a word outside the stack copy. */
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

/* Looks up the walker's pc, which is a return address. In an nmethod it must have a PcDesc. */
bool frames_find_call(const struct walker *walker, struct code_location *location);

/*
 * These append the current frame's Java frames to the walk, and do not advance the walker. `bcp` is
 * the interpreter's register, which can be newer than the frame's slot; or 0.
 */
enum step frames_push_interpreted(struct walker *walker, uint64_t bcp);
enum step frames_push_compiled(struct walker *walker, const struct code_location *location);

bool frames_is_method(const struct model *model, frame_id id, const char *class, const char *name);

#endif
