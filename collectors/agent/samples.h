/* Turns the agent's stream of records into samples of the model. The stream is untrusted. */
#ifndef JDIAG_COLLECTORS_AGENT_SAMPLES_H
#define JDIAG_COLLECTORS_AGENT_SAMPLES_H

#include "collectors/agent/raw_traces.h"
#include "collectors/agent/thread_registry.h"

struct samples {
	struct capture_session *session;
	bool walk_failed_after_unload; /* a stack could not be walked, just after classes were
					unloaded */
	bool wall_reuses_cpu_stack;    /* running threads are not interrupted, so their CPU samples
					  stand in */
	bool drops_extra_cpu;	       /* those after the time that was asked for */
	bool infers_thread_starts; /* without JVMTI, a thread's first name is the only news of it */
	struct raw_traces raw_traces;
	struct thread_registry thread_registry;
	struct table pending; /* what each sample still lacks */
	struct table waits;   /* monitor waits, by key */
	struct table objects; /* sampled objects that the agent watches, by key */
	uint64_t rounds;
	uint32_t thread_events;
	int64_t offset_ns;	       /* when the agent started, in the capture's time */
	int64_t limit_ns[EVENT_COUNT]; /* how long each signal runs, in the agent's time */
};

void samples_init(struct samples *samples, struct capture_session *session);
void samples_deinit(struct samples *samples);

/* Reads a record of any type that is about samples, threads or methods, and ignores the rest. */
void samples_add(struct samples *samples, enum record_type type, struct cursor *record);

/* Ends what is still open at `end_ns`, in the agent's time, and fills in stacks and threads. */
void samples_complete(struct samples *samples, int64_t end_ns);

enum profile_kind profile_of_event(enum protocol_event event);

#endif
