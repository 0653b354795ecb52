/* Finding the check that guards a call of a stub, in machine code laid out as C2 does. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "arch/arch.h"

#define BASE 0x10000
#define RETURN 0x100 /* where the call returns to */
#define TRAP 0x300

static uint8_t image[0x400];

static size_t read_image(const void *context, uint64_t address, void *out, size_t count)
{
	(void)context;
	if (address < BASE || address + count > BASE + sizeof image)
		return 0;
	memcpy(out, image + (address - BASE), count);
	return count;
}

static void put_near_jump(int32_t at, int32_t target)
{
	int32_t distance = target - (at + 6);
	image[at] = 0x0f;
	image[at + 1] = 0x82;
	memcpy(image + at + 2, &distance, sizeof distance);
}

static uint64_t last_guard(void)
{
	const struct arch_vm vm = {.read = read_image};
	return arch_last_guard_target(&vm, (struct address_range){BASE, BASE + sizeof image},
				      BASE + RETURN);
}

static int fill_with_nops(void **state)
{
	(void)state;
	memset(image, 0x90, sizeof image);
	return 0;
}

static void the_last_guard_before_the_call_counts(void **state)
{
	(void)state;
	assert_int_equal(last_guard(), 0);
	put_near_jump(RETURN - 90, TRAP + 32);
	put_near_jump(RETURN - 54, TRAP);
	assert_int_equal(last_guard(), BASE + TRAP);
}

static void a_rotated_loop_has_its_guard_before_the_jump_back(void **state)
{
	(void)state;
	put_near_jump(RETURN - 90, TRAP + 32);
	put_near_jump(RETURN + 40, TRAP);
	put_near_jump(RETURN + 50, RETURN - 30);
	assert_int_equal(last_guard(), BASE + TRAP);
}

static void an_operand_that_looks_like_a_jump_back_hides_no_guard(void **state)
{
	(void)state;
	/* lea 0x10(%r12,%r10,8), %rsi; its third and fourth bytes read as je -44. */
	static const uint8_t lea[] = {0x4b, 0x8d, 0x74, 0xd4, 0x10};
	memcpy(image + RETURN + 11, lea, sizeof lea);
	put_near_jump(RETURN - 54, TRAP);
	assert_int_equal(last_guard(), BASE + TRAP);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(the_last_guard_before_the_call_counts, fill_with_nops),
		cmocka_unit_test_setup(a_rotated_loop_has_its_guard_before_the_jump_back,
				       fill_with_nops),
		cmocka_unit_test_setup(an_operand_that_looks_like_a_jump_back_hides_no_guard,
				       fill_with_nops),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
