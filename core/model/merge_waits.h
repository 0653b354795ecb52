/* The waits that last from one capture of a JVM into the next. */
#ifndef JDIAG_CORE_MODEL_MERGE_WAITS_H
#define JDIAG_CORE_MODEL_MERGE_WAITS_H

#include "core/model/model.h"

/* Counts each once, with its whole length. The capture that was added last began at `start_ns`. */
int merge_waits(struct model *model, int64_t start_ns, struct error *err);

#endif
