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
