#include "jvmti-agent/shared/ring.h"

#include <string.h>

#include "jvmti-agent/shared/os.h"

#define REWIND_BYTES ((uint64_t)64 << 10)

/* Past this offset, pages that have been sent go back to the kernel. */
#define RESIDENT_BYTES ((uint64_t)1 << 20)
#define PAGE_BYTES UINT64_C(4096)

bool ring_init(struct ring *ring, size_t size)
{
	ring->bytes = os_map(size);
	ring->size = size;
	return ring->bytes != NULL;
}

void ring_deinit(struct ring *ring)
{
	os_unmap(ring->bytes, ring->size);
	ring->bytes = NULL;
}

bool ring_is_past_resident_part(const struct ring *ring)
{
	return ring_is_backlogged(ring) || (ring->head & (ring->size - 1)) > RESIDENT_BYTES;
}

static struct record_header *header_at(const struct ring *ring, uint64_t position)
{
	return (struct record_header *)(ring->bytes + (position & (ring->size - 1)));
}

/* Free space is all zeros, so a non-zero size tells the reader that the record is complete. */
static void commit(struct record_header *header, enum record_type type, uint64_t bytes)
{
	header->type = type;
	__atomic_store_n(&header->bytes, (uint32_t)bytes, __ATOMIC_RELEASE);
}

/* Any thread that sees a rewind in progress completes it, so no thread waits for another. */
static void complete_rewind(struct ring *ring, uint64_t head)
{
	uint64_t lap = head & ~RING_REWINDING;
	for (uint64_t tail = ring->tail; tail < lap;)
		if (atomic_compare_exchange_weak(&ring->tail, &tail, lap))
			break;
	atomic_compare_exchange_strong(&ring->head, &head, lap);
}

static struct record_header *reserve(struct ring *ring, uint64_t bytes, uint64_t limit)
{
	uint64_t head, padding;
	for (;;) {
		uint64_t tail = ring->tail; /* read first, so that it is not ahead of `head` */
		head = ring->head;
		uint64_t until_wrap = ring->size - (head & (ring->size - 1));
		padding = bytes > until_wrap ? until_wrap : 0;
		bool fits = head + padding + bytes - tail <= limit;
		if (head & RING_REWINDING)
			complete_rewind(ring, head);
		else if (!fits && tail == ring->tail)
			return NULL;
		else if (fits &&
			 atomic_compare_exchange_weak(&ring->head, &head, head + padding + bytes))
			break;
	}

	if (padding)
		commit(header_at(ring, head), RECORD_PADDING, padding);
	return header_at(ring, head + padding);
}

bool ring_write(struct ring *ring, enum record_type type, const struct record_part *parts,
		size_t count)
{
	uint64_t bytes = 0;
	for (size_t i = 0; i < count; i++)
		bytes += parts[i].count;
	bytes = (bytes + 7) & ~UINT64_C(7);
	uint64_t limit = type == RECORD_SAMPLE ? ring->size - ring->size / 16 : ring->size;
	struct record_header *header =
		bytes <= PROTOCOL_MAX_RECORD_BYTES ? reserve(ring, bytes, limit) : NULL;
	if (!header)
		return false;

	uint8_t *at = (uint8_t *)(header + 1);
	for (size_t i = 0, skip = sizeof *header; i < count; i++, skip = 0) {
		if (parts[i].count > skip)
			memcpy(at, (const uint8_t *)parts[i].bytes + skip, parts[i].count - skip);
		at += parts[i].count - skip;
	}
	commit(header, type, bytes);
	return true;
}

const struct record_header *ring_next(struct ring *ring)
{
	if (ring->read_position == ring->head)
		return NULL;
	const struct record_header *header = header_at(ring, ring->read_position);
	uint32_t bytes = __atomic_load_n(&header->bytes, __ATOMIC_ACQUIRE);
	ring->read_position += bytes;
	return bytes ? header : NULL;
}

struct record_part ring_unsent(const struct ring *ring)
{
	uint64_t tail = ring->tail;
	uint64_t unsent = ring->read_position - tail;
	uint64_t until_wrap = ring->size - (tail & (ring->size - 1));
	return (struct record_part){header_at(ring, tail),
				    unsent < until_wrap ? unsent : until_wrap};
}

static void zero_range(struct ring *ring, uint64_t from, uint64_t to)
{
	uint64_t first = (from + PAGE_BYTES - 1) & -PAGE_BYTES, last = to & -PAGE_BYTES;
	if (first < RESIDENT_BYTES)
		first = RESIDENT_BYTES;
	if (first >= last || !os_discard(ring->bytes + first, last - first))
		first = last = to;
	memset(ring->bytes + from, 0, first - from);
	memset(ring->bytes + last, 0, to - last);
}

void ring_release(struct ring *ring, size_t count)
{
	uint64_t from = ring->tail & (ring->size - 1);
	zero_range(ring, from, from + count);
	uint64_t tail = atomic_fetch_add(&ring->tail, count) + count;
	uint64_t offset = tail & (ring->size - 1);

	/* An empty ring restarts at its first page, so that the later pages use no memory. */
	uint64_t next_lap = tail - offset + ring->size;
	if (offset >= REWIND_BYTES &&
	    atomic_compare_exchange_strong(&ring->head, &tail, next_lap | RING_REWINDING)) {
		ring->read_position = next_lap;
		complete_rewind(ring, next_lap | RING_REWINDING);
	}
}
