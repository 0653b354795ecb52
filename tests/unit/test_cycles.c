#include "core/cycles.h"
#include "tests/unit/synthetic.h"

#define NONE TABLE_NONE

static void a_path_without_a_cycle_ends_at_its_last_node(void **state)
{
	(void)state;
	const uint32_t successors[] = {2, 2, 3, NONE, NONE}, expected[] = {3, 3, 3, 3, 4};
	uint32_t ends[COUNT_OF(successors)];
	assert_false(cycles_find(successors, COUNT_OF(successors), ends));
	assert_memory_equal(ends, expected, sizeof ends);
	assert_false(cycles_find(successors, 0, ends));
}

static void all_paths_into_a_cycle_end_at_one_of_its_nodes(void **state)
{
	(void)state;
	/* 0 and 4 lead into the cycle 1-2-3 at different nodes; 5 points to itself. */
	const uint32_t successors[] = {2, 2, 3, 1, 1, 5, NONE}, expected[] = {2, 2, 2, 2, 2, 5, 6};
	uint32_t ends[COUNT_OF(successors)];
	assert_true(cycles_find(successors, COUNT_OF(successors), ends));
	assert_memory_equal(ends, expected, sizeof ends);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_path_without_a_cycle_ends_at_its_last_node),
		cmocka_unit_test(all_paths_into_a_cycle_end_at_one_of_its_nodes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
