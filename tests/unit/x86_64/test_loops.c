/* Finding the end of a counted loop, in machine code laid out as C2 does. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "arch/arch.h"

#define BASE 0x10000
#define HEAD 0x40 /* of the loop */
#define END 0x80  /* its comparison */

#define PUT(at, bytes) memcpy(image + (at), (bytes), sizeof(bytes) - 1)

static uint8_t image[0x200];

static size_t read_image(const void *context, uint64_t address, void *out, size_t count)
{
	(void)context;
	assert_true(address >= BASE && address + count <= BASE + sizeof image);
	memcpy(out, image + (address - BASE), count);
	return count;
}

/* Offsets in the image. 0 if there is no loop. */
static uint64_t loop_end(uint64_t from, uint64_t pc)
{
	const struct arch_vm vm = {.read = read_image};
	uint64_t end = arch_find_loop_end(
		&vm, (struct address_range){BASE + from, BASE + sizeof image}, BASE + pc);
	return end ? end - BASE : 0;
}

static int fill_with_nops(void **state)
{
	(void)state;
	memset(image, 0x90, sizeof image);
	return 0;
}

static void every_address_of_the_loop_and_no_other_has_its_end(void **state)
{
	(void)state;
	PUT(END, "\x83\xfb\x10\x7c\xbb"); /* cmp $16, %ebx; jl HEAD */
	for (uint64_t pc = 0; pc < sizeof image; pc++)
		assert_int_equal(loop_end(0, pc), pc >= HEAD && pc <= END + 3 ? END + 3 : 0);
}

static void a_near_jump_may_follow_moves(void **state)
{
	(void)state;
	PUT(END, "\x3b\xd9\x8b\xc1\x0f\x8c\xb6\xff\xff\xff"); /* cmp; mov; jl HEAD */
	assert_int_equal(loop_end(0, HEAD), END + 4);
}

static void a_loop_may_leave_forward_and_jump_back(void **state)
{
	(void)state;
	PUT(END, "\x3b\xd9\x7d\x02\xeb\xba"); /* cmp; jge out; jmp HEAD */
	assert_int_equal(loop_end(0, HEAD), END + 4);
}

static void a_loop_with_a_pc_desc_in_it_does_not_count(void **state)
{
	(void)state;
	PUT(END, "\x83\xfb\x10\x7c\xbb");
	assert_int_equal(loop_end(HEAD + 1, HEAD + 8), 0);
}

static void an_operand_that_looks_like_a_jump_does_not_count(void **state)
{
	(void)state;
	PUT(END, "\x3b\xd9\x8b\x43\x7c\xba"); /* cmp; mov 0x7c(%rbx), %eax; mov ..., %edx */
	assert_int_equal(loop_end(0, END), 0);
}

#define TEST(name) cmocka_unit_test_setup(name, fill_with_nops)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(every_address_of_the_loop_and_no_other_has_its_end),
		TEST(a_near_jump_may_follow_moves),
		TEST(a_loop_may_leave_forward_and_jump_back),
		TEST(a_loop_with_a_pc_desc_in_it_does_not_count),
		TEST(an_operand_that_looks_like_a_jump_does_not_count),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
