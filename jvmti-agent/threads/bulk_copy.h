/*
 * Copies many ranges of this process's memory in one system call, without risk of a fault. It
 * writes them to a memfd that is also mapped. That is several times faster than /proc/self/mem,
 * which needs a call for each range and looks up each page. Only the worker copies.
 */
#ifndef JDIAG_JVMTI_AGENT_THREADS_BULK_COPY_H
#define JDIAG_JVMTI_AGENT_THREADS_BULK_COPY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BULK_COPY_MAX_BYTES ((size_t)128 << 10)
#define BULK_COPY_MAX_RANGES 512

struct bulk_copy;

/* Returns NULL if the process may not have a memfd of this size. */
struct bulk_copy *bulk_copy_create(void);
void bulk_copy_destroy(struct bulk_copy *copy);

/* Adds a range, which must fit. Returns where bulk_copy_run will put its bytes. */
const void *bulk_copy_add(struct bulk_copy *copy, uintptr_t address, size_t bytes);

/* How many more bytes fit. */
size_t bulk_copy_room(const struct bulk_copy *copy);

/*
 * Copies the ranges in their order, and forgets them. A range that cannot be read gives zeros. The
 * bytes are valid until the next run.
 */
void bulk_copy_run(struct bulk_copy *copy);

#endif
