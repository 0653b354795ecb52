/* Threads, their samples, and the metadata of each profile. */
#ifndef JDIAG_CORE_MODEL_SAMPLES_H
#define JDIAG_CORE_MODEL_SAMPLES_H

#include "core/model/profile_kinds.h"
#include "core/model/stacks.h"

#define THREADS_MAX_ROWS (1U << 20)
#define SAMPLES_MAX_ROWS (2U << 20)

/* Id 0 is "no thread". */
typedef uint32_t thread_id;

/* One thread under one name: a thread that is renamed has several rows with one `tid`. */
struct thread {
	string_id name;
	uint32_t tid; /* the kernel's id inside the JVM's PID namespace; 0 if unknown */
};

enum thread_state {
	STATE_UNKNOWN,
	STATE_NEW,
	STATE_RUNNABLE,
	STATE_BLOCKED,
	STATE_WAITING,
	STATE_TIMED_WAITING,
	STATE_TERMINATED,
	/* Samples only: asleep in the kernel, although Java says RUNNABLE or nothing at all. */
	STATE_NATIVE_WAIT,
	STATE_COUNT,
};

/*
 * The waits in a span of the wall-clock profile, or in a thinned span of another. A wait ends
 * whenever its thread runs. Lengths are whole milliseconds, up to 49 days.
 */
struct wait_figures {
	uint32_t count;	     /* with those that no sample saw; 0 if they were not counted */
	uint32_t longest_ms; /* the longest time in which the thread is known not to have run */
	uint32_t ready_ms;   /* ready to run, but without a core; a running span has this too */
	uint32_t before_ms;  /* how long the first had lasted when the span began; 0 if unknown */
};

/* A sample covers `span_ns` from `time_ns` if its kind `is_span`; any other is an instant. */
struct sample {
	int64_t time_ns; /* since the start of the capture */
	int64_t span_ns;
	int64_t weight; /* in the profile's unit; never negative */
	uint32_t count; /* how many observations it stands for */
	thread_id thread;
	stack_id stack;
	string_id subject; /* the class of the object, the lock or a new thread's task */
	union {
		uint32_t wakes;	 /* wall: how many times the thread ran and then waited again */
		uint32_t waiter; /* holder: the tid of the thread that waited */
	};
	struct wait_figures waits;
	uint8_t profile;     /* enum profile_kind */
	uint8_t state;	     /* enum thread_state */
	bool has_more_waits; /* `waits.count` is only a lower bound */
};

/* The engine of a wall profile that has every long wait, but no samples of running threads. */
#define ENGINE_JFR_WAITS "jfr-waits"

struct profile {
	bool taken;
	bool is_counted;     /* imported from a file with no unit, so weights are counts */
	string_id engine;    /* "agct", "safepoint", "jvmti"... */
	int64_t interval;    /* as asked for, in the profile's unit; 0 for every event */
	int64_t duration_ns; /* for how long it really ran */
	uint64_t lost;	     /* samples that were taken and did not arrive */
};

struct profile_totals {
	uint64_t samples;
	int64_t total;
	uint64_t broken;    /* samples whose stack starts at a FRAME_BROKEN */
	uint64_t shortened; /* samples whose stack has a FRAME_OMITTED */
};

thread_id model_intern_thread(struct model *model, string_id name, uint32_t tid);

/* Never NULL: id 0 gives a zeroed row. */
const struct thread *model_thread(const struct model *model, thread_id id);
uint32_t model_thread_count(const struct model *model);

/* Returns the row's index, or TABLE_NONE after counting the sample as lost. */
uint32_t model_add_sample(struct model *model, const struct sample *sample);

/* `index` is below model->samples.count. Samples are in no particular order. */
const struct sample *model_sample(const struct model *model, uint32_t index);

/* `wakes`, or 0 in a profile where that field has another meaning. */
uint32_t sample_wakes(const struct sample *sample);

/* The number of independent observations. All the ticks of one unbroken wait count as one. */
uint32_t sample_effective_count(const struct sample *sample);

/* Adds the wait figures of `sample` to `sum`. Call it before their `wakes` are combined. */
void sample_add_waits(struct sample *sum, const struct sample *sample);

/* Nanoseconds as a length in `struct wait_figures`. */
uint32_t wait_figure_ms(int64_t ns);

/*
 * Clips a sample to a time range, and scales its weight and count to match. A `from_ns` of 0 also
 * keeps the part before the capture began. Returns false if nothing is left.
 */
bool sample_clip(struct sample *sample, int64_t from_ns, int64_t to_ns);

int model_profile_totals(const struct model *model, struct profile_totals totals[PROFILE_COUNT],
			 struct error *err);

bool model_wall_has_only_waits(const struct model *model);

/* Whether the heap walk of this profile saw only a part of the heap. */
bool model_walk_is_estimate(const struct model *model, enum profile_kind kind);

/* profile_unit, or "count" if the profile is counted. */
const char *model_profile_unit(const struct model *model, enum profile_kind kind);

const char *thread_state_name(enum thread_state state); /* "TIMED_WAITING" */
enum thread_state thread_state_named(const char *name); /* STATE_UNKNOWN if there is none */

#endif
