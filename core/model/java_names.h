/* Class names as people write them. */
#ifndef JDIAG_CORE_MODEL_JAVA_NAMES_H
#define JDIAG_CORE_MODEL_JAVA_NAMES_H

#include "core/model/model.h"

/*
 * Interns "java.lang.String" for "Ljava/lang/String;" or "java/lang/String", and "byte[]" for
 * "[B". A hidden class is spelled as in a thread dump: "Outer$$Lambda/0x00007f...".
 */
string_id java_class_name(struct model *model, const char *text, size_t length);

/* The other way: appends "java/lang/String" or "[B". */
void java_append_internal_name(struct buffer *out, const char *name);

/*
 * Appends the text with each '/' as '.' and each '.' as '/'. Done twice it changes nothing, so a
 * name in the JVM's own spelling can go through the gate as people write it, and come back.
 */
void java_swap_separators(struct buffer *out, const char *text, size_t length);

#endif
