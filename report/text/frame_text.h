/* One frame as text, for the dump summary and for the JSON. */
#ifndef JDIAG_REPORT_TEXT_FRAME_TEXT_H
#define JDIAG_REPORT_TEXT_FRAME_TEXT_H

#include "core/model/model.h"

/* Appends "pkg.Class.method(File.java:12)", as in a Java stack trace. Safe for a terminal. */
void frame_text_append(const struct model *model, frame_id id, struct buffer *out);

#endif
