/* Redaction that compares the thread names of one capture. A star stands for one pseudonym. */
#include <stdio.h>

#include "analysis/threads/thread_analysis.h"
#include "tests/unit/gate_helpers.h"

#define CHECK_TOGETHER(kind, examples)                                                             \
	gated_check_together(NULL, kind, examples, COUNT_OF(examples))

struct series {
	const char *stem;
	int first, step, count;
	const char *last_shape;
};

/* The last name must match that pattern, and all must be different threads of one pool. */
static void check_series(const struct series *series)
{
	struct raw_capture raw;
	raw_capture_init(&raw);
	for (int i = 0; i < series->count; i++) {
		char name[64];
		snprintf(name, sizeof name, "%s%d", series->stem, series->first + i * series->step);
		model_intern(&raw.model, STRING_THREAD_NAME, name);
	}
	AUTO_CAPTURE struct capture *capture = gated(&raw, true);
	const struct model *model = capture_model(capture);
	const char *last = model_text(model, strings_count(&model->strings) - 1);
	AUTO_BUFFER struct buffer shape = {0};
	assert_string_equal(gated_shape(last, &shape), series->last_shape);

	size_t stem = thread_pool_name_length(last);
	assert_int_equal(last[stem - 1], '-');
	for (int i = 1; i < series->count; i++) {
		const char *other =
			model_text(model, strings_count(&model->strings) - 1 - (string_id)i);
		assert_string_not_equal(other, last);
		assert_int_equal(thread_pool_name_length(other), stem);
		assert_memory_equal(other, last, stem);
	}
}

static void a_pool_that_counts_from_one_keeps_its_counters(void **state)
{
	(void)state;
	check_series(&(struct series){"worker-", 1, 1, 3000, "worker-3000"});
	check_series(&(struct series){"acme-export-", 1, 3, 200, "*-export-598"});
	check_series(
		&(struct series){"http-nio-8080-exec-", 48213, 7, 9, "http-nio-8080-exec-48269"});
}

static void ids_are_hidden_and_the_pool_stays_one(void **state)
{
	(void)state;
	check_series(&(struct series){"session-worker-", 7734100, 7, 9, "session-worker-*"});
	check_series(&(struct series){"customer-", 410, 9, 9, "customer-*"});
	check_series(&(struct series){"customer-", 1, 1, 300, "customer-*"});
	check_series(&(struct series){"job-", 95, 1, 30, "job-*"});
	check_series(&(struct series){"acme-export-", 12250, 1, 50, "*-export-*"});
	check_series(&(struct series){"acme-", 417, 1, 2, "*-*"});
}

static void a_known_word_in_the_place_of_a_secret_is_one(void **state)
{
	(void)state;
	static const struct gated_example examples[] = {
		{"acme-export-1", "*-export-1"},
		{"signal-export-1", "*-export-1"},
		{"signal-export-2 GET /", "*-export-2 *"},
		{"sync-acme-3", "sync-*-3"},
		{"sync-mirror-3", NULL}, /* like a generic thread word */
		{"sync-relay-3", "sync-*-3"},
		{"acmeImportWorker1", "*ImportWorker1"},
		{"signalImportWorker2", "*ImportWorker2"},
		{"acme-loader-1", "*-loader-1"},
		{"zorb-loader-1", "*-loader-1"},
		{"segment-loader-1", "*-loader-1"},
		{"Signal Dispatcher", NULL},
	};
	CHECK_TOGETHER(STRING_THREAD_NAME, examples);
}

static void a_common_name_template_proves_nothing(void **state)
{
	(void)state;
	static const struct gated_example examples[] = {
		{"acme-worker-1", "*-worker-1"},
		{"acme-worker-2", "*-worker-2"},
		{"cache-worker-1", NULL},
		{"acme-1", "*-1"},
		{"zorb-1", "*-1"},
		{"parallel-1", NULL},
		{"Acme Thread", "* Thread"},
		{"Zorb Thread", "* Thread"},
		{"VM Thread", NULL},
	};
	CHECK_TOGETHER(STRING_THREAD_NAME, examples);
}

static void the_kernels_name_does_not_leak_the_word(void **state)
{
	(void)state;
	struct raw_capture raw;
	raw_capture_init(&raw);
	model_intern(&raw.model, STRING_THREAD_NAME, "acme-notifications-1");
	string_id id = model_intern(&raw.model, STRING_KERNEL_NAME, "signal-notifica");
	AUTO_CAPTURE struct capture *capture = gated(&raw, true);
	assert_null(strstr(model_text(capture_model(capture), id), "signal"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pool_that_counts_from_one_keeps_its_counters),
		cmocka_unit_test(ids_are_hidden_and_the_pool_stays_one),
		cmocka_unit_test(a_known_word_in_the_place_of_a_secret_is_one),
		cmocka_unit_test(a_common_name_template_proves_nothing),
		cmocka_unit_test(the_kernels_name_does_not_leak_the_word),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
