#include "core/encoding.h"
#include "core/text.h"
#include "tests/unit/synthetic.h"

#define CHECK(bytes, expected) check(bytes, sizeof(bytes) - 1, expected)

static void check(const char *bytes, size_t count, const char *expected)
{
	AUTO_BUFFER struct buffer out = {0};
	encoding_append_utf8(&out, bytes, count);
	assert_int_equal(out.length, strlen(expected));
	assert_string_equal(buffer_text(&out), expected);
}

static void every_form_gives_the_same_text(void **state)
{
	(void)state;
	CHECK("hi", "hi");
	CHECK("\xef\xbb\xbfhi", "hi");
	CHECK("\xff\xfeh\0i\0", "hi");
	CHECK("\xfe\xff\0h\0i", "hi");
	CHECK("h\0i\0", "hi");
	CHECK("\0h\0i", "hi");
	CHECK("", "");
}

static void surrogates_pair_up_or_are_replaced(void **state)
{
	(void)state;
	CHECK("\xff\xfe\x3d\xd8\x00\xde", "\xf0\x9f\x98\x80");
	CHECK("\xff\xfe\x3d\xd8x\0", "\xef\xbf\xbdx");
}

/* The text is converted in blocks, so the pair is tried in every place up to past two of them. */
static void a_surrogate_pair_is_whole_wherever_it_is(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer wide = {0}, expected = {0};
	buffer_append_text(&wide, "\xff\xfe");
	for (size_t before = 0; before < 1100; before++) {
		buffer_append(&wide, "\x3d\xd8\x00\xde\x3d\xd8", 6);
		buffer_append_text(&expected, "\xf0\x9f\x98\x80\xef\xbf\xbd");
		check(buffer_text(&wide), wide.length, buffer_text(&expected));
		buffer_truncate(&wide, 2 + 2 * before);
		buffer_truncate(&expected, 3 * before);
		buffer_append_text(&wide, "\x2d\x4e");
		buffer_append_text(&expected, "\xe4\xb8\xad");
	}
}

static void invalid_bytes_are_replaced_in_place(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer text = {0};
	buffer_append_text(&text, "\xe9t\xc3\xa9\xe4\xb8");
	encoding_replace_invalid(&text);
	assert_string_equal(buffer_text(&text), "?t\xc3\xa9?"
						"?");
}

static void check_valid(const char *text, const char *expected)
{
	AUTO_BUFFER struct buffer out = {0};
	text_append_valid(&out, text, strlen(text));
	assert_string_equal(buffer_text(&out), expected);
}

#define REPLACED "\xef\xbf\xbd"

static void modified_utf8_becomes_utf8(void **state)
{
	(void)state;
	check_valid("\xed\xa0\xbd\xed\xb8\x80", "\xf0\x9f\x98\x80");
	check_valid("x\xc0\x80y", "x" REPLACED "y");
	check_valid("\xed\xa0\xbdx", REPLACED "x");
	check_valid("\xed\xb8\x80\xed\xa0\xbd", REPLACED REPLACED);
}

static void each_malformed_byte_is_replaced(void **state)
{
	(void)state;
	check_valid("\xc3\xa9\xe4\xb8", "\xc3\xa9" REPLACED REPLACED);	      /* cut off */
	check_valid("\xc1\xbf", REPLACED REPLACED);			      /* overlong */
	check_valid("\xf4\x90\x80\x80", REPLACED REPLACED REPLACED REPLACED); /* above U+10FFFF */
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_form_gives_the_same_text),
		cmocka_unit_test(surrogates_pair_up_or_are_replaced),
		cmocka_unit_test(a_surrogate_pair_is_whole_wherever_it_is),
		cmocka_unit_test(invalid_bytes_are_replaced_in_place),
		cmocka_unit_test(modified_utf8_becomes_utf8),
		cmocka_unit_test(each_malformed_byte_is_replaced),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
