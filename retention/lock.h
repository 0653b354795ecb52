/*
 * An advisory lock on an open file, against other jdiag processes. It is released when the file is
 * closed.
 */
#ifndef JDIAG_RETENTION_LOCK_H
#define JDIAG_RETENTION_LOCK_H

#include "core/error.h"

#define LOCK_TIMEOUT_SECONDS 10

/* ERROR_BUSY after the timeout. On a file system without locks it succeeds, without a lock. */
int lock_take(int fd, struct error *err);

#endif
