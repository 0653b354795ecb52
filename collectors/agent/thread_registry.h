/*
 * The threads that the agent has reported, and their names over time. A row is one thread from its
 * start to its end; a tid that the kernel reuses gets a new row. A name can arrive after the
 * samples that it applies to.
 */
#ifndef JDIAG_COLLECTORS_AGENT_THREAD_REGISTRY_H
#define JDIAG_COLLECTORS_AGENT_THREAD_REGISTRY_H

#include "collectors/session/session.h"
#include "core/cursor.h"

struct registered_thread {
	uint32_t tid;
	uint32_t name_count;
	bool is_java;
	bool ended;
	uint32_t last_cpu_sample; /* a row of samples.pending, or TABLE_NONE */
	int64_t added_cpu_ns;	  /* to that sample, for time that had none */

	/* Its wall-clock span that has not ended yet. */
	uint32_t open_span; /* a row of samples.pending, or TABLE_NONE */
	uint32_t span_name_count;

	/* The last sample of that span. */
	uint32_t sample_round;
	int64_t sample_since_ns; /* in the capture's time */
	int64_t sampled_ns;
	struct wait_probe probe;
};

struct thread_registry {
	struct table rows;
	struct table by_tid;
	struct table names;
};

void thread_registry_init(struct thread_registry *thread_registry);
void thread_registry_deinit(struct thread_registry *thread_registry);

/* Returns the latest row with this tid, and adds one if there is none. TABLE_NONE if full. */
uint32_t thread_registry_current(struct thread_registry *thread_registry, uint32_t tid);

/* Reads a THREAD record. Returns true if it is the first to show that this is a Java thread. */
bool thread_registry_add_name(struct thread_registry *thread_registry, struct model *model,
			      struct cursor *record);

/* Call after the last name is added. Sorts the names, and gives the Java names to the session. */
void thread_registry_finish(struct thread_registry *thread_registry,
			    struct capture_session *session);

/* Returns the model's thread for a row, with the name that it had at `time_ns`. */
thread_id thread_registry_thread_at(const struct thread_registry *thread_registry,
				    struct capture_session *session, uint32_t registered,
				    int64_t time_ns);

#endif
