/* Tells whether an object holds something outside the heap, from the fields of the JDK's classes.
 */
#ifndef JDIAG_HEAP_RESOURCES_H
#define JDIAG_HEAP_RESOURCES_H

#include "heap/graph.h"

enum resource {
	RESOURCE_NONE,
	RESOURCE_OF_DIRECT_BUFFER,
	RESOURCE_OF_MAPPED_BUFFER,
	RESOURCE_OF_INFLATER,
	RESOURCE_OF_DEFLATER,
	RESOURCE_OF_CLASS_LOADER,
	RESOURCE_OF_DESCRIPTOR,
	RESOURCE_COUNT,
};

/* Sets `bytes` to the size outside the heap, or to 0 if that is not known. */
enum resource resource_of(struct heap_graph *graph, uint64_t object, enum heap_trait trait,
			  uint64_t *bytes);

/* Its name in core/model/retention_path.h. */
const char *resource_name(enum resource resource);

#endif
