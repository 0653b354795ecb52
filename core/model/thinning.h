/*
 * Makes the table of samples smaller. Light samples of one profile, thread and state that are close
 * in time form a group. One of them, chosen at random in proportion to its weight, gets the weight
 * and the count of all, and the others are removed. So the totals of each profile, thread and state
 * stay exact, each stack's total is right on average, and no stack is changed. Heavy samples, such
 * as long waits, stay as they are, and so do profiles with few samples.
 *
 * Rows move. Whoever stores the index of one gives its address to the thinning before it runs.
 */
#ifndef JDIAG_CORE_MODEL_THINNING_H
#define JDIAG_CORE_MODEL_THINNING_H

#include "core/model/model.h"

#define AUTO_THINNING __attribute__((cleanup(thinning_deinit)))

struct thinning {
	struct model *model;
	/*
	 * By row: the thread that it is grouped by. It starts as the row's own. For a sample that
	 * has none yet, set THREADS_MAX_ROWS + 1 + any number that tells the threads apart.
	 */
	uint32_t *threads;
	/* If set, a plain array with a row for each of the first samples. Its rows move with them.
	 */
	struct table *companion;

	uint32_t *fates;      /* by row */
	struct table indexes; /* uint32_t *: those to update */
};

/* Returns false for lack of memory. No sample may be added until thinning_run has returned. */
bool thinning_init(struct thinning *thinning, struct model *model);
void thinning_deinit(struct thinning *thinning);

/* The row at `*index`, if there is one, is not complete yet. It stays as it is. */
void thinning_keep(struct thinning *thinning, uint32_t *index);

/* The row may be removed, and `*index` then becomes TABLE_NONE. */
void thinning_follow(struct thinning *thinning, uint32_t *index);

/* Leaves about `rows` samples, or more if too many must stay. The same input gives the same result.
 */
void thinning_run(struct thinning *thinning, uint32_t rows);

/*
 * For code that stores no index: call it before adding a sample. If the table is full, it combines
 * samples with equal stacks, thins them if that is not enough, and returns true.
 */
bool model_make_space_for_sample(struct model *model);

#endif
