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

#define STUDY_MAX_ROWS (SAMPLES_MAX_ROWS + DUMP_THREADS_MAX_ROWS)

/* A stack and a state, and what they mean. */
struct sight {
	stack_id stack;
	uint16_t state;
	uint16_t is_from_dump;
	struct stance stance;
};

/* One thread, under whatever names. */
struct person {
	uint64_t key;
	thread_id thread; /* under its shortest name */
	uint32_t pool;
	bool is_virtual;
	bool rests;	     /* it was seen to wait for work */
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
struct pool {
	string_id name; /* in `pool_names` */
	uint32_t size;
	bool rests;
	bool reads_requests;
	double working;
	double backlog;	      /* tasks in its queue, on average */
	double backlog_share; /* of the time in which there were any */
};

#define POOL_SATURATED_SHARE 0.9

static inline bool pool_is_saturated(const struct pool *pool)
{
	return pool->name && pool->working >= pool->size * POOL_SATURATED_SHARE;
}

/* All the time that one thread spent in one sight. */
struct activity {
	uint32_t person;
	uint32_t sight;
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

enum liken_by {
	BY_METHOD,
	BY_CLASS,
	BY_SUBJECT,
};

/* The activities that do the same at one site, or that wait for one thing from several. */
struct group {
	uint32_t likeness; /* a method, a class or a lock's class */
	uint8_t liken_by;  /* enum liken_by */
	uint8_t is_monitor;
	uint8_t doing;
	uint8_t is_in_event_loop;

	method_id site; /* one of them */
	double threads;
	double burden; /* with all who wait for it */
	double explained;
	string_id subject; /* the class of the lock */
};

/* Whether findings account for most of it. */
static inline bool group_is_explained(const struct group *group)
{
	return group->explained > group->threads / 2;
}

struct study {
	const struct view *view;
	const struct model *model;
	struct cast cast;
	struct load load;
	uint32_t *chronology; /* of the model's samples */

	struct table sights;
	struct table people;
	struct strings pool_names;
	struct table pools;
	struct table activities;
	struct table holds; /* struct activity: what holders did while others waited */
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
int study_init(struct study *study, const struct view *view, const struct roles *roles,
	       struct error *err);
void study_deinit(struct study *study);

/* The samples in the order of chronology.h; NULL after the last. */
static inline const struct sample *study_sample(const struct study *study, uint32_t place)
{
	return place < study->model->samples.count
		       ? model_sample(study->model, study->chronology[place])
		       : NULL;
}

static inline const struct sight *study_sight(const struct study *study, const struct activity *of)
{
	return table_row(&study->sights, of->sight);
}

static inline const struct stance *study_stance(const struct study *study,
						const struct activity *of)
{
	return &study_sight(study, of)->stance;
}

static inline struct person *study_person(const struct study *study, uint32_t person)
{
	return table_row(&study->people, person);
}

static inline struct pool *study_pool(const struct study *study, uint32_t person)
{
	return table_row(&study->pools, study_person(study, person)->pool);
}

/* By what the study knows a thread of a sample, and one of a dump. */
uint64_t study_key_of_thread(const struct model *model, thread_id thread);
uint64_t study_key_of_node(const struct model *model, const struct moment *moment, uint32_t node);

/* A thread that was renamed goes by its shortest name. */
bool study_prefers_name(const char *name, const char *known);

/* The thread with that key, or NULL. */
const struct person *study_find_person(const struct study *study, uint64_t key);

/* Whether the thread, which may be NULL, is known to wait for work in another place than this. */
bool study_has_other_rest(const struct study *study, const struct person *person,
			  const struct stance *stance);

/* Whether a thread of a dump was in the middle of its work. */
bool study_node_is_working(const struct study *study, const struct moment *moment, uint32_t node);

/* Whether a sample of the study's view is a wall-clock one of a thread with nothing to do. */
bool study_finds_idle(const struct study *study, const struct sample *sample);

/* Whether it was in the same place, and had used no CPU to speak of, in several dumps. */
bool study_is_still(const struct person *person);

const char *study_name(const struct study *study, uint32_t person);

/* How many threads the JVM had at the end; 0 if that is not known. */
uint64_t study_thread_count(const struct model *model);

/*
 * "http-nio-8080-exec-" of "http-nio-8080-exec-7 GET /": up to the counter before any free text. A
 * pseudonym in a counter's place is taken for one.
 */
size_t study_pool_name_length(const char *name);

#endif
