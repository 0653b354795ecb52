/*
 * Merges captures into one model, one after the other in time and with no gaps. Cumulative counters
 * continue from their last value. Above MERGE_MAX_SAMPLES, samples with the same stack are
 * combined, so that memory stays bounded. Totals always stay exact.
 *
 * Heap walks are never added up. The result has the last walk. Its earlier walk is the oldest whole
 * one if the captures are of one JVM, and otherwise that of the same capture.
 */
#ifndef JDIAG_CORE_MODEL_MERGE_H
#define JDIAG_CORE_MODEL_MERGE_H

#include "core/model/model.h"

#define MERGE_MAX_SAMPLES 400000
#define MERGE_MAX_DUMP_THREADS 100000

#define AUTO_MERGER __attribute__((cleanup(merger_deinit)))

/* The detail that was lost by combining samples. */
enum merge_loss {
	MERGE_LOST_NOTHING,
	MERGE_LOST_EXACT_TIMES,
	MERGE_LOST_TIMES,
	MERGE_LOST_THREADS,
};

/* Use one merger for each destination model. Set the first two fields, and zero the rest. */
struct merger {
	/*
	 * If set, the latest facts and all outcomes are kept. Otherwise only the facts that all
	 * captures share are kept.
	 */
	bool is_one_jvm;
	/*
	 * The limit for each series of each capture. 0 keeps all points, and the per-thread series
	 * too.
	 */
	uint32_t max_points;

	uint32_t count;
	enum merge_loss loss;
	uint32_t dumps_skipped;
	struct table series;
};

/* Appends `from`, less its first `skip_ns`. The first capture gives the id and the start time. */
int merger_add(struct merger *merger, struct model *into, const struct model *from, int64_t skip_ns,
	       struct error *err);
void merger_deinit(struct merger *merger);

/* Combines samples that differ only in what `loss` allows. Rows move. */
int merge_equal_samples(struct model *model, enum merge_loss loss, struct error *err);

/* For the user; NULL for MERGE_LOST_NOTHING. */
const char *merge_loss_text(enum merge_loss loss);

#endif
