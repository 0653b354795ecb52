/* An ELF object as it lies in a process's memory. Works whether or not its file still exists. */
#ifndef JDIAG_PROC_ELF_IMAGE_H
#define JDIAG_PROC_ELF_IMAGE_H

#include "proc/elf/symbols.h"
#include "proc/memory.h"

struct image {
	uint64_t bias; /* what was added to the addresses in its file */
	uint64_t dynamic;
	uint64_t eh_frame_header; /* 0 if it has no table for unwinding */
	uint64_t bss, bss_bytes;  /* its variables that begin as zeros */
};

/* `start` is where its ELF header is mapped, and `end` where the last mapping of its file ends. */
bool image_read(struct image *image, struct memory *memory, uint64_t start, uint64_t end);

/* Its exported symbols. */
void image_read_symbols(const struct image *image, struct memory *memory, struct symbols *symbols);

#endif
