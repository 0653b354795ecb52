/*
 * A table of Java releases and their features, for the differences that VMStructs does not
 * describe. To test for a feature, ask for it by name; do not compare release numbers.
 */
#ifndef JDIAG_HOTSPOT_RELEASES_H
#define JDIAG_HOTSPOT_RELEASES_H

#include <stdbool.h>

enum feature {
	/* What the JVM offers. */
	FEATURE_ALLOCATION_SAMPLING,   /* JVMTI's SampledObjectAlloc */
	FEATURE_JFR_ALLOCATION_SAMPLE, /* JFR's throttled jdk.ObjectAllocationSample */
	FEATURE_HANDSHAKES,	       /* JVMTI takes one thread's stack without a safepoint */
	FEATURE_NAMES_THREADS,	       /* all updates set the kernel's thread names */
	FEATURE_REPLACES_SOCKET,       /* it recreates a deleted attach socket (JDK-8225690) */
	FEATURE_VIRTUAL_THREADS,
	/* A platform thread that starts with the first virtual thread, and never exits. */
	FEATURE_UNBLOCKER_THREAD,
	FEATURE_LOAD_WARNING,		/* loading an agent writes to standard error (JEP 451) */
	FEATURE_STREAMS_REPLIES,	/* it streams attach replies by default */
	FEATURE_METASPACE_IN_HEAP_INFO, /* GC.heap_info includes the metaspace */

	/* How it lays out its memory. */
	FEATURE_METHOD_ID_POINTERS,  /* a jmethodID points to a Method's address */
	FEATURE_BCI_IN_COLLECTION,   /* a full GC replaces an interpreted frame's bcp by the bci */
	FEATURE_MIRROR_IN_FRAME,     /* an interpreted frame has a slot for the class mirror */
	FEATURE_OOP_HANDLES,	     /* threads and monitors refer to objects through handles */
	FEATURE_MUTEX_NAME_POINTER,  /* a Mutex holds a pointer to its name, not a copy */
	FEATURE_NONZERO_STREAMS,     /* no byte of a CompressedStream is 0 */
	FEATURE_TWO_ZGCS,	     /* non-generational ZGC's types begin with X, not Z */
	FEATURE_ZGC_HAS_GENERATIONS, /* ZGC is always generational */
	FEATURE_ELASTIC_METASPACE,   /* metaspace is made of aligned root chunks (JEP 387) */
	FEATURE_OWNER_IS_ID,	     /* a monitor's owner is a thread's Java id */
};

enum release_support {
	RELEASE_UNSUPPORTED, /* older than the table, or not known */
	RELEASE_TESTED,
	RELEASE_UNTESTED, /* assumed to be like the row before; self-checked before use */
};

/* A release that is newer than the table has the features of its last row. */
bool release_has(int major, enum feature feature);
enum release_support release_support(int major);

int release_oldest(void);
int release_newest(void);

#endif
