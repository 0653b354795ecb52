/*
 * The queue of records on their way to the CLI. Any thread or signal handler may write; only the
 * clock thread reads. A writer must not call into the JVM between reserve and commit, since the
 * reader waits for records in order.
 */
#ifndef JDIAG_JVMTI_AGENT_SHARED_RING_H
#define JDIAG_JVMTI_AGENT_SHARED_RING_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "jvmti-agent/protocol.h"

/* In `head`: the ring is empty, and `tail` is about to follow it to the start of the next lap. */
#define RING_REWINDING UINT64_C(1)

struct ring {
	uint8_t *bytes;
	uint64_t size;		/* a power of two */
	_Atomic uint64_t head;	/* reserved up to here */
	_Atomic uint64_t tail;	/* free again up to here */
	uint64_t read_position; /* between the two; handed to the reader up to here */
};

/* One part of a record. */
struct record_part {
	const void *bytes;
	size_t count;
};

/* Whether those who can wait, or send less, should. */
static inline bool ring_is_backlogged(const struct ring *ring)
{
	uint64_t tail = ring->tail; /* first, so that it cannot have passed `head` */
	uint64_t head = ring->head;
	return !(head & RING_REWINDING) && head - tail > ring->size / 8;
}

bool ring_init(struct ring *ring, size_t size);
void ring_deinit(struct ring *ring);

/*
 * Appends a record made of the parts, of which the first starts with a header, whose size is
 * filled in. Samples leave some room for the small records that give them their meaning.
 */
bool ring_write(struct ring *ring, enum record_type type, const struct record_part *parts,
		size_t count);

/* The next finished record, or NULL. */
const struct record_header *ring_next(struct ring *ring);

/* The first run of bytes that ring_next has passed and that are not yet released. */
struct record_part ring_unsent(const struct ring *ring);

/* Wipes and frees the first `count` of those bytes. */
void ring_release(struct ring *ring, size_t count);

#endif
