/* Reads an ELF object from a process's memory. This works even if its file has been deleted. */
#ifndef JDIAG_PROC_ELF_IMAGE_H
#define JDIAG_PROC_ELF_IMAGE_H

#include "proc/elf/symbols.h"
#include "proc/memory.h"

struct image {
	uint64_t bias; /* the load bias: added to the addresses in the file */
	uint64_t dynamic;
	uint64_t eh_frame_header; /* the address of .eh_frame_hdr; 0 if there is none */
	uint64_t bss, bss_bytes;  /* the zero-initialised data */
};

/* `start` is where its ELF header is mapped, and `end` where the last mapping of its file ends. */
bool image_read(struct image *image, struct memory *memory, uint64_t start, uint64_t end);

/* Reads the dynamic symbol table, which has only the exported symbols. */
void image_read_symbols(const struct image *image, struct memory *memory, struct symbols *symbols);

#endif
