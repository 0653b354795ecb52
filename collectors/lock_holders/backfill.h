/*
 * Fills in the stacks of lock holders that were running, and so could not be read, from the CPU and
 * wall-clock samples of the same time.
 */
#ifndef JDIAG_COLLECTORS_LOCK_HOLDERS_BACKFILL_H
#define JDIAG_COLLECTORS_LOCK_HOLDERS_BACKFILL_H

#include "core/model/model.h"

/* Gives each holder sample without a stack one of those, or else "[broken: not read]". */
void backfill_holder_stacks(struct model *model);

#endif
