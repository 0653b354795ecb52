/*
 * Finds the end of a counted loop in C2's machine code. There is no disassembler, so this looks for
 * the few bytes that C2 ends such a loop with: a comparison of 32-bit numbers, and a signed jump.
 */
#include "arch/arch.h"
#include "core/cursor.h"

#define SEARCH_BYTES 4096
#define LOOK_BACK_BYTES 32

/* C2 may put moves, and padding for the alignment of the jump, after the comparison. */
#define COMPARISON_MAX_DISTANCE 24

#define JL 0x0c /* and above it jge, jle and jg */
#define JNE 0x05

struct jump {
	size_t bytes; /* 0 if there is none */
	int64_t distance;
};

static bool is_loop_condition(uint8_t opcode)
{
	return (opcode & 0x0f) >= JL || (opcode & 0x0f) == JNE;
}

static struct jump read_conditional_jump(struct cursor code)
{
	uint8_t opcode = (uint8_t)cursor_le(&code, 1), second = (uint8_t)cursor_le(&code, 1);
	struct jump jump = {0};
	if ((opcode & 0xf0) == 0x70 && is_loop_condition(opcode))
		jump = (struct jump){2, (int8_t)second};
	else if (opcode == 0x0f && (second & 0xf0) == 0x80 && is_loop_condition(second))
		jump = (struct jump){6, (int32_t)cursor_le(&code, 4)};
	return code.failed ? (struct jump){0} : jump;
}

static struct jump read_plain_jump(struct cursor code)
{
	uint8_t opcode = (uint8_t)cursor_le(&code, 1);
	struct jump jump = {0};
	if (opcode == 0xeb)
		jump = (struct jump){2, (int8_t)cursor_le(&code, 1)};
	else if (opcode == 0xe9)
		jump = (struct jump){5, (int32_t)cursor_le(&code, 4)};
	return code.failed ? (struct jump){0} : jump;
}

/* The length of a cmp or test of a register with a register, a constant or a stack slot; or 0. */
static size_t comparison_bytes(const uint8_t *code)
{
	bool has_register = code[1] >= 0xc0;
	if ((code[0] == 0x3b || code[0] == 0x85) && has_register)
		return 2;
	if (code[0] == 0x3b && (code[1] & 0xc7) == 0x44)
		return 4;
	if (code[1] >= 0xf8 && (code[0] == 0x83 || code[0] == 0x81))
		return code[0] == 0x83 ? 3 : 6;
	return code[0] == 0x3d ? 5 : 0;
}

/* A short jump is often imitated by an operand, so its comparison must directly precede it. */
static bool follows_comparison(const uint8_t *code, size_t at, bool is_short)
{
	for (size_t back = 2; back <= at && back <= COMPARISON_MAX_DISTANCE; back++) {
		size_t bytes = comparison_bytes(code + at - back);
		if (!bytes || bytes > back)
			continue;
		uint8_t next = code[at - back + bytes];
		if (bytes == back || !is_short || next == 0x90 || next == 0x66 || next == 0x0f)
			return true;
	}
	return false;
}

static struct cursor from(struct cursor code, size_t at)
{
	cursor_bytes(&code, at);
	return code;
}

uint64_t arch_find_loop_end(const struct arch_vm *vm, struct address_range code, uint64_t pc)
{
	uint8_t bytes[LOOK_BACK_BYTES + SEARCH_BYTES];
	if (!range_has(code, pc))
		return 0;
	uint64_t begin = pc - code.begin > LOOK_BACK_BYTES ? pc - LOOK_BACK_BYTES : code.begin;
	size_t count = code.end - begin < sizeof bytes ? code.end - begin : sizeof bytes;
	struct cursor copy = cursor_over(bytes, vm->read(vm->context, begin, bytes, count));
	for (size_t at = 0; at < copy.left; at++) {
		struct jump jump = read_conditional_jump(from(copy, at));
		if (!jump.bytes || !follows_comparison(bytes, at, jump.bytes == 2))
			continue;

		/* A loop can also leave by a jump forward, and go back in the next instruction. */
		size_t last = at;
		if (jump.distance >= 0) {
			last += jump.bytes;
			jump = read_plain_jump(from(copy, last));
		}
		uint64_t target = begin + last + jump.bytes + (uint64_t)jump.distance;
		if (jump.bytes && begin + last >= pc && target >= code.begin && target <= pc)
			return begin + last;
	}
	return 0;
}
