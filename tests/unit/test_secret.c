/* A secret buffer leaves nothing in the memory of the process, however it was used. */
#include <fcntl.h>

#include "core/secret.h"
#include "tests/unit/capture_builder.h"

#define MARK_BYTES 32
#define GROWN_BYTES ((size_t)4 << 20)
#define SCANNED_MAX_BYTES ((size_t)64 << 20) /* a larger mapping is a sanitizer's */

/* Computed byte by byte, so that the test itself holds no copy. */
static uint8_t mark_byte(unsigned mark, size_t index)
{
	return (uint8_t)(0x80 | (index * index * 7 + index * mark + 3));
}

static void append_mark(struct buffer *buffer, unsigned mark)
{
	for (size_t i = 0; i < MARK_BYTES; i++)
		buffer_append_byte(buffer, mark_byte(mark, i));
}

__attribute__((no_sanitize("address"))) static bool holds_mark(const uint8_t *at,
							       const uint8_t *end, unsigned mark)
{
	for (; at + MARK_BYTES <= end; at++) {
		size_t same = 0;
		while (same < MARK_BYTES && at[same] == mark_byte(mark, same))
			same++;
		if (same == MARK_BYTES)
			return true;
	}
	return false;
}

/* The list of mappings is read without malloc, which could write over what is looked for. */
static bool is_in_memory(unsigned mark)
{
	static char maps[1 << 18];
	AUTO_FD int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
	size_t length = 0;
	for (ssize_t count; (count = read(fd, maps + length, sizeof maps - length)) > 0;)
		length += (size_t)count;
	for (struct span rest = span_over(maps, length); !span_is_empty(rest);) {
		struct span line = span_take_line(&rest);
		uint64_t start, end;
		if (span_take_number(&line, 16, &start) && span_take(&line, "-") &&
		    span_take_number(&line, 16, &end) && span_take(&line, " rw") &&
		    end - start <= SCANNED_MAX_BYTES &&
		    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		    holds_mark((const uint8_t *)start, (const uint8_t *)end, mark))
			return true;
	}
	return false;
}

static void what_was_cut_off_is_wiped_too(void **state)
{
	(void)state;
	struct buffer secret = secret_buffer();
	for (int i = 0; i < 8; i++)
		append_mark(&secret, 1);
	buffer_truncate(&secret, 1);
	assert_true(is_in_memory(1));
	buffer_deinit(&secret);
	assert_false(is_in_memory(1));
}

static void what_was_consumed_is_wiped_at_once(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer secret = secret_buffer();
	for (int i = 0; i < 8; i++)
		append_mark(&secret, 9);
	buffer_append(&secret, "rest", 4);
	assert_true(is_in_memory(9));
	buffer_consume(&secret, secret.length - 4);
	assert_false(is_in_memory(9));
	assert_string_equal(buffer_text(&secret), "rest");
}

/* A neighbour that grows beside it keeps realloc from extending either in place. */
static void growing_leaves_no_copy(void **state)
{
	(void)state;
	struct buffer secret = secret_buffer();
	AUTO_BUFFER struct buffer neighbour = {0};
	while (secret.length < GROWN_BYTES) {
		append_mark(&secret, 2);
		append_mark(&neighbour, 3);
	}
	for (size_t i = 0; i < GROWN_BYTES; i++)
		if (secret.data[i] != mark_byte(2, i % MARK_BYTES))
			fail_msg("byte %zu has changed", i);
	assert_true(is_in_memory(2));
	buffer_deinit(&secret);
	assert_false(is_in_memory(2));
}

static void a_buffer_stays_secret_when_it_is_used_again(void **state)
{
	(void)state;
	struct buffer secret = secret_buffer();
	for (int round = 0; round < 3; round++) {
		for (int i = 0; i < 8; i++)
			append_mark(&secret, 4);
		struct buffer taken = round ? buffer_take(&secret) : (struct buffer){0};
		buffer_deinit(&secret);
		buffer_deinit(&taken);
		assert_false(is_in_memory(4));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_was_cut_off_is_wiped_too),
		cmocka_unit_test(what_was_consumed_is_wiped_at_once),
		cmocka_unit_test(growing_leaves_no_copy),
		cmocka_unit_test(a_buffer_stays_secret_when_it_is_used_again),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
