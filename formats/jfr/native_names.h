/*
 * Recognises native frames in async-profiler's recordings. It stores them as Java methods, with a
 * library as the class or the name.
 */
#ifndef JDIAG_FORMATS_JFR_NATIVE_NAMES_H
#define JDIAG_FORMATS_JFR_NATIVE_NAMES_H

#include "core/span.h"

static inline bool jfr_name_is_file_path(struct span name)
{
	return span_starts_with(name, "/") || span_search(name, ".so.") ||
	       span_take_last(&name, ".so") || span_take_last(&name, " (deleted)");
}

#endif
