#include "watch/target_tracker.h"

#include "tests/unit/capture_builder.h"

#define AUTO_TRACKER __attribute__((cleanup(target_tracker_deinit)))
#define UID 1000
#define EXIT_NS (1000 * NS_PER_SECOND)
#define NOW_NS (EXIT_NS + 10 * NS_PER_SECOND)

struct running_jvm {
	const char *main;
	uint32_t uid;
	int64_t uptime_s;
};

/* `context` is the error code to fail with. */
static int select_pid(void *context, int *pid, struct error *err)
{
	(void)pid;
	return error_set(err, *(enum error_code *)context, NULL, "no JVM");
}

/* shop.Orders exited ten seconds ago. Returns the successor's position in `running`, from 1. */
static int successor(const char *selector, const struct running_jvm *running)
{
	AUTO_TRACKER struct target_tracker tracker = {0};
	const struct target_tracker_config config = {selector, select_pid,
						     &(enum error_code){ERROR_GONE}};
	struct error err;
	assert_int_equal(target_tracker_init(&tracker, &config, &err), 0);
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	model_set_text(&raw.model, FACT_MAIN, "shop.Orders");
	model_set_number(&raw.model, FACT_UID, UID);
	target_tracker_update(&tracker, &raw.model, EXIT_NS);

	AUTO_TABLE struct table jvms = table_of(sizeof(struct discovered_jvm), 0, 8);
	for (int i = 0; running[i].main; i++) {
		const struct discovered_jvm jvm = {
			.pid = i + 1,
			.uid = running[i].uid,
			.main = model_intern(&raw.model, STRING_CLASS, running[i].main),
			.uptime_ns = running[i].uptime_s * NS_PER_SECOND,
		};
		table_append(&jvms, &jvm);
	}
	return target_tracker_choose_successor(&tracker, &raw.model, &jvms, NOW_NS);
}

static void the_successor_is_the_first_new_jvm_with_the_same_user_and_main_class(void **state)
{
	(void)state;
	const struct running_jvm running[] = {
		{"shop.Orders", UID, 500}, {"shop.Orders", 0, 9},   {"shop.OrdersTool", UID, 8},
		{"shop.Orders", UID, 2},   {"shop.Orders", UID, 7}, {0},
	};
	assert_int_equal(successor("42", running), 5);
	assert_int_equal(successor(NULL, running), 5);
	assert_int_equal(successor("Orders", running), 3); /* part of the name is enough */
}

static void an_older_jvm_is_followed_only_as_the_only_match_of_a_name(void **state)
{
	(void)state;
	const struct running_jvm two[] = {{"shop.Orders", UID, 500}, {"shop.Orders", UID, 90}, {0}};
	const struct running_jvm *one = two + 1;
	assert_int_equal(successor("Orders", one), 1);
	assert_int_equal(successor("Orders", two), 0);
	assert_int_equal(successor("42", one), 0);
}

static void an_ambiguous_selector_is_an_error(void **state)
{
	(void)state;
	AUTO_TRACKER struct target_tracker tracker = {0};
	const struct target_tracker_config config = {"Orders", select_pid,
						     &(enum error_code){ERROR_USAGE}};
	struct error err;
	assert_int_equal(target_tracker_init(&tracker, &config, &err), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			the_successor_is_the_first_new_jvm_with_the_same_user_and_main_class),
		cmocka_unit_test(an_older_jvm_is_followed_only_as_the_only_match_of_a_name),
		cmocka_unit_test(an_ambiguous_selector_is_an_error),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
