/* Tells whether an object holds something outside the heap, from the fields of the JDK's classes.
 */
#ifndef JDIAG_HEAP_RESOURCES_H
#define JDIAG_HEAP_RESOURCES_H

#include "core/model/retention_path.h"
#include "heap/graph.h"

#define RESOURCE_NONE RESOURCE_KIND_COUNT

/* Whether the edge leads from a slice or a view of a buffer to that buffer. */
bool resource_is_reached_by_view(const struct heap_graph *graph, const struct heap_edge *edge);

/*
 * `owner` is the field that leads to the object, or to a view of it. Sets `bytes` to the size
 * outside the heap, or to 0 if that is not known.
 */
enum resource_kind resource_of(struct heap_graph *graph, uint64_t object, heap_field_id owner,
			       enum heap_trait trait, uint64_t *bytes);

#endif
