/* retention/: writing, opening, holding and pruning artifacts, and the audit log of all that. */
#include "retention/prune.h"
#include "retention/reseal.h"
#include "retention/set_hold.h"
#include "tests/unit/artifact_fixture.h"

static int open_artifact(struct fixture *fixture, const char *path, enum access_purpose purpose,
			 struct error *err)
{
	AUTO_INPUT_FILE struct input_file file = {0};
	AUTO_ARTIFACT struct artifact artifact = {0};
	const struct access_config access = fixture_access(fixture, purpose);
	assert_int_equal(input_file_open_artifact(&file, path, err), 0);
	if (access_open(&access, path, &file, &artifact, err) == 0)
		return access_record(&access, "text", err);
	audit_log_add_failure(&fixture->audit, err);
	return -1;
}

static void set_hold(struct fixture *fixture, const char *path, bool is_held)
{
	struct artifact_info before = {0};
	assert_int_equal(
		artifact_set_hold(&fixture->audit, path, is_held, &before, &(struct error){0}), 0);
}

static void a_capture_is_written_with_its_attachments_and_recorded(void **state)
{
	struct fixture *fixture = *state;
	AUTO_CAPTURE struct capture *capture = fixture_capture(0);
	AUTO_SEAL struct seal seal = {0};
	AUTO_BUFFER struct buffer page = {0}, empty = {0};
	buffer_append_text(&page, "<html>");
	const struct seal_config config = fixture_seal_config(fixture, "out");
	struct error err;
	assert_int_equal(seal_prepare(&seal, &config, &err), 0);
	assert_int_equal(seal_record_begin(&seal, &fixture->audit, 42, "cpu", &err), 0);
	assert_int_equal(seal_write_capture(&seal, capture, &empty, &page, NULL, &err), 0);
	assert_string_equal(fixture_take_actions(fixture), "begin capture");
	assert_int_equal(seal.label.expires_unix_ns - seal.label.created_unix_ns,
			 FIXTURE_RETENTION_NS);
	assert_int_equal(fixture->keys.identities.identity_count, 0); /* no secret stays loaded */

	AUTO_INPUT_FILE struct input_file file = {0};
	AUTO_ARTIFACT struct artifact artifact = {0};
	const struct access_config access = fixture_access(fixture, ACCESS_READ);
	assert_int_equal(input_file_open_artifact(&file, seal_file(&seal), &err), 0);
	assert_int_equal(access_open(&access, seal_file(&seal), &file, &artifact, &err), 0);
	assert_string_equal(file.sha256, seal.sha256);
	assert_null(artifact_find(&artifact, "summary.txt"));
	struct buffer_sink to = sink_to_buffer(&empty);
	assert_int_equal(artifact_copy_member(&artifact, artifact_find(&artifact, "report.html"),
					      &to.sink, &err),
			 0);
	assert_string_equal(buffer_text(&empty), "<html>");
}

static void a_capture_without_an_artifact_has_one_entry(void **state)
{
	struct fixture *fixture = *state;
	AUTO_SEAL struct seal seal = {0};
	assert_int_equal(
		seal_record_begin(&seal, &fixture->audit, 42, "dumps=1", &(struct error){0}), 0);
	assert_string_equal(fixture_take_actions(fixture), "capture");
}

static void a_user_without_a_key_is_left_to_the_caller(void **state)
{
	struct fixture *fixture = *state;
	fixture->keys.identity_files.count = 0;
	AUTO_SEAL struct seal seal = {0};
	const struct seal_config config = fixture_seal_config(fixture, "out");
	assert_int_equal(seal_prepare(&seal, &config, &(struct error){0}), 0);
	assert_true(seal.lacks_own_key);
	assert_int_equal(seal.recipients.recipient_count, 0);
}

static void an_expired_artifact_opens_only_while_it_is_held(void **state)
{
	struct fixture *fixture = *state;
	fixture_write(fixture, "old", 8, NULL);
	struct error err;
	assert_int_equal(open_artifact(fixture, "old", ACCESS_READ, &err), -1);
	assert_true(access_failed_by_expiry(&err));
	set_hold(fixture, "old", true);
	assert_int_equal(open_artifact(fixture, "old", ACCESS_READ, &err), 0);
	set_hold(fixture, "old", false);
	assert_int_equal(open_artifact(fixture, "old", ACCESS_READ, &err), -1);
	assert_string_equal(fixture_take_actions(fixture), "refusal hold open release refusal");
}

static void a_policy_can_allow_reading_and_refuse_export(void **state)
{
	struct fixture *fixture = *state;
	fixture_write(fixture, "new", 0, NULL);
	struct error err;
	assert_int_equal(open_artifact(fixture, "new", ACCESS_EXPORT, &err), 0);
	fixture_set_policy(fixture, "{\"allow\": {\"export\": false}}");
	assert_int_equal(open_artifact(fixture, "new", ACCESS_READ, &err), 0);
	assert_int_equal(open_artifact(fixture, "new", ACCESS_EXPORT, &err), -1);
	assert_int_equal(open_artifact(fixture, "new", ACCESS_COPY, &err), -1);
	assert_string_equal(err.rule, "allow.export");
	assert_false(access_failed_by_expiry(&err));
	assert_string_equal(fixture_take_actions(fixture), "export open refusal refusal");
}

static void a_copy_never_expires_later_than_its_original(void **state)
{
	struct fixture *fixture = *state;
	AUTO_CAPTURE struct capture *capture = fixture_capture(5);
	AUTO_SEAL struct seal seal = {0};
	const struct seal_config config = fixture_seal_config(fixture, "copy");
	assert_int_equal(seal_prepare(&seal, &config, &(struct error){0}), 0);
	const struct retention_label original = seal_label(&seal, capture);
	reseal_set_label(&seal, &original, capture);
	assert_int_equal(seal_write(&seal, capture, NULL, 0, &(struct error){0}), 0);
	assert_int_equal(seal.label.expires_unix_ns, original.expires_unix_ns);
	assert_non_null(strstr(buffer_text(&fixture->messages), "warning: --retain was shortened"));
	assert_string_equal(fixture_take_actions(fixture), "export");
}

static void note_expired(void *context, const char *path, const struct artifact_info *info)
{
	(void)info;
	buffer_printf(context, "%s;", path);
}

static void note_error(void *context, const struct error *err)
{
	buffer_printf(context, "%s;", err->message);
}

static struct prune_config prune_config_of(struct fixture *fixture, struct buffer *seen)
{
	return (struct prune_config){&fixture->audit,
				     &fixture->diag,
				     &fixture->keys.identities,
				     .deletes = true,
				     .on_expired = note_expired,
				     .on_error = note_error,
				     .context = seen};
}

static void prune_deletes_only_what_has_expired_and_is_not_held(void **state)
{
	struct fixture *fixture = *state;
	assert_int_equal(mkdir("out/sub", 0700), 0);
	fixture_write(fixture, "out/old", 8, NULL);
	fixture_write(fixture, "out/sub/old", 8, NULL);
	fixture_write(fixture, "out/held", 8, NULL);
	fixture_write(fixture, "out/new", 6, NULL);
	fixture_write_text("out/notes", "text");
	set_hold(fixture, "out/held", true);

	AUTO_BUFFER struct buffer seen = {0};
	struct prune_config config = prune_config_of(fixture, &seen);
	struct prune_counts counts = {0};
	struct error err;
	assert_int_equal(prune_directory(&config, "out", &counts, &err), 0);
	const struct prune_counts expected = {
		{[PRUNE_UNRELATED] = 1, [PRUNE_CURRENT] = 1, [PRUNE_HELD] = 1, [PRUNE_EXPIRED] = 1},
		.skipped_directories = 1};
	assert_memory_equal(&counts, &expected, sizeof counts);
	config.is_recursive = true;
	assert_int_equal(prune_directory(&config, "out/", &counts, &err), 0);
	assert_string_equal(buffer_text(&seen), "out/old;out/sub/old;");
	assert_string_equal(fixture_take_actions(fixture), "hold delete delete");
	assert_int_equal(access("out/old", F_OK), -1);
	assert_int_equal(access("out/held", F_OK), 0);

	assert_int_equal(prune_directory(&config, "missing", &counts, &err), 0);
	assert_int_equal(counts.unreadable_roots, 1);
	assert_non_null(strstr(buffer_text(&seen), "missing: cannot list"));
}

static int fail_to_write(struct sink *sink, const void *bytes, size_t count, struct error *err)
{
	(void)sink, (void)bytes, (void)count;
	return error_set(err, ERROR_NO_SPACE, NULL, "full");
}

static void nothing_is_deleted_if_a_required_audit_log_fails(void **state)
{
	struct fixture *fixture = *state;
	fixture_write(fixture, "out/old", 8, NULL);
	fixture->log_sink.sink.write = fail_to_write;
	AUTO_BUFFER struct buffer seen = {0};
	const struct prune_config config = prune_config_of(fixture, &seen);
	struct prune_counts counts = {0};
	struct error err;
	fixture_set_policy(fixture, "{\"require\": {\"audit\": true}}");
	assert_int_equal(prune_directory(&config, "out", &counts, &err), -1);
	assert_string_equal(err.rule, "require.audit");
	assert_int_equal(access("out/old", F_OK), 0);

	fixture_set_policy(fixture, "{}");
	assert_int_equal(prune_directory(&config, "out", &counts, &err), 0);
	assert_int_equal(access("out/old", F_OK), -1);
	assert_string_equal(buffer_text(&fixture->messages),
			    "warning: this action is not in the audit log: full\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(a_capture_is_written_with_its_attachments_and_recorded),
		FIXTURE_TEST(a_capture_without_an_artifact_has_one_entry),
		FIXTURE_TEST(a_user_without_a_key_is_left_to_the_caller),
		FIXTURE_TEST(an_expired_artifact_opens_only_while_it_is_held),
		FIXTURE_TEST(a_policy_can_allow_reading_and_refuse_export),
		FIXTURE_TEST(a_copy_never_expires_later_than_its_original),
		FIXTURE_TEST(prune_deletes_only_what_has_expired_and_is_not_held),
		FIXTURE_TEST(nothing_is_deleted_if_a_required_audit_log_fails),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
