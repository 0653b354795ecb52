/*
 * Finds what keeps the objects of a heap graph, in memory that is about 1% of the heap's size.
 * docs/memory.md describes the method.
 */
#ifndef JDIAG_HEAP_WALK_H
#define JDIAG_HEAP_WALK_H

#include "core/model/histogram.h"
#include "core/model/model.h"
#include "heap/graph.h"

#define AUTO_HEAP_WALK __attribute__((cleanup(heap_walk_cleanup)))

/* A walk that has more than this share of its objects wrong is not whole. */
#define HEAP_WALK_ERROR_SHARE 0.01

struct heap_walk;

struct heap_walk_totals {
	uint64_t objects;
	uint64_t bytes;
	uint64_t strong_bytes; /* reached from classes, threads and JNI handles */
	uint64_t invalid;      /* references that led to no object */
	uint64_t lost;	       /* references that were not followed, as their object was gone */
	uint64_t dropped;      /* the same for lack of room; an estimate */
	bool is_at_invalid;    /* the last step ended at a reference to no object */
	bool is_out_of_memory; /* the walk has ended at `max_bytes` */
};

/* Borrows the graph. `max_bytes` limits the memory for marks. NULL for lack of memory. */
struct heap_walk *heap_walk_create(struct heap_graph *graph, uint64_t max_bytes);
void heap_walk_destroy(struct heap_walk *walk);
void heap_walk_cleanup(struct heap_walk **walk);

/*
 * Follows up to `edges` references. Returns false when the walk has ended. It returns early at a
 * reference that leads to no object, and tries that once more in the next call.
 */
bool heap_walk_step(struct heap_walk *walk, uint32_t edges);

/* After objects may have moved: reads the path to the current object again. */
void heap_walk_recover(struct heap_walk *walk);

/*
 * At the end of a walk during which objects may have moved: forgets the second paths that only
 * seemed to exist, and estimates the share of the bytes that are no longer where they were found.
 */
double heap_walk_check_moves(struct heap_walk *walk);

/* At the end of such a walk: forgets what it saw twice of moved objects. Says whether it did. */
bool heap_walk_drop_repeats(struct heap_walk *walk);

const struct heap_walk_totals *heap_walk_totals(const struct heap_walk *walk);

struct heap_walk_record {
	const char *engine;
	int64_t time_ns;
	int64_t duration_ns;
};

/* Ends the walk, and adds what it has seen to the model, as core/model/retention_path.h describes.
 */
int heap_walk_record(struct heap_walk *walk, const struct heap_walk_record *record,
		     struct model *model, struct error *err);

/* Fills `histogram->rows` with the exact counts by class. Their names go into the model. */
void heap_walk_histogram(const struct heap_walk *walk, struct model *model,
			 struct histogram *histogram);

#endif
