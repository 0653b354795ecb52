#include "hotspot/walk.h"

#include "hotspot/call_sites.h"
#include "hotspot/frames.h"
#include "hotspot/metadata.h"

/* Compiled code may push some or all registers around a call that is not a safepoint. */
#define PUSHED_MAX_BYTES 2560

/*
 * A wrong guess can also run past the end of the copy. So a walk counts as truncated only after
 * this many valid frames.
 */
#define TRUNCATED_MIN_FRAMES 16

/* The size of Continuation.enterSpecial's frame, plus the arguments of the oldest mounted frame. */
#define CONTINUATION_ENTRY_MAX_BYTES 2304

/* The state of a walk, to return to if a guess about the top frame was wrong. */
struct restore_point {
	size_t count;
	size_t monitor_count;
};

static struct restore_point restore_point_of(const struct walk *walk)
{
	return (struct restore_point){walk->count, walk->monitor_count};
}

static void restore_to(struct walk *walk, struct restore_point restore)
{
	walk->count = restore.count;
	walk->monitor_count = restore.monitor_count;
	walk->mounted_count = 0;
	walk->mounted_truncated = false;
}

static enum step move_to(struct walker *walker, struct frame_regs caller)
{
	if (caller.sp <= walker->at.sp || caller.sp % 8)
		return STEP_FAILED;
	walker->at = caller;
	return STEP_TAKEN;
}

static enum step step_interpreted(struct walker *walker, uint64_t bcp)
{
	uint64_t fp = walker->at.fp;
	struct frame_regs caller;
	if (fp % 8 || fp <= walker->at.sp)
		return STEP_FAILED;
	if (!arch_caller_by_fp(walker->snapshot, fp, &caller) ||
	    !frames_read_slot(walker, fp, ARCH_SLOT_SENDER_SP, &caller.sp))
		return frames_outside_copy(walker);
	enum step result = caller.sp > fp ? frames_push_interpreted(walker, bcp) : STEP_FAILED;
	return result == STEP_TAKEN ? move_to(walker, caller) : result;
}

static enum step step_compiled(struct walker *walker, const struct code_location *location)
{
	struct frame_regs caller;
	enum step result = frames_push_compiled(walker, location);
	if (result != STEP_TAKEN)
		return result;
	if (!arch_caller_by_frame_size(walker->snapshot, walker->at.sp, location->blob->frame_bytes,
				       &caller))
		return frames_outside_copy(walker);
	return move_to(walker, caller);
}

/* Native code called Java here, and saved a JavaFrameAnchor that leads to the older Java frames. */
static enum step step_to_anchor(struct walker *walker, uint64_t anchor_address)
{
	const struct layout *layout = &walker->vm->layout;
	struct frame_regs anchor, native;
	if (anchor_address <= walker->at.sp)
		return STEP_FAILED;
	if (!snapshot_word(walker->snapshot, anchor_address + layout->anchor_sp, &anchor.sp) ||
	    !snapshot_word(walker->snapshot, anchor_address + layout->anchor_pc, &anchor.pc) ||
	    !snapshot_word(walker->snapshot, anchor_address + layout->anchor_fp, &anchor.fp))
		return frames_outside_copy(walker);
	if (!anchor.sp)
		return STEP_AT_BASE;
	if (!arch_complete_anchor(walker->snapshot, &anchor))
		return frames_outside_copy(walker);

	struct walk *walk = walker->walk;
	if (walk->add_native && arch_caller_by_fp(walker->snapshot, walker->at.fp, &native))
		walk->add_native(walk->context, walk, native);
	return move_to(walker, anchor);
}

static enum step step_entry_frame(struct walker *walker)
{
	uint64_t wrapper;
	if (walker->at.fp <= walker->at.sp)
		return STEP_FAILED;
	if (!frames_read_slot(walker, walker->at.fp, ARCH_SLOT_CALL_WRAPPER, &wrapper))
		return frames_outside_copy(walker);
	return wrapper > walker->at.fp
		       ? step_to_anchor(walker, wrapper + walker->vm->layout.call_wrapper_anchor)
		       : STEP_FAILED;
}

/* A mounted virtual thread's caller is Continuation.enterSpecial, which has a frame pointer. */
static enum step step_out_of_virtual_thread(struct walker *walker, bool has_more_in_heap)
{
	struct walk *walk = walker->walk;
	struct frame_regs caller;
	if (!walk->mounted_count) {
		walk->mounted_count = walk->count;
		walk->mounted_truncated = has_more_in_heap;
	}
	if (!arch_caller_by_fp(walker->snapshot, walker->at.fp, &caller))
		return frames_outside_copy(walker);
	return move_to(walker, caller);
}

static bool returns_to_continuation_run(const struct walker *walker, uint64_t fp)
{
	struct hotspot *vm = walker->vm;
	struct frame_regs caller;
	if (fp < walker->at.sp || !arch_caller_by_fp(walker->snapshot, fp, &caller))
		return false;
	frame_id frame = 0;
	uint64_t address;
	struct code_location location;
	if (!range_has(vm->interpreter, caller.pc)) {
		if (code_cache_lookup(vm, caller.pc, true, &location) && location.is_exact)
			frame = location.scopes[0].frame;
	} else if (frames_read_slot(walker, caller.fp, ARCH_SLOT_METHOD, &address)) {
		const struct java_method *method = metadata_method(vm, address);
		frame = method ? metadata_frame(vm, method, BCI_ENTRY) : 0;
	}
	return frame && frames_is_method(vm->model, frame, "jdk.internal.vm.Continuation", "run");
}

/*
 * JDK 28 does not update the frame pointer that the oldest mounted frame has saved, so the frame of
 * enterSpecial may have to be searched for.
 */
static enum step step_past_return_barrier(struct walker *walker)
{
	for (uint64_t above = 0; above <= CONTINUATION_ENTRY_MAX_BYTES &&
				 !returns_to_continuation_run(walker, walker->at.fp);
	     above += 8)
		if (returns_to_continuation_run(walker, walker->at.sp + above))
			walker->at.fp = walker->at.sp + above;
	return step_out_of_virtual_thread(walker, true);
}

static bool is_continuation_entry(const struct hotspot *vm, const struct blob *blob)
{
	return blob->kind == BLOB_NATIVE_WRAPPER &&
	       frames_is_method(vm->model, blob->method, "jdk.internal.vm.Continuation",
				"enterSpecial");
}

/*
 * For a stripped libjvm. The return barrier is the only continuation stub whose return address does
 * not follow a call.
 */
static bool looks_like_return_barrier(const struct hotspot *vm, const struct blob *blob,
				      uint64_t pc)
{
	char name[64];
	return !vm->return_barrier && blob->kind == BLOB_STUB &&
	       hotspot_read_constant(vm, blob->name, name, sizeof name) &&
	       strstr(name, "continuation") && !arch_follows_call(&vm->arch, pc);
}

static enum step step(struct walker *walker)
{
	struct hotspot *vm = walker->vm;
	uint64_t pc = walker->at.pc;
	if (pc == vm->call_stub_return)
		return step_entry_frame(walker);
	if (range_has(vm->interpreter, pc))
		return step_interpreted(walker, 0);
	if (pc && pc == vm->return_barrier)
		return step_past_return_barrier(walker);

	struct code_location location;
	if (!frames_find_call(walker, &location))
		return STEP_FAILED;
	if (location.blob->kind == BLOB_UPCALL)
		return step_to_anchor(walker, walker->at.sp + location.blob->upcall_anchor_offset);
	if (is_continuation_entry(vm, location.blob))
		return step_out_of_virtual_thread(walker, false);
	if (looks_like_return_barrier(vm, location.blob, pc))
		return step_past_return_barrier(walker);

	/* A deoptimized frame's pc is a handler's, and stands for many calls. */
	if (location.blob->kind != BLOB_COMPILED || pc < location.blob->stubs)
		call_sites_add(vm, pc, &location);
	return step_compiled(walker, &location);
}

/* Passes as many compiled frames as the cache knows. `step` deals with whatever stops it. */
static void skip_known_calls(struct walker *walker)
{
	struct walk *walk = walker->walk;
	struct frame_regs caller;
	for (const struct call_site *site;
	     (site = call_sites_find(walker->vm, walker->at.pc)) &&
	     walk->count <= WALK_MAX_FRAMES - CALL_SITE_MAX_FRAMES &&
	     arch_caller_by_frame_size(walker->snapshot, walker->at.sp,
				       site->frame_words * sizeof(uint64_t), &caller) &&
	     move_to(walker, caller) == STEP_TAKEN;) {
		memcpy(walk->frames + walk->count, site->frames, sizeof site->frames);
		walk->count += site->frame_count;
	}
}

/* Walks to the base of the stack. On failure, resets the walk to `restore`. */
static bool walk_to_base(struct walker *walker, enum step result, struct restore_point restore)
{
	struct walk *walk = walker->walk;
	while (result == STEP_TAKEN) {
		if (!walk->wants_monitors)
			skip_known_calls(walker);
		result = step(walker);
	}
	if (result == STEP_AT_BASE)
		walk->end = WALK_COMPLETE;
	else if (result == STEP_TRUNCATED && walk->count >= restore.count + TRUNCATED_MIN_FRAMES)
		walk->end = WALK_TRUNCATED;
	else
		restore_to(walk, restore);
	return walk->end != WALK_BROKEN;
}

static bool walk_from(struct walker *walker, struct frame_regs frame)
{
	walker->at = frame;
	return walk_to_base(walker, STEP_TAKEN, restore_point_of(walker->walk));
}

/* For compiled code between safepoints, which may have pushed words: tries each amount. */
static bool walk_from_between_safepoints(struct walker *walker, struct frame_regs frame,
					 bool is_return_address)
{
	struct restore_point restore = restore_point_of(walker->walk);
	struct code_location location;
	for (uint64_t pushed = 0; pushed <= PUSHED_MAX_BYTES; pushed += 8) {
		if (!code_cache_lookup(walker->vm, frame.pc, is_return_address, &location))
			return false;
		walker->at = frame;
		walker->at.sp += pushed;
		if (walk_to_base(walker, step_compiled(walker, &location), restore))
			return true;
	}
	return false;
}

/* Starts at the caller of a stub or a native function. Such a call may have no PcDesc. */
static bool walk_from_leaf_caller(struct walker *walker, struct frame_regs caller)
{
	struct hotspot *vm = walker->vm;
	struct code_location location;
	if (walk_from(walker, caller))
		return true;
	return !range_has(vm->interpreter, caller.pc) &&
	       code_cache_lookup(vm, caller.pc, true, &location) &&
	       location.blob->kind == BLOB_COMPILED && !location.is_exact &&
	       arch_follows_call(&vm->arch, caller.pc) &&
	       walk_from_between_safepoints(walker, caller, true);
}

static bool walk_from_any(struct walker *walker, const struct caller_candidates *callers,
			  bool (*from)(struct walker *, struct frame_regs))
{
	for (size_t i = 0; i < callers->count; i++)
		if (callers->frames[i].sp >= walker->snapshot->top.sp &&
		    from(walker, callers->frames[i]))
			return true;
	return false;
}

static bool walk_from_anchor(struct walker *walker)
{
	struct frame_regs anchor = walker->snapshot->anchor;
	return anchor.sp && arch_complete_anchor(walker->snapshot, &anchor) &&
	       walk_from(walker, anchor);
}

static void push_stub(struct walker *walker, const char *name)
{
	struct model *model = walker->vm->model;
	struct frame frame = {.kind = FRAME_STUB, .name = model_intern(model, STRING_SYMBOL, name)};
	walk_push(walker->walk, model_intern_frame(model, &frame));
}

static void walk_from_interpreter(struct walker *walker)
{
	struct hotspot *vm = walker->vm;
	struct caller_candidates callers = {0};
	const struct snapshot *snapshot = walker->snapshot;
	const struct arch_method_entry *entry = hotspot_method_entry_at(vm, snapshot->top.pc);
	if (arch_interpreter_has_frame(&vm->arch, snapshot, entry, &callers)) {
		struct restore_point restore = restore_point_of(walker->walk);
		if (walk_to_base(walker, step_interpreted(walker, arch_interpreter_bcp(snapshot)),
				 restore) ||
		    walk_from_anchor(walker))
			return;
	}
	push_stub(walker, "Interpreter");
	walk_from_any(walker, &callers, walk_from);
}

static void walk_from_method(struct walker *walker, const struct code_location *location)
{
	struct walk *walk = walker->walk;
	const struct snapshot *snapshot = walker->snapshot;
	struct restore_point restore = restore_point_of(walk);
	frame_id method = location->blob->method;
	struct caller_candidates callers = {0};
	const struct blob *blob = location->blob;
	const struct arch_nmethod nmethod = {blob->entry, blob->stubs, blob->frame_bytes};
	bool has_frame = arch_compiled_has_frame(&walker->vm->arch, snapshot, &nmethod, &callers);
	if (has_frame && walk_to_base(walker, step_compiled(walker, location), restore))
		return;

	walk_push(walk, method);
	if (walk_from_any(walker, &callers, walk_from))
		return;
	restore_to(walk, restore);
	if (!walk_from_anchor(walker) &&
	    !walk_from_between_safepoints(walker, snapshot->top, false))
		walk_push(walk, method);
}

/* In an nmethod entry barrier the method's frame is complete, but the pc has no PcDesc. */
static bool walk_from_entry_barrier(struct walker *walker, const struct snapshot *top)
{
	struct restore_point restore = restore_point_of(walker->walk);
	struct frame_regs method, caller;
	struct code_location location;
	if (!arch_entry_barrier_caller(top, &method) ||
	    !code_cache_lookup(walker->vm, method.pc, false, &location) || !location.blob->method ||
	    !arch_caller_by_frame_size(top, method.sp, location.blob->frame_bytes, &caller))
		return false;
	walk_push(walker->walk, location.blob->method);
	walker->at = caller;
	return walk_to_base(walker, STEP_TAKEN, restore);
}

static enum arch_stub_kind stub_kind(const struct hotspot *vm, const struct blob *blob)
{
	char name[32];
	hotspot_read_constant(vm, blob->name, name, sizeof name);
	if (strstr(name, "adapter"))
		return ARCH_STUB_ADAPTER;
	return strstr(name, "vtable") || strstr(name, "InlineCache") ? ARCH_STUB_DISPATCH
								     : ARCH_STUB_OTHER;
}

/*
 * `top` is the snapshot with the stub's frame as its top, even if the stub has called native code.
 */
static void walk_from_stub(struct walker *walker, const struct snapshot *top,
			   const struct code_location *location)
{
	struct hotspot *vm = walker->vm;
	struct frame_regs at = top->top;
	struct caller_candidates callers = {0};
	arch_stub_callers(&vm->arch, top, stub_kind(vm, location->blob),
			  location->blob->frame_bytes, &callers);
	walk_push(walker->walk, code_cache_stub_frame(vm, location->blob, at.pc));

	if (arch_is_near_call_stub(at.pc, vm->call_stub_return) &&
	    walk_from(walker, (struct frame_regs){vm->call_stub_return, at.sp, at.fp}))
		return;
	if (!walk_from_anchor(walker) && !walk_from_entry_barrier(walker, top))
		walk_from_any(walker, &callers, walk_from_leaf_caller);
}

static void walk_from_native(struct walker *walker, const struct frame_regs *caller)
{
	struct code_location location;
	if (walk_from_anchor(walker) || !caller || walk_from_leaf_caller(walker, *caller) ||
	    !code_cache_lookup(walker->vm, caller->pc, true, &location))
		return;

	/* A stub called the native code: a GC barrier, or the unwinding of an exception. */
	struct snapshot in_stub = snapshot_from_frame(walker->snapshot, *caller);
	if (location.blob->kind == BLOB_STUB)
		walk_from_stub(walker, &in_stub, &location);
}

void walk_stack(struct hotspot *vm, const struct snapshot *snapshot,
		const struct frame_regs *native_caller, struct walk *walk)
{
	struct walker walker = {vm, snapshot, walk, snapshot->top};
	struct code_location location;
	walk->end = WALK_BROKEN;
	restore_to(walk, (struct restore_point){walk->count, 0});
	if (range_has(vm->interpreter, snapshot->top.pc))
		walk_from_interpreter(&walker);
	else if (!code_cache_lookup(vm, snapshot->top.pc, false, &location))
		walk_from_native(&walker, native_caller);
	else if (location.blob->method)
		walk_from_method(&walker, &location);
	else
		walk_from_stub(&walker, snapshot, &location);
}
