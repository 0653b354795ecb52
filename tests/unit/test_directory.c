#include <sys/stat.h>

#include "core/directory.h"
#include "tests/unit/synthetic.h"

static const char *const files[] = {"dump-10", ".hidden", "dump-9"};
static char path[] = "/tmp/jdiag-test-directory-XXXXXX";
static int parent;

static int set_up(void **state)
{
	(void)state;
	parent = mkdtemp(path) ? open(path, O_PATH) : -1;
	for (size_t i = 0; i < COUNT_OF(files); i++)
		if (mknodat(parent, files[i], S_IFREG | 0600, 0) < 0)
			return -1;
	return symlinkat(".", parent, "link");
}

static int tear_down(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(files); i++)
		unlinkat(parent, files[i], 0);
	unlinkat(parent, "link", 0);
	close(parent);
	return rmdir(path);
}

static void check_listing(const char *name, unsigned flags, const char *expected)
{
	AUTO_DIRECTORY struct directory directory;
	assert_int_equal(directory_open(&directory, parent, name, flags), 0);
	AUTO_BUFFER struct buffer names = {0};
	for (const struct dirent *entry; (entry = directory_next(&directory));)
		buffer_printf(&names, "%s ", entry->d_name);
	assert_string_equal(buffer_text(&names), expected);
}

static void entries_are_sorted_and_filtered_as_asked(void **state)
{
	(void)state;
	check_listing(".", DIRECTORY_SORT_BY_NAME, ".hidden dump-10 dump-9 link ");
	check_listing("link", DIRECTORY_SORT_BY_VERSION | DIRECTORY_SKIP_HIDDEN,
		      "dump-9 dump-10 link ");
}

static void an_unsorted_listing_has_each_entry_once(void **state)
{
	(void)state;
	AUTO_DIRECTORY struct directory directory;
	assert_int_equal(directory_open(&directory, AT_FDCWD, path, 0), 0);
	size_t count = 0;
	for (const struct dirent *entry; (entry = directory_next(&directory)); count++)
		assert_int_equal(faccessat(directory.fd, entry->d_name, F_OK, 0), 0);
	assert_int_equal(count, COUNT_OF(files) + 1);
}

static void a_failed_open_sets_errno_and_gives_no_entries(void **state)
{
	(void)state;
	AUTO_DIRECTORY struct directory directory;
	assert_int_equal(directory_open(&directory, parent, "missing", DIRECTORY_SORT_BY_NAME), -1);
	assert_int_equal(errno, ENOENT);
	assert_null(directory_next(&directory));
	assert_int_equal(directory_open(&directory, parent, "link", DIRECTORY_NO_FOLLOW), -1);
	assert_int_equal(errno, ENOTDIR);
	assert_null(directory_next(&directory));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(entries_are_sorted_and_filtered_as_asked),
		cmocka_unit_test(an_unsorted_listing_has_each_entry_once),
		cmocka_unit_test(a_failed_open_sets_errno_and_gives_no_entries),
	};
	return cmocka_run_group_tests(tests, set_up, tear_down);
}
