#include "core/counting_sort.h"

#include "tests/unit/synthetic.h"

#define COUNT 500

static void any_keys_are_sorted_and_equal_ones_keep_their_order(void **state)
{
	(void)state;
	for (uint32_t key_count = 1; key_count < 2 * COUNT; key_count *= 3) {
		uint32_t keys[COUNT], order[COUNT];
		for (uint32_t i = 0; i < COUNT; i++) {
			keys[i] = (uint32_t)(table_hash(&i, sizeof i) % key_count);
			order[i] = COUNT - 1 - i;
		}
		assert_true(counting_sort(order, 0, keys, key_count));
		assert_true(counting_sort(order, COUNT, keys, key_count));
		for (uint32_t i = 1; i < COUNT; i++) {
			uint32_t before = order[i - 1], after = order[i];
			assert_true(keys[before] < keys[after] ||
				    (keys[before] == keys[after] && before > after));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_keys_are_sorted_and_equal_ones_keep_their_order),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
