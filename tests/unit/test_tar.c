#include "artifact/tar.h"
#include "tests/unit/synthetic.h"

#define CHECKSUM_OFFSET 148
#define TYPE_OFFSET 156

static void append_member(struct buffer *tar, const char *name, size_t size)
{
	struct error err;
	struct buffer_sink sink = sink_to_buffer(tar);
	assert_done(tar_write_header(&sink.sink, name, size, 0, &err), err);
	memset(buffer_extend(tar, size), *name, size);
	assert_done(tar_write_padding(&sink.sink, size, &err), err);
}

static void append_end(struct buffer *tar)
{
	struct error err;
	struct buffer_sink sink = sink_to_buffer(tar);
	assert_done(tar_write_end(&sink.sink, &err), err);
}

static int count_members(const struct buffer *tar, size_t count, struct error *err)
{
	struct fd_source in = source_of(tar->data, count, -1);
	AUTO_TAR_READER struct tar_reader reader;
	tar_reader_init(&reader, &in.source);
	int members = 0, found;
	while ((found = tar_next(&reader, err)) > 0)
		members++;
	return found < 0 ? -1 : members;
}

static void members_of_any_size_come_back(void **state)
{
	(void)state;
	for (size_t size = 0; size < 1100; size++) {
		AUTO_BUFFER struct buffer tar = {0};
		append_member(&tar, "first", size);
		assert_int_equal(tar.length, tar_member_bytes(size));
		append_member(&tar, "threads/001.txt", 3);
		append_end(&tar);

		struct fd_source in = source_of(tar.data, tar.length, -1);
		AUTO_TAR_READER struct tar_reader reader;
		tar_reader_init(&reader, &in.source);
		struct error err;
		char content[8];
		assert_int_equal(tar_next(&reader, &err), 1);
		assert_string_equal(reader.name, "first");
		assert_int_equal(reader.size, size);
		assert_int_equal(source_fill(&reader.content.source, content, 1, &err), size > 0);
		assert_int_equal(tar_next(&reader, &err), 1);
		assert_string_equal(reader.name, "threads/001.txt");
		assert_int_equal(source_fill(&reader.content.source, content, 8, &err), 3);
		assert_memory_equal(content, "ttt", 3);
		assert_int_equal(tar_next(&reader, &err), 0);
	}
}

static void every_cut_and_header_change_is_found(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer tar = {0};
	append_member(&tar, "first", 700);
	append_end(&tar);
	struct error err;
	for (size_t count = 0; count < tar.length; count++) {
		assert_int_equal(count_members(&tar, count, &err), -1);
		assert_error(&err, ERROR_TRUNCATED, "cut off");
	}
	for (size_t at = 0; at < TAR_BLOCK_BYTES; at++) {
		tar.data[at] ^= 1;
		assert_int_equal(count_members(&tar, tar.length, &err), -1);
		assert_error(&err, ERROR_MALFORMED, "checksum");
		tar.data[at] ^= 1;
	}
}

/* Reads a tar of a member with this name and type, and the member "other". */
static int count_with(const char *name, char type, struct error *err)
{
	AUTO_BUFFER struct buffer tar = {0};
	append_member(&tar, "x", 0);
	append_member(&tar, "other", 0);
	append_end(&tar);
	memcpy(tar.data, name, strlen(name) + 1);
	tar.data[TYPE_OFFSET] = (uint8_t)type;
	memset(tar.data + CHECKSUM_OFFSET, ' ', 8);
	unsigned sum = 0;
	for (size_t i = 0; i < TAR_BLOCK_BYTES; i++)
		sum += tar.data[i];
	snprintf((char *)tar.data + CHECKSUM_OFFSET, 8, "%06o", sum & 0777777);
	return count_members(&tar, tar.length, err);
}

static void only_plain_files_with_safe_names_pass(void **state)
{
	(void)state;
	struct error err;
	assert_int_equal(count_with("./a/b..c", '0', &err), 2);
	assert_int_equal(count_with("./", '5', &err), 1);
	const char *names[] = {"/etc/x", "../x", "a/../../x", "a//b", "a/",
			       "..",	 "",	 "a\x1b",     "a b"};
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		assert_int_equal(count_with(names[i], '0', &err), -1);
		assert_error(&err, ERROR_MALFORMED, "not safe");
	}
	for (const char *type = "12346L"; *type; type++) {
		assert_int_equal(count_with("a", *type, &err), -1);
		assert_error(&err, ERROR_MALFORMED, "plain file");
	}
	assert_int_equal(count_with("./other", '0', &err), -1);
	assert_error(&err, ERROR_MALFORMED, "the same name");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(members_of_any_size_come_back),
		cmocka_unit_test(every_cut_and_header_change_is_found),
		cmocka_unit_test(only_plain_files_with_safe_names_pass),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
