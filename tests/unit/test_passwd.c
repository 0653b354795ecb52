#include <sys/mman.h>

#include "core/passwd.h"
#include "tests/unit/synthetic.h"

static void check(const char *file, uid_t uid, const char *expected)
{
	AUTO_FD int fd = memfd_create("passwd", 0);
	assert_int_equal(pwrite(fd, file, strlen(file), 0), strlen(file));
	AUTO_BUFFER struct buffer name = {0};
	passwd_append_name(fd, uid, &name);
	assert_string_equal(buffer_text(&name), expected);
}

static void the_first_entry_with_the_uid_gives_the_name(void **state)
{
	(void)state;
	const char *file =
		"root:x:0:0::/root:/bin/sh\napp:x:1000:7::/:\nalias:x:1000:7::/:\nlast::9:9";
	check(file, 0, "root");
	check(file, 1000, "app");
	check(file, 9, "last");
	check(file, 7, "");
	check(file, 100, "");
}

static void malformed_lines_are_skipped(void **state)
{
	(void)state;
	check("\n# comment\nshort:x\n:x:5:5\nbad:x:5x:5\nwide:x:4294967301:5\ngood:x:5:5\n", 5,
	      "good");
	check("", 0, "");
}

static void a_missing_file_gives_no_name(void **state)
{
	(void)state;
	AUTO_BUFFER struct buffer name = {0};
	passwd_append_name(-1, 0, &name);
	assert_int_equal(name.length, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_entry_with_the_uid_gives_the_name),
		cmocka_unit_test(malformed_lines_are_skipped),
		cmocka_unit_test(a_missing_file_gives_no_name),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
