/* The agent's ring, with writers that race its reader. */
#include <pthread.h>
#include <sched.h>

#include "jvmti-agent/shared/ring.h"
#include "tests/unit/synthetic.h"

#define RING_BYTES ((size_t)4 << 20)
#define WRITERS 3
#define RECORDS_EACH 6000
#define FILLING_MAX_BYTES 40000

struct numbered {
	struct record_header header;
	uint32_t writer, number;
};

struct writer {
	struct ring *ring;
	uint32_t id;
	uint32_t most_waiting; /* of its own records */
	_Atomic uint32_t read;
	uint32_t refused;
};

static void *write_all(void *argument)
{
	struct writer *writer = argument;
	uint64_t seed = writer->id + 1;
	uint8_t filling[FILLING_MAX_BYTES];
	for (uint32_t number = 0; number < RECORDS_EACH; number++) {
		struct numbered record = {.writer = writer->id, .number = number};
		size_t count = synthetic_below(&seed, FILLING_MAX_BYTES / 8) * 8;
		memset(filling, (int)(number | 1), count);
		while (number - writer->read >= writer->most_waiting)
			sched_yield();
		const struct record_part parts[] = {{&record, sizeof record}, {filling, count}};
		for (; !ring_write(writer->ring, RECORD_SAMPLE, parts, 2); sched_yield())
			writer->refused++;
	}
	return NULL;
}

static void read_all(struct ring *ring, struct writer *writers)
{
	for (uint32_t left = WRITERS * RECORDS_EACH; left; sched_yield()) {
		for (const struct record_header *header; (header = ring_next(ring));) {
			if (header->type == RECORD_PADDING)
				continue;
			const struct numbered *record = (const void *)header;
			assert_int_equal(record->number, writers[record->writer].read++);
			if (header->bytes > sizeof *record)
				assert_int_equal(((const uint8_t *)header)[header->bytes - 1],
						 (uint8_t)(record->number | 1));
			left--;
		}
		for (size_t count; (count = ring_unsent(ring).count);)
			ring_release(ring, count);
	}
}

/* Returns how often a writer found no room. */
static uint32_t race(uint32_t most_waiting)
{
	struct ring ring = {0};
	struct writer writers[WRITERS];
	pthread_t threads[WRITERS];
	assert_true(ring_init(&ring, RING_BYTES));
	for (uint32_t i = 0; i < WRITERS; i++) {
		writers[i] = (struct writer){.ring = &ring, .id = i, .most_waiting = most_waiting};
		assert_int_equal(pthread_create(&threads[i], NULL, write_all, &writers[i]), 0);
	}
	read_all(&ring, writers);
	uint32_t refused = 0;
	for (uint32_t i = 0; i < WRITERS; i++) {
		pthread_join(threads[i], NULL);
		refused += writers[i].refused;
	}
	for (size_t i = 0; i < RING_BYTES; i++)
		if (ring.bytes[i])
			fail_msg("byte %zu was not wiped", i);
	ring_deinit(&ring);
	return refused;
}

static void records_arrive_whole_and_in_order_and_are_wiped(void **state)
{
	(void)state;
	race(RECORDS_EACH);
}

static void a_ring_that_keeps_rewinding_refuses_nothing(void **state)
{
	(void)state;
	assert_int_equal(race(8), 0);
}

/* As if the reader had lost its core between the two steps. */
static void a_writer_completes_a_rewind_that_is_under_way(void **state)
{
	(void)state;
	struct ring ring = {0};
	assert_true(ring_init(&ring, RING_BYTES));
	ring.tail = 1 << 16;
	ring.head = RING_BYTES | RING_REWINDING;
	ring.read_position = RING_BYTES;
	struct numbered record = {.number = 7};
	assert_true(
		ring_write(&ring, RECORD_SAMPLE, &(struct record_part){&record, sizeof record}, 1));
	assert_ptr_equal(ring_next(&ring), ring.bytes);
	assert_int_equal(ring_unsent(&ring).count, sizeof record);
	ring_deinit(&ring);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_arrive_whole_and_in_order_and_are_wiped),
		cmocka_unit_test(a_ring_that_keeps_rewinding_refuses_nothing),
		cmocka_unit_test(a_writer_completes_a_rewind_that_is_under_way),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
