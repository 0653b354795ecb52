/* The rules of the verdict, and what each needs. verdict.c has the order in which they apply. */
#ifndef JDIAG_ANALYSIS_RULES_RULES_H
#define JDIAG_ANALYSIS_RULES_RULES_H

#include "analysis/rules/describe.h"

#define THROTTLED_SHARE 0.25
#define FEWEST_CPU_SAMPLES 30

/* needs.c: each says what the view lacks for a check, or returns NULL. */
const char *needs_dumps(const struct inquiry *inquiry);
const char *needs_waits(const struct inquiry *inquiry);
const char *needs_running(const struct inquiry *inquiry);
const char *needs_allocations(const struct inquiry *inquiry);
const char *needs_survivors(const struct inquiry *inquiry);
const char *needs_counters(const struct inquiry *inquiry);
const char *needs_cgroup(const struct inquiry *inquiry);
const char *needs_thread_counts(const struct inquiry *inquiry);

/* Each in the file of its name. */
void rule_deadlock(struct inquiry *inquiry);
void rule_convoy(struct inquiry *inquiry);
void rule_resource_pool(struct inquiry *inquiry);
void rule_leak(struct inquiry *inquiry);
void rule_hot_code(struct inquiry *inquiry);
void rule_thread_growth(struct inquiry *inquiry);

/* thread_pools.c */
void rule_starved_pool(struct inquiry *inquiry);
void rule_bottleneck_pool(struct inquiry *inquiry);
void rule_saturated_pool(struct inquiry *inquiry);

/* waits.c */
void rule_event_loop(struct inquiry *inquiry);
void rule_pinning(struct inquiry *inquiry);
void rule_slow_wait(struct inquiry *inquiry);
void rule_slow_result(struct inquiry *inquiry);
void rule_observations(struct inquiry *inquiry);

/* heap.c */
void rule_gc(struct inquiry *inquiry);
void rule_churn(struct inquiry *inquiry);

/* Whether one site allocates most of a great deal; and the evidence for that. */
bool heap_is_churned_at(const struct inquiry *inquiry, method_id site);
void heap_mention_churn(struct inquiry *inquiry, struct finding *finding, method_id site);

/* platform.c */
void rule_safepoint(struct inquiry *inquiry);
void rule_throttling(struct inquiry *inquiry);
void rule_crowded_machine(struct inquiry *inquiry);
void rule_memory_limit(struct inquiry *inquiry);

#endif
