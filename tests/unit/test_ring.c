/* The agent's ring buffer: its limits on one thread, and then writers that race the reader. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "jvmti-agent/shared/ring.h"
#include "tests/unit/synthetic.h"

#define RING_BYTES ((size_t)4 << 20)
#define WRITERS 3
#define RECORDS_EACH 6000
#define PAYLOAD_MAX_BYTES 40000

struct numbered {
	struct record_header header;
	uint32_t writer, number;
};

static const uint8_t zeros[PROTOCOL_MAX_RECORD_BYTES];

static int create_ring(void **state)
{
	static struct ring ring;
	ring = (struct ring){0};
	*state = &ring;
	return ring_init(&ring, RING_BYTES) ? 0 : -1;
}

static int destroy_ring(void **state)
{
	ring_deinit(*state);
	return 0;
}

static bool write_record(struct ring *ring, enum record_type type, uint32_t number, size_t bytes)
{
	const struct numbered record = {.number = number};
	const struct record_part parts[] = {{&record, sizeof record},
					    {zeros, bytes - sizeof record}};
	return ring_write(ring, type, parts, 2);
}

static const struct numbered *expect_next(struct ring *ring, enum record_type type, size_t bytes)
{
	const struct record_header *header = ring_next(ring);
	assert_non_null(header);
	assert_int_equal(header->type, type);
	assert_int_equal(header->bytes, bytes);
	return (const void *)header;
}

static void release_unsent(struct ring *ring)
{
	for (size_t count; (count = ring_unsent(ring).count);)
		ring_release(ring, count);
}

static void drain(struct ring *ring)
{
	while (ring_next(ring))
		continue;
	release_unsent(ring);
}

static void assert_all_zero(const struct ring *ring)
{
	for (size_t at = 0; at < RING_BYTES; at += sizeof zeros)
		assert_int_equal(memcmp(ring->bytes + at, zeros, sizeof zeros), 0);
}

static void parts_are_joined_and_padded_to_eight_bytes(void **state)
{
	struct ring *ring = *state;
	assert_null(ring_next(ring));
	const struct numbered record = {{999, RECORD_STOP}, 1, 2};
	const struct record_part parts[] = {
		{&record, sizeof record}, {"abc", 3}, {NULL, 0}, {"de", 2}};
	assert_true(ring_write(ring, RECORD_THREAD, parts, COUNT_OF(parts)));
	assert_int_equal(ring_unsent(ring).count, 0);

	const struct numbered *read = expect_next(ring, RECORD_THREAD, sizeof record + 8);
	assert_int_equal(read->number, 2);
	assert_memory_equal(read + 1, "abcde\0\0\0", 8);
	assert_null(ring_next(ring));
	assert_int_equal(ring_unsent(ring).count, sizeof record + 8);
}

static void a_record_above_the_protocols_limit_is_refused(void **state)
{
	assert_false(write_record(*state, RECORD_METHOD, 0, PROTOCOL_MAX_RECORD_BYTES + 1));
	assert_null(ring_next(*state));
	assert_true(write_record(*state, RECORD_METHOD, 0, PROTOCOL_MAX_RECORD_BYTES));
}

static void samples_leave_a_sixteenth_for_other_records_and_nothing_is_overwritten(void **state)
{
	struct ring *ring = *state;
	const size_t bytes = RING_BYTES / 64;
	uint32_t count = 0;
	while (write_record(ring, RECORD_SAMPLE, count, bytes))
		count++;
	assert_int_equal(count, 60);
	while (write_record(ring, RECORD_METHOD, count, bytes))
		count++;
	assert_int_equal(count, 64);
	assert_false(write_record(ring, RECORD_ROUND_END, 0, sizeof(struct numbered)));

	for (uint32_t i = 0; i < count; i++)
		assert_int_equal(
			expect_next(ring, i < 60 ? RECORD_SAMPLE : RECORD_METHOD, bytes)->number,
			i);
	assert_null(ring_next(ring));
	assert_false(write_record(ring, RECORD_METHOD, 0, bytes)); /* read, but not released */
	ring_release(ring, bytes);
	assert_true(write_record(ring, RECORD_METHOD, 0, bytes));
}

static void a_record_that_would_cross_the_end_follows_padding(void **state)
{
	struct ring *ring = *state;
	const size_t bytes = 400000, count = RING_BYTES / bytes;
	for (size_t i = 0; i < count; i++) {
		assert_true(write_record(ring, RECORD_METHOD, 0, bytes));
		expect_next(ring, RECORD_METHOD, bytes);
	}
	ring_release(ring, bytes - 8);
	assert_false(write_record(ring, RECORD_METHOD, 7, bytes));
	ring_release(ring, 8);
	assert_true(write_record(ring, RECORD_METHOD, 7, bytes));
	expect_next(ring, RECORD_PADDING, RING_BYTES % bytes);
	assert_int_equal(expect_next(ring, RECORD_METHOD, bytes)->number, 7);

	assert_int_equal(ring_unsent(ring).count, RING_BYTES - bytes);
	ring_release(ring, RING_BYTES - bytes);
	assert_ptr_equal(ring_unsent(ring).bytes, ring->bytes);
	assert_int_equal(ring_unsent(ring).count, bytes);
}

static void the_reader_waits_at_a_record_that_is_still_being_written(void **state)
{
	struct ring *ring = *state;
	ring->head = 32; /* reserved by a writer that has been preempted */
	assert_true(write_record(ring, RECORD_ROUND_END, 7, 16));
	assert_null(ring_next(ring));
	assert_int_equal(ring_unsent(ring).count, 0);

	*(struct record_header *)ring->bytes = (struct record_header){32, RECORD_SAMPLE};
	expect_next(ring, RECORD_SAMPLE, 32);
	assert_int_equal(expect_next(ring, RECORD_ROUND_END, 16)->number, 7);
}

static void a_short_send_releases_part_of_a_record(void **state)
{
	struct ring *ring = *state;
	assert_true(write_record(ring, RECORD_SAMPLE, 7, 64));
	const struct numbered *record = expect_next(ring, RECORD_SAMPLE, 64);
	ring_release(ring, 11);
	assert_ptr_equal(ring_unsent(ring).bytes, ring->bytes + 11);
	assert_int_equal(ring_unsent(ring).count, 53);
	assert_int_equal(record->header.bytes, 0);
	assert_int_equal(record->number, 7);
}

static void it_is_backlogged_above_an_eighth(void **state)
{
	struct ring *ring = *state;
	assert_true(write_record(ring, RECORD_SAMPLE, 0, RING_BYTES / 8));
	assert_false(ring_is_backlogged(ring));
	assert_true(write_record(ring, RECORD_SAMPLE, 0, 16));
	assert_true(ring_is_backlogged(ring));
	drain(ring);
	assert_false(ring_is_backlogged(ring));
}

static size_t resident_bytes(const struct ring *ring)
{
	unsigned char pages[RING_BYTES / 4096] = {0};
	assert_int_equal(mincore(ring->bytes, RING_BYTES, pages), 0);
	size_t count = 0;
	for (size_t i = 0; i < COUNT_OF(pages); i++)
		count += pages[i] & 1U;
	return count * 4096;
}

static void a_reader_that_keeps_up_keeps_the_ring_to_its_first_pages(void **state)
{
	for (size_t written = 0; written < 2 * RING_BYTES; written += 4096) {
		assert_true(write_record(*state, RECORD_SAMPLE, 0, 4096));
		drain(*state);
	}
	assert_in_range(resident_bytes(*state), 1, 64 << 10);
}

static void the_memory_of_a_backlog_goes_back_to_the_kernel(void **state)
{
	while (write_record(*state, RECORD_METHOD, 1, 4096))
		continue;
	assert_int_equal(resident_bytes(*state), RING_BYTES);
	drain(*state);
	assert_in_range(resident_bytes(*state), 1, 1 << 20);
	assert_all_zero(*state);
}

static struct ring *handler_ring;
static _Atomic uint32_t handler_records;

static void write_in_handler(int number)
{
	(void)number;
	const struct numbered record = {.number = handler_records};
	if (ring_write(handler_ring, RECORD_ROUND_END,
		       &(struct record_part){&record, sizeof record}, 1))
		handler_records++;
}

static void a_signal_handler_can_write_while_it_interrupts_a_writer_or_the_reader(void **state)
{
	struct ring *ring = handler_ring = *state;
	sigaction(SIGALRM,
		  &(struct sigaction){.sa_handler = write_in_handler, .sa_flags = SA_RESTART},
		  NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
	uint32_t samples = 0, ticks = 0, out_of_order = 0;
	for (uint32_t written = 0; ticks < 2000 && !out_of_order; release_unsent(ring)) {
		written += write_record(ring, RECORD_SAMPLE, written, 30000);
		for (const struct numbered *record; (record = (const void *)ring_next(ring));)
			if (record->header.type == RECORD_SAMPLE)
				out_of_order += record->number != samples++;
			else if (record->header.type == RECORD_ROUND_END)
				out_of_order += record->number != ticks++;
	}
	setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
	assert_int_equal(out_of_order, 0);
	assert_true(samples > 0);
}

struct writer {
	struct ring *ring;
	uint32_t id;
	uint32_t max_unread; /* of its own records */
	_Atomic uint32_t read;
	uint32_t refused;
};

static void *write_all(void *argument)
{
	struct writer *writer = argument;
	uint64_t seed = writer->id + 1;
	uint8_t payload[PAYLOAD_MAX_BYTES];
	for (uint32_t number = 0; number < RECORDS_EACH; number++) {
		struct numbered record = {.writer = writer->id, .number = number};
		size_t count = synthetic_below(&seed, PAYLOAD_MAX_BYTES / 8) * 8;
		memset(payload, (int)(number | 1), count);
		while (number - writer->read >= writer->max_unread)
			sched_yield();
		const struct record_part parts[] = {{&record, sizeof record}, {payload, count}};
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
		release_unsent(ring);
	}
}

/* Returns how often a writer found no room. */
static uint32_t race(uint32_t max_unread)
{
	struct ring ring = {0};
	struct writer writers[WRITERS];
	pthread_t threads[WRITERS];
	assert_true(ring_init(&ring, RING_BYTES));
	for (uint32_t i = 0; i < WRITERS; i++) {
		writers[i] = (struct writer){.ring = &ring, .id = i, .max_unread = max_unread};
		assert_int_equal(pthread_create(&threads[i], NULL, write_all, &writers[i]), 0);
	}
	read_all(&ring, writers);
	uint32_t refused = 0;
	for (uint32_t i = 0; i < WRITERS; i++) {
		pthread_join(threads[i], NULL);
		refused += writers[i].refused;
	}
	assert_all_zero(&ring);
	ring_deinit(&ring);
	return refused;
}

static void records_arrive_whole_and_in_order_and_are_zeroed(void **state)
{
	(void)state;
	race(RECORDS_EACH);
}

static void a_ring_that_keeps_rewinding_refuses_nothing(void **state)
{
	(void)state;
	assert_int_equal(race(8), 0);
}

/* As if the reader had been preempted after it moved `head` and before it moved `tail`. */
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

#define TEST(name) cmocka_unit_test_setup_teardown(name, create_ring, destroy_ring)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(parts_are_joined_and_padded_to_eight_bytes),
		TEST(a_record_above_the_protocols_limit_is_refused),
		TEST(samples_leave_a_sixteenth_for_other_records_and_nothing_is_overwritten),
		TEST(a_record_that_would_cross_the_end_follows_padding),
		TEST(the_reader_waits_at_a_record_that_is_still_being_written),
		TEST(a_short_send_releases_part_of_a_record),
		TEST(it_is_backlogged_above_an_eighth),
		TEST(a_reader_that_keeps_up_keeps_the_ring_to_its_first_pages),
		TEST(the_memory_of_a_backlog_goes_back_to_the_kernel),
		TEST(a_signal_handler_can_write_while_it_interrupts_a_writer_or_the_reader),
		cmocka_unit_test(records_arrive_whole_and_in_order_and_are_zeroed),
		cmocka_unit_test(a_ring_that_keeps_rewinding_refuses_nothing),
		cmocka_unit_test(a_writer_completes_a_rewind_that_is_under_way),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
