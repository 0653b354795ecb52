/* Converts class names between the JVM's internal form and the form used in Java source. */
#ifndef JDIAG_CORE_MODEL_JAVA_NAMES_H
#define JDIAG_CORE_MODEL_JAVA_NAMES_H

#include "core/model/model.h"

/*
 * Interns "java.lang.String" for "Ljava/lang/String;" or "java/lang/String", and "byte[]" for
 * "[B". A hidden class is spelled as in a thread dump: "Outer$$Lambda/0x00007f...".
 */
string_id java_class_name(struct model *model, const char *text, size_t length);

/* The reverse: appends "java/lang/String" or "[B". */
void java_append_internal_name(struct buffer *out, const char *name);

/*
 * Appends the text with '/' and '.' swapped. Swapping twice gives the original. So an internal name
 * can be redacted in its dotted form, and then converted back.
 */
void java_swap_separators(struct buffer *out, const char *text, size_t length);

#endif
