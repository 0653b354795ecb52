/* What arch_regs.extra holds on x86-64, and what HotSpot's interpreter uses each register for. */
#ifndef JDIAG_ARCH_X86_64_EXTRA_REGS_H
#define JDIAG_ARCH_X86_64_EXTRA_REGS_H

enum {
	EXTRA_RAX, /* the return address, while a method entry or an adapter has popped it */
	EXTRA_RBX, /* the caller's sp, while a method returns */
	EXTRA_R13, /* the bcp; on entry the caller's sp; on return the return address */
};

#endif
