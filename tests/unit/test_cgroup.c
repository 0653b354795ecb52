#include <sys/mman.h>

#include "proc/cgroup.h"
#include "tests/unit/synthetic.h"

#define UNIFIED "30 20 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw\n"

/* `context` is paths and their texts in turn, up to a NULL. */
static int open_listed(void *context, const char *path)
{
	for (const char **file = context; *file; file += 2) {
		if (strcmp(file[0], path) != 0)
			continue;
		int fd = memfd_create("cgroup", 0);
		assert_int_equal(write(fd, file[1], strlen(file[1])), strlen(file[1]));
		return fd;
	}
	return -1;
}

static struct cgroup open_group(const char *membership, const char *mounts, const char **files)
{
	struct cgroup cgroup = {0};
	cgroup_open(&cgroup, membership, &(struct cgroup_view){mounts, open_listed, (void *)files});
	return cgroup;
}

static void a_limit_without_counters_uses_those_of_the_level_below(void **state)
{
	(void)state;
	const char *files[] = {"/cg/pod/app/cpu.stat",
			       "nr_periods 9\nnr_throttled 2\nthrottled_usec 7\n",
			       "/cg/pod/app/cpu.max",
			       "400000 100000\n",
			       "/cg/pod/cpu.max",
			       "150000 100000\n",
			       "/cg/pod/app/memory.max",
			       "max\n",
			       "/cg/pod/memory.max",
			       "1000\n",
			       "/cg/pod/app/memory.current",
			       "700\n",
			       "/cg/pod/app/memory.stat",
			       "inactive_file 100\n",
			       "/cg/pod/app/io.pressure",
			       "some avg10=0.00 total=5\nfull avg10=0.00 total=3\n",
			       NULL};
	struct cgroup cgroup = open_group("0::/pod/app\n", UNIFIED, files);
	assert_int_equal(cgroup.version, 2);
	assert_int_equal(cgroup.millicores, 1500);
	assert_int_equal(cgroup_headroom_bytes(&cgroup), 400);
	struct cgroup_reading reading = cgroup_read(&cgroup);
	assert_int_equal(reading.throttling.throttled_ns, 7000);
	assert_int_equal(reading.io_pressure_ns, 5000);
	assert_int_equal(reading.oom_kills, -1);
	cgroup_deinit(&cgroup);
}

static int64_t headroom_in(const char *membership, const char *mounts, const char **files)
{
	struct cgroup cgroup = open_group(membership, mounts, files);
	int64_t bytes = cgroup_headroom_bytes(&cgroup);
	assert_int_equal(cgroup.memory_limit_bytes - cgroup_read(&cgroup).working_set_bytes, bytes);
	cgroup_deinit(&cgroup);
	return bytes;
}

static void headroom_is_the_least_of_all_levels(void **state)
{
	(void)state;
	/* clang-format off */
	const char *files[] = {
		"/cg/pod/app/memory.high", "max\n",
		"/cg/pod/app/memory.max", "3500\n",
		"/cg/pod/app/memory.current", "3000\n",
		"/cg/pod/app/memory.stat", "",
		"/cg/pod/memory.max", "4000\n",
		"/cg/pod/memory.current", "3990\n",
		"/cg/pod/memory.stat", "inactive_file 20\n",
		NULL};
	/* clang-format on */
	assert_int_equal(headroom_in("0::/pod/app\n", UNIFIED, files), 30);
	files[1] = "3005\n";
	assert_int_equal(headroom_in("0::/pod/app\n", UNIFIED, files), 5);
}

static void clean_page_cache_is_free_and_a_tmpfs_is_not(void **state)
{
	(void)state;
	const char *stat_2 = "file 900\nshmem 100\nfile_dirty 30\nfile_writeback 20\n"
			     "inactive_file 100\nactive_file 700\n";
	const char *stat_1 = "active_file 1\nhierarchical_memory_limit 1000\ntotal_dirty 30\n"
			     "total_writeback 20\ntotal_inactive_file 100\ntotal_active_file 700\n";
	/* clang-format off */
	const char *files[] = {
		"/cg/memory.max", "1000\n",
		"/cg/memory.current", "990\n",
		"/cg/memory.stat", stat_2,
		"/v1/memory.limit_in_bytes", "9223372036854771712\n",
		"/v1/memory.usage_in_bytes", "990\n",
		"/v1/memory.stat", stat_1,
		NULL};
	/* clang-format on */
	assert_int_equal(headroom_in("0::/\n", UNIFIED, files), 760);
	assert_int_equal(headroom_in("3:memory:/a\n",
				     "3 0 0:3 /a /v1 ro - cgroup cgroup rw,memory\n", files),
			 760);
}

static void count_periods(const struct cgroup_level *level, int periods, int throttled)
{
	assert_int_equal(lseek(level->stat_fd, 0, SEEK_SET), 0);
	dprintf(level->stat_fd, "nr_periods %d\nnr_throttled %d\n", periods, throttled);
}

static void throttling_is_that_of_whichever_level_throttles(void **state)
{
	(void)state;
	/* clang-format off */
	const char *files[] = {
		"/cg/pod/app/cpu.max", "100000 100000\n",
		"/cg/pod/app/cpu.stat", "nr_periods 10\nnr_throttled 1\n",
		"/cg/pod/cpu.max", "200000 100000\n",
		"/cg/pod/cpu.stat", "nr_periods 50\nnr_throttled 7\n",
		NULL};
	/* clang-format on */
	struct cgroup cgroup = open_group("0::/pod/app\n", UNIFIED, files);
	assert_int_equal(cgroup.millicores, 1000);
	count_periods(&cgroup.cpu.rows[0], 20, 1);
	count_periods(&cgroup.cpu.rows[1], 60, 15);
	assert_int_equal(cgroup_read(&cgroup).throttling.throttled_periods, 1 + 8);
	count_periods(&cgroup.cpu.rows[0], 30, 4);
	count_periods(&cgroup.cpu.rows[1], 70, 16);
	struct cgroup_throttling total = cgroup_read(&cgroup).throttling;
	assert_int_equal(total.throttled_periods, 1 + 8 + 3);
	assert_int_equal(total.periods, 30);
	cgroup_deinit(&cgroup);
}

static void version_1_is_found_where_a_container_mounts_it(void **state)
{
	(void)state;
	const char *files[] = {"/cg/cpu/cpu.stat",
			       "throttled_time 7\n",
			       "/cg/cpu/cpu.cfs_quota_us",
			       "-1\n",
			       "/cg/mem/memory.stat",
			       "",
			       "/cg/mem/memory.limit_in_bytes",
			       "9223372036854771712\n",
			       "/cg/mem/memory.oom_control",
			       "oom_kill_disable 0\noom_kill 3\n",
			       NULL};
	struct cgroup cgroup =
		open_group("5:cpuset:/x\n4:cpu,cpuacct:/docker/a\n3:memory:/docker/a\n0::/\n",
			   "1 0 0:1 /docker/a /cg/set ro - cgroup cgroup rw,cpuset\n"
			   "2 0 0:2 /docker/a /cg/cpu ro - cgroup cgroup rw,cpu,cpuacct\n"
			   "3 0 0:3 /docker/a /cg/mem ro - cgroup cgroup rw,memory\n" UNIFIED,
			   files);
	assert_int_equal(cgroup.version, 1);
	assert_int_equal(cgroup.millicores, 0);
	assert_int_equal(cgroup_headroom_bytes(&cgroup), INT64_MAX);
	assert_int_equal(cgroup_read(&cgroup).throttling.throttled_ns, 7);
	assert_int_equal(cgroup_read(&cgroup).oom_kills, 3);
	cgroup_deinit(&cgroup);
}

static void another_cgroup_is_not_mistaken_for_one_that_is_not_mounted(void **state)
{
	(void)state;
	const char *files[] = {"/cg/cpu.stat", "", "/cg/../other/cpu.stat", "", NULL};
	assert_int_equal(open_group("0::/../other\n", UNIFIED, files).version, 0);
	assert_int_equal(
		open_group("0::/ab\n", "1 0 0:1 /a /cg rw - cgroup2 none rw\n", files).version, 0);

	struct cgroup sibling =
		open_group("0::/../other\n", "1 0 0:1 /../other /cg rw - cgroup2 none rw\n", files);
	assert_int_equal(sibling.version, 2);
	cgroup_deinit(&sibling);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_limit_without_counters_uses_those_of_the_level_below),
		cmocka_unit_test(headroom_is_the_least_of_all_levels),
		cmocka_unit_test(clean_page_cache_is_free_and_a_tmpfs_is_not),
		cmocka_unit_test(throttling_is_that_of_whichever_level_throttles),
		cmocka_unit_test(version_1_is_found_where_a_container_mounts_it),
		cmocka_unit_test(another_cgroup_is_not_mistaken_for_one_that_is_not_mounted),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
