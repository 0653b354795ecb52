/* What is known about the target, written into the model. */
#ifndef JDIAG_COLLECTORS_SESSION_FACTS_H
#define JDIAG_COLLECTORS_SESSION_FACTS_H

#include "collectors/plan/plan.h"
#include "target/target.h"

void facts_record(struct target *target, struct model *model);
void facts_record_condition(const struct target_probe *probe, struct model *model);

/* The flags on which the place of a sample depends. Repeat it once the memory can be read. */
void facts_record_precision(struct target *target, struct model *model);

/* The main class, module or jar; empty if it is not known. */
void facts_append_main(const struct target *target, struct buffer *out);

/* "21.0.10", "OpenJ9" or "". */
const char *facts_java_version(const struct target *target, char text[JAVA_VERSION_TEXT_BYTES]);

#endif
