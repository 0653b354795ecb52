/*
 * A lock-free ring buffer of records to be sent to the CLI. Any thread or signal handler may write;
 * only the control thread reads. The reader takes records in order, so a writer must not call into
 * the JVM, which can block, between reserving and committing a record.
 */
#ifndef JDIAG_JVMTI_AGENT_SHARED_RING_H
#define JDIAG_JVMTI_AGENT_SHARED_RING_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "jvmti-agent/protocol.h"

/* A flag in `head`: the ring is empty, and `tail` is about to move to the buffer's start too. */
#define RING_REWINDING UINT64_C(1)

struct ring {
	uint8_t *bytes;
	uint64_t size;		/* a power of two */
	_Atomic uint64_t head;	/* writers have reserved space up to here */
	_Atomic uint64_t tail;	/* the reader has released space up to here */
	uint64_t read_position; /* ring_next has returned the records up to here */
};

/* One part of a record. */
struct record_part {
	const void *bytes;
	size_t count;
};

/* If true, writers that can wait or can send less should do so. */
static inline bool ring_is_backlogged(const struct ring *ring)
{
	uint64_t tail = ring->tail; /* read first, so that it is not ahead of `head` */
	uint64_t head = ring->head;
	return !(head & RING_REWINDING) && head - tail > ring->size / 8;
}

/* If true, writing causes page faults, and the reader should come more often. */
bool ring_is_past_resident_part(const struct ring *ring);

bool ring_init(struct ring *ring, size_t size);
void ring_deinit(struct ring *ring);

/*
 * Appends a record made of `parts`. The first part starts with a record_header, which is filled in
 * here. Returns false if there is no space. Samples cannot use the last 16th of the ring: it is
 * kept for the small records, such as names and ends of waits, that are needed to interpret them.
 */
bool ring_write(struct ring *ring, enum record_type type, const struct record_part *parts,
		size_t count);

/* The next finished record, or NULL. */
const struct record_header *ring_next(struct ring *ring);

/* The first contiguous range of bytes that ring_next has returned and that is not yet released. */
struct record_part ring_unsent(const struct ring *ring);

/* Zeroes and releases the first `count` bytes of that range. */
void ring_release(struct ring *ring, size_t count);

#endif
