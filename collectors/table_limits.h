/*
 * Keeps the stacks and samples of a running capture within their budgets, and lowers those when
 * jdiag comes near its own memory limit. So the capture loses detail before it has to end early.
 */
#ifndef JDIAG_COLLECTORS_TABLE_LIMITS_H
#define JDIAG_COLLECTORS_TABLE_LIMITS_H

#include "core/model/model.h"

/* Half of the table, so that there is space for all that can arrive between two checks. */
#define CAPTURE_SAMPLE_ROWS (SAMPLES_MAX_ROWS / 2)

struct table_limits {
	int64_t memory_cap_bytes;
	uint32_t sample_rows;
	bool is_short_of_memory;
};

void table_limits_init(struct table_limits *limits, struct model *model, int64_t memory_cap_bytes);

/* Returns how many samples thinning should leave now, or 0 if none is needed. */
uint32_t table_limits_update(struct table_limits *limits, struct model *model,
			     int64_t resident_bytes);

/* Call it after a thinning. */
void table_limits_note_thinned(struct table_limits *limits, const struct model *model);

#endif
