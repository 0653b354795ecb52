/*
 * HotSpot's frames on x86-64 (frame_x86.hpp), and the instruction sequences by which its
 * interpreter and compilers build and remove them.
 */
#include "arch/arch.h"
#include "arch/x86_64/extra_regs.h"
#include "arch/x86_64/frame_layout.h"
#include "core/cleanup.h"
#include "core/cursor.h"

/* Offsets from rbp. */
#define FRAME_RETURN_ADDRESS 8
#define FRAME_CALLER_SP 16

#define CODELET_MAX_BYTES 16384
#define PROLOGUE_MAX_BYTES 160
#define STUB_FRAME_MAX_BYTES 8192
#define STUB_MAX_PUSHES 12

#define GUARD_SEARCH_BYTES 192
#define GUARD_NEAR_BYTES 24
#define CALL_MIN_BYTES 16 /* with the loading of its arguments */
#define CALL_MAX_BYTES 64

#define JCC_BYTES 6
#define PUSH_RBP 0x55
#define RET 0xc3

/* Machine code, where "?" is any byte. */
#define MOV_RBP_RSP "\x48\x8b\xec"
#define POP_R13 "\x41\x5d"
#define FRAME_SETUP "\x50\x55" MOV_RBP_RSP "\x41\x55" /* push rax, rbp; mov; push r13 */

/* The instructions that an epilogue executes after it has freed the frame. No pattern has a NUL. */
static const struct {
	const char *code;
	uint64_t pushed_bytes; /* bytes still pushed on top of the return address */
} epilogues[] = {
	{"\x5d", 8},		      /* pop rbp */
	{"\xc3", 0},		      /* ret */
	{"\x49\x3b\x67?\x0f\x87", 0}, /* JDK 16+: cmp rsp, [r15 + poll]; ja */
	{"\x49\x3b\xa7????\x0f\x87", 0},
	{"\x0f\x87????\xc3", 0},		 /* ja; ret */
	{"\x4d\x8b\x97????\x41\x85\x02\xc3", 0}, /* JDK 11: mov r10, [r15 + poll]; test; ret */
	{"\x4d\x8b\x57?\x41\x85\x02\xc3", 0},
	{"\x49\xba????????\x41\x85\x02\xc3", 0}, /* JDK 8, with a far polling page */
	{"\x41\x85\x02\xc3", 0},
	{"\x85\x05????\xc3", 0}, /* JDK 8: test [rip + poll], eax; ret */
};

const uint64_t arch_frame_record_bytes = FRAME_CALLER_SP;

static bool matches(const uint8_t *code, size_t count, const char *pattern)
{
	size_t i = 0;
	while (i < count && pattern[i] && (pattern[i] == '?' || (uint8_t)pattern[i] == code[i]))
		i++;
	return !pattern[i];
}

static struct cursor copy_code(const struct arch_vm *vm, uint64_t pc, uint8_t *bytes, size_t count)
{
	return cursor_over(bytes, vm->read(vm->context, pc, bytes, count));
}

/* 0 if the number is not wholly inside `code`. */
static uint64_t number_at(struct cursor code, size_t offset, size_t width)
{
	cursor_bytes(&code, offset);
	return cursor_le(&code, width);
}

static bool code_is(const struct arch_vm *vm, uint64_t pc, const char *pattern)
{
	uint8_t code[16];
	return matches(code, vm->read(vm->context, pc, code, sizeof code), pattern);
}

uint64_t arch_find_frame_setup(const struct arch_vm *vm, struct address_range code)
{
	uint8_t bytes[CODELET_MAX_BYTES];
	size_t count = code.end - code.begin;
	if (count > sizeof bytes || vm->read(vm->context, code.begin, bytes, count) != count)
		return 0;
	const uint8_t *found = memmem(bytes, count, FRAME_SETUP, strlen(FRAME_SETUP));
	return found ? code.begin + (uint64_t)(found - bytes) : code.end;
}

uint64_t arch_frame_slot(const struct arch_vm *vm, uint64_t fp, enum arch_frame_slot slot)
{
	static const struct {
		uint8_t words_below_fp;
		bool is_below_mirror; /* one word lower if the frame has a mirror slot */
	} slots[] = {
		[ARCH_SLOT_SENDER_SP] = {WORDS_TO_SENDER_SP, false},
		[ARCH_SLOT_METHOD] = {WORDS_TO_METHOD, false},
		[ARCH_SLOT_LOCALS] = {WORDS_TO_LOCALS, true},
		[ARCH_SLOT_BCP] = {WORDS_TO_BCP, true},
		[ARCH_SLOT_MONITOR_TOP] = {WORDS_TO_MONITOR_TOP, true},
		[ARCH_SLOT_CALL_WRAPPER] = {WORDS_TO_CALL_WRAPPER, false},
	};
	uint64_t words = slots[slot].words_below_fp;
	if (slots[slot].is_below_mirror && vm->has_mirror_slot)
		words++;
	return fp - 8 * words;
}

uint64_t arch_interpreter_bcp(const struct snapshot *snapshot)
{
	return snapshot->extra[EXTRA_R13];
}

bool arch_complete_anchor(const struct snapshot *snapshot, struct frame_regs *anchor)
{
	return anchor->pc ||
	       snapshot_word(snapshot, arch_anchor_stack_start(anchor->sp), &anchor->pc);
}

/* The return address is `above` bytes up the stack, and rbp holds the caller's value. */
static bool caller_above(const struct snapshot *snapshot, uint64_t above, struct frame_regs *caller)
{
	*caller = (struct frame_regs){.sp = snapshot->top.sp + above + 8, .fp = snapshot->top.fp};
	return snapshot_word(snapshot, caller->sp - 8, &caller->pc);
}

bool arch_caller_of_frameless(const struct snapshot *snapshot, struct frame_regs *caller)
{
	return caller_above(snapshot, 0, caller);
}

bool arch_caller_by_fp(const struct snapshot *snapshot, uint64_t fp, struct frame_regs *caller)
{
	caller->sp = fp + FRAME_CALLER_SP;
	return snapshot_word(snapshot, fp + FRAME_RETURN_ADDRESS, &caller->pc) &&
	       snapshot_word(snapshot, fp, &caller->fp);
}

bool arch_caller_by_frame_size(const struct snapshot *snapshot, uint64_t sp, uint64_t frame_bytes,
			       struct frame_regs *caller)
{
	return arch_caller_by_fp(snapshot, sp + frame_bytes - FRAME_CALLER_SP, caller);
}

bool arch_follows_call(const struct arch_vm *vm, uint64_t pc)
{
	return code_is(vm, pc - 5, "\xe8") || code_is(vm, pc - 2, "\xff");
}

/* The target of the conditional jump at this offset in the code, or 0 if there is no such jump. */
static uint64_t jump_target(struct cursor code, uint64_t begin, size_t at)
{
	uint64_t opcode = number_at(code, at, 2);
	if ((opcode & 0xf0ff) == 0x800f && at + JCC_BYTES <= code.left)
		return begin + at + JCC_BYTES + (uint64_t)(int32_t)number_at(code, at + 2, 4);
	return (opcode & 0xf0) == 0x70 ? begin + at + 2 + (uint64_t)(int8_t)(opcode >> 8) : 0;
}

/*
 * The target of the last conditional jump in `part` that leads forward out of it, or 0. Two bytes
 * can look like a short jump by chance, so a short jump counts only if its target begins as an
 * uncommon trap does: mov $reason, %esi.
 */
static uint64_t last_guard_in(const struct arch_vm *vm, struct address_range code,
			      struct address_range part)
{
	uint8_t bytes[GUARD_SEARCH_BYTES];
	struct cursor copy = copy_code(vm, part.begin, bytes, part.end - part.begin);
	for (size_t at = copy.left; at-- > 0;) {
		uint64_t target = jump_target(copy, part.begin, at);
		if (target > part.end && range_has(code, target) &&
		    (bytes[at] == 0x0f ||
		     (code_is(vm, target, "\xbe") && code_is(vm, target + 3, "\xff\xff"))))
			return target;
	}
	return 0;
}

uint64_t arch_last_guard_target(const struct arch_vm *vm, struct address_range code, uint64_t pc)
{
	/* In a rotated loop the call comes first, and its guards just before the jump back. */
	uint8_t bytes[GUARD_SEARCH_BYTES];
	struct cursor after = copy_code(vm, pc, bytes, sizeof bytes);
	for (size_t at = 0; at < after.left; at++) {
		struct address_range call = {jump_target(after, pc, at), pc};
		if (call.begin > pc - CALL_MIN_BYTES || call.begin < pc - CALL_MAX_BYTES)
			continue;
		struct address_range checks = {pc + at - GUARD_NEAR_BYTES, pc + at};
		uint64_t guard = last_guard_in(vm, code, call);
		if (!guard)
			guard = last_guard_in(vm, code, checks);
		/* If there is no guard, these bytes were probably an operand, not a jump. */
		if (guard)
			return guard;
	}
	return last_guard_in(vm, code, (struct address_range){pc - GUARD_SEARCH_BYTES, pc});
}

static void add_candidate(struct caller_candidates *callers, struct frame_regs caller)
{
	if (callers->count < CALLER_CANDIDATES_MAX)
		callers->frames[callers->count++] = caller;
}

static void add_frameless(const struct snapshot *snapshot, uint64_t above,
			  struct caller_candidates *callers)
{
	struct frame_regs caller;
	if (caller_above(snapshot, above, &caller))
		add_candidate(callers, caller);
}

static void add_by_fp(const struct snapshot *snapshot, uint64_t fp,
		      struct caller_candidates *callers)
{
	struct frame_regs caller;
	if (arch_caller_by_fp(snapshot, fp, &caller))
		add_candidate(callers, caller);
}

/* On entry to the interpreter, r13 holds the caller's sp, and rax may hold the caller's pc. */
static void add_from_entry_registers(const struct snapshot *snapshot, uint64_t above,
				     struct caller_candidates *callers)
{
	struct frame_regs caller = {.sp = snapshot->extra[EXTRA_R13], .fp = snapshot->top.fp};
	if (snapshot_word(snapshot, snapshot->top.sp + above, &caller.pc))
		add_candidate(callers, caller);
	caller.pc = snapshot->extra[EXTRA_RAX];
	add_candidate(callers, caller);
}

bool arch_interpreter_has_frame(const struct arch_vm *vm, const struct snapshot *snapshot,
				const struct arch_method_entry *entry,
				struct caller_candidates *callers)
{
	const struct frame_regs *top = &snapshot->top;
	struct frame_regs caller = *top;
	if (entry && top->pc < entry->frame_setup + strlen("\x50\x55" MOV_RBP_RSP)) {
		add_from_entry_registers(snapshot, top->pc == entry->frame_setup + 2 ? 8 : 0,
					 callers);
	} else if (entry && top->sp > arch_frame_slot(vm, top->fp, ARCH_SLOT_MONITOR_TOP)) {
		arch_caller_by_fp(snapshot, top->fp, &caller);
		caller.sp = snapshot->extra[EXTRA_R13];
		if (top->sp < top->fp)
			snapshot_word(snapshot, arch_frame_slot(vm, top->fp, ARCH_SLOT_SENDER_SP),
				      &caller.sp);
		add_candidate(callers, caller);
	} else if (vm->is_in_code_cache(vm->context, snapshot->extra[EXTRA_R13]) && !entry) {
		/* While a method returns, r13 holds the caller's pc and rbx its sp. */
		add_candidate(callers, (struct frame_regs){snapshot->extra[EXTRA_R13],
							   snapshot->extra[EXTRA_RBX], top->fp});
	} else if (code_is(vm, top->pc - 1, "\xc9" POP_R13)) {
		snapshot_word(snapshot, top->sp, &caller.pc);
		add_candidate(callers,
			      (struct frame_regs){caller.pc, snapshot->extra[EXTRA_RBX], top->fp});
	} else {
		return true;
	}
	return false;
}

/* The offset of the prologue's "sub rsp, N", or `count` if none. N excludes the pushed words. */
static size_t find_frame_allocation(const uint8_t *code, size_t count, uint64_t frame_bytes)
{
	for (size_t at = 0; at < count; at++) {
		bool is_short = matches(code + at, count - at, "\x48\x83\xec");
		if (!is_short && !matches(code + at, count - at, "\x48\x81\xec"))
			continue;
		uint64_t amount = number_at(cursor_over(code, count), at + 3, is_short ? 1 : 4);
		if (amount == frame_bytes - 16 || amount == frame_bytes - 8)
			return at;
	}
	return count;
}

/*
 * A prologue has one of two forms: "stack bang; push rbp; [mov rbp, rsp]; sub rsp, N", or "sub rsp,
 * N; mov [rsp + N - 8], rbp".
 */
static bool is_in_prologue(const struct arch_vm *vm, const struct snapshot *snapshot,
			   const struct arch_nmethod *nmethod, struct caller_candidates *callers)
{
	uint8_t code[PROLOGUE_MAX_BYTES];
	size_t count = vm->read(vm->context, nmethod->entry, code, sizeof code);
	size_t offset = snapshot->top.pc - nmethod->entry;
	size_t allocation = find_frame_allocation(code, count, nmethod->frame_bytes);
	if (allocation == count)
		return false;

	size_t push = allocation - 1;
	if (allocation > 3 && matches(code + allocation - 3, 3, MOV_RBP_RSP))
		push -= 3;
	bool pushes = allocation && code[push] == PUSH_RBP;
	size_t after_allocation = allocation + (code[allocation + 1] == 0x83 ? 4 : 7);
	if (offset <= allocation && pushes && offset > push)
		add_by_fp(snapshot, snapshot->top.sp, callers);
	else if (offset <= allocation)
		add_frameless(snapshot, 0, callers);
	else if (!pushes && offset == after_allocation)
		add_frameless(snapshot, nmethod->frame_bytes - 8, callers);
	else
		return false;
	return true;
}

bool arch_compiled_has_frame(const struct arch_vm *vm, const struct snapshot *snapshot,
			     const struct arch_nmethod *nmethod, struct caller_candidates *callers)
{
	uint64_t pc = snapshot->top.pc;
	if (pc < nmethod->entry || !nmethod->frame_bytes) {
		add_frameless(snapshot, 0, callers);
		return false;
	}
	if (pc - nmethod->entry < PROLOGUE_MAX_BYTES &&
	    is_in_prologue(vm, snapshot, nmethod, callers))
		return false;

	uint8_t code[16];
	size_t count = vm->read(vm->context, pc, code, sizeof code);
	for (size_t i = 0; i < COUNT_OF(epilogues); i++) {
		if (!matches(code, count, epilogues[i].code))
			continue;
		if (epilogues[i].pushed_bytes)
			add_by_fp(snapshot, snapshot->top.sp, callers);
		else
			add_frameless(snapshot, 0, callers);
		return false;
	}

	/*
	 * The frame may be absent after all, at a jump to a callee or while an exception unwinds.
	 */
	add_frameless(snapshot, 0, callers);
	return pc < nmethod->stubs;
}

/* The barrier's stub pushes -1 between its return address and the saved rbp. */
bool arch_entry_barrier_caller(const struct snapshot *snapshot, struct frame_regs *caller)
{
	uint64_t fp = snapshot->top.fp, cookie;
	*caller = (struct frame_regs){.sp = fp + 8 + FRAME_CALLER_SP};
	return fp >= snapshot->top.sp && fp - snapshot->top.sp < STUB_FRAME_MAX_BYTES &&
	       snapshot_word(snapshot, fp + 8, &cookie) && cookie == UINT64_MAX &&
	       snapshot_word(snapshot, fp + 8 + FRAME_RETURN_ADDRESS, &caller->pc) &&
	       snapshot_word(snapshot, fp, &caller->fp);
}

void arch_stub_callers(const struct arch_vm *vm, const struct snapshot *snapshot,
		       enum arch_stub_kind kind, uint64_t frame_bytes,
		       struct caller_candidates *callers)
{
	const struct frame_regs *top = &snapshot->top;
	uint8_t opcode = 0;
	vm->read(vm->context, top->pc, &opcode, 1);
	bool is_dispatch = kind != ARCH_STUB_OTHER;
	bool is_frameless = is_dispatch || opcode == PUSH_RBP || opcode == RET;

	if (kind == ARCH_STUB_ADAPTER &&
	    snapshot->extra[EXTRA_R13] - top->sp < STUB_FRAME_MAX_BYTES)
		add_from_entry_registers(snapshot, 0, callers);
	if (code_is(vm, top->pc, MOV_RBP_RSP))
		add_by_fp(snapshot, top->sp, callers);

	/* Compiled code uses rbp as an ordinary register, so it may point at an older frame. */
	uint64_t first_word;
	snapshot_word(snapshot, top->sp, &first_word);
	if (is_frameless || vm->is_in_code_cache(vm->context, first_word))
		add_frameless(snapshot, 0, callers);
	if (frame_bytes)
		add_by_fp(snapshot, top->sp + frame_bytes - FRAME_CALLER_SP, callers);
	if (!is_frameless && top->fp - top->sp < STUB_FRAME_MAX_BYTES)
		add_by_fp(snapshot, top->fp, callers);
	for (uint64_t pushes = 1; pushes <= STUB_MAX_PUSHES; pushes++)
		add_frameless(snapshot, 8 * pushes, callers);
	if (is_dispatch)
		add_candidate(callers,
			      (struct frame_regs){snapshot->extra[EXTRA_RAX], top->sp, top->fp});
}
