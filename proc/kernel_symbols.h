/*
 * The names of the kernel's functions, from /proc/kallsyms. The kernel needs about 0.1 s to write
 * that file, so it can be read in slices.
 */
#ifndef JDIAG_PROC_KERNEL_SYMBOLS_H
#define JDIAG_PROC_KERNEL_SYMBOLS_H

#include "core/model/model.h"

#define KERNEL_SYMBOLS_MAX_ROWS (1U << 20)
#define KERNEL_SYMBOLS_MAX_FILE_BYTES (128 << 20)

struct kernel_symbols {
	struct table rows;
	struct buffer names;
	struct buffer line; /* the incomplete last line so far */
	int fd;
	off_t offset;
	bool is_loaded;
};

void kernel_symbols_init(struct kernel_symbols *symbols);
void kernel_symbols_deinit(struct kernel_symbols *symbols);

/*
 * Continues to read the file until it ends, or until the monotonic clock reaches `until_ns`.
 * Returns `is_loaded`. A file that cannot be read, or that hides the addresses, gives no symbols.
 */
bool kernel_symbols_load(struct kernel_symbols *symbols, int64_t until_ns);

/* What kernel_symbols_load does with each piece of the file, and at its end. */
void kernel_symbols_parse(struct kernel_symbols *symbols, const void *text, size_t length);
void kernel_symbols_complete(struct kernel_symbols *symbols);

/* Whether the kernel shows its addresses to this process. This reads only the file's start. */
bool kernel_symbols_are_visible(void);

/* The frame has no name if no symbol is known at that address. */
frame_id kernel_symbols_frame(const struct kernel_symbols *symbols, uint64_t address,
			      struct model *model);

/* The frame of a function that the kernel names, without a compiler's suffix such as ".isra.0". */
frame_id kernel_function_frame(struct model *model, const char *name, const char *module);

#endif
