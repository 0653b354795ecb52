/* The limits for imported files. A file that exceeds one of them is rejected. */
#ifndef JDIAG_FORMATS_IMPORT_LIMITS_H
#define JDIAG_FORMATS_IMPORT_LIMITS_H

#include "core/model/model.h"

#define IMPORT_MAX_BYTES ((size_t)512 << 20) /* as stored, and once inflated */
#define IMPORT_MAX_LINE_BYTES ((size_t)16 << 20)
#define IMPORT_MAX_DEPTH (1U << 18) /* of a stack; only STACK_MAX_DEPTH frames are kept */

/* These fill `err` with ERROR_LIMIT and return -1. */
int import_error_too_large(struct error *err);
int import_error_too_deep(struct error *err);

/* Fails if a table of the model overflowed. The message says which. */
int import_check_overflow(const struct model *model, struct error *err);

#endif
