/* The data that rules need. Each function says why the view lacks that data, or returns NULL. */
#ifndef JDIAG_ANALYSIS_RULES_PRECONDITIONS_H
#define JDIAG_ANALYSIS_RULES_PRECONDITIONS_H

#include "analysis/rules/rule.h"

#define CHECK_OFF_HEAP "off-heap leak"

const char *needs_dumps(const struct rule_context *ctx);
const char *needs_waits(const struct rule_context *ctx);
const char *needs_cpu_samples(const struct rule_context *ctx);
const char *needs_allocations(const struct rule_context *ctx);
const char *needs_heap_growth(const struct rule_context *ctx);
const char *needs_jvm_counters(const struct rule_context *ctx);
const char *needs_memory_account(const struct rule_context *ctx);
const char *needs_descriptor_counts(const struct rule_context *ctx);
const char *needs_cgroup(const struct rule_context *ctx);
const char *needs_thread_counts(const struct rule_context *ctx);

#endif
