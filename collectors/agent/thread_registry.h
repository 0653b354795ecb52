/*
 * The agent's threads over time. A life is one thread from its start to its end; the kernel can
 * give its tid to another. Its names arrive after the samples that they belong to.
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
	uint32_t last_cpu_sample; /* as `open_span` */

	/* Its wall-clock span that has not ended yet. */
	uint32_t open_span; /* a row of the samples, or TABLE_NONE */
	uint32_t span_name_count;
	uint64_t span_first_round;
};

struct thread_registry {
	struct table rows;
	struct table by_tid;
	struct table names;
};

void thread_registry_init(struct thread_registry *thread_registry);
void thread_registry_deinit(struct thread_registry *thread_registry);

/* The latest life with this tid, a new one if there is none; TABLE_NONE past the limit. */
uint32_t thread_registry_current(struct thread_registry *thread_registry, uint32_t tid);

/* Reads a THREAD record. Returns whether it is the first to show that the thread is Java's. */
bool thread_registry_add_name(struct thread_registry *thread_registry, struct model *model,
			      struct cursor *record);

/* No names are added after this. It tells the run those that it has. */
void thread_registry_finish(struct thread_registry *thread_registry,
			    struct capture_session *session);

/* The thread under the name that it had at that time. */
thread_id thread_registry_thread_at(const struct thread_registry *thread_registry,
				    struct capture_session *session, uint32_t registered,
				    int64_t time_ns);

#endif
