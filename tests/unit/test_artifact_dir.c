/* The output directory of a watch, and the --exec command that sends its files. */
#include "watch/artifact_dir.h"

#include <sys/stat.h>
#include <sys/wait.h>

#include "artifact/artifact.h"
#include "core/directory.h"
#include "retention/seal.h"
#include "tests/unit/capture_builder.h"
#include "tests/unit/temp_directory.h"
#include "watch/exec_hook.h"

#define AUTO_ARTIFACT_DIR __attribute__((cleanup(artifact_dir_deinit)))
#define PROFILE(number) "jdiag-" #number SEAL_PROFILE_SUFFIX ".tar"
#define INCIDENT(number) "jdiag-" #number SEAL_INCIDENT_SUFFIX ".tar"
#define HOUR_NS (3600 * NS_PER_SECOND)

static struct buffer audit_lines;
static struct buffer_sink audit_sink;
static struct audit_log audit;

static int init_audit_log(void **state)
{
	(void)state;
	static const struct policy policy = {0};
	static const char *destination = "stderr";
	audit_sink = sink_to_buffer(&audit_lines);
	const struct audit_config config = {.policy = &policy,
					    .stderr_sink = &audit_sink.sink,
					    .command = "watch",
					    .destinations = {&destination, 1}};
	unsetenv("JDIAG_OPERATOR");
	unsetenv("SUDO_USER");
	return audit_log_init(&audit, &config, &(struct error){0});
}

/* It is two hours old. All such artifacts have the same size, which it returns. */
static int64_t write_artifact(const char *name, bool has_expired)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	memcpy(raw.model.id, "0123abcd", CAPTURE_ID_BYTES);
	raw.model.started_unix_ns = clock_unix_ns() - 2 * HOUR_NS;
	const struct timespec written = {.tv_sec = raw.model.started_unix_ns / NS_PER_SECOND};
	AUTO_CAPTURE struct capture *capture = build_capture(&raw);
	const struct artifact_contents contents = {
		capture, .label = retention_label_for(capture_model(capture), "default",
						      (has_expired ? 1 : 3) * HOUR_NS)};
	AUTO_FD int fd = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	struct fd_sink file = sink_to_fd(fd, name);
	struct error err;
	assert_int_equal(artifact_write(&contents, NULL, &file.sink, &err), 0);
	assert_int_equal(futimens(fd, (struct timespec[]){written, written}), 0);
	return lseek(fd, 0, SEEK_CUR);
}

static int open_dir(struct artifact_dir *dir, int64_t max_bytes, bool keep_unsent)
{
	const struct artifact_dir_config config = {".", max_bytes, HOUR_NS, keep_unsent,
						   .audit = &audit};
	return artifact_dir_init(dir, &config, &(struct error){0});
}

/* The numbers of the files that are left, with an "s" first for each marker of a sent file. */
static const char *files_left(void)
{
	static char numbers[16];
	size_t count = 0;
	AUTO_DIRECTORY struct directory listing = {0};
	directory_open(&listing, AT_FDCWD, ".", DIRECTORY_SORT_BY_NAME);
	for (const struct dirent *entry; (entry = directory_next(&listing));)
		numbers[count++] =
			(char)(*entry->d_name == '.' ? 's' : entry->d_name[strlen("jdiag-")]);
	numbers[count] = 0;
	return numbers;
}

static const char *left_after_cleaning(int64_t max_bytes, bool keep_unsent)
{
	AUTO_ARTIFACT_DIR struct artifact_dir dir = {0};
	assert_int_equal(open_dir(&dir, max_bytes, keep_unsent), 0);
	assert_int_equal(artifact_dir_clean(&dir, &(struct error){0}), 0);
	return files_left();
}

static void a_directory_has_one_watch_at_a_time(void **state)
{
	(void)state;
	AUTO_ARTIFACT_DIR struct artifact_dir first = {0}, second = {0};
	assert_int_equal(open_dir(&first, 0, false), 0);
	assert_int_equal(open_dir(&second, 0, false), -1);
}

static void expired_artifacts_are_deleted_if_a_watch_wrote_them(void **state)
{
	(void)state;
	write_artifact(PROFILE(1), true);
	write_artifact(PROFILE(2), false);
	write_artifact(INCIDENT(3), true);
	write_artifact("jdiag-4-from-attach.tar", true);
	assert_string_equal(left_after_cleaning(INT64_MAX, true), "24");
}

static void profiles_are_evicted_before_incidents_and_the_newest_incident_never(void **state)
{
	(void)state;
	int64_t size = write_artifact(INCIDENT(1), false);
	write_artifact(PROFILE(2), false);
	write_artifact(INCIDENT(3), false);
	write_artifact(PROFILE(4), false);
	assert_string_equal(left_after_cleaning(4 * size, false), "1234");
	assert_string_equal(left_after_cleaning(3 * size, false), "134");
	assert_string_equal(left_after_cleaning(2 * size, false), "13");
	assert_string_equal(left_after_cleaning(0, false), "3");
	assert_non_null(strstr(buffer_text(&audit_lines), "\"max-size\""));
}

static void an_unsent_profile_is_evicted_only_on_request(void **state)
{
	(void)state;
	write_artifact(INCIDENT(1), false);
	write_artifact(PROFILE(2), false);
	write_artifact(PROFILE(3), false);
	write_artifact(PROFILE(4), false);
	AUTO_ARTIFACT_DIR struct artifact_dir dir = {0};
	struct error err;
	assert_int_equal(open_dir(&dir, 0, true), 0);
	assert_int_equal(artifact_dir_mark_sent(&dir, PROFILE(3), &err), 0);
	assert_string_equal(files_left(), "s1234");
	assert_int_equal(artifact_dir_clean(&dir, &err), 0);
	assert_string_equal(files_left(), "124");
	assert_int_equal(artifact_dir_evict_profiles(&dir, 1, false, &err), 0);
	assert_int_equal(artifact_dir_evict_profiles(&dir, 1, true, &err), 1);
	assert_string_equal(files_left(), "14");
	assert_non_null(strstr(buffer_text(&audit_lines), "\"disk-full\""));
}

/* Returns the artifact that the command ran for at this time, or "". */
static const char *run_command_at(struct exec_hook *hook, int64_t now_ms)
{
	static char name[NAME_MAX + 1];
	exec_hook_poll(hook, now_ms * NS_PER_MS);
	if (!hook->child)
		return "";
	memcpy(name, hook->name, sizeof name);
	assert_int_equal(waitid(P_PID, (id_t)hook->child, &(siginfo_t){0}, WEXITED | WNOWAIT), 0);
	exec_hook_poll(hook, now_ms * NS_PER_MS);
	return name;
}

static void a_failing_command_backs_off_and_does_not_block_other_artifacts(void **state)
{
	(void)state;
	write_artifact(PROFILE(1), false);
	write_artifact(PROFILE(2), false);
	AUTO_ARTIFACT_DIR struct artifact_dir dir = {0};
	assert_int_equal(open_dir(&dir, 0, true), 0);
	struct exec_hook hook;
	const char *command = "[ -e jdiag-9 ] && [ -f \"$JDIAG_ARTIFACT\" ]";
	exec_hook_init(&hook, &(struct exec_hook_config){command, .dir = &dir});
	assert_string_equal(run_command_at(&hook, 0), PROFILE(1));
	assert_string_equal(run_command_at(&hook, 999), "");
	assert_string_equal(run_command_at(&hook, 1000), PROFILE(2));
	assert_string_equal(run_command_at(&hook, 2999), "");
	assert_string_equal(run_command_at(&hook, 3000), PROFILE(1));
	assert_false(exec_hook_finish(&hook, INT64_MAX));

	assert_int_equal(mkdir("jdiag-9", 0700), 0);
	assert_true(exec_hook_finish(&hook, INT64_MAX));
	assert_string_equal(files_left(), "ss129");
}

static void a_command_that_hangs_is_killed(void **state)
{
	(void)state;
	write_artifact(PROFILE(1), false);
	AUTO_ARTIFACT_DIR struct artifact_dir dir = {0};
	assert_int_equal(open_dir(&dir, 0, true), 0);
	struct exec_hook hook;
	exec_hook_init(&hook, &(struct exec_hook_config){"exec sleep 600", .dir = &dir});
	exec_hook_poll(&hook, 0);
	exec_hook_poll(&hook, 300 * NS_PER_SECOND);
	assert_int_not_equal(hook.child, 0);
	exec_hook_poll(&hook, 301 * NS_PER_SECOND);
	assert_int_equal(hook.child, 0);
	assert_false(exec_hook_finish(&hook, 0));
	assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		temp_directory_test(a_directory_has_one_watch_at_a_time),
		temp_directory_test(expired_artifacts_are_deleted_if_a_watch_wrote_them),
		temp_directory_test(
			profiles_are_evicted_before_incidents_and_the_newest_incident_never),
		temp_directory_test(an_unsent_profile_is_evicted_only_on_request),
		temp_directory_test(a_failing_command_backs_off_and_does_not_block_other_artifacts),
		temp_directory_test(a_command_that_hangs_is_killed),
	};
	return cmocka_run_group_tests(tests, init_audit_log, NULL);
}
