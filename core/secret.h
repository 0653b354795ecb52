/*
 * Buffers for keys and unencrypted data. They leave no copy in freed memory: each one has its own
 * pages, which are remapped when it grows and wiped completely when it is freed.
 */
#ifndef JDIAG_CORE_SECRET_H
#define JDIAG_CORE_SECRET_H

#include "core/buffer.h"

/* An empty secret buffer. It allocates nothing, and is still secret after buffer_deinit. */
static inline struct buffer secret_buffer(void)
{
	return (struct buffer){.is_secret = true};
}

#endif
