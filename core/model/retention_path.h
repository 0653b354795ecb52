/*
 * How the result of a heap walk is stored in a capture.
 *
 * A sample of PROFILE_RETAINED is `count` objects of the class `subject`, of `weight` bytes. Its
 * stack is their retention path, from a GC root:
 *
 *     static Retained.REGISTRY > Registry.open > Session > Session.lines > Line
 *
 * The paths follow the dominator tree, so the total weight below a frame is its retained size. The
 * fields inside the JDK's collections have no frames, and a field that is already on the path is
 * not repeated. Objects that several paths reach come after MARKER_SHARED: then follow the frames
 * of the shortest such path, and a FRAME_OTHER_FIELD for the last field of another. Those frames
 * lead to the objects, but none of them retains the objects alone.
 *
 * A sample of PROFILE_RESOURCES is `count` reachable objects that hold something outside the heap.
 * Its `subject` is a STRING_TRUSTED RESOURCE_ name. Its weight is the size outside the heap, or 0
 * if that is not known.
 *
 * All samples of one walk have the same `time_ns`. The profile's `engine` is one of the ENGINE_
 * names below, and its `duration_ns` is how long the walk took. The `interval` of PROFILE_RETAINED
 * is about how many bytes one sampled object stands for, at most.
 */
#ifndef JDIAG_CORE_MODEL_RETENTION_PATH_H
#define JDIAG_CORE_MODEL_RETENTION_PATH_H

#include <stdbool.h>

#define ENGINE_HEAP_WALK "heap-walk"
#define ENGINE_HEAP_DUMP "heap-dump"

/* The walk did not see the whole heap, so its sizes are lower bounds. An outcome says why. */
#define ENGINE_HEAP_ESTIMATE "heap-estimate"

/* A new marker or resource must also be listed in retention_path.c. */
#define MARKER_SHARED "shared"
#define MARKER_CLASSES "classes"
#define MARKER_THREADS "threads"
#define MARKER_THREAD_LOCAL "thread-local" /* the next frame is the field with the ThreadLocal */
#define MARKER_LRU "LRU map" /* a LinkedHashMap that is in access order, or a subclass of it */
#define MARKER_STACKS "thread stacks"
#define MARKER_JNI "JNI handles"
#define MARKER_SOFT "soft references"
#define MARKER_CLEANERS "cleaners"
#define MARKER_FINALIZER "finalizer queue"
#define MARKER_OTHER_ROOTS "other roots"

#define RESOURCE_DIRECT_BUFFER "direct buffer"
#define RESOURCE_MAPPED_BUFFER "mapped buffer"
#define RESOURCE_INFLATER "Inflater"
#define RESOURCE_DEFLATER "Deflater"
#define RESOURCE_CLASS_LOADER "class loader"
#define RESOURCE_DESCRIPTOR "file descriptor"

enum resource_kind {
	RESOURCE_KIND_DIRECT_BUFFER,
	RESOURCE_KIND_MAPPED_BUFFER,
	RESOURCE_KIND_INFLATER,
	RESOURCE_KIND_DEFLATER,
	RESOURCE_KIND_CLASS_LOADER,
	RESOURCE_KIND_DESCRIPTOR,
	RESOURCE_KIND_COUNT,
};

const char *resource_kind_name(enum resource_kind kind); /* "direct buffer" */
enum resource_kind resource_named(const char *name);	 /* RESOURCE_KIND_COUNT if there is none */

/* Whether the text is one of the MARKER_ names. */
bool retention_is_marker(const char *name);

#endif
