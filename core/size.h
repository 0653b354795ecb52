/* Sizes as people write them, in powers of 1024 as the JVM's own flags are. */
#ifndef JDIAG_CORE_SIZE_H
#define JDIAG_CORE_SIZE_H

#include "core/clock.h"

/* Accepts "4096", "512k", "2MB" or "1GiB". One too large for 63 bits becomes the largest. */
bool size_parse(const char *text, int64_t *bytes);

/* Writes a size that size_parse accepts, and returns `text`. */
char *size_format(int64_t bytes, char text[CLOCK_TEXT_BYTES]);

#endif
