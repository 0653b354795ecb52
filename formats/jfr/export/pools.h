/* The constant pools of an exported recording. They hold only what its events refer to. */
#ifndef JDIAG_FORMATS_JFR_EXPORT_POOLS_H
#define JDIAG_FORMATS_JFR_EXPORT_POOLS_H

#include "core/model/model.h"

/* Borrows the model. */
struct pools {
	const struct model *model;
	struct strings symbols;
	struct table classes;
	struct table packages;
	struct table methods;
	struct table stacks;
	struct table threads;
	uint32_t *frame_methods; /* by frame_id; 0 until it is needed */
	struct buffer text;
};

/* Call pools_deinit even after a failure. */
int pools_init(struct pools *pools, const struct model *model, struct error *err);
void pools_deinit(struct pools *pools);

/* Each returns the constant's key, or 0 for none. A thread state's key is the state plus one. */
uint32_t pools_thread(struct pools *pools, thread_id thread);
uint32_t pools_stack(struct pools *pools, stack_id stack);
uint32_t pools_class(struct pools *pools, string_id name);

/* Appends the checkpoint event. */
int pools_append(struct pools *pools, struct buffer *out, struct error *err);

#endif
