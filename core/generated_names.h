/* Normalises the names of generated classes by removing the parts that differ between JVMs. */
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
