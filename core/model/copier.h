/* Copies rows from one model into another, whose ids differ. */
#ifndef JDIAG_CORE_MODEL_COPIER_H
#define JDIAG_CORE_MODEL_COPIER_H

#include "core/model/model.h"

#define AUTO_COPIER __attribute__((cleanup(copier_deinit)))

struct copier {
	struct model *into;
	const struct model *from;

	/* Each array maps an id in `from` to the id in `into`. */
	string_id *strings;
	frame_id *frames;
	stack_id *stacks; /* 0 for one that is beyond the budget of `into` */
	thread_id *threads;

	frame_id *scratch;
};

/* Copies all strings, frames, stacks and threads. Call copier_deinit even after a failure. */
int copier_init(struct copier *copier, struct model *into, const struct model *from,
		struct error *err);
void copier_deinit(struct copier *copier);

void copier_add_sample(const struct copier *copier, struct sample sample, int64_t shift_ns);
void copier_add_dump(const struct copier *copier, const struct dump *old, int64_t shift_ns);

#endif
