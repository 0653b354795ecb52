/*
 * Turns the measurements of one reading into the parts of the account, so that they add up. The
 * functions are pure. They set the parts' entries in `metrics`, to -1 for one that is not known.
 */
#ifndef JDIAG_COLLECTORS_MEMORY_PARTS_H
#define JDIAG_COLLECTORS_MEMORY_PARTS_H

#include "collectors/memory/resident_scan.h"
#include "hotspot/nmt.h"
#include "proc/cgroup_files.h"

/* A value below zero is not known. */
struct memory_measures {
	int64_t anonymous_bytes, file_bytes, shared_bytes; /* resident, by /proc/PID/status */

	int64_t regions[REGION_KIND_COUNT]; /* resident; the heap and metaspace can be unknown */
	int64_t heap_mapped_bytes;
	bool has_shared_heap, has_heap_aliases;
	bool has_pagemap;
	bool finds_all_malloc; /* all its memory is in REGION_ARENA and REGION_MAPPED_CHUNK */
	int64_t malloc_free_bytes;

	int64_t heap_committed_bytes, metaspace_committed_bytes, direct_bytes;
	bool has_mark_bitmap; /* every collector but Serial and Epsilon */
	struct nmt_reading nmt;
};

void parts_split_resident(const struct memory_measures *measures, int64_t metrics[METRIC_COUNT]);

/* Needs the resident parts in `metrics`. */
void parts_split_cgroup(const struct memory_measures *measures, struct cgroup_memory_usage usage,
			int64_t metrics[METRIC_COUNT]);

#endif
