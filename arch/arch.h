/*
 * Everything that depends on the processor: its registers, the layout of HotSpot's frames on it,
 * and the machine code that HotSpot generates for it. Each subdirectory of arch/ implements this
 * header for one processor, and CMake builds the one for the target machine. Nothing here keeps
 * state.
 *
 * The rest of jdiag assumes only a 64-bit little-endian processor whose stack grows downwards.
 */
#ifndef JDIAG_ARCH_ARCH_H
#define JDIAG_ARCH_ARCH_H

#include <ucontext.h>

#include "arch/snapshot.h"
#include "core/address_range.h"

/*
 * Part 1, signal_safe.c. This file is also compiled into the agent, whose signal handler calls it.
 * It may call no other function.
 */

/* The lowest address that a running function may use. It is below `sp` if there is a red zone. */
uint64_t arch_stack_start(uint64_t sp);

/* The lowest address that a walk from a JavaFrameAnchor with this `sp` reads. */
uint64_t arch_anchor_stack_start(uint64_t anchor_sp);

/* Whether `pc` may be in HotSpot's call stub, of which only the return address is known. */
bool arch_is_near_call_stub(uint64_t pc, uint64_t call_stub_return);

struct arch_regs arch_regs_from_ucontext(const ucontext_t *context);

#define ARCH_POSITION_WORDS 3

/*
 * If the frame whose return address is stored at `address` looks like an interpreted one, reads the
 * slots that can hold its method and its bytecode position, in any release.
 */
bool arch_read_interpreted_position(const struct snapshot *snapshot, uint64_t address,
				    uint64_t words[ARCH_POSITION_WORDS]);

/* Part 2, registers.c: the registers as ptrace, perf events, libunwind and HotSpot number them. */

/* For a thread that this process has stopped with ptrace. Returns 0, or -1 with errno set. */
int arch_regs_from_ptrace(int tid, struct arch_regs *regs);

/* For perf_event_attr.sample_regs_user. A sample has one word for each bit, the lowest first. */
extern const uint64_t arch_perf_register_mask;
struct arch_regs arch_regs_from_perf(const uint64_t *words);

struct arch_register_numbers {
	int unwind_pc, unwind_sp, unwind_fp; /* libunwind's */
	int unwind_lr;			     /* -1 if there is no link register */
	uint64_t vmreg_fp;		     /* the frame pointer's VMReg, as in a Location */
};

extern const struct arch_register_numbers arch_register_numbers;

/* Part 3, frames.c: HotSpot's frames and generated code. */

/* How these functions read the JVM. */
struct arch_vm {
	size_t (*read)(const void *context, uint64_t address, void *out, size_t count);
	bool (*is_in_code_cache)(const void *context, uint64_t address);
	const void *context;
	bool has_mirror_slot; /* in interpreted frames, from JDK 9 */
};

/* The size of a frame record: the caller's frame pointer and the return address. */
extern const uint64_t arch_frame_record_bytes;

enum arch_frame_slot {
	/* In an interpreted frame. */
	ARCH_SLOT_SENDER_SP,
	ARCH_SLOT_METHOD,
	ARCH_SLOT_LOCALS,
	ARCH_SLOT_BCP,
	ARCH_SLOT_MONITOR_TOP, /* the BasicObjectLocks are directly below this slot */

	/* In an entry frame, which the call stub builds. */
	ARCH_SLOT_CALL_WRAPPER,
};

/* The address of a slot in the frame that has this frame pointer. */
uint64_t arch_frame_slot(const struct arch_vm *vm, uint64_t fp, enum arch_frame_slot slot);

/* These four return false if they need a word that is outside the stack copy. */

/* The caller of the frame whose frame record is at `fp`. */
bool arch_caller_by_fp(const struct snapshot *snapshot, uint64_t fp, struct frame_regs *caller);

/* The caller of a complete frame of a fixed size. `frame_bytes` includes the frame record. */
bool arch_caller_by_frame_size(const struct snapshot *snapshot, uint64_t sp, uint64_t frame_bytes,
			       struct frame_regs *caller);

/* The caller of the top frame's code, if that code has not changed the stack. */
bool arch_caller_of_frameless(const struct snapshot *snapshot, struct frame_regs *caller);

/* Fills in the pc of a JavaFrameAnchor, which HotSpot often leaves 0 until it needs it. */
bool arch_complete_anchor(const struct snapshot *snapshot, struct frame_regs *anchor);

/* The register that holds the interpreter's bytecode pointer. It is newer than ARCH_SLOT_BCP. */
uint64_t arch_interpreter_bcp(const struct snapshot *snapshot);

/* Whether a call instruction ends at this address. */
bool arch_follows_call(const struct arch_vm *vm, uint64_t pc);

/*
 * C2 guards a call to an intrinsic stub with checks that branch to uncommon traps. Returns the
 * target of the last such branch before the call that returns to `pc`, or 0. `code` is the
 * nmethod's.
 */
uint64_t arch_last_guard_target(const struct arch_vm *vm, struct address_range code, uint64_t pc);

/*
 * loops.c: if `pc` is in a counted loop that lies wholly within `code`, returns the address of the
 * jump at the loop's end. Otherwise returns 0.
 */
uint64_t arch_find_loop_end(const struct arch_vm *vm, struct address_range code, uint64_t pc);

/*
 * A thread can be interrupted while its top frame is only partly built or removed. The functions
 * below then list the frames that may be its caller, the likeliest first. The walker keeps the
 * first one from which it reaches the base of the stack.
 */

#define CALLER_CANDIDATES_MAX 24

struct caller_candidates {
	size_t count;
	struct frame_regs frames[CALLER_CANDIDATES_MAX];
};

/* One of the interpreter's "method entry point" codelets. */
struct arch_method_entry {
	struct address_range code;
	uint64_t frame_setup; /* the result of arch_find_frame_setup */
};

/*
 * The address at which a method entry begins to build its frame. Returns `code.end` for an
 * intrinsic, which builds none, and 0 if the code cannot be read.
 */
uint64_t arch_find_frame_setup(const struct arch_vm *vm, struct address_range code);

/*
 * Whether the interpreter's top frame is complete. If not, adds candidates. `entry` is the method
 * entry that contains the pc, or NULL.
 */
bool arch_interpreter_has_frame(const struct arch_vm *vm, const struct snapshot *snapshot,
				const struct arch_method_entry *entry,
				struct caller_candidates *callers);

struct arch_nmethod {
	uint64_t entry; /* the verified or OSR entry point, where the prologue begins */
	uint64_t stubs; /* the start of its stub section, whose code has no frame */
	uint64_t frame_bytes;
};

/* Whether an nmethod's top frame seems complete. Adds candidates in either case. */
bool arch_compiled_has_frame(const struct arch_vm *vm, const struct snapshot *snapshot,
			     const struct arch_nmethod *nmethod, struct caller_candidates *callers);

enum arch_stub_kind {
	ARCH_STUB_OTHER,
	ARCH_STUB_DISPATCH, /* a vtable, itable or inline cache stub, which jumps to the callee */
	ARCH_STUB_ADAPTER,  /* an i2c or c2i adapter, which also jumps to the callee */
};

/* Adds candidates for a top frame in a stub. `frame_bytes` is 0 if it has no fixed frame. */
void arch_stub_callers(const struct arch_vm *vm, const struct snapshot *snapshot,
		       enum arch_stub_kind kind, uint64_t frame_bytes,
		       struct caller_candidates *callers);

/* If the top frame is that of the nmethod entry barrier (JDK 20+), finds the nmethod's frame. */
bool arch_entry_barrier_caller(const struct snapshot *snapshot, struct frame_regs *caller);

/* Part 4, zgc.c: the colored pointers of generational ZGC. */

/* A pointer's four "remapped" bits, moved down to bit 0. Exactly one is set in a valid pointer. */
unsigned arch_zgc_remapped_bits(uint64_t colored);

/* The address in a valid pointer, which may be stale. */
uint64_t arch_zgc_uncolor(uint64_t colored);

/* Part 5, syscalls.c. */

/* The name of a system call in which threads often sleep, such as "epoll_wait"; else NULL. */
const char *arch_syscall_name(int64_t number);

#endif
