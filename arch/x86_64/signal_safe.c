/* Also compiled into the agent, and called by its signal handler: call nothing from here. */
#include "arch/arch.h"
#include "arch/x86_64/extra_regs.h"
#include "arch/x86_64/frame_layout.h"

/* The System V ABI lets a leaf function keep data, such as saved registers, this far below rsp. */
#define RED_ZONE_BYTES 128

/* All of HotSpot's call stub is within this distance of its return address. */
#define CALL_STUB_RADIUS_BYTES 512

uint64_t arch_stack_start(uint64_t sp)
{
	return sp - RED_ZONE_BYTES;
}

/* The anchor's frame has made a call, which pushed the return address. */
uint64_t arch_anchor_stack_start(uint64_t anchor_sp)
{
	return anchor_sp - sizeof(uint64_t);
}

bool arch_is_near_call_stub(uint64_t pc, uint64_t call_stub_return)
{
	return pc - (call_stub_return - CALL_STUB_RADIUS_BYTES) < 2 * CALL_STUB_RADIUS_BYTES;
}

struct arch_regs arch_regs_from_ucontext(const ucontext_t *context)
{
	const greg_t *saved = context->uc_mcontext.gregs;
	return (struct arch_regs){.pc = (uint64_t)saved[REG_RIP],
				  .sp = (uint64_t)saved[REG_RSP],
				  .fp = (uint64_t)saved[REG_RBP],
				  .extra = {[EXTRA_RAX] = (uint64_t)saved[REG_RAX],
					    [EXTRA_RBX] = (uint64_t)saved[REG_RBX],
					    [EXTRA_R13] = (uint64_t)saved[REG_R13]}};
}

bool arch_read_interpreted_position(const struct snapshot *snapshot, uint64_t address,
				    uint64_t words[ARCH_POSITION_WORDS])
{
	const uint64_t word = sizeof(uint64_t), fp = address - word;
	uint64_t sender_sp;
	return snapshot_word(snapshot, fp - word * WORDS_TO_SENDER_SP, &sender_sp) &&
	       sender_sp > address &&
	       sender_sp - snapshot->stack_address <= snapshot->stack_bytes &&
	       snapshot_word(snapshot, fp - word * WORDS_TO_METHOD, &words[0]) &&
	       snapshot_word(snapshot, fp - word * WORDS_TO_BCP, &words[1]) &&
	       snapshot_word(snapshot, fp - word * (WORDS_TO_BCP + 1), &words[2]);
}
