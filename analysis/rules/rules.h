/* The rules of the verdict, and what each needs. verdict.c has the order in which they apply. */
#ifndef JDIAG_ANALYSIS_RULES_RULES_H
#define JDIAG_ANALYSIS_RULES_RULES_H

#include "analysis/rules/describe.h"

#define THROTTLED_SHARE 0.25
#define FEWEST_CPU_SAMPLES 30

/* needs.c: each says what the view lacks for a check, or returns NULL. */
const char *needs_dumps(const struct rule_context *ctx);
const char *needs_waits(const struct rule_context *ctx);
const char *needs_running(const struct rule_context *ctx);
const char *needs_allocations(const struct rule_context *ctx);
const char *needs_survivors(const struct rule_context *ctx);
const char *needs_counters(const struct rule_context *ctx);
const char *needs_cgroup(const struct rule_context *ctx);
const char *needs_thread_counts(const struct rule_context *ctx);

/* Each in the file of its name. */
void rule_deadlock(struct rule_context *ctx);
void rule_convoy(struct rule_context *ctx);
void rule_resource_pool(struct rule_context *ctx);
void rule_leak(struct rule_context *ctx);
void rule_hot_code(struct rule_context *ctx);
void rule_thread_growth(struct rule_context *ctx);

/* thread_pools.c */
void rule_starved_pool(struct rule_context *ctx);
void rule_bottleneck_pool(struct rule_context *ctx);
void rule_saturated_pool(struct rule_context *ctx);

/* waits.c */
void rule_event_loop(struct rule_context *ctx);
void rule_pinning(struct rule_context *ctx);
void rule_slow_wait(struct rule_context *ctx);
void rule_slow_result(struct rule_context *ctx);
void rule_observations(struct rule_context *ctx);

/* heap.c */
void rule_gc(struct rule_context *ctx);
void rule_churn(struct rule_context *ctx);

/* Whether one site allocates most of a great deal; and the evidence for that. */
bool heap_is_churned_at(const struct rule_context *ctx, method_id site);
void heap_mention_churn(struct rule_context *ctx, struct finding *finding, method_id site);

/* platform.c */
void rule_safepoint(struct rule_context *ctx);
void rule_throttling(struct rule_context *ctx);
void rule_crowded_machine(struct rule_context *ctx);
void rule_memory_limit(struct rule_context *ctx);

#endif
