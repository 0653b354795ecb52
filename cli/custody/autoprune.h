/* Retention for those who never run `prune`: a capture clears the folder that it has written to. */
#ifndef JDIAG_CLI_CUSTODY_AUTOPRUNE_H
#define JDIAG_CLI_CUSTODY_AUTOPRUNE_H

#include "cli/call.h"

#define AUTOPRUNE_MAX_FILES 100 /* that one call judges */

/*
 * Deletes what `prune` would, but only this user's files that still have the name that jdiag gave
 * them, and not `spared` or a watch's. A failure is only a warning.
 */
void autoprune_folder(struct call *call, int folder, const char *spared);

#endif
