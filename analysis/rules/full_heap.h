/* Whether the heap is full, for the rules in full_heap.c and gc_pressure.c. */
#ifndef JDIAG_ANALYSIS_RULES_FULL_HEAP_H
#define JDIAG_ANALYSIS_RULES_FULL_HEAP_H

#include "analysis/rules/rule.h"

bool heap_is_full(const struct rule_context *ctx);

/* Starts the finding for a full heap, with its largest retainers. */
struct candidate *full_heap_report(struct rule_context *ctx);

#endif
