/* Retention for those who never run `prune`: a capture clears the folder that it has written to. */
#ifndef JDIAG_RETENTION_PRUNE_H
#define JDIAG_RETENTION_PRUNE_H

#include "cli/invocation.h"

#define AUTOPRUNE_MAX_FILES 100 /* that one call judges */

/*
 * Deletes what `prune` would, but only this user's files that still have the name that jdiag gave
 * them, and not `spared` or a watch's. A failure is only a warning.
 */
void autoprune_folder(struct invocation *invocation, int folder, const char *spared);

#endif
