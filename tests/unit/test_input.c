/* input/: selecting and merging artifacts, and importing files from other tools. */
#include "input/artifacts.h"
#include "input/import.h"
#include "input/load.h"
#include "report/outcomes.h"
#include "tests/unit/artifact_fixture.h"

static struct input_config config_for(struct fixture *fixture, const char **paths, size_t count)
{
	return (struct input_config){fixture_access(fixture, ACCESS_READ),
				     "text",
				     {paths, count},
				     .profile = PROFILE_CPU};
}

static int note_path(void *context, const struct input_artifact *artifact, struct error *err)
{
	(void)err;
	buffer_printf(context, "%s;", artifact->path);
	return 0;
}

static void assert_visits(const struct input_config *config, const char *expected)
{
	AUTO_BUFFER struct buffer seen = {0};
	struct artifact_counts counts;
	int result = artifacts_for_each(config, note_path, &seen, &counts, &(struct error){0});
	assert_string_equal(buffer_text(&seen), expected);
	assert_int_equal(result, *expected ? 0 : -1);
}

static uint64_t total_weight(const struct capture *capture)
{
	uint64_t total = 0;
	const struct sample *sample;
	for (uint32_t i = 0; (sample = table_row(&capture_model(capture)->samples, i)); i++)
		total += (uint64_t)sample->weight;
	return total;
}

static void filters_select_by_time_and_label(void **state)
{
	struct fixture *fixture = *state;
	fixture_write(fixture, "out/a", 5, "team=orders");
	fixture_write(fixture, "out/b", 3, "team=search");
	fixture_write(fixture, "out/c", 1, "team=orders");
	struct input_config config = config_for(fixture, (const char *[]){"out"}, 1);
	config.since = "4d";
	assert_visits(&config, "out/b;out/c;");
	assert_string_equal(fixture_take_actions(fixture), "open open");
	config.selectors = (struct text_list){(const char *[]){"team=ord*"}, 1};
	assert_visits(&config, "out/c;");
	config.since = NULL;
	config.until = "2d";
	assert_visits(&config, "out/a;");
	config.extra_selectors = (struct text_list){(const char *[]){"team=search"}, 1};
	assert_visits(&config, "");
}

static void incidents_come_after_other_artifacts(void **state)
{
	struct fixture *fixture = *state;
	fixture_write(fixture, "out/a" SEAL_INCIDENT_SUFFIX, 1, NULL);
	fixture_write(fixture, "out/b", 1, NULL);
	const struct input_config config = config_for(fixture, (const char *[]){"out"}, 1);
	assert_visits(&config, "out/b;out/a" SEAL_INCIDENT_SUFFIX ";");
}

static void a_directory_is_merged_without_its_bad_files(void **state)
{
	struct fixture *fixture = *state;
	fixture_write(fixture, "out/a", 1, NULL);
	fixture_write(fixture, "out/b", 2, NULL);
	fixture_write(fixture, "out/expired", 8, NULL);
	fixture_write_text("out/jdiag-damaged", "text");
	fixture_write_text("out/notes", "text");
	const struct input_config config = config_for(fixture, (const char *[]){"out"}, 1);
	AUTO_INPUT struct input input = {0};
	assert_int_equal(input_load(&config, &input, &(struct error){0}), 0);
	assert_int_equal(total_weight(input.capture), 2000);
	assert_in_range(input.expires_unix_ns - clock_unix_ns(), 4 * NS_PER_DAY, 5 * NS_PER_DAY);
	assert_non_null(
		strstr(buffer_text(&fixture->messages), "warning: skipped out/jdiag-damaged"));
	assert_null(strstr(buffer_text(&fixture->messages), "notes"));

	buffer_truncate(&fixture->messages, 0);
	outcomes_report(capture_model(input.capture), OUTCOME_PARTIAL, &fixture->diag);
	assert_string_equal(buffer_text(&fixture->messages),
			    "warning: 1 file could not be opened\n");
	outcomes_report(capture_model(input.capture), OUTCOME_OK, &fixture->diag);
	assert_non_null(
		strstr(buffer_text(&fixture->messages), "notice: jdiag: 1 artifact had expired"));
}

static void a_bad_file_that_was_named_is_an_error(void **state)
{
	struct fixture *fixture = *state;
	fixture_write(fixture, "new", 1, NULL);
	fixture_write(fixture, "expired", 8, NULL);
	const struct input_config config =
		config_for(fixture, (const char *[]){"new", "expired"}, 2);
	AUTO_INPUT struct input input = {0};
	struct error err;
	assert_int_equal(input_load(&config, &input, &err), -1);
	assert_true(access_failed_by_expiry(&err));
}

static void profiles_from_other_tools_are_imported(void **state)
{
	struct fixture *fixture = *state;
	fixture_write_text("out/stacks", "p.Main.run;p.Main.work 3\n");
	fixture_write(fixture, "out/artifact", 1, NULL);
	struct input_config config = config_for(fixture, (const char *[]){"out"}, 1);
	config.profile = PROFILE_WALL;
	AUTO_INPUT struct input input = {0};
	struct error err;
	assert_int_equal(input_load(&config, &input, &err), 0);
	assert_true(capture_model(input.capture)->profiles[PROFILE_WALL].taken);
	assert_false(capture_model(input.capture)->profiles[PROFILE_CPU].taken);
	assert_int_equal(input.expires_unix_ns, 0);
	assert_non_null(strstr(buffer_text(&fixture->messages), "warning: artifacts were skipped"));

	AUTO_CAPTURE struct capture *dumps = NULL;
	uint64_t other_lines;
	assert_int_equal(input_import(&config, IMPORT_ONLY_DUMPS, &dumps, &other_lines, &err), -1);
	assert_string_equal(err.message, "out/stacks: not a thread dump: it is a profile");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(filters_select_by_time_and_label),
		FIXTURE_TEST(incidents_come_after_other_artifacts),
		FIXTURE_TEST(a_directory_is_merged_without_its_bad_files),
		FIXTURE_TEST(a_bad_file_that_was_named_is_an_error),
		FIXTURE_TEST(profiles_from_other_tools_are_imported),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
