/* The part of a merge that chooses which heap walks to keep. See merge.h. */
#ifndef JDIAG_CORE_MODEL_MERGE_WALKS_H
#define JDIAG_CORE_MODEL_MERGE_WALKS_H

#include "core/model/copier.h"

/* A walk before `skip_ns` is left out. */
void merge_walks(const struct copier *copier, bool is_one_jvm, int64_t skip_ns, int64_t shift_ns);

#endif
