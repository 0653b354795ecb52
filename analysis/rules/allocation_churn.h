/* Allocation churn: one method allocates very much. Other rules use this to name it as a cause. */
#ifndef JDIAG_ANALYSIS_RULES_ALLOCATION_CHURN_H
#define JDIAG_ANALYSIS_RULES_ALLOCATION_CHURN_H

#include "analysis/rules/rule.h"

/* Whether the method allocates most of all bytes, and at a high rate. */
bool churn_is_at(const struct rule_context *ctx, method_id site);

/* Adds a line on how much the method allocates. */
void churn_add_evidence(struct rule_context *ctx, struct finding *finding, method_id site);

/* Starts an allocation-churn warning, with that line and the causes. */
struct candidate *churn_report(struct rule_context *ctx, stack_id site);

#endif
