/* Tells the user what the limits of a model's tables have cost. */
#ifndef JDIAG_CORE_MODEL_LIMITS_H
#define JDIAG_CORE_MODEL_LIMITS_H

#include "core/model/model.h"

/*
 * Adds an outcome for each kind of loss, in place of any that an earlier call added. Rows that are
 * missing make the capture partial. Less detail with correct totals has `less_detail` as its
 * status. `next` is how to avoid it all, in jdiag's own words.
 */
void model_report_limits(struct model *model, enum outcome_status less_detail, const char *next);

#endif
