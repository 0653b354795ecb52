#include "collectors/kubernetes.h"

#include "tests/unit/capture_builder.h"

#define HEX_32 "0123456789abcdef0123456789abcdef"

static int clear_environment(void **state)
{
	(void)state;
	return clearenv();
}

static void quantities_are_converted_and_malformed_ones_skipped(void **state)
{
	(void)state;
	setenv("JDIAG_K8S_CPU_REQUEST", "250m", 1);
	setenv("JDIAG_K8S_CPU_LIMIT", "0x2", 1);
	setenv("JDIAG_K8S_MEMORY_REQUEST", "1.5Gi", 1);
	setenv("JDIAG_K8S_MEMORY_LIMIT", "100Ei", 1);
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	kubernetes_record_facts(&raw.model);
	assert_int_equal(model_fact_number(&raw.model, FACT_CPU_REQUEST, 0), 250);
	assert_int_equal(model_fact_number(&raw.model, FACT_MEMORY_REQUEST, 0), 3 << 29);
	assert_null(model_fact(&raw.model, FACT_POD_CPU_LIMIT));
	assert_null(model_fact(&raw.model, FACT_POD_MEMORY_LIMIT));
}

static void check_text(const char *variable, const char *value, enum fact_id fact,
		       const char *expected)
{
	setenv(variable, value, 1);
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	kubernetes_record_facts(&raw.model);
	assert_string_equal(model_fact_text(&raw.model, fact), expected);
}

static void only_the_hash_of_an_image_or_a_revision_is_recorded(void **state)
{
	(void)state;
	check_text("JDIAG_K8S_IMAGE_ID", "registry.invalid/shop@sha256:" HEX_32 HEX_32,
		   FACT_IMAGE_DIGEST, "sha256:" HEX_32 HEX_32);
	check_text("JDIAG_K8S_IMAGE_ID", "sha256:" HEX_32 HEX_32 "/shop", FACT_IMAGE_DIGEST, "");
	check_text("JDIAG_K8S_REVISION", "orders-7d9f8b6c5", FACT_REVISION, "7d9f8b6c5");
	check_text("JDIAG_K8S_REVISION", "shop-orders", FACT_REVISION, "");
}

static void limits_are_added_up_and_a_malformed_one_is_an_error(void **state)
{
	(void)state;
	struct heap_pod_limits limits;
	struct error err;
	setenv("JDIAG_K8S_LIVENESS_SECONDS", "15", 1);
	setenv("JDIAG_K8S_STORAGE_LIMIT", "500M  1Gi", 1);
	assert_int_equal(kubernetes_read_limits(&limits, &err), 0);
	assert_int_equal(limits.liveness_ns, 15 * NS_PER_SECOND);
	assert_int_equal(limits.storage_bytes, 500000000 + (1 << 30));
	assert_int_equal(limits.scratch_bytes, 0);

	setenv("JDIAG_K8S_SCRATCH_LIMIT", "1GB", 1);
	assert_int_equal(kubernetes_read_limits(&limits, &err), -1);
	assert_int_equal(err.code, ERROR_USAGE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(quantities_are_converted_and_malformed_ones_skipped,
				       clear_environment),
		cmocka_unit_test_setup(only_the_hash_of_an_image_or_a_revision_is_recorded,
				       clear_environment),
		cmocka_unit_test_setup(limits_are_added_up_and_a_malformed_one_is_an_error,
				       clear_environment),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
