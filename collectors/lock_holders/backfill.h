/*
 * The stack of a lock's holder cannot be read while it runs. But the CPU or wall-clock sampler may
 * have taken it meanwhile.
 */
#ifndef JDIAG_COLLECTORS_LOCK_HOLDERS_BACKFILL_H
#define JDIAG_COLLECTORS_LOCK_HOLDERS_BACKFILL_H

#include "core/model/model.h"

/* Gives each holder sample without a stack one of those, or else "[broken: not read]". */
void backfill_holder_stacks(struct model *model);

#endif
