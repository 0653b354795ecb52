/* Also compiled into the agent, and called by its signal handler: call nothing from here. */
#include "arch/arch.h"
#include "arch/x86_64/extra_regs.h"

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
