/* How HotSpot lays out frames on x86-64, and where the caller is while a frame is half built. */
#ifndef JDIAG_HOTSPOT_X86_64_H
#define JDIAG_HOTSPOT_X86_64_H

#include "arch/snapshot.h"
#include "hotspot/code_cache.h"

/* From a frame pointer (frame_x86.hpp). */
#define FRAME_RETURN_ADDRESS 8
#define FRAME_CALLER_SP 16
#define INTERPRETER_CALLER_SP (-8)
#define INTERPRETER_METHOD (-24)
#define INTERPRETER_LOCALS (-56) /* from JDK 9 */
#define ENTRY_FRAME_CALL_WRAPPER (-48)

#define FRAME_POINTER_VM_REGISTER 10 /* rbp, as a compiler's record numbers it */
#define CALLERS_MAX 24

/* Where the caller may be, likeliest first. Only a walk to the base of the stack can tell. */
struct callers {
	size_t count;
	struct frame_regs positions[CALLERS_MAX];
};

void x86_64_init(struct hotspot *vm);

/* JDK 9 added a slot above these two. */
int64_t x86_64_interpreter_bcp(const struct hotspot *vm);
int64_t x86_64_interpreter_monitors(const struct hotspot *vm);

/* The caller of a whole frame of a fixed size, or of one that has a frame pointer. */
bool x86_64_caller_by_size(const struct snapshot *snapshot, uint64_t sp, uint64_t frame_bytes,
			   struct frame_regs *caller);
bool x86_64_caller_by_link(const struct snapshot *snapshot, uint64_t fp, struct frame_regs *caller);

/* Where the last check that runs before the call that ends at this address jumps to; or 0. */
uint64_t x86_64_last_guard(const struct hotspot *vm, struct range code, uint64_t pc);

/* Whether a call instruction ends at this address. */
bool x86_64_follows_call(const struct hotspot *vm, uint64_t pc);

/*
 * These are for the snapshot's top. The first two return false, with the callers filled in, if its
 * frame is not whole.
 */
bool x86_64_interpreter_has_frame(const struct hotspot *vm, const struct snapshot *snapshot,
				  struct callers *callers);
bool x86_64_compiled_has_frame(const struct hotspot *vm, const struct snapshot *snapshot,
			       const struct blob *blob, struct callers *callers);
void x86_64_stub_callers(const struct hotspot *vm, const struct snapshot *snapshot,
			 const struct blob *blob, struct callers *callers);

/* A method's entry barrier (JDK 20+) pushes -1 between its return address and its link. */
bool x86_64_entry_barrier_caller(const struct snapshot *snapshot, struct frame_regs *caller);

#endif
