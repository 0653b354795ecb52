/* Turns the agent's wall-clock samples into spans: the time that a thread spent in one place. */
#ifndef JDIAG_COLLECTORS_AGENT_WALL_SPANS_H
#define JDIAG_COLLECTORS_AGENT_WALL_SPANS_H

#include "collectors/agent/samples.h"
#include "jvmti-agent/protocol.h"

/* A thread has run since its last wall sample, and is now here. Times are the agent's. */
struct wall_observation {
	uint32_t registered;
	int64_t since_ns; /* the start of the span */
	int64_t time_ns;  /* when the stack was taken */
	enum thread_state state;
	stack_id stack;
	raw_trace_id trace;
};

void wall_spans_init(struct samples *samples);
void wall_spans_add(struct samples *samples, const struct wall_observation *seen);

/* These read a ROUND_END and a WAIT_PROBES record. */
void wall_spans_end_round(struct samples *samples, const struct record_marker *marker);
void wall_spans_add_probes(struct samples *samples, struct cursor *record);

/* Ends the open span of a thread that has exited. */
void wall_spans_end(struct samples *samples, struct registered_thread *registered, int64_t time_ns);

/* Ends all open spans, since sampling has ended. */
void wall_spans_complete(struct samples *samples, int64_t end_ns);

#endif
