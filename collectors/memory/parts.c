#include "collectors/memory/parts.h"

#include <sys/param.h>

/*
 * Nothing says where the collector's tables are, so they get the memory that has no other owner, up
 * to their largest size: card tables of 1/512 of the heap each, mark bitmaps of 1/64 each, and
 * stacks and queues.
 */
#define GC_CARD_TABLES_DIVISOR 170
#define GC_BITMAPS_DIVISOR 32
#define GC_FIXED_BYTES (INT64_C(4) << 20)

/* Takes up to `wanted` bytes out of `*from`. */
static int64_t take(int64_t *from, int64_t wanted)
{
	int64_t taken = MAX(MIN(*from, wanted), 0);
	*from -= taken;
	return taken;
}

static int64_t nmt_bytes(const struct nmt_reading *nmt, enum metric_id category)
{
	return nmt->malloc_bytes[category - METRIC_NMT_CLASSES];
}

/* Where malloc's memory has no other owner either, the tables are assumed to be half resident. */
static int64_t gc_tables_bytes(const struct memory_measures *measures, int64_t heap_bytes)
{
	int64_t committed = MAX(measures->heap_committed_bytes, heap_bytes);
	int64_t bytes = committed / GC_CARD_TABLES_DIVISOR +
			(measures->has_mark_bitmap ? committed / GC_BITMAPS_DIVISOR : 0);
	if (!measures->finds_all_malloc)
		return bytes / 2;
	return measures->nmt.is_known && !measures->has_shared_heap ? measures->nmt.gc_mapped_bytes
								    : bytes + GC_FIXED_BYTES;
}

/* `*unmeasured` is the anonymous memory in no measured region, and `*unknown` in none with a kind.
 */
static void split_heap(const struct memory_measures *measures, int64_t *unmeasured,
		       int64_t *unknown, int64_t metrics[METRIC_COUNT])
{
	int64_t *heap = &metrics[METRIC_PART_HEAP], committed = measures->heap_committed_bytes;
	metrics[METRIC_PART_SHARED] = measures->shared_bytes;
	if (measures->has_shared_heap) {
		int64_t mapped = take(&metrics[METRIC_PART_SHARED], INT64_MAX);
		*heap = take(&mapped, committed > 0 ? committed : INT64_MAX);
		metrics[METRIC_PART_HEAP_ALIASES] =
			take(&mapped, measures->has_heap_aliases ? 2 * *heap : 0);
		metrics[METRIC_PART_SHARED] = mapped;
	} else if (measures->regions[REGION_HEAP] >= 0) {
		*heap = measures->regions[REGION_HEAP];
	} else if (measures->heap_mapped_bytes) {
		*heap = take(unmeasured, measures->heap_mapped_bytes);
	} else if (committed > 0) {
		*unknown += take(unmeasured, INT64_MAX);
		*heap = take(unknown, committed);
	}
}

/* NMT and the JDK count what was asked for, which need not be resident. So each gets what is left.
 */
static void split_malloc(const struct memory_measures *measures, int64_t bytes,
			 int64_t metrics[METRIC_COUNT])
{
	bool is_split = measures->finds_all_malloc && measures->malloc_free_bytes >= 0;
	int64_t direct = MAX(measures->direct_bytes, 0);
	if (measures->direct_bytes >= 0)
		metrics[METRIC_PART_DIRECT] = take(&bytes, direct);
	if (is_split)
		metrics[METRIC_PART_MALLOC_FREE] = take(&bytes, measures->malloc_free_bytes);
	const struct nmt_reading *nmt = &measures->nmt;
	if (nmt->is_known) {
		int64_t gc = nmt_bytes(nmt, METRIC_NMT_GC),
			other = nmt_bytes(nmt, METRIC_NMT_OTHER);

		/* JDK 8 counts Unsafe's memory, and so direct buffers, as Internal and not as
		 * Other. */
		int64_t jvm = -gc - MAX(other, direct);
		for (size_t i = 0; i < NMT_CATEGORIES; i++)
			jvm += nmt->malloc_bytes[i];
		metrics[METRIC_PART_UNSAFE] = take(&bytes, other - direct);
		metrics[METRIC_PART_JVM_MALLOC] = take(&bytes, jvm);
		metrics[METRIC_PART_GC] += take(&bytes, gc);
	}
	metrics[is_split ? METRIC_PART_MALLOC_USED : METRIC_PART_MALLOC] = bytes;
}

void parts_split_resident(const struct memory_measures *measures, int64_t metrics[METRIC_COUNT])
{
	for (enum metric_id part = METRIC_PART_HEAP; part <= METRIC_PART_OTHER; part++)
		metrics[part] = -1;
	const int64_t *regions = measures->regions;
	int64_t unmeasured = measures->anonymous_bytes, unknown = regions[REGION_UNKNOWN];
	for (enum region_kind kind = 0; kind < REGION_KIND_COUNT; kind++)
		take(&unmeasured, regions[kind]);

	/* Direct buffers are zeroed, so unlike the committed heap they are surely resident. */
	if (!measures->has_pagemap && measures->direct_bytes >= 0)
		metrics[METRIC_PART_DIRECT] = take(&unmeasured, measures->direct_bytes);
	split_heap(measures, &unmeasured, &unknown, metrics);
	if (!measures->has_pagemap)
		unknown += take(&unmeasured, INT64_MAX);
	metrics[METRIC_PART_METASPACE] = regions[REGION_METASPACE];
	if (regions[REGION_METASPACE] < 0 && measures->metaspace_committed_bytes > 0)
		metrics[METRIC_PART_METASPACE] =
			take(&unknown, measures->metaspace_committed_bytes);
	metrics[METRIC_PART_GC] =
		take(&unknown, gc_tables_bytes(measures, metrics[METRIC_PART_HEAP]));
	metrics[METRIC_PART_FILES] = measures->file_bytes + regions[REGION_FILE];
	if (measures->has_pagemap) {
		metrics[METRIC_PART_CODE_CACHE] = regions[REGION_CODE];
		metrics[METRIC_PART_STACKS] = regions[REGION_STACK];
	}

	/* What has no owner is malloc's, unless all of malloc's is known or the heap may be in it.
	 */
	int64_t malloced = regions[REGION_ARENA] + regions[REGION_MAPPED_CHUNK];
	if (!measures->finds_all_malloc && measures->has_pagemap && metrics[METRIC_PART_HEAP] >= 0)
		malloced += take(&unknown, INT64_MAX);
	if (measures->has_pagemap)
		split_malloc(measures, malloced, metrics);
	metrics[METRIC_PART_OTHER] = unknown + unmeasured;
}

void parts_split_cgroup(const struct memory_measures *measures, struct cgroup_memory_usage usage,
			int64_t metrics[METRIC_COUNT])
{
	for (enum metric_id part = METRIC_CGROUP_JVM; part <= METRIC_CGROUP_KERNEL; part++)
		metrics[part] = -1;
	if (usage.bytes < 0 || usage.anonymous_bytes < 0)
		return;
	int64_t left = usage.bytes, anonymous = take(&left, usage.anonymous_bytes);
	int64_t files = take(&left, usage.file_bytes), shared = take(&files, usage.shared_bytes);
	metrics[METRIC_CGROUP_JVM] = take(&anonymous, measures->anonymous_bytes);

	/* ZGC allocates what it commits, whether it has been touched or not. */
	if (measures->has_shared_heap)
		metrics[METRIC_CGROUP_JVM] += take(
			&shared, MAX(measures->heap_committed_bytes, metrics[METRIC_PART_HEAP]));
	metrics[METRIC_CGROUP_OTHERS] = anonymous;
	metrics[METRIC_CGROUP_PAGE_CACHE] = files;
	metrics[METRIC_CGROUP_TMPFS] = shared;
	metrics[METRIC_CGROUP_KERNEL] = left;
}
