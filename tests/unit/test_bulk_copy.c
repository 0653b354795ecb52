#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include <cmocka.h>

#include "jvmti-agent/threads/bulk_copy.h"

#define PAGE_BYTES ((size_t)65536)

static void an_unreadable_range_gives_zeros_and_the_others_are_copied(void **state)
{
	(void)state;
	char *pages = mmap(NULL, 2 * PAGE_BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memset(pages, 'x', 2 * PAGE_BYTES);
	struct bulk_copy *copy = bulk_copy_create();
	assert_non_null(copy);
	bulk_copy_add(copy, (uintptr_t)pages, PAGE_BYTES); /* leaves old bytes to be replaced */
	bulk_copy_run(copy);
	assert_int_equal(mprotect(pages + PAGE_BYTES, PAGE_BYTES, PROT_NONE), 0);

	const char *before = bulk_copy_add(copy, (uintptr_t) "before", 7);
	const char *half_readable = bulk_copy_add(copy, (uintptr_t)pages + PAGE_BYTES - 8, 16);
	const char *between = bulk_copy_add(copy, (uintptr_t) "between", 8);
	const char *unmapped = bulk_copy_add(copy, 8, 16);
	const char *after = bulk_copy_add(copy, (uintptr_t) "after", 6);
	assert_int_equal(bulk_copy_room(copy), BULK_COPY_MAX_BYTES - 53);
	bulk_copy_run(copy);

	static const char zeros[16];
	assert_string_equal(before, "before");
	assert_memory_equal(half_readable, zeros, sizeof zeros);
	assert_string_equal(between, "between");
	assert_memory_equal(unmapped, zeros, sizeof zeros);
	assert_string_equal(after, "after");
	assert_int_equal(bulk_copy_room(copy), BULK_COPY_MAX_BYTES);
	bulk_copy_destroy(copy);
	munmap(pages, 2 * PAGE_BYTES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_unreadable_range_gives_zeros_and_the_others_are_copied),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
