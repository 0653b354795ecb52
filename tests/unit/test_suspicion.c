/* When a capture walks the heap unasked. */
#include "collectors/memory/suspicion.h"
#include "tests/unit/capture_builder.h"

#define GB 1e9
#define SECONDS 4

struct series {
	enum metric_id metric;
	double values[SECONDS + 1];
};

/* A healthy JVM with a heap of 8 GB, in which `changed` replaces the series of its metric. */
static bool is_suspect(struct series changed, bool shares_memory)
{
	const struct series healthy[] = {
		{METRIC_HEAP_USED, {3 * GB, 4 * GB, 2 * GB, 3 * GB, 4 * GB}},
		{METRIC_HEAP_AFTER_GC, {2 * GB, 2.01 * GB, 2 * GB, 2.02 * GB, 2.03 * GB}},
		{METRIC_GC_COUNT, {10, 11, 12, 13, 14}},
		{METRIC_GC_TIME, {0, 2e7, 4e7, 6e7, 8e7}},
		{METRIC_DESCRIPTORS, {300, 310, 295, 305, 312}},
	};
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	for (int second = 0; second <= SECONDS; second++) {
		for (size_t i = 0; i <= COUNT_OF(healthy); i++) {
			const struct series *series =
				i < COUNT_OF(healthy) ? &healthy[i] : &changed;
			if (series == &changed || series->metric != changed.metric)
				model_add_point(&raw.model, series->metric, 0,
						second * NS_PER_SECOND,
						(int64_t)series->values[second]);
		}
	}
	model_set_number(&raw.model, FACT_HEAP_MAX, (int64_t)(8 * GB));
	model_set_number(&raw.model, FACT_MEMORY_LIMIT, (int64_t)(10 * GB));
	model_set_number(&raw.model, FACT_DESCRIPTOR_LIMIT, 4096);
	struct collect_request request = {.shares_memory = shares_memory};
	struct capture_session session = {.request = &request, .model = &raw.model};
	session.now_ns = clock_monotonic_ns();
	session.origin_ns = session.now_ns - SECONDS * NS_PER_SECOND - NS_PER_MS;
	return memory_is_suspect(&session);
}

static void a_healthy_large_jvm_is_not_walked(void **state)
{
	(void)state;
	const struct series harmless[] = {
		{METRIC_THREADS, {50, 50, 50, 50, 50}},
		{METRIC_HEAP_USED, {3 * GB, 4 * GB, 5 * GB, 6 * GB, 7.5 * GB}},
		{METRIC_PART_MALLOC, {1e8, 1.2e8, 1.2e8, 1.2e8, 1.2e8}},
		{METRIC_DIRECT_BYTES, {1e8, 3e8, 1e8, 2e8, 3e8}},
	};
	for (size_t i = 0; i < COUNT_OF(harmless); i++)
		if (is_suspect(harmless[i], false))
			fail_msg("case %zu", i);
}

static void each_sign_alone_starts_a_walk(void **state)
{
	(void)state;
	const struct series signs[] = {
		{METRIC_HEAP_AFTER_GC, {6 * GB, 6 * GB, 6 * GB, 6 * GB, 6 * GB}},
		{METRIC_HEAP_AFTER_GC, {2 * GB, 2.03 * GB, 2.06 * GB, 2.09 * GB, 2.12 * GB}},
		{METRIC_HEAP_AFTER_GC, {5e7, 5e7, 5e7, 5e7, 5e7}},
		{METRIC_GC_TIME, {0, 2e8, 4e8, 6e8, 8e8}},
		{METRIC_HEAP_OOM_ERRORS, {1, 1, 1, 1, 1}},
		{METRIC_ALLOCATION_STALLS, {0, 0, 0, 0, 1}},
		{METRIC_DIRECT_BYTES, {1e6, 2e6, 3e6, 4e6, 5e6}},
		{METRIC_PART_MALLOC, {1e8, 1.02e8, 1.04e8, 1.06e8, 1.08e8}},
		{METRIC_CLASS_LOADERS, {50, 60, 70, 80, 90}},
		{METRIC_DESCRIPTORS, {300, 310, 320, 330, 340}},
		{METRIC_DESCRIPTORS, {4000, 4000, 4000, 4000, 4000}},
	};
	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (!is_suspect(signs[i], false))
			fail_msg("case %zu", i);
}

static void a_full_container_is_walked_only_from_outside_it(void **state)
{
	(void)state;
	const struct series full = {METRIC_WORKING_SET, {9.9e9, 9.9e9, 9.9e9, 9.9e9, 9.9e9}};
	assert_true(is_suspect(full, false));
	assert_false(is_suspect(full, true));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_healthy_large_jvm_is_not_walked),
		cmocka_unit_test(each_sign_alone_starts_a_walk),
		cmocka_unit_test(a_full_container_is_walked_only_from_outside_it),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
