/*
 * Corrects the weights of allocation samples, with the JVM's exact count of each thread's bytes.
 * HotSpot's sampler has three faults, which docs/hotspot.md describes:
 *
 * - Up to JDK 24 it miscounts after an allocation outside a TLAB (JDK-8356372). It then misses
 *   objects, and samples the first object of the next TLAB instead.
 * - Up to JDK 24 it also samples the first object after a garbage collection far too often.
 * - It seeds its random numbers with each new thread's address, which is often the same.
 *
 * So such a first object gets the weight that its real probability gives it. Then the samples
 * inside and outside TLABs are each scaled to the bytes that were counted there. What has to be
 * moved in this way shows how wrong a share can still be.
 */
#ifndef JDIAG_COLLECTORS_AGENT_ALLOC_WEIGHTS_H
#define JDIAG_COLLECTORS_AGENT_ALLOC_WEIGHTS_H

#include "core/table.h"
#include "jvmti-agent/protocol.h"

struct alloc_weights {
	struct table threads; /* by tid: the group that its next sample belongs to */
	struct table groups;  /* the samples and counts of one thread, or of many */
	struct table samples;
};

void alloc_weights_init(struct alloc_weights *weights);
void alloc_weights_deinit(struct alloc_weights *weights);

/* `weight` is the agent's. Returns the sample's row, or TABLE_NONE. The input is untrusted. */
uint32_t alloc_weights_add_sample(struct alloc_weights *weights, uint32_t tid, int64_t weight,
				  const struct protocol_allocation *allocation);
void alloc_weights_add_count(struct alloc_weights *weights, const struct record_allocated *count);

/*
 * Call once, after the last record. Returns by how much a share can still be wrong, apart from
 * sampling noise: from 0 to 1.
 */
double alloc_weights_finish(struct alloc_weights *weights);

/* What to multiply the agent's weight by. Before alloc_weights_finish, it does not use the counts.
 */
double alloc_weights_factor(const struct alloc_weights *weights, uint32_t row);

#endif
