/* Parses and formats sizes such as "512k". Units are powers of 1024, as in the JVM's flags. */
#ifndef JDIAG_CORE_SIZE_H
#define JDIAG_CORE_SIZE_H

#include "core/clock.h"

/* Accepts "4096", "512k", "2MB" or "1GiB". A size that is too large becomes INT64_MAX. */
bool size_parse(const char *text, int64_t *bytes);

/* Writes a size that size_parse accepts, and returns `text`. */
char *size_format(int64_t bytes, char text[CLOCK_TEXT_BYTES]);

#endif
