/*
 * The memory account of a capture: where the JVM's memory is, whether it fits the container, the
 * open descriptors and what the garbage collector did. It is a pure function of a view, judges
 * nothing, and owns no memory. Its names are constants, or strings of the capture.
 */
#ifndef JDIAG_ANALYSIS_MEMORY_ACCOUNT_H
#define JDIAG_ANALYSIS_MEMORY_ACCOUNT_H

#include "analysis/memory/trend.h"

#define ACCOUNT_MAX_ROWS 16

/* Bytes, or a count. The amount is `trend.last`; it is not known if `trend.points` is 0. */
struct amount {
	enum metric_id metric; /* METRIC_PART_HEAP, METRIC_FD_PIPES...; METRIC_COUNT for a sum */
	const char *name;      /* "Java heap", "pipes" */
	struct trend trend;
	double limit; /* 0 if there is none, or it is not known */
};

/* A total and its parts, which add up to it. The largest part is first. */
struct breakdown {
	struct amount total;
	struct amount parts[ACCOUNT_MAX_ROWS]; /* without those that were always 0 */
	uint32_t count;
};

/* Whether the container has room for a heap at its maximum. All is 0 unless `is_known`. */
struct memory_fit {
	bool is_known;
	bool fits;
	double limit_bytes;
	double heap_max_bytes;
	double outside_heap_bytes; /* the rest of this JVM, without what files back */
	double others_bytes;	   /* other processes, tmpfs and the kernel; not the page cache */
	double spare_bytes;	   /* the limit less those three; negative if it does not fit */
};

struct gc_cause {
	enum metric_id metric; /* METRIC_CAUSE_... */
	const char *name;
	double collections;
};

/* What happened within the view. A value below zero is not known. */
struct gc_facts {
	/* "G1", "Parallel", "Serial", "CMS", "ZGC", "Shenandoah" or "Epsilon"; "" if unknown. */
	const char *collector;
	double seconds;
	double young_count, young_ns; /* pauses; G1's mixed collections count as young */
	double full_count, full_ns;   /* with CMS on JDK 8, also the pauses of its cycles */
	double concurrent_cycles;     /* ZGC and Shenandoah, which have no young pauses */
	double longest_pause_ns;      /* at least: the counters are read four times a second */
	double allocation_stalls;     /* ZGC and Shenandoah: at least this many */

	/* Most frequent first. Each reading gives its collections the cause of the last one. */
	struct gc_cause causes[ACCOUNT_MAX_ROWS];
	uint32_t cause_count;

	/* After a young collection, these include the old generation's garbage. */
	struct amount old_after_gc;
	struct amount heap_after_gc;

	/* OutOfMemoryErrors that HotSpot has thrown since it started, and those within the view. */
	double oom_errors, metaspace_oom_errors; /* the first includes the second, which misses the
						    first few */
	double new_oom_errors;
};

struct memory_account {
	struct breakdown resident;    /* no parts in a capture of an earlier release */
	struct breakdown cgroup;      /* of the cgroup whose limit is nearest */
	struct breakdown nmt;	      /* the JVM's malloc by category, if NMT is on */
	struct breakdown descriptors; /* only the total, if their kinds could not be read */

	const char *allocator; /* "glibc", "musl", "jemalloc", "tcmalloc", "mimalloc"; or "" */
	bool is_estimate; /* the JVM's memory or page tables could not be read: parts are rough */

	/* By the JVM's own counters, whether resident or not. These have the limits that apply. */
	struct amount heap_used, heap_committed;
	struct amount metaspace_used; /* HotSpot updates it only at a collection */
	struct amount direct_bytes, direct_buffers;
	struct amount classes, class_loaders; /* those that are loaded now */
	struct amount swapped;

	struct memory_fit fit;
	struct gc_facts gc;
};

struct memory_account memory_account_of(const struct view *view);

/* The part with this metric. If there is none, an amount with no points. */
const struct amount *breakdown_part(const struct breakdown *breakdown, enum metric_id metric);

#endif
