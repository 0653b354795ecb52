/* How HotSpot names the threads of its garbage collectors. */
#ifndef JDIAG_CORE_MODEL_GC_THREADS_H
#define JDIAG_CORE_MODEL_GC_THREADS_H

#include <stdbool.h>

/* The name may be whole, or as the kernel has it. */
bool gc_threads_include(const char *name);

#endif
