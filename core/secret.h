/*
 * Buffers that hold a key or plain text. They leave no copy behind in freed memory: each has pages
 * of its own, which are remapped when it grows, and wiped to its capacity when it is freed.
 */
#ifndef JDIAG_CORE_SECRET_H
#define JDIAG_CORE_SECRET_H

#include "core/buffer.h"

/* An empty one. It allocates nothing, and stays secret after buffer_deinit. */
static inline struct buffer secret_buffer(void)
{
	return (struct buffer){.is_secret = true};
}

#endif
