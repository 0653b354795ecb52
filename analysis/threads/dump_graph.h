/*
 * The wait-for graph of one thread dump. Its edges come from the dump's locks, class initialisers
 * and deadlock report, and from lock holder samples of that time. A node has at most one edge.
 */
#ifndef JDIAG_ANALYSIS_THREADS_DUMP_GRAPH_H
#define JDIAG_ANALYSIS_THREADS_DUMP_GRAPH_H

#include "core/model/model.h"

#define AUTO_DUMP_GRAPH __attribute__((cleanup(dump_graph_deinit)))

enum awaited_kind {
	AWAITS_NOTHING,
	AWAITS_MONITOR,
	AWAITS_LOCK, /* of java.util.concurrent, or whatever else a thread parks on */
	AWAITS_CLASS,
};

struct dump_node {
	const struct dump_thread *thread;
	stack_id stack; /* of the virtual thread, if one is mounted */
	enum thread_state state;
	enum awaited_kind awaits;
	string_id subject; /* the class of what it waits for */
	uint32_t holder;   /* another node, or TABLE_NONE */
	bool is_sampled;   /* only a sample, not from the same moment, names the holder */

	/* What the lock holder samples around the dump say about this edge. */
	bool is_read_twice;
	bool is_steady; /* also seen for STEADY_HOLDER_NS, and up to the last sample */
};

/* The nodes are in the order of the dump's threads. */
struct dump_graph {
	const struct dump *dump;
	struct dump_node *nodes;
	uint32_t count;
};

int dump_graph_init(struct dump_graph *graph, const struct model *model, const struct dump *dump,
		    struct error *err);
void dump_graph_deinit(struct dump_graph *graph);

#endif
