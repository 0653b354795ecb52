/* A thread's registers, in one layout for every processor. The agent sends them in this form. */
#ifndef JDIAG_ARCH_REGS_H
#define JDIAG_ARCH_REGS_H

#include <stdint.h>

#define ARCH_EXTRA_REGS 4

/* The program counter, stack pointer and frame pointer: what identifies one stack frame. */
struct frame_regs {
	uint64_t pc;
	uint64_t sp;
	uint64_t fp;
};

/* A register that was not read, or that the processor does not have, is 0. */
struct arch_regs {
	uint64_t pc;
	uint64_t sp;
	uint64_t fp;
	uint64_t lr; /* the link register */

	/* Registers that HotSpot's interpreter uses. Only the code in arch/ reads them. */
	uint64_t extra[ARCH_EXTRA_REGS];

	uint64_t syscall; /* the number of the system call that the thread sleeps in, plus 1 */
};

#endif
