#include "core/gzip.h"
#include "tests/unit/synthetic.h"

static void compress_into(struct buffer *out, const void *bytes, size_t count)
{
	struct error err;
	struct buffer_sink sink = sink_to_buffer(out);
	AUTO_GZIP_SINK struct gzip_sink gzip = {0};
	gzip_sink_init(&gzip, &sink.sink);
	assert_done(sink_write(&gzip.sink, bytes, count, &err), err);
	assert_done(gzip_sink_finish(&gzip, &err), err);
}

static int inflate_into(struct buffer *out, const struct buffer *packed, size_t count,
			uint64_t limit, struct error *err)
{
	struct buffer_sink sink = sink_to_buffer(out);
	return gzip_inflate(packed->data, count, limit, &sink.sink, err);
}

static void the_limit_is_exact_for_any_size(void **state)
{
	(void)state;
	for (uint64_t round = 1, seed = 1; round < 20; round++) {
		AUTO_BUFFER struct buffer plain = {0};
		AUTO_BUFFER struct buffer packed = {0};
		AUTO_BUFFER struct buffer back = {0};
		for (uint32_t left = 1 + synthetic_below(&seed, 200000); left; left--)
			buffer_append_byte(&plain, (uint8_t)synthetic_below(&seed, round * 13));
		compress_into(&packed, plain.data, plain.length);
		assert_true(gzip_recognise(packed.data, packed.length));

		struct error err;
		assert_done(inflate_into(&back, &packed, packed.length, plain.length, &err), err);
		assert_int_equal(back.length, plain.length);
		assert_memory_equal(back.data, plain.data, plain.length);
		assert_int_equal(
			inflate_into(&back, &packed, packed.length, plain.length - 1, &err), -1);
		assert_error(&err, ERROR_LIMIT, "limit");
	}
}

static void members_are_joined(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer packed = {0};
	AUTO_BUFFER struct buffer back = {0};
	compress_into(&packed, "one ", 4);
	compress_into(&packed, "", 0);
	compress_into(&packed, "two", 3);
	struct error err;
	assert_done(inflate_into(&back, &packed, packed.length, 100, &err), err);
	assert_string_equal(buffer_text(&back), "one two");
}

static void a_large_input_is_several_members_with_one_comment(void **state)
{
	(void)state;
	const char text[] = "0123456789";
	for (size_t count = 0; count < sizeof text; count++) {
		AUTO_BUFFER struct buffer packed = {0}, back = {0};
		struct buffer_sink sink = sink_to_buffer(&packed);
		AUTO_GZIP_SINK struct gzip_sink gzip;
		gzip_sink_init(&gzip, &sink.sink);
		gzip.member_bytes = 4;
		gzip.comment = "note";
		struct error err;
		assert_done(sink_write(&gzip.sink, text, count, &err), err);
		assert_done(gzip_sink_finish(&gzip, &err), err);
		assert_done(inflate_into(&back, &packed, packed.length, 100, &err), err);
		assert_int_equal(back.length, count);
		assert_memory_equal(buffer_text(&back), text, count);

		size_t members = 0, comments = 0;
		for (size_t at = 0; at + 5 < packed.length; at++) {
			members += memcmp(packed.data + at, "\x1f\x8b\x08", 3) == 0;
			comments += memcmp(packed.data + at, "note", 5) == 0;
		}
		assert_int_equal(members, count ? (count + 3) / 4 : 1);
		assert_int_equal(comments, 1);
	}
}

static void a_cut_and_a_change_are_found(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer packed = {0};
	AUTO_BUFFER struct buffer back = {0};
	compress_into(&packed, "some text", 9);
	struct error err;
	for (size_t count = 0; count < packed.length; count++) {
		assert_int_equal(inflate_into(&back, &packed, count, 100, &err), -1);
		assert_error(&err, ERROR_TRUNCATED, "cut off");
	}
	packed.data[12] ^= 1;
	assert_int_equal(inflate_into(&back, &packed, packed.length, 100, &err), -1);
	assert_error(&err, ERROR_MALFORMED, "damaged");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_limit_is_exact_for_any_size),
		cmocka_unit_test(members_are_joined),
		cmocka_unit_test(a_large_input_is_several_members_with_one_comment),
		cmocka_unit_test(a_cut_and_a_change_are_found),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
