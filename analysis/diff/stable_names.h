/* Method names without the parts that differ from run to run, or from build to build. */
#ifndef JDIAG_ANALYSIS_DIFF_STABLE_NAMES_H
#define JDIAG_ANALYSIS_DIFF_STABLE_NAMES_H

#include "core/buffer.h"

/* "jdk.proxy2.$Proxy41.save" gives "jdk.proxy.$Proxy.save"; "A.lambda$run$3", "A.lambda$run". */
void stable_name_append(struct buffer *out, const char *name);

#endif
