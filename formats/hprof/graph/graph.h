/*
 * A heap dump as a graph for heap/walk.h. The dump is read once, as a stream. Each object's class
 * and references stay in memory, packed into a few bytes; nothing is written to a disk. Of the
 * other values it keeps only the JDK's own counters that the walk asks for.
 */
#ifndef JDIAG_FORMATS_HPROF_GRAPH_GRAPH_H
#define JDIAG_FORMATS_HPROF_GRAPH_GRAPH_H

#include "core/source.h"
#include "heap/graph.h"

#define HPROF_MAX_SYMBOLS (16U << 20)
#define HPROF_MAX_SYMBOL_BYTES (512U << 20)
#define HPROF_MAX_ROOTS (64U << 20)	   /* of each kind */
#define HPROF_MAX_REFERENCES 16384	   /* in one instance */
#define HPROF_MAX_EARLY_BYTES (512U << 20) /* of instances that come before their class */
#define HPROF_MAX_GRAPH_BYTES (UINT64_C(32) << 30)

#define AUTO_HPROF_GRAPH __attribute__((cleanup(hprof_graph_cleanup)))

struct hprof_graph;

struct hprof_graph_facts {
	uint64_t bytes; /* of the dump */
	uint64_t objects;
	uint64_t objects_without_class; /* they are not in the graph */
	uint64_t time_unix_ms;
	bool is_cut_off;	/* the graph has the objects before the cut */
	bool lacks_field_names; /* a policy has replaced even those of the JDK */
};

/* A dump that is cut off is an error, unless `accepts_cut_off` is set and it has an object. */
int hprof_graph_load(struct source *in, bool accepts_cut_off, struct hprof_graph **graph,
		     struct error *err);
void hprof_graph_cleanup(struct hprof_graph **graph);

struct heap_graph *hprof_graph_heap(struct hprof_graph *graph);
const struct hprof_graph_facts *hprof_graph_facts(const struct hprof_graph *graph);

/* The graph's number for the object with this id. Numbers are dense where addresses are. */
static inline uint64_t hprof_object_number(uint64_t id)
{
	return id >> 3 | id << 61;
}

#endif
