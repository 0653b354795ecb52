/* Writes what the wait log knows to the spans of the wall-clock profile. */
#ifndef JDIAG_COLLECTORS_WAITS_FIGURES_H
#define JDIAG_COLLECTORS_WAITS_FIGURES_H

#include "collectors/session/wait_log.h"
#include "core/model/model.h"

/* Call once, when the spans and the log's places have their final stacks and threads. */
void wait_figures_complete(const struct wait_log *log, struct model *model);

#endif
