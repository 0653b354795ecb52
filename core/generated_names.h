/* The names of generated classes, without the parts that differ from one JVM to the next. */
#ifndef JDIAG_CORE_GENERATED_NAMES_H
#define JDIAG_CORE_GENERATED_NAMES_H

#include "core/buffer.h"
#include "core/span.h"

/*
 * "A$$Lambda$7/0x7f00" gives "A$$Lambda", and "jdk.proxy2.$Proxy41" gives "jdk.proxy.$Proxy". The
 * name must lie within a string that ends with a NUL.
 */
void generated_names_append_class(struct buffer *out, struct span name);

#endif
