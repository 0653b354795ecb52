/* The account from measurements to parts, and from a capture's points to amounts. */
#include <sys/param.h>

#include "analysis/memory/account.h"
#include "collectors/memory/gc_metrics.h"
#include "collectors/memory/parts.h"
#include "proc/descriptors.h"
#include "tests/unit/capture_builder.h"

#define MIB (INT64_C(1) << 20)

static int64_t sum_of(const int64_t *metrics, enum metric_id first, enum metric_id last)
{
	int64_t sum = 0;
	for (enum metric_id metric = first; metric <= last; metric++) {
		assert_true(metrics[metric] >= -1);
		sum += MAX(metrics[metric], 0);
	}
	return sum;
}

static int64_t random_bytes(uint64_t *seed)
{
	return random_below(seed, 3) ? random_below(seed, 1U << 30) : 0;
}

static int64_t random_or_unknown(uint64_t *seed)
{
	return random_below(seed, 3) ? random_bytes(seed) : -1;
}

static struct memory_measures random_measures(uint64_t *seed)
{
	struct memory_measures measures = {.has_pagemap = random_below(seed, 4)};
	measures.anonymous_bytes = random_bytes(seed);
	measures.file_bytes = random_bytes(seed);
	measures.shared_bytes = random_bytes(seed);
	for (enum region_kind kind = 0; measures.has_pagemap && kind < REGION_KIND_COUNT; kind++) {
		measures.regions[kind] = random_bytes(seed);
		measures.anonymous_bytes += measures.regions[kind];
	}
	measures.has_shared_heap = !random_below(seed, 3);
	measures.has_heap_aliases = random_below(seed, 2);
	if (!measures.has_pagemap || measures.has_shared_heap || random_below(seed, 2))
		measures.regions[REGION_HEAP] = -1;
	if (!measures.has_pagemap || random_below(seed, 2))
		measures.regions[REGION_METASPACE] = -1;
	measures.heap_mapped_bytes = measures.has_pagemap ? random_bytes(seed) : 0;
	measures.finds_all_malloc = measures.has_pagemap && random_below(seed, 2);
	measures.malloc_free_bytes = random_bytes(seed);
	measures.heap_committed_bytes = random_or_unknown(seed);
	measures.metaspace_committed_bytes = random_or_unknown(seed);
	measures.direct_bytes = random_or_unknown(seed);
	measures.nmt.is_known = random_below(seed, 2);
	for (size_t i = 0; i < NMT_CATEGORIES; i++)
		measures.nmt.malloc_bytes[i] = random_bytes(seed) / 8;
	return measures;
}

static void the_parts_add_up_whatever_is_known(void **state)
{
	(void)state;
	uint64_t seed = 1;
	for (int i = 0; i < 20000; i++) {
		struct memory_measures measures = random_measures(&seed);
		int64_t metrics[METRIC_COUNT], used = random_bytes(&seed);
		struct cgroup_memory_usage usage = {used, used, random_bytes(&seed),
						    random_bytes(&seed), random_bytes(&seed)};
		parts_split_resident(&measures, metrics);
		parts_split_cgroup(&measures, usage, metrics);
		assert_int_equal(sum_of(metrics, METRIC_PART_HEAP, METRIC_PART_OTHER),
				 measures.anonymous_bytes + measures.file_bytes +
					 measures.shared_bytes);
		assert_int_equal(sum_of(metrics, METRIC_CGROUP_JVM, METRIC_CGROUP_KERNEL), used);
	}
}

static void zgcs_repeated_mappings_are_not_charged_to_the_cgroup(void **state)
{
	(void)state;
	const struct memory_measures measures = {.anonymous_bytes = 50 * MIB,
						 .shared_bytes = 280 * MIB,
						 .heap_committed_bytes = 100 * MIB,
						 .has_shared_heap = true,
						 .has_heap_aliases = true,
						 .has_pagemap = true};
	int64_t metrics[METRIC_COUNT];
	parts_split_resident(&measures, metrics);
	parts_split_cgroup(
		&measures,
		(struct cgroup_memory_usage){200 * MIB, 0, 50 * MIB, 150 * MIB, 120 * MIB},
		metrics);
	assert_int_equal(metrics[METRIC_PART_HEAP], 100 * MIB);
	assert_int_equal(metrics[METRIC_PART_HEAP_ALIASES], 180 * MIB);
	assert_int_equal(metrics[METRIC_CGROUP_JVM], 150 * MIB);
	assert_int_equal(metrics[METRIC_CGROUP_TMPFS], 20 * MIB);
}

/* Each digit is a point, a second after the one before. A space is a reading without the metric. */
static void add_series(struct model *model, enum metric_id metric, const char *digits)
{
	for (int64_t i = 0; digits[i]; i++)
		if (digits[i] != ' ')
			model_add_point(model, metric, 0, i * NS_PER_SECOND, digits[i] - '0');
}

static struct memory_account account_of(struct raw_capture *raw)
{
	AUTO_CAPTURE struct capture *capture = build_capture(raw);
	AUTO_VIEW struct view view;
	struct error err;
	assert_int_equal(view_init(&view, capture, &VIEW_WHOLE, &err), 0);
	return memory_account_of(&view);
}

static struct trend trend_of_digits(const char *digits)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	add_series(&raw.model, METRIC_DIRECT_BYTES, digits);
	return account_of(&raw).direct_bytes.trend;
}

static void only_growth_in_every_third_is_lasting(void **state)
{
	(void)state;
	assert_float_equal(trend_of_digits("0123456789").per_second, 1, 1e-6);
	assert_float_equal(trend_of_digits("0123456789").lasting_per_second, 1, 1e-6);
	assert_true(trend_of_digits("0000099999").per_second > 1);
	const char *const not_lasting[] = {"0000099999", "0390390390", "0599999999", "9876543210",
					   "5"};
	for (size_t i = 0; i < COUNT_OF(not_lasting); i++)
		assert_float_equal(trend_of_digits(not_lasting[i]).lasting_per_second, 0, 1e-6);
}

static void the_parts_are_those_of_the_last_reading(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	add_series(&raw.model, METRIC_PART_HEAP, "2222");
	add_series(&raw.model, METRIC_PART_MALLOC, "45  ");
	add_series(&raw.model, METRIC_PART_MALLOC_USED, "  67");
	add_series(&raw.model, METRIC_PART_SHARED, "0000");
	add_series(&raw.model, METRIC_DESCRIPTORS, "1234");
	add_series(&raw.model, METRIC_FD_PIPES, "12  ");
	struct memory_account account = account_of(&raw);
	assert_int_equal(account.resident.count, 2);
	assert_int_equal(account.resident.parts[0].metric, METRIC_PART_MALLOC_USED);
	assert_float_equal(account.resident.total.trend.last, 9, 0);
	assert_float_equal(account.resident.total.trend.per_second, 1, 1e-6);
	assert_float_equal(account.descriptors.total.trend.last, 4, 0);
	assert_int_equal(account.descriptors.count, 0);
	assert_false(account.fit.is_known);
	assert_true(account.gc.full_count < 0 && account.gc.oom_errors < 0);
}

static void a_cause_is_grouped_by_what_it_means_for_the_collector(void **state)
{
	(void)state;
	assert_int_equal(gc_metrics_cause("Allocation Failure", false), METRIC_CAUSE_ALLOCATION);
	assert_int_equal(gc_metrics_cause("Allocation Failure", true), METRIC_CAUSE_STALL);
	assert_int_equal(gc_metrics_cause("G1 Humongous Allocation", false),
			 METRIC_CAUSE_HUMONGOUS);
	assert_int_equal(gc_metrics_cause("G1 Periodic Collection", false), METRIC_CAUSE_PERIODIC);
	assert_int_equal(gc_metrics_cause("Heap Dump Initiated GC", false), METRIC_CAUSE_TOOL);
	assert_int_equal(gc_metrics_cause("anything else", false), METRIC_CAUSE_OTHER);
}

static void a_line_of_the_tcp_table_gives_its_inode_and_state(void **state)
{
	(void)state;
	enum metric_id kind;
	assert_int_equal(descriptors_parse_socket("  12: 0100007F:1F90 0100007F:D2A4 08 "
						  "00000000:00000001 00:00000000 00000000  1000    "
						  "    0 4711 1 0000000000000000 20 4 30 10 -1\n",
						  &kind),
			 4711);
	assert_int_equal(kind, METRIC_FD_TCP_CLOSE_WAIT);
	assert_int_equal(descriptors_parse_socket("  sl  local_address rem_address   st\n", &kind),
			 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_parts_add_up_whatever_is_known),
		cmocka_unit_test(zgcs_repeated_mappings_are_not_charged_to_the_cgroup),
		cmocka_unit_test(only_growth_in_every_third_is_lasting),
		cmocka_unit_test(the_parts_are_those_of_the_last_reading),
		cmocka_unit_test(a_cause_is_grouped_by_what_it_means_for_the_collector),
		cmocka_unit_test(a_line_of_the_tcp_table_gives_its_inode_and_state),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
