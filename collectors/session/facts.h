/* Records the target's identity, options and limits in the model. */
#ifndef JDIAG_COLLECTORS_SESSION_FACTS_H
#define JDIAG_COLLECTORS_SESSION_FACTS_H

#include "core/model/model.h"
#include "target/probe.h"

void facts_record(struct target *target, struct model *model);
void facts_record_condition(const struct target_probe *probe, struct model *model);

/* The flags that affect the accuracy of samples. Call it again once the memory can be read. */
void facts_record_precision(struct target *target, struct model *model);

/* The main class, module or jar; empty if it is not known. */
void facts_append_main(const struct target *target, struct buffer *out);

/* "21.0.10", "OpenJ9" or "". */
const char *facts_java_version(const struct target *target, char text[JAVA_VERSION_TEXT_BYTES]);

#endif
