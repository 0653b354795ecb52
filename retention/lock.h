/* A lock on an open file, against other runs of jdiag. It ends when the file is closed. */
#ifndef JDIAG_RETENTION_LOCK_H
#define JDIAG_RETENTION_LOCK_H

#include "core/error.h"

#define LOCK_TIMEOUT_SECONDS 10

/* ERROR_BUSY if another keeps it for too long. A file system without locks gives none. */
int lock_take(int fd, struct error *err);

#endif
