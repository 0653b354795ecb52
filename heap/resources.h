/* Tells whether an object holds something outside the heap, from the fields of the JDK's classes.
 */
#ifndef JDIAG_HEAP_RESOURCES_H
#define JDIAG_HEAP_RESOURCES_H

#include "core/model/retention_path.h"
#include "heap/graph.h"

#define RESOURCE_NONE RESOURCE_KIND_COUNT

/* Sets `bytes` to the size outside the heap, or to 0 if that is not known. */
enum resource_kind resource_of(struct heap_graph *graph, const struct heap_edge *edge,
			       enum heap_trait trait, uint64_t *bytes);

#endif
