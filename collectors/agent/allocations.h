/* Turns the agent's allocation samples into the profiles of allocations and of live objects. */
#ifndef JDIAG_COLLECTORS_AGENT_ALLOCATIONS_H
#define JDIAG_COLLECTORS_AGENT_ALLOCATIONS_H

#include "collectors/agent/decode.h"

void allocations_init(struct samples *samples);
void allocations_add(struct samples *samples, const struct decoded_sample *decoded);

/* Reads an ALLOCATED record. */
void allocations_add_count(struct samples *samples, struct cursor *record);

void allocations_set_survivor(struct samples *samples, uint64_t key, bool is_survivor);
void allocations_before_thinning(struct samples *samples, struct thinning *thinning);

/* Corrects the weights, and adds the objects that have survived. */
void allocations_complete(struct samples *samples);

#endif
