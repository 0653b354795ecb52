/*
 * The wait-for graph of the Java threads at one moment, read from the JVM's memory. When the active
 * threads are known, a thread that waits for nothing and has not run is left out.
 */
#ifndef JDIAG_COLLECTORS_LOCK_HOLDERS_WAIT_GRAPH_H
#define JDIAG_COLLECTORS_LOCK_HOLDERS_WAIT_GRAPH_H

#include "collectors/session/session.h"
#include "hotspot/waits.h"

struct wait_node {
	uint64_t address;
	uint32_t index; /* in both tables */
	uint32_t tid;
	struct awaited awaited;
};

struct wait_graph {
	struct table threads; /* struct vm_thread */
	struct table nodes;   /* by address */
	bool has_baseline;    /* all have been read since the active threads became known */

	struct table active;  /* struct listed_thread, in the thread reader's order */
	uint32_t picked_from; /* the number of active threads when `active` was filled */
	uint32_t thread_list_generation;
	bool had_changed;
};

void wait_graph_init(struct wait_graph *graph);
void wait_graph_deinit(struct wait_graph *graph);

/* The session's thread reader must be open. */
void wait_graph_read(struct wait_graph *graph, struct capture_session *session, int64_t time_ns);

/* NULL if that JavaThread is not in it. */
struct wait_node *wait_graph_node(const struct wait_graph *graph, uint64_t address);

bool wait_graph_waits_for_lock(const struct wait_node *node);
bool wait_graph_has_deadlock(const struct wait_graph *graph);

#endif
