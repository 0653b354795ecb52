/*
 * Makes one reading after another of where a JVM's memory is, in steps, and records each as points
 * of the capture. It uses whatever access there is: the JVM's memory, its page tables, or only its
 * counters.
 */
#ifndef JDIAG_COLLECTORS_MEMORY_RESIDENT_READER_H
#define JDIAG_COLLECTORS_MEMORY_RESIDENT_READER_H

#include "collectors/memory/parts.h"
#include "collectors/session/session.h"
#include "hotspot/direct_buffers.h"
#include "hotspot/loader_scan.h"

enum resident_phase {
	RESIDENT_IDLE,
	RESIDENT_LOADERS,
	RESIDENT_PAGES,
	RESIDENT_FREE_CHUNKS,
};

/* Not to be moved after its first step. */
struct resident_reader {
	enum resident_phase phase;
	struct pagemap pagemap;
	bool has_tried_pagemap;
	bool has_recorded;

	struct hotspot *vm; /* NULL while the memory cannot be read */
	struct objects objects;
	struct nmt nmt;
	struct loader_scan loaders;
	bool has_loaders;
	bool scans_loaders;    /* in this reading */
	uint64_t class_events; /* loads and unloads before the last round */
	struct glibc_malloc glibc;
	const char *allocator;	      /* NULL until it has been identified; "" if it is not known */
	struct direct_buffers direct; /* the last that could be read */

	struct resident_scan scan;
	struct glibc_free_scan free_chunks;
	struct memory_measures measures;
	int64_t swapped_bytes;
};

void resident_reader_init(struct resident_reader *reader);
void resident_reader_deinit(struct resident_reader *reader);

/* Begins or continues a reading. Returns false when it has ended. */
bool resident_reader_step(struct resident_reader *reader, struct capture_session *session);

/* Returns whether any parts were recorded. Sets `limitation` if they are missing or coarse. */
bool resident_reader_explain(const struct resident_reader *reader,
			     const struct capture_session *session, struct error *limitation);

#endif
