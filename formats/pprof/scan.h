/*
 * Scans the top-level fields of a pprof file, gzipped or not, with one field in memory at a time.
 */
#ifndef JDIAG_FORMATS_PPROF_SCAN_H
#define JDIAG_FORMATS_PPROF_SCAN_H

#include "formats/pprof/wire.h"

/* The field's bytes last only for the call. */
typedef int pprof_visit(void *context, const struct pb_field *field, struct error *err);

int pprof_scan(const void *bytes, size_t count, pprof_visit *visit, void *context,
	       struct error *err);

/* Fills `err` with ERROR_MALFORMED and returns -1. */
int pprof_malformed(struct error *err, const char *reason);

#endif
