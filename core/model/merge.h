/*
 * Lays captures end to end in one model, with no gap between them. Running totals go on from where
 * the last one ended. Past MERGE_MAX_SAMPLES, like samples are added up, so memory stays bounded
 * and every total stays exact.
 */
#ifndef JDIAG_CORE_MODEL_MERGE_H
#define JDIAG_CORE_MODEL_MERGE_H

#include "core/model/model.h"

#define MERGE_MAX_SAMPLES 400000
#define MERGE_MAX_DUMP_THREADS 100000

#define AUTO_MERGER __attribute__((cleanup(merger_deinit)))

/* What adding up has cost so far. */
enum merge_loss {
	MERGE_LOST_NOTHING,
	MERGE_LOST_EXACT_TIMES,
	MERGE_LOST_TIMES,
	MERGE_LOST_THREADS,
};

/* One for each model that is merged into. It starts zeroed, but for the first two. */
struct merger {
	/* Keeps the latest facts and all outcomes; without it, only the facts that all share. */
	bool is_one_jvm;
	/* Of each series of each capture. 0 keeps all, and the series of threads too. */
	uint32_t max_points;

	uint32_t count;
	enum merge_loss loss;
	uint32_t dumps_skipped;
	struct table series;
};

/* Appends `from` without its first `skip_ns`. The first to be merged gives the id and the start. */
int merger_add(struct merger *merger, struct model *into, const struct model *from, int64_t skip_ns,
	       struct error *err);
void merger_deinit(struct merger *merger);

#endif
