/* Converts the agent's records to samples of the model. The records are untrusted input. */
#ifndef JDIAG_COLLECTORS_AGENT_SAMPLES_H
#define JDIAG_COLLECTORS_AGENT_SAMPLES_H

#include "collectors/agent/alloc_weights.h"
#include "collectors/agent/known_stacks.h"
#include "collectors/agent/raw_traces.h"
#include "collectors/agent/thread_registry.h"

/* So that no sum of weights can overflow, whatever the agent sends. */
#define WEIGHT_MAX (INT64_MAX / SAMPLES_MAX_ROWS / 2)

struct decoded_sample;

struct pending_sample {
	int64_t observed_ns; /* the sample gets the thread's name at this time */
	uint32_t registered; /* TABLE_NONE also for the sample of another collector */
	raw_trace_id trace;  /* 0 if the sample has its stack already */
};

struct samples {
	struct capture_session *session;

	/* A stack walk failed just after classes were unloaded. */
	bool walk_failed_after_unload;

	/* Running threads get no wall-clock signal, so their latest CPU sample gives the stack. */
	bool wall_reuses_cpu_stack;

	/* Discard the CPU samples taken after the requested duration. */
	bool drops_extra_cpu;

	/* Without JVMTI there is no THREAD_START, so a thread's first name marks its start. */
	bool infers_thread_starts;

	struct raw_traces raw_traces;
	struct known_stacks known_stacks;
	struct thread_registry thread_registry;
	struct table pending; /* the unresolved thread and stack of each row of the samples */
	struct table waits;   /* monitor waits, by key */
	struct table objects; /* objects that the agent tracks, by key */
	struct table sites;   /* their totals, by stack and class */
	struct alloc_weights alloc_weights;
	struct table allocations; /* the rows in `pending` and `objects` of each of its samples */
	struct table tick_remainders; /* see record_sample.is_tick_remainder */
	struct table rounds;	      /* of wall-clock sampling; see wall_spans.c */
	uint32_t thread_events;
	int64_t offset_ns;	       /* when the agent started, in the capture's time */
	int64_t limit_ns[EVENT_COUNT]; /* how long each event runs, in the agent's time */
};

void samples_init(struct samples *samples, struct capture_session *session);
void samples_deinit(struct samples *samples);

/* Reads a record about samples, threads or methods. Ignores other types. */
void samples_add(struct samples *samples, enum record_type type, struct cursor *record);

void samples_before_thinning(struct samples *samples, struct thinning *thinning);

/* Ends open spans and waits at `end_ns` (agent time), and resolves all stacks and threads. */
void samples_complete(struct samples *samples, int64_t end_ns);

/* Converts the agent's time, and limits it to the period in which the event was sampled. */
int64_t samples_capture_time(const struct samples *samples, enum protocol_event event,
			     int64_t time_ns);

/* Adds a sample to the model. Returns its row, there and in `pending`, or TABLE_NONE. */
uint32_t samples_add_pending(struct samples *samples, const struct sample *sample,
			     struct pending_sample pending);

/* A sample with the record's time and weight. */
struct sample samples_instant(const struct samples *samples, enum protocol_event event,
			      const struct record_sample *record);

/* Sets the sample's profile, state, stack and subject. Returns what is still to be resolved. */
struct pending_sample samples_fill(enum protocol_event event, const struct decoded_sample *decoded,
				   struct sample *sample);

/* samples_fill, and then samples_add_pending. */
uint32_t samples_add_decoded(struct samples *samples, enum protocol_event event,
			     const struct decoded_sample *decoded, struct sample sample);

/* The model's sample for a row of `pending`, or NULL. */
struct sample *samples_of_pending(const struct samples *samples, uint32_t pending);

enum profile_kind profile_of_event(enum protocol_event event);

#endif
