/*
 * The list of all rules. X(NAME) stands for `const struct verdict_rule rule_NAME`, which one of the
 * files in this directory defines.
 *
 * The order does not affect what a rule returns. It is the precedence in verdict/merge.h: where two
 * findings explain the same time, the earlier one gets it. So list a cause before its symptoms.
 */
#ifndef JDIAG_ANALYSIS_RULES_RULE_LIST_H
#define JDIAG_ANALYSIS_RULES_RULE_LIST_H

#define VERDICT_RULE_LIST(X)                                                                       \
	X(stopped)                                                                                 \
	X(safepoint_stall)                                                                         \
	X(deadlock)                                                                                \
	X(pool_starvation)                                                                         \
	X(pool_exhaustion)                                                                         \
	X(lock_convoy)                                                                             \
	X(pinning)                                                                                 \
	X(blocked_event_loop)                                                                      \
	X(pool_bottleneck)                                                                         \
	X(slow_call)                                                                               \
	X(metaspace_leak)                                                                          \
	X(direct_buffer_leak)                                                                      \
	X(mapped_buffer_leak)                                                                      \
	X(native_leak)                                                                             \
	X(descriptor_leak)                                                                         \
	X(memory_leak)                                                                             \
	X(forced_gc)                                                                               \
	X(gc_pressure)                                                                             \
	X(out_of_memory)                                                                           \
	X(large_retainer)                                                                          \
	X(hot_code)                                                                                \
	X(allocation_churn)                                                                        \
	X(top_allocator)                                                                           \
	X(pool_backlog)                                                                            \
	X(slow_future)                                                                             \
	X(thread_growth)                                                                           \
	X(cpu_throttling)                                                                          \
	X(cpu_contention)                                                                          \
	X(memory_limit)                                                                            \
	X(memory_fit)                                                                              \
	X(observations)

#define X(name) extern const struct verdict_rule rule_##name;
VERDICT_RULE_LIST(X)
#undef X

enum {
#define X(name) VERDICT_RULE_INDEX_##name,
	VERDICT_RULE_LIST(X)
#undef X
	VERDICT_RULE_COUNT
};

#endif
