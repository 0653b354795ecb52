/* From zAddress.hpp and zAddress_x86.inline.hpp. */
#include "arch/arch.h"

#define REMAPPED_SHIFT 12
#define REMAPPED_MASK 0xf

unsigned arch_zgc_remapped_bits(uint64_t colored)
{
	return colored >> REMAPPED_SHIFT & REMAPPED_MASK;
}

/* The address begins directly above the one remapped bit that is set. */
uint64_t arch_zgc_uncolor(uint64_t colored)
{
	unsigned bit =
		(unsigned)__builtin_ctz(arch_zgc_remapped_bits(colored) | (REMAPPED_MASK + 1));
	return colored >> (REMAPPED_SHIFT + 1 + bit);
}
