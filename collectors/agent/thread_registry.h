/*
 * The agent's threads over time. A life is one thread from its start to its end; the kernel can
 * give its tid to another. Its names arrive after the samples that they belong to.
 */
#ifndef JDIAG_COLLECTORS_AGENT_THREAD_REGISTRY_H
#define JDIAG_COLLECTORS_AGENT_THREAD_REGISTRY_H

#include "collectors/session/session.h"
#include "core/cursor.h"

struct life {
	uint32_t tid;
	uint32_t name_count;
	bool is_java;
	bool ended;
	uint32_t last_cpu_sample; /* as `open_span` */

	/* Its wall-clock span that has not ended yet. */
	uint32_t open_span; /* a row of the samples, or TABLE_NONE */
	uint32_t span_name_count;
	uint64_t span_first_tick;
};

struct lives {
	struct table rows;
	struct table by_tid;
	struct table names;
};

void lives_init(struct lives *lives);
void lives_deinit(struct lives *lives);

/* The latest life with this tid, a new one if there is none; TABLE_NONE past the limit. */
uint32_t lives_current(struct lives *lives, uint32_t tid);

/* Reads a THREAD record. Returns whether it is the first to show that the thread is Java's. */
bool lives_add_name(struct lives *lives, struct model *model, struct cursor *record);

/* No names are added after this. It tells the run those that it has. */
void lives_seal(struct lives *lives, struct run *run);

/* The thread under the name that it had at that time. */
thread_id lives_thread_at(const struct lives *lives, struct run *run, uint32_t life,
			  int64_t time_ns);

#endif
