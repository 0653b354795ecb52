/*
 * A temporary directory with a policy, a key and an audit log, for the tests of stored artifacts.
 */
#ifndef JDIAG_TESTS_UNIT_ARTIFACT_FIXTURE_H
#define JDIAG_TESTS_UNIT_ARTIFACT_FIXTURE_H

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "retention/access.h"
#include "retention/seal.h"
#include "tests/unit/gate_helpers.h"

#define FIXTURE_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_setup, fixture_teardown)
#define FIXTURE_RETENTION_NS (7 * NS_PER_DAY)

/* The test runs in `root`, which has the identity file "key" and the empty directory "out". */
struct fixture {
	char root[32];
	struct policy policy;
	struct keys keys;
	struct audit_log audit;
	struct diagnostics diag;
	struct buffer messages;
	struct buffer log;
	struct buffer_sink log_sink;
	struct buffer actions;
};

static inline void fixture_emit(void *context, enum diagnostic_level level, const char *message,
				const char *next)
{
	(void)next;
	buffer_printf(context, "%s: %s\n", level == DIAGNOSTIC_WARNING ? "warning" : "notice",
		      message);
}

static inline void fixture_set_policy(struct fixture *fixture, const char *json)
{
	policy_deinit(&fixture->policy);
	assert_int_equal(policy_parse(json, strlen(json), &fixture->policy, &(struct error){0}), 0);
}

static inline int fixture_setup(void **state)
{
	static const char *identity_files[] = {"key"}, *destinations[] = {"stderr"};
	struct fixture *fixture = *state = calloc(1, sizeof *fixture);
	assert_non_null(fixture);
	clearenv(); /* the tester's own keys and audit log */
	snprintf(fixture->root, sizeof fixture->root, "/tmp/jdiag-unit-XXXXXX");
	assert_non_null(mkdtemp(fixture->root));
	assert_int_equal(chdir(fixture->root), 0);
	assert_int_equal(mkdir("out", 0700), 0);

	struct error err;
	struct age_recipient recipient;
	assert_int_equal(keys_create("key", &recipient, &err), 0);
	fixture->keys.identity_files = (struct text_list){identity_files, 1};
	fixture->diag = (struct diagnostics){fixture_emit, &fixture->messages};
	fixture->log_sink = sink_to_buffer(&fixture->log);
	fixture_set_policy(fixture, "{}");
	const struct audit_config audit = {
		&fixture->policy, &fixture->diag, &fixture->log_sink.sink,
		"test",		  "court",	  .destinations = {destinations, 1}};
	return audit_log_init(&fixture->audit, &audit, &err);
}

static inline int fixture_remove(const char *path, const struct stat *status, int type,
				 struct FTW *position)
{
	(void)status, (void)type, (void)position;
	return remove(path);
}

static inline int fixture_teardown(void **state)
{
	AUTO_FREE struct fixture *fixture = *state;
	audit_log_deinit(&fixture->audit);
	keys_deinit(&fixture->keys);
	policy_deinit(&fixture->policy);
	buffer_deinit(&fixture->messages);
	buffer_deinit(&fixture->log);
	buffer_deinit(&fixture->actions);
	return chdir("/") | nftw(fixture->root, fixture_remove, 8, FTW_DEPTH | FTW_PHYS);
}

/* The actions that were logged since the last call, as in "capture open". */
static inline const char *fixture_take_actions(struct fixture *fixture)
{
	buffer_truncate(&fixture->actions, 0);
	for (const char *at = buffer_text(&fixture->log); (at = strstr(at, "\"action\":\""));) {
		at += strlen("\"action\":\"");
		buffer_printf(&fixture->actions, "%s%.*s", fixture->actions.length ? " " : "",
			      (int)strcspn(at, "\""), at);
	}
	buffer_truncate(&fixture->log, 0);
	return buffer_text(&fixture->actions);
}

static inline struct seal_config fixture_seal_config(struct fixture *fixture, const char *output)
{
	return (struct seal_config){&fixture->policy, &fixture->audit,
				    &fixture->diag,   &fixture->keys,
				    output,	      .retain_ns = FIXTURE_RETENTION_NS};
}

static inline struct access_config fixture_access(struct fixture *fixture,
						  enum access_purpose purpose)
{
	return (struct access_config){&fixture->policy, &fixture->audit, &fixture->diag,
				      &fixture->keys, .purpose = purpose};
}

/* One sample. Its artifact has expired if `age_days` is more than 7. */
static inline struct capture *fixture_capture(int age_days)
{
	static unsigned next_id;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	snprintf(raw.model.id, sizeof raw.model.id, "%08x", ++next_id);
	raw.model.started_unix_ns = clock_unix_ns() - age_days * NS_PER_DAY;
	build_sample(&raw.model, "p.Main.run",
		     (struct sample){.profile = PROFILE_CPU, .weight = 1000});
	return gated(&raw, true);
}

/* `label` is KEY=VALUE, or NULL. The write is not left in the log. */
static inline void fixture_write(struct fixture *fixture, const char *output, int age_days,
				 const char *label)
{
	AUTO_CAPTURE struct capture *capture = fixture_capture(age_days);
	AUTO_SEAL struct seal seal = {0};
	struct seal_config config = fixture_seal_config(fixture, output);
	config.labels = (struct text_list){&label, label != NULL};
	struct error err;
	assert_int_equal(seal_prepare(&seal, &config, &err), 0);
	assert_int_equal(seal_write(&seal, capture, NULL, 0, &err), 0);
	audit_log_end_action(&fixture->audit);
	buffer_truncate(&fixture->log, 0);
}

static inline void fixture_write_text(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");
	assert_non_null(file);
	fputs(text, file);
	assert_int_equal(fclose(file), 0);
}

#endif
