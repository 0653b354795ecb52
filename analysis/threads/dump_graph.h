/*
 * Who waits for whom in one thread dump: by what the dump says of locks, classes and deadlocks, and
 * by the holders that were sampled at the time. A thread waits for one other at most.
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
	bool is_sampled;   /* only a sample names the holder, and may be of a moment before or after
			    */

	/* What the samples around the dump say of this wait for this holder. */
	bool is_read_twice;
	bool is_steady; /* read twice or more, for a second, and to the last round */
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
