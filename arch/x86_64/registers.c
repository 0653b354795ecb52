#include <asm/perf_regs.h>
#include <libunwind-x86_64.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "arch/arch.h"
#include "arch/x86_64/extra_regs.h"

const struct arch_register_numbers arch_register_numbers = {
	.unwind_pc = UNW_X86_64_RIP,
	.unwind_sp = UNW_X86_64_RSP,
	.unwind_fp = UNW_X86_64_RBP,
	.unwind_lr = -1,
	.vmreg_fp = 10, /* rbp is register 5, and each register takes two VMReg slots */
};

const uint64_t arch_perf_register_mask = 1 << PERF_REG_X86_AX | 1 << PERF_REG_X86_BX |
					 1 << PERF_REG_X86_BP | 1 << PERF_REG_X86_SP |
					 1 << PERF_REG_X86_IP | 1 << PERF_REG_X86_R13;

struct arch_regs arch_regs_from_perf(const uint64_t *words)
{
	enum {
		AX,
		BX,
		BP,
		SP,
		IP,
		R13
	};
	return (struct arch_regs){.pc = words[IP],
				  .sp = words[SP],
				  .fp = words[BP],
				  .extra = {[EXTRA_RAX] = words[AX],
					    [EXTRA_RBX] = words[BX],
					    [EXTRA_R13] = words[R13]}};
}

int arch_regs_from_ptrace(int tid, struct arch_regs *regs)
{
	struct user_regs_struct saved;
	if (ptrace(PTRACE_GETREGS, tid, NULL, &saved) < 0)
		return -1;
	*regs = (struct arch_regs){
		.pc = saved.rip,
		.sp = saved.rsp,
		.fp = saved.rbp,
		.extra = {
			[EXTRA_RAX] = saved.rax, [EXTRA_RBX] = saved.rbx, [EXTRA_R13] = saved.r13}};
	return 0;
}
