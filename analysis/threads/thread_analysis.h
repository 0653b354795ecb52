/*
 * What each thread did, and for whom it waited: the ground on which findings stand. It is made from
 * wall-clock samples where there are any, and otherwise from dumps, lock waits and CPU samples.
 *
 * Amounts are in threads: 1.0 is one thread all the time, or two for half of it.
 */
#ifndef JDIAG_ANALYSIS_THREADS_THREAD_ANALYSIS_H
#define JDIAG_ANALYSIS_THREADS_THREAD_ANALYSIS_H

#include "analysis/classify/idle_or_blocked.h"
#include "analysis/jvm_metrics.h"
#include "analysis/threads/dump_graph.h"

#define ANALYSIS_MAX_ROWS (SAMPLES_MAX_ROWS + DUMP_THREADS_MAX_ROWS)

/* A stack and a state, and what they mean. */
struct stack_state {
	stack_id stack;
	uint16_t state;
	uint16_t is_from_dump;
	struct stack_info info;
};

/* One thread, under whatever names. */
struct thread_info {
	uint64_t key;
	thread_id thread; /* under its shortest name */
	uint32_t pool;
	bool is_virtual;
	bool is_seen_idle;   /* it was seen to wait for work */
	bool reads_requests; /* or, it seems, for the next request on its connection */
	bool selects;	     /* it rests in a selector of the application's own: an event loop */
	double working;

	/* Over the dumps. */
	uint32_t dumps;
	uint32_t last_dump;
	stack_id last_stack;
	int64_t first_cpu_ns, last_cpu_ns; /* below zero if not known */
	bool has_moved;
};

/* Threads whose names differ only in their last number. */
struct thread_pool {
	string_id name; /* in `pool_names` */
	uint32_t size;
	bool is_seen_idle;
	bool reads_requests;
	double working;
	double backlog;	      /* tasks in its queue, on average */
	double backlog_share; /* of the time in which there were any */
};

#define POOL_SATURATED_SHARE 0.9

static inline bool pool_is_saturated(const struct thread_pool *pool)
{
	return pool->name && pool->working >= pool->size * POOL_SATURATED_SHARE;
}

/* All the time that one thread spent in one sight. */
struct activity {
	uint32_t thread_index;
	uint32_t stack_state;
	uint32_t waiter; /* of a hold: the activity that it kept waiting */

	uint32_t group; /* TABLE_NONE if it is idle */
	double threads;
	uint64_t samples;
	uint64_t waits; /* how many there were; 0 if they could not be timed */
	double waited_ns;
	int64_t longest_ns;
	bool is_needed; /* somebody waited for it */
	bool is_explained;
};

enum group_key_kind {
	KEY_IS_METHOD,
	KEY_IS_CLASS,
	KEY_IS_LOCK_CLASS,
};

/* The activities that do the same at one site, or that wait for one thing from several. */
struct activity_group {
	uint32_t key;	  /* a method, a class or a lock's class */
	uint8_t key_kind; /* enum group_key_kind */
	uint8_t is_monitor;
	uint8_t kind;
	uint8_t is_in_event_loop;

	method_id site; /* one of them */
	double threads;
	double inclusive_threads; /* with all who wait for it */
	double explained;
	string_id subject; /* the class of the lock */
};

/* Whether findings account for most of it. */
static inline bool group_is_explained(const struct activity_group *group)
{
	return group->explained > group->threads / 2;
}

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
	struct table blocker_edges; /* struct activity: what holders did while others waited */
	struct table groups;
	uint32_t *ranked_groups; /* by burden, heaviest first */

	double working;
	double running;
	double running_virtual; /* of those; they need a carrier, not a core of their own */
	double java_cores;	/* below zero without CPU samples */
	uint64_t working_samples;
	uint64_t rounds;		      /* how often all threads were looked at */
	uint32_t dumps;			      /* in the view */
	const struct dump *last_with_virtual; /* of those, the last that lists virtual threads */
	int64_t duration_ns;		      /* 0 for a single dump */
	bool is_timed;			      /* it rests on wall-clock samples of a known length */
	bool is_scaled;			      /* false for a file that has only shares to offer */
};

/* Borrows the view. A zeroed or failed one may be deinitialised. Not to be moved. */
int thread_analysis_init(struct thread_analysis *analysis, const struct view *view,
			 const struct roles *roles, struct error *err);
void thread_analysis_deinit(struct thread_analysis *analysis);

/* The samples in the order of chronology.h; NULL after the last. */
static inline const struct sample *analysis_sample(const struct thread_analysis *analysis,
						   uint32_t place)
{
	return place < analysis->model->samples.count
		       ? model_sample(analysis->model, analysis->sample_order[place])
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

/* By what the study knows a thread of a sample, and one of a dump. */
uint64_t thread_key(const struct model *model, thread_id thread);
uint64_t dump_node_thread_key(const struct model *model, const struct dump_graph *graph,
			      uint32_t node);

/* A thread that was renamed goes by its shortest name. */
bool thread_name_is_better(const char *name, const char *known);

/* The thread with that key, or NULL. */
const struct thread_info *analysis_find_thread(const struct thread_analysis *analysis,
					       uint64_t key);

/* Whether the thread, which may be NULL, is known to wait for work in another place than this. */
bool thread_is_idle_elsewhere(const struct thread_analysis *analysis,
			      const struct thread_info *thread_info, const struct stack_info *info);

/* Whether a thread of a dump was in the middle of its work. */
bool dump_node_is_working(const struct thread_analysis *analysis, const struct dump_graph *graph,
			  uint32_t node);

/* Whether a sample of the study's view is a wall-clock one of a thread with nothing to do. */
bool wall_sample_is_idle(const struct thread_analysis *analysis, const struct sample *sample);

/* Whether it was in the same place, and had used no CPU to speak of, in several dumps. */
bool thread_is_stuck(const struct thread_info *thread_info);

const char *analysis_thread_name(const struct thread_analysis *analysis, uint32_t thread_index);

/* How many threads the JVM had at the end; 0 if that is not known. */
uint64_t thread_count_at_end(const struct model *model);

/*
 * "http-nio-8080-exec-" of "http-nio-8080-exec-7 GET /": up to the counter before any free text. A
 * pseudonym in a counter's place is taken for one.
 */
size_t thread_pool_name_length(const char *name);

#endif
