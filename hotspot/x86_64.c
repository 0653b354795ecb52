#include "hotspot/x86_64.h"

#include "core/text.h"

#define METHOD_ENTRIES_MAX 256
#define CODELETS_MAX 2048
#define CODELET_MAX_BYTES 16384
#define PROLOGUE_MAX_BYTES 160
#define STUB_FRAME_MAX_BYTES 8192
#define STUB_MAX_PUSHES 12

#define GUARD_REACH_BYTES 192
#define GUARD_NEAR_BYTES 24
#define CALL_MIN_BYTES 16 /* with the loading of its arguments */
#define CALL_MAX_BYTES 64

#define JCC_BYTES 6
#define PUSH_RBP 0x55
#define RET 0xc3

/* Machine code, where "?" is any byte. */
#define MOV_RBP_RSP "\x48\x8b\xec"
#define POP_R13 "\x41\x5d"
#define INTERPRETER_LINK "\x50\x55" MOV_RBP_RSP "\x41\x55" /* push rax, rbp; mov; push r13 */

/* A pattern can hold no NUL, and none needs one. */
static const struct {
	const char *code;
	uint64_t above_return; /* what is still on the stack */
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

/* The code by which the interpreter starts a method of one kind. */
struct method_entry {
	struct range code;
	uint64_t link; /* of INTERPRETER_LINK; the end, for an intrinsic that builds no frame */
};

static bool matches(const uint8_t *code, size_t count, const char *pattern)
{
	size_t i = 0;
	while (i < count && pattern[i] && (pattern[i] == '?' || (uint8_t)pattern[i] == code[i]))
		i++;
	return !pattern[i];
}

static bool code_is(const struct hotspot *vm, uint64_t pc, const char *pattern)
{
	uint8_t code[16];
	return matches(code, vm->memory->read(vm->memory, pc, code, sizeof code), pattern);
}

static void add_method_entry(struct hotspot *vm, struct range code)
{
	uint8_t bytes[CODELET_MAX_BYTES];
	size_t count = code.end - code.begin;
	if (count > sizeof bytes || !memory_read(vm->memory, code.begin, bytes, count))
		return;
	const uint8_t *link = memmem(bytes, count, INTERPRETER_LINK, strlen(INTERPRETER_LINK));
	struct method_entry entry = {code, link ? code.begin + (uint64_t)(link - bytes) : code.end};
	table_append(&vm->method_entries, &entry);
}

void x86_64_init(struct hotspot *vm)
{
	vm->method_entries = table_of(sizeof(struct method_entry), 0, METHOD_ENTRIES_MAX);
	uint64_t at = vm->interpreter.begin;
	for (int i = 0; i < CODELETS_MAX && at < vm->interpreter.end; i++) {
		char description[32];
		uint64_t size = memory_number(vm->memory, at + vm->layout.codelet_size, 4);
		hotspot_read_constant(vm,
				      memory_word(vm->memory, at + vm->layout.codelet_description),
				      description, sizeof description);
		if (text_starts_with(description, "method entry point"))
			add_method_entry(vm, (struct range){at, at + size});
		at += size;
	}
}

int64_t x86_64_interpreter_bcp(const struct hotspot *vm)
{
	return release_has(vm->layout.major, FEATURE_MIRROR_IN_FRAME) ? -64 : -56;
}

int64_t x86_64_interpreter_monitors(const struct hotspot *vm)
{
	return x86_64_interpreter_bcp(vm) - 8;
}

bool x86_64_caller_by_link(const struct snapshot *snapshot, uint64_t fp, struct frame_regs *caller)
{
	caller->sp = fp + FRAME_CALLER_SP;
	return snapshot_word(snapshot, fp + FRAME_RETURN_ADDRESS, &caller->pc) &&
	       snapshot_word(snapshot, fp, &caller->fp);
}

bool x86_64_caller_by_size(const struct snapshot *snapshot, uint64_t sp, uint64_t frame_bytes,
			   struct frame_regs *caller)
{
	return x86_64_caller_by_link(snapshot, sp + frame_bytes - FRAME_CALLER_SP, caller);
}

bool x86_64_follows_call(const struct hotspot *vm, uint64_t pc)
{
	return code_is(vm, pc - 5, "\xe8") || code_is(vm, pc - 2, "\xff");
}

/* Where the conditional jump at this offset of the code leads; or 0 if there is none. */
static uint64_t jump_target(struct cursor code, uint64_t begin, size_t at)
{
	uint64_t opcode = hotspot_field(code, at, 2);
	if ((opcode & 0xf0ff) == 0x800f && at + JCC_BYTES <= code.left)
		return begin + at + JCC_BYTES + (uint64_t)(int32_t)hotspot_field(code, at + 2, 4);
	return (opcode & 0xf0) == 0x70 ? begin + at + 2 + (uint64_t)(int8_t)(opcode >> 8) : 0;
}

/*
 * Where the last jump out of this stretch, and further on in the code, leads; or 0. Two bytes look
 * like a short jump by chance, so that must lead to the way a trap begins: mov $reason, %esi.
 */
static uint64_t last_guard_in(const struct hotspot *vm, struct range code, struct range stretch)
{
	uint8_t bytes[GUARD_REACH_BYTES];
	struct cursor copy = hotspot_copy(vm, stretch.begin, bytes, stretch.end - stretch.begin);
	for (size_t at = copy.left; at-- > 0;) {
		uint64_t target = jump_target(copy, stretch.begin, at);
		if (target > stretch.end && range_has(code, target) &&
		    (bytes[at] == 0x0f ||
		     (code_is(vm, target, "\xbe") && code_is(vm, target + 3, "\xff\xff"))))
			return target;
	}
	return 0;
}

uint64_t x86_64_last_guard(const struct hotspot *vm, struct range code, uint64_t pc)
{
	/* In a rotated loop the call comes first, and its guards just before the jump back. */
	uint8_t bytes[GUARD_REACH_BYTES];
	struct cursor after = hotspot_copy(vm, pc, bytes, sizeof bytes);
	for (size_t at = 0; at < after.left; at++) {
		struct range call = {jump_target(after, pc, at), pc};
		if (call.begin > pc - CALL_MIN_BYTES || call.begin < pc - CALL_MAX_BYTES)
			continue;
		struct range checks = {pc + at - GUARD_NEAR_BYTES, pc + at};
		uint64_t guard = last_guard_in(vm, code, call);
		if (!guard)
			guard = last_guard_in(vm, code, checks);
		/* Without one, the bytes were likely an operand that reads as a jump. */
		if (guard)
			return guard;
	}
	return last_guard_in(vm, code, (struct range){pc - GUARD_REACH_BYTES, pc});
}

static void add(struct callers *callers, struct frame_regs caller)
{
	if (callers->count < CALLERS_MAX)
		callers->positions[callers->count++] = caller;
}

/* The return address is `above` bytes up the stack, and rbp is still or again the caller's. */
static void add_frameless(const struct snapshot *snapshot, uint64_t above, struct callers *callers)
{
	struct frame_regs caller = {.sp = snapshot->top.sp + above + 8, .fp = snapshot->top.fp};
	if (snapshot_word(snapshot, caller.sp - 8, &caller.pc))
		add(callers, caller);
}

static void add_linked(const struct snapshot *snapshot, uint64_t fp, struct callers *callers)
{
	struct frame_regs caller;
	if (x86_64_caller_by_link(snapshot, fp, &caller))
		add(callers, caller);
}

/* On the way into the interpreter, r13 has the caller's sp, and rax may have its pc. */
static void add_entering(const struct snapshot *snapshot, uint64_t above, struct callers *callers)
{
	struct frame_regs caller = {.sp = snapshot->r13, .fp = snapshot->top.fp};
	if (snapshot_word(snapshot, snapshot->top.sp + above, &caller.pc))
		add(callers, caller);
	caller.pc = snapshot->rax;
	add(callers, caller);
}

static const struct method_entry *method_entry_at(const struct hotspot *vm, uint64_t pc)
{
	const struct method_entry *entry;
	for (uint32_t i = 0;
	     (entry = table_row(&vm->method_entries, i)) && !range_has(entry->code, pc);)
		i++;
	return entry;
}

bool x86_64_interpreter_has_frame(const struct hotspot *vm, const struct snapshot *snapshot,
				  struct callers *callers)
{
	const struct frame_regs *top = &snapshot->top;
	const struct method_entry *entry = method_entry_at(vm, top->pc);
	struct frame_regs caller = *top;
	if (entry && top->pc < entry->link + strlen("\x50\x55" MOV_RBP_RSP)) {
		add_entering(snapshot, top->pc == entry->link + 2 ? 8 : 0, callers);
	} else if (entry && top->sp > top->fp + (uint64_t)x86_64_interpreter_monitors(vm)) {
		x86_64_caller_by_link(snapshot, top->fp, &caller);
		caller.sp = snapshot->r13;
		if (top->sp < top->fp)
			snapshot_word(snapshot, top->fp + (uint64_t)INTERPRETER_CALLER_SP,
				      &caller.sp);
		add(callers, caller);
	} else if (hotspot_code_heap_of(vm, snapshot->r13) && !entry) {
		/* On the way out, r13 has the caller's pc and rbx its sp. */
		add(callers, (struct frame_regs){snapshot->r13, snapshot->rbx, top->fp});
	} else if (code_is(vm, top->pc - 1, "\xc9" POP_R13)) {
		snapshot_word(snapshot, top->sp, &caller.pc);
		add(callers, (struct frame_regs){caller.pc, snapshot->rbx, top->fp});
	} else {
		return true;
	}
	return false;
}

/* The offset of the prologue's "sub rsp, N", or `count`. N leaves out what is pushed. */
static size_t find_frame_allocation(const uint8_t *code, size_t count, uint64_t frame_bytes)
{
	for (size_t at = 0; at < count; at++) {
		bool is_short = matches(code + at, count - at, "\x48\x83\xec");
		if (!is_short && !matches(code + at, count - at, "\x48\x81\xec"))
			continue;
		uint64_t amount = hotspot_field(cursor_over(code, count), at + 3, is_short ? 1 : 4);
		if (amount == frame_bytes - 16 || amount == frame_bytes - 8)
			return at;
	}
	return count;
}

/* Either "bang; push rbp; [mov rbp, rsp]; sub rsp, N", or "sub rsp, N; mov [rsp + N - 8], rbp". */
static bool is_in_prologue(const struct hotspot *vm, const struct snapshot *snapshot,
			   const struct blob *blob, struct callers *callers)
{
	uint8_t code[PROLOGUE_MAX_BYTES];
	size_t count = vm->memory->read(vm->memory, blob->entry, code, sizeof code);
	size_t offset = snapshot->top.pc - blob->entry;
	size_t allocation = find_frame_allocation(code, count, blob->frame_bytes);
	if (allocation == count)
		return false;

	size_t push = allocation - 1;
	if (allocation > 3 && matches(code + allocation - 3, 3, MOV_RBP_RSP))
		push -= 3;
	bool pushes = allocation && code[push] == PUSH_RBP;
	size_t after_allocation = allocation + (code[allocation + 1] == 0x83 ? 4 : 7);
	if (offset <= allocation && pushes && offset > push)
		add_linked(snapshot, snapshot->top.sp, callers);
	else if (offset <= allocation)
		add_frameless(snapshot, 0, callers);
	else if (!pushes && offset == after_allocation)
		add_frameless(snapshot, blob->frame_bytes - 8, callers);
	else
		return false;
	return true;
}

bool x86_64_compiled_has_frame(const struct hotspot *vm, const struct snapshot *snapshot,
			       const struct blob *blob, struct callers *callers)
{
	uint64_t pc = snapshot->top.pc;
	if (pc < blob->entry || !blob->frame_bytes) {
		add_frameless(snapshot, 0, callers);
		return false;
	}
	if (pc - blob->entry < PROLOGUE_MAX_BYTES && is_in_prologue(vm, snapshot, blob, callers))
		return false;

	uint8_t code[16];
	size_t count = vm->memory->read(vm->memory, pc, code, sizeof code);
	for (size_t i = 0; i < COUNT_OF(epilogues); i++) {
		if (!matches(code, count, epilogues[i].code))
			continue;
		if (epilogues[i].above_return)
			add_linked(snapshot, snapshot->top.sp, callers);
		else
			add_frameless(snapshot, 0, callers);
		return false;
	}

	/*
	 * If the frame turns out not to be there: a jump to a callee, or an exception on its way.
	 */
	add_frameless(snapshot, 0, callers);
	return pc < blob->stubs;
}

bool x86_64_entry_barrier_caller(const struct snapshot *snapshot, struct frame_regs *caller)
{
	uint64_t fp = snapshot->top.fp, cookie;
	*caller = (struct frame_regs){.sp = fp + 8 + FRAME_CALLER_SP};
	return fp >= snapshot->top.sp && fp - snapshot->top.sp < STUB_FRAME_MAX_BYTES &&
	       snapshot_word(snapshot, fp + 8, &cookie) && cookie == UINT64_MAX &&
	       snapshot_word(snapshot, fp + 8 + FRAME_RETURN_ADDRESS, &caller->pc) &&
	       snapshot_word(snapshot, fp, &caller->fp);
}

void x86_64_stub_callers(const struct hotspot *vm, const struct snapshot *snapshot,
			 const struct blob *blob, struct callers *callers)
{
	const struct frame_regs *top = &snapshot->top;
	char name[32];
	hotspot_read_constant(vm, blob->name, name, sizeof name);
	uint8_t opcode = (uint8_t)memory_number(vm->memory, top->pc, 1);
	bool is_dispatch =
		strstr(name, "vtable") || strstr(name, "InlineCache") || strstr(name, "adapter");
	bool is_unlinked = is_dispatch || opcode == PUSH_RBP || opcode == RET;

	if (strstr(name, "adapter") && snapshot->r13 - top->sp < STUB_FRAME_MAX_BYTES)
		add_entering(snapshot, 0, callers);
	if (code_is(vm, top->pc, MOV_RBP_RSP))
		add_linked(snapshot, top->sp, callers);

	/* rbp is no more than a register in compiled code, so it may point at an older frame. */
	uint64_t first_word;
	snapshot_word(snapshot, top->sp, &first_word);
	if (is_unlinked || hotspot_code_heap_of(vm, first_word))
		add_frameless(snapshot, 0, callers);
	if (blob->frame_bytes)
		add_linked(snapshot, top->sp + blob->frame_bytes - FRAME_CALLER_SP, callers);
	if (!is_unlinked && top->fp - top->sp < STUB_FRAME_MAX_BYTES)
		add_linked(snapshot, top->fp, callers);
	for (uint64_t pushes = 1; pushes <= STUB_MAX_PUSHES; pushes++)
		add_frameless(snapshot, 8 * pushes, callers);
	if (is_dispatch)
		add(callers, (struct frame_regs){snapshot->rax, top->sp, top->fp});
}
