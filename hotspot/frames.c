#include "hotspot/frames.h"

#include "hotspot/frame_monitors.h"
#include "hotspot/metadata.h"

/* A frame that is marked for deoptimization returns to a handler. A slot has its original pc. */
static bool find_deoptimized_call(const struct walker *walker, struct code_location *location)
{
	uint64_t blob = location->blob->address, pc;
	return walker->at.pc >= location->blob->stubs &&
	       snapshot_word(walker->snapshot, walker->at.sp + location->blob->original_pc_offset,
			     &pc) &&
	       code_cache_lookup(walker->vm, pc, true, location) &&
	       location->blob->address == blob && location->is_exact;
}

bool frames_find_call(const struct walker *walker, struct code_location *location)
{
	return code_cache_lookup(walker->vm, walker->at.pc, true, location) &&
	       (location->blob->kind != BLOB_COMPILED || location->is_exact ||
		find_deoptimized_call(walker, location));
}

enum step frames_push_interpreted(struct walker *walker, uint64_t bcp)
{
	struct hotspot *vm = walker->vm;
	uint64_t fp = walker->at.fp, address, saved_bcp;
	if (!frames_read_slot(walker, fp, ARCH_SLOT_METHOD, &address) ||
	    !frames_read_slot(walker, fp, ARCH_SLOT_BCP, &saved_bcp))
		return frames_outside_copy(walker);

	const struct java_method *method = metadata_method(vm, address);
	if (!method)
		return STEP_FAILED;
	if (!range_has(method->bytecodes, bcp))
		bcp = saved_bcp;

	/*
	 * During a full GC, JDK 8 stores a bci in the slot. The slot is also 0 while a frame is
	 * being built, but then the thread is in Java code and has no anchor.
	 */
	if (bcp <= UINT16_MAX && walker->snapshot->anchor.sp &&
	    release_has(vm->layout.major, FEATURE_BCI_IN_COLLECTION))
		bcp += method->bytecodes.begin;
	if (method->frame.line != LINE_NATIVE_METHOD && !range_has(method->bytecodes, bcp))
		return STEP_FAILED;
	frame_id frame = metadata_frame(vm, method, (uint16_t)(bcp - method->bytecodes.begin));
	if (walker->walk->wants_monitors)
		frame_monitors_add_interpreted(vm, walker->snapshot, walker->at, walker->walk);
	return walk_push(walker->walk, frame) ? STEP_TAKEN : STEP_TRUNCATED;
}

enum step frames_push_compiled(struct walker *walker, const struct code_location *location)
{
	struct walk *walk = walker->walk;
	for (uint32_t i = 0; i < location->scope_count; i++) {
		if (walk->wants_monitors && location->is_exact)
			frame_monitors_add_compiled(walker->vm, walker->snapshot, walker->at,
						    location->blob, &location->scopes[i], walk);
		if (!walk_push(walk, location->scopes[i].frame))
			return STEP_TRUNCATED;
	}
	return location->blob->frame_bytes < arch_frame_record_bytes ? STEP_FAILED : STEP_TAKEN;
}

bool frames_is_method(const struct model *model, frame_id id, const char *class, const char *name)
{
	const struct frame *frame = model_frame(model, id);
	return strcmp(model_text(model, frame->name), name) == 0 &&
	       strcmp(model_text(model, frame->class_name), class) == 0;
}
