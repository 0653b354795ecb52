/*
 * The thread analysis, which all rules read: each thread's time by stack, which of that time is
 * work, and which thread waited for which. It is built from wall-clock samples if there are any,
 * and otherwise from thread dumps, lock waits and CPU samples. It does not change once it is built.
 *
 * Amounts are in threads: 1.0 is one thread all the time, or two threads half of the time.
 */
#ifndef JDIAG_ANALYSIS_THREADS_THREAD_ANALYSIS_H
#define JDIAG_ANALYSIS_THREADS_THREAD_ANALYSIS_H

#include "analysis/classify/idle_or_blocked.h"
#include "analysis/jvm_metrics.h"
#include "analysis/threads/dump_graph.h"
#include "analysis/threads/wait_times.h"
#include "analysis/thresholds.h"

#define ANALYSIS_MAX_ROWS (SAMPLES_MAX_ROWS + DUMP_THREADS_MAX_ROWS)

/* A stack with a thread state, and their classification. */
struct stack_state {
	stack_id stack;
	uint16_t state;
	uint16_t is_from_dump;
	struct stack_info info;
};

/* One thread, even if it was renamed. */
struct thread_info {
	uint64_t key;
	thread_id thread; /* under its shortest name */
	uint32_t pool;
	bool is_virtual;
	bool is_seen_idle;     /* it was seen to wait for work */
	bool reads_requests;   /* it seems to wait for the next request on its connection */
	bool has_own_selector; /* it runs an event loop that the application implements */
	double working;

	/* Across the thread dumps. */
	uint32_t dumps;
	uint32_t last_dump;
	stack_id last_stack;
	int64_t first_cpu_ns, last_cpu_ns; /* below zero if not known */
	bool has_progressed;
};

/* Threads whose names differ only in their last number. */
struct thread_pool {
	string_id name; /* in `pool_names` */
	uint32_t size;
	bool is_seen_idle;
	bool reads_requests;
	double working;
	double backlog;	      /* tasks in its queue, on average */
	double backlog_share; /* of the time, in which its queue was not empty */
};

static inline bool pool_is_saturated(const struct thread_pool *pool)
{
	return pool->name && pool->working >= pool->size * POOL_SATURATED_SHARE;
}

/*
 * All the time that one thread spent in one stack and state. As a blocker edge, it is only the time
 * for which that kept one other activity waiting.
 */
struct activity {
	uint32_t thread_index;
	uint32_t stack_state;
	uint32_t waiter; /* of a blocker edge: the activity that it kept waiting */

	uint32_t group; /* TABLE_NONE if it is idle */
	double threads;
	uint64_t samples;
	struct wait_times waits;
	uint64_t seen_waits;  /* those that a sample saw */
	int64_t unchanged_ns; /* the longest time in which no end of a wait was seen or counted */
	uint32_t wait_site;   /* TABLE_NONE unless it has timed waits */
	bool is_counted;      /* it has wait figures, which earlier releases did not record */
	bool is_waited_for;   /* by another thread */
};

/* The timed waits of one kind at one line of a call site. */
struct wait_site {
	frame_id frame;
	uint16_t kind; /* enum activity_kind */
	uint16_t is_idle;

	double threads;
	struct wait_times waits;
};

enum group_key_kind {
	KEY_IS_METHOD,
	KEY_IS_CLASS,
	KEY_IS_LOCK_CLASS,
};

/* Working activities of one kind at one call site, or that wait for the same lock or service. */
struct activity_group {
	uint32_t key;	  /* a method, a class or a lock's class */
	uint8_t key_kind; /* enum group_key_kind */
	uint8_t is_monitor;
	uint8_t kind;
	uint8_t is_in_event_loop;

	method_id site; /* one of its call sites */
	double threads;
	double inclusive_threads; /* with all that wait for it, directly or not */
	double blocked_threads;	  /* the sum of the blocker edges that keep it waiting */
	string_id subject;	  /* the class of the lock */
};

struct thread_analysis {
	const struct view *view;
	const struct model *model;
	struct classifier classifier;
	struct jvm_metrics metrics;
	uint32_t *sample_order; /* of the model's samples */

	struct table stack_states;
	struct table thread_infos;
	struct strings pool_names;
	struct table pools;
	struct table activities;
	struct table
		blocker_edges; /* struct activity: what a thread did while another waited for it */
	struct table groups;
	struct table wait_sites;
	uint32_t *ranked_groups; /* by inclusive_threads, highest first */

	double working;
	double running;
	double running_virtual; /* of those; they need a carrier, not a core of their own */
	double ready;		/* threads that were ready to run, but had no core */
	double java_cores;	/* below zero without CPU samples */
	uint64_t working_samples;
	uint64_t rounds;		      /* how often all threads were sampled or dumped */
	uint32_t dumps;			      /* in the view */
	const struct dump *last_with_virtual; /* of those, the last that lists virtual threads */
	int64_t duration_ns;		      /* 0 for a single dump */
	bool is_timed;	/* it is built from wall-clock samples of a known length */
	bool is_scaled; /* false for an imported file with no time scale */
};

/* Borrows the view, and must not be moved. A zeroed or failed one may be deinitialised. */
int thread_analysis_init(struct thread_analysis *analysis, const struct view *view,
			 const struct roles *roles, struct error *err);
void thread_analysis_deinit(struct thread_analysis *analysis);

/* The samples in the order of sample_order.h; NULL after the last. */
static inline const struct sample *analysis_sample(const struct thread_analysis *analysis,
						   uint32_t position)
{
	return position < analysis->model->samples.count
		       ? model_sample(analysis->model, analysis->sample_order[position])
		       : NULL;
}

static inline const struct stack_state *activity_stack(const struct thread_analysis *analysis,
						       const struct activity *of)
{
	return table_row(&analysis->stack_states, of->stack_state);
}

static inline const struct stack_info *activity_info(const struct thread_analysis *analysis,
						     const struct activity *of)
{
	return &activity_stack(analysis, of)->info;
}

static inline struct thread_info *analysis_thread(const struct thread_analysis *analysis,
						  uint32_t thread_index)
{
	return table_row(&analysis->thread_infos, thread_index);
}

static inline struct thread_pool *analysis_thread_pool(const struct thread_analysis *analysis,
						       uint32_t thread_index)
{
	return table_row(&analysis->pools, analysis_thread(analysis, thread_index)->pool);
}

/* Whether one of its waits lasted for nearly the whole capture. */
static inline bool activity_lasts_throughout(const struct thread_analysis *analysis,
					     const struct activity *activity)
{
	return (double)activity->unchanged_ns >= (double)analysis->duration_ns * STUCK_TIME_SHARE;
}

/* The key in `thread_infos` of a sample's thread, and of a thread in a dump. */
uint64_t thread_key(const struct model *model, thread_id thread);
uint64_t dump_node_thread_key(const struct model *model, const struct dump_graph *graph,
			      uint32_t node);

/* A thread that was renamed is shown under its shortest name. */
bool thread_name_is_better(const char *name, const char *known);

/* The thread with that key, or NULL. */
const struct thread_info *analysis_find_thread(const struct thread_analysis *analysis,
					       uint64_t key);

/* Whether the thread, which may be NULL, is known to wait for work at a different stack. */
bool thread_is_idle_elsewhere(const struct thread_analysis *analysis,
			      const struct thread_info *thread_info, const struct stack_info *info);

/* Whether a thread of a dump was in the middle of its work. */
bool dump_node_is_working(const struct thread_analysis *analysis, const struct dump_graph *graph,
			  uint32_t node);

/* Whether a sample of the analysis' view is a wall-clock sample of an idle thread. */
bool wall_sample_is_idle(const struct thread_analysis *analysis, const struct sample *sample);

/* Whether it had the same stack in several thread dumps, and used almost no CPU time. */
bool thread_is_stuck(const struct thread_info *thread_info);

const char *analysis_thread_name(const struct thread_analysis *analysis, uint32_t thread_index);

/* How many threads the JVM had at the end; 0 if that is not known. */
uint64_t thread_count_at_end(const struct model *model);

/*
 * "http-nio-8080-exec-" of "http-nio-8080-exec-7 GET /": the name up to its counter, which
 * comes before any free text. A pseudonym in the counter's position is treated as the counter.
 */
size_t thread_pool_name_length(const char *name);

#endif
