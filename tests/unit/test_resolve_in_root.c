#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>

#include "helper/resolve_in_root.h"
#include "tests/unit/synthetic.h"

/* A directory that holds root/, and beside it a file with the same name as one inside root/. */
struct fixture {
	char path[32];
	int root;
	ino_t inside;
};

static int set_up(void **state)
{
	struct fixture *fixture = *state = malloc(sizeof *fixture);
	*fixture = (struct fixture){.path = "/tmp/jdiag-root-XXXXXX"};
	AUTO_FD int top = open(mkdtemp(fixture->path), O_PATH);
	assert_false(
		mkdirat(top, "root", 0700) || mkdirat(top, "root/dir", 0700) ||
		mknodat(top, "file", S_IFREG | 0600, 0) ||
		mknodat(top, "root/file", S_IFREG | 0600, 0) ||
		symlinkat("../../..", top, "root/dir/up") || symlinkat("/", top, "root/dir/top") ||
		symlinkat(fixture->path, top, "root/out") || symlinkat("loop", top, "root/loop"));
	struct stat status;
	assert_false(fstatat(top, "root/file", &status, 0));
	fixture->inside = status.st_ino;
	fixture->root = openat(top, "root", O_PATH);
	return 0;
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

static int tear_down(void **state)
{
	AUTO_FREE struct fixture *fixture = *state;
	close(fixture->root);
	return nftw(fixture->path, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

/* 0 if nothing is found. */
static ino_t find(const struct fixture *fixture, const char *path, mode_t type)
{
	struct stat status;
	AUTO_FD int fd = resolve_in_root(fixture->root, path, type);
	return fd >= 0 && fstat(fd, &status) == 0 ? status.st_ino : 0;
}

static void links_resolve_inside_the_root(void **state)
{
	const struct fixture *fixture = *state;
	assert_int_equal(find(fixture, "/../file", S_IFREG), fixture->inside);
	assert_int_equal(find(fixture, "/dir/up/file", S_IFREG), fixture->inside);
	assert_int_equal(find(fixture, "dir//./top/file", S_IFREG), fixture->inside);
	assert_int_equal(find(fixture, "/out/file", S_IFREG), 0);
	assert_int_equal(find(fixture, "/file", S_IFSOCK), 0);
	assert_int_equal(resolve_in_root(fixture->root, "/loop", S_IFREG), -1);
	assert_int_equal(errno, ELOOP);
}

static void no_path_leads_out(void **state)
{
	static const char *const steps[] = {"..", ".", "dir", "up", "top", "out", "root", ""};
	const struct fixture *fixture = *state;
	uint64_t seed = 1;
	int found = 0;
	for (int round = 0; round < 5000; round++) {
		AUTO_BUFFER struct buffer path = {0};
		for (uint32_t left = synthetic_below(&seed, 7); left; left--)
			buffer_printf(&path, "%s/", SYNTHETIC_PICK(&seed, steps));
		buffer_append_text(&path, "file");
		ino_t inode = find(fixture, buffer_text(&path), S_IFREG);
		assert_true(!inode || inode == fixture->inside);
		found += inode != 0;
	}
	assert_true(found > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(links_resolve_inside_the_root),
		cmocka_unit_test(no_path_leads_out),
	};
	return cmocka_run_group_tests(tests, set_up, tear_down);
}
