/* Walks a heap dump with the code that walks a live heap. */
#include <stdio.h>

#include "core/clock.h"
#include "core/format.h"
#include "core/model/retention_path.h"
#include "formats/hprof/graph/graph.h"
#include "formats/import/import.h"
#include "formats/import_limits.h"
#include "heap/walk.h"

#define COLLECTOR "heap dump"

/* The marks need 1/64 of the addresses that have objects. This allows for a sparse heap. */
#define MARK_BYTES (UINT64_C(256) << 20)
#define DUMP_BYTES_PER_MARK_BYTE 4

/* A sound dump has a few references to objects that HotSpot left out, such as archived classes. */
#define MISSING_MIN_OBJECTS 1000
#define MISSING_MIN_SHARE 0.01

#define UNREACHED_MIN_SHARE 0.2
#define UNREACHED_MIN_BYTES (UINT64_C(8) << 20)

/* Returns whether the sizes are only lower bounds. */
static bool explain_loss(const struct hprof_graph_facts *facts,
			 const struct heap_walk_totals *totals, struct model *model)
{
	char message[256];
	const char *next = NULL;
	uint64_t missing = totals->invalid + facts->objects_without_class;
	if (facts->is_cut_off) {
		snprintf(
			message, sizeof message,
			"the heap dump is cut off after %s, so the sizes are too small, and owners "
			"can be missing",
			format_bytes((double)facts->bytes).text);
		next = "copy the file again; check whether the JVM was killed, or its disk became "
		       "full";
	} else if (totals->is_out_of_memory || totals->lost + totals->dropped) {
		snprintf(message, sizeof message,
			 "the walk reached its limit of memory, so the sizes are too small");
		next = "open the file with a heap analyser";
	} else if (missing >= MISSING_MIN_OBJECTS &&
		   (double)missing >= (double)facts->objects * MISSING_MIN_SHARE) {
		snprintf(message, sizeof message,
			 "%s or their classes are missing from the heap dump, so the sizes are too "
			 "small",
			 format_plural(missing, "object").text);
	} else {
		return false;
	}
	model_add_outcome(model, COLLECTOR, OUTCOME_PARTIAL, message, next);
	return true;
}

static void explain_unreached(uint64_t all_bytes, uint64_t reached_bytes, struct model *model)
{
	uint64_t bytes = all_bytes > reached_bytes ? all_bytes - reached_bytes : 0;
	if (bytes < UNREACHED_MIN_BYTES || (double)bytes < (double)all_bytes * UNREACHED_MIN_SHARE)
		return;
	char message[256];
	snprintf(message, sizeof message,
		 "no GC root in the heap dump keeps %s of its %s of objects; they are usually "
		 "garbage, and are not counted",
		 format_bytes((double)bytes).text, format_bytes((double)all_bytes).text);
	model_add_outcome(model, COLLECTOR, OUTCOME_OK, message, NULL);
}

int import_add_heap_dump(struct import *import, struct source *in, bool accepts_cut_off,
			 struct error *err)
{
	struct model *model = &import->raw->model;
	if (model->profiles[PROFILE_RETAINED].taken)
		return error_set(err, ERROR_UNSUPPORTED,
				 "give one at a time, or compare two with: jdiag diff BEFORE AFTER",
				 "a heap dump cannot be merged with another heap");
	AUTO_HPROF_GRAPH struct hprof_graph *graph = NULL;
	if (hprof_graph_load(in, accepts_cut_off, &graph, err) < 0)
		return -1;
	const struct hprof_graph_facts *facts = hprof_graph_facts(graph);
	struct heap_graph *heap = hprof_graph_heap(graph);
	AUTO_HEAP_WALK struct heap_walk *walk =
		heap_walk_create(heap, MARK_BYTES + facts->bytes / DUMP_BYTES_PER_MARK_BYTE);
	if (!walk)
		return error_no_memory(err);
	while (heap_walk_step(walk, UINT32_MAX))
		continue;

	bool is_estimate = explain_loss(facts, heap_walk_totals(walk), model);
	if (!is_estimate)
		explain_unreached(heap->expected_bytes, heap_walk_totals(walk)->bytes, model);
	if (facts->lacks_field_names)
		model_add_outcome(model, COLLECTOR, OUTCOME_PARTIAL,
				  "the names of the JDK's fields were redacted, so weak references "
				  "count as strong ones",
				  "use a heap dump that was scrubbed under the default policy");
	if (facts->time_unix_ms < INT64_MAX / NS_PER_MS)
		import->heap_dump_unix_ns = (int64_t)facts->time_unix_ms * NS_PER_MS;
	const struct heap_walk_record record = {.engine = is_estimate ? ENGINE_HEAP_ESTIMATE
								      : ENGINE_HEAP_DUMP};
	if (heap_walk_record(walk, &record, model, err) < 0)
		return -1;
	return import_check_overflow(model, err);
}
