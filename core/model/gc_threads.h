/* Recognises HotSpot's garbage collector threads by name. */
#ifndef JDIAG_CORE_MODEL_GC_THREADS_H
#define JDIAG_CORE_MODEL_GC_THREADS_H

#include <stdbool.h>

/* `name` is the full name, or the kernel's name, which is cut to 15 bytes. */
bool gc_threads_include(const char *name);

#endif
