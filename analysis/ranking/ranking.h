/*
 * The top stacks, methods, classes and thread pools of one profile. Each function fills a zeroed
 * table, heaviest row first. Names break ties, so a live and a stored capture rank the same.
 */
#ifndef JDIAG_ANALYSIS_RANKING_RANKING_H
#define JDIAG_ANALYSIS_RANKING_RANKING_H

#include "analysis/ranking/stack_summary.h"
#include "analysis/view.h"

struct ranking {
	const struct view *view;
	const struct methods *methods;
	enum profile_kind profile;
	bool by_thread;	 /* stacks of different threads stay apart */
	bool by_samples; /* weigh by count, not by nanoseconds or bytes */
};

struct weight_sum {
	int64_t weight;
	uint64_t samples;
};

/* Stacks with the same summary; in the wall-clock profile, also with the same state. */
struct ranked_stack {
	struct stack_summary summary;
	enum thread_state state;
	struct weight_sum sum;
	uint32_t thread_count; /* a thread that was renamed counts once */
	thread_id thread;      /* the first of them by name */
};

struct ranked_method {
	method_id method;
	struct weight_sum self;
	struct weight_sum total; /* a stack counts once, however often the method recurs in it */

	/*
	 * It is outside the JDK, and does not spend nearly all its total in one other such method,
	 * as the frames of a server's request loop do.
	 */
	bool is_notable;
};

/* The allocated class, or the lock's. */
struct ranked_class {
	string_id name;
	struct weight_sum sum;
};

/* Threads whose names differ only from a counter on. */
struct ranked_pool {
	const char *name; /* of one of them */
	size_t stem_length;
	struct weight_sum sum;
	uint32_t thread_count;
};

/* The profile's total, which shares are relative to. */
struct weight_sum ranking_whole(const struct ranking *ranking);

int ranking_stacks(const struct ranking *ranking, struct table *stacks, struct error *err);
int ranking_classes(const struct ranking *ranking, struct table *classes, struct error *err);
int ranking_pools(const struct ranking *ranking, struct table *pools, struct error *err);

/* In the order of their self weight, and then of their total. */
int ranking_methods(const struct ranking *ranking, struct table *methods, struct error *err);
void ranking_sort_by_total(const struct ranking *ranking, struct table *methods);

#endif
