/*
 * The table of Java releases: what each has that HotSpot's own tables do not tell. Code asks for a
 * feature by name, and never compares release numbers.
 */
#ifndef JDIAG_HOTSPOT_RELEASES_H
#define JDIAG_HOTSPOT_RELEASES_H

#include <stdbool.h>

enum feature {
	/* What the JVM offers. */
	FEATURE_ALLOCATION_SAMPLING,   /* JVMTI's SampledObjectAlloc */
	FEATURE_JFR_ALLOCATION_SAMPLE, /* JFR's throttled jdk.ObjectAllocationSample */
	FEATURE_HANDSHAKES,	       /* JVMTI takes one thread's stack without a safepoint */
	FEATURE_NAMES_THREADS,	       /* every update tells the kernel its threads' names */
	FEATURE_REPLACES_SOCKET,       /* a deleted attach socket is made again (JDK-8225690) */
	FEATURE_VIRTUAL_THREADS,
	FEATURE_UNBLOCKER_THREAD, /* a thread that starts with the first virtual one, and stays */
	FEATURE_LOAD_WARNING,	  /* loading an agent writes to standard error (JEP 451) */
	FEATURE_STREAMS_REPLIES,  /* an attach reply is sent while it is made, unless told not to */
	FEATURE_METASPACE_IN_HEAP_INFO, /* GC.heap_info tells of it */

	/* How it lays out its memory. */
	FEATURE_METHOD_ID_POINTERS,  /* a jmethodID points to a Method's address */
	FEATURE_BCI_IN_COLLECTION,   /* a full one turns interpreted frames' bcp into an index */
	FEATURE_MIRROR_IN_FRAME,     /* an interpreted frame has a slot for its class */
	FEATURE_OOP_HANDLES,	     /* threads and monitors refer to objects through handles */
	FEATURE_MUTEX_NAME_POINTER,  /* a Mutex points to its name, and holds no copy */
	FEATURE_NONZERO_STREAMS,     /* no byte of a CompressedStream is 0 */
	FEATURE_TWO_ZGCS,	     /* the one without generations has names that begin with X */
	FEATURE_ZGC_HAS_GENERATIONS, /* whatever the flags say */
	FEATURE_OWNER_IS_ID,	     /* a monitor's owner is a thread's Java id */
};

enum release_support {
	RELEASE_UNSUPPORTED, /* older than the table, or not known */
	RELEASE_TESTED,
	RELEASE_UNTESTED, /* taken to be like the row before it, and checked before it is walked */
};

/* A release that is newer than the table has the features of its last row. */
bool release_has(int major, enum feature feature);
enum release_support release_support(int major);

int release_oldest(void);
int release_newest(void);

#endif
