#include "retention/audit_log.h"

#include <fcntl.h>
#include <stdio.h>

#include "core/environment.h"
#include "core/json.h"
#include "core/make_parents.h"
#include "core/passwd.h"
#include "redact/gate.h"
#include "retention/paths.h"

#define LOG_FORMAT 1
#define NEXT_UNWRITABLE                                                                            \
	"make the log writable, or choose another destination with --audit stderr or the "         \
	"policy's audit.to"

static int add_destination(struct audit_log *audit, struct span name, struct error *err)
{
	audit->to_user_file |= span_equals(name, "file");
	audit->to_stderr |= span_equals(name, "stderr");
	audit->to_syslog |= span_equals(name, "syslog");
	if (span_equals(name, "file") || span_equals(name, "stderr") || span_equals(name, "syslog"))
		return 0;
	if (!span_find(name, '/'))
		return error_set(err, ERROR_USAGE,
				 "choose file, stderr, syslog, or a path such as ./audit.jsonl",
				 "the audit log cannot go to '%.*s'", (int)span_length(name),
				 name.at);
	for (size_t i = 0; i < audit->file_count; i++)
		if (span_equals(name, audit->files[i]))
			return 0;
	if (audit->file_count == AUDIT_LOG_MAX_FILES)
		return error_set(err, ERROR_LIMIT, "name fewer files",
				 "the audit log can go to %d files at most", AUDIT_LOG_MAX_FILES);
	audit->files[audit->file_count] = strndup(name.at, span_length(name));
	return audit->files[audit->file_count++] ? 0 : error_no_memory(err);
}

/* The site's destinations come first. Nothing removes them, even if they are only the default. */
static int find_destinations(struct audit_log *audit, struct error *err)
{
	const struct policy *site = policy_site(audit->config.policy);
	const struct policy *layers[] = {site, site == audit->config.policy ? NULL
									    : audit->config.policy};
	audit->to_user_file = site && !site->audit_destinations.count;
	const struct policy_item *item;
	for (size_t k = 0; k < COUNT_OF(layers); k++)
		for (uint32_t i = 0;
		     layers[k] && (item = table_row(&layers[k]->audit_destinations, i)); i++)
			if (add_destination(audit, span_of(item->text), err) < 0)
				return -1;

	const struct text_list *given = &audit->config.destinations;
	for (size_t i = 0; i < given->count; i++)
		if (add_destination(audit, span_of(given->words[i]), err) < 0)
			return -1;
	const char *variable = given->count ? NULL : environment_get("JDIAG_AUDIT");
	for (struct span rest = span_of(variable ? variable : ""); !span_is_empty(rest);)
		if (add_destination(audit, span_trimmed(span_take_until(&rest, ',')), err) < 0)
			return error_prefix(err, "JDIAG_AUDIT");
	audit->to_user_file |= !audit->file_count && !audit->to_stderr && !audit->to_syslog;
	return 0;
}

static void find_user(char *name, size_t size)
{
	AUTO_FD int fd = open("/etc/passwd", O_RDONLY | O_CLOEXEC);
	AUTO_BUFFER struct buffer login = {0};
	passwd_append_name(fd, getuid(), &login);
	snprintf(name, size, "%s", buffer_text(&login));
}

/* Uses the site policy's rules, so that a chosen policy cannot hide what the site wants logged. */
static int redact_text(const struct policy *policy, const char *text, struct buffer *out,
		       struct error *err)
{
	const struct policy *site = policy_site(policy);
	struct policy rules = site ? *site : *policy; /* a shallow copy */
	rules.key = policy->key;
	return text ? gate_redact_text(&rules, STRING_OPERATOR, text, out, err) : 0;
}

int audit_log_init(struct audit_log *audit, const struct audit_config *config, struct error *err)
{
	*audit = (struct audit_log){.config = *config};
	const char *operator_name = environment_get("JDIAG_OPERATOR");
	if (!operator_name)
		operator_name = environment_get("SUDO_USER");
	if (find_destinations(audit, err) < 0 ||
	    redact_text(config->policy, config->reason, &audit->reason, err) < 0 ||
	    redact_text(config->policy, config->incident, &audit->incident, err) < 0 ||
	    redact_text(config->policy, operator_name, &audit->operator_name, err) < 0)
		return -1;
	find_user(audit->user, sizeof audit->user);
	return 0;
}

void audit_log_deinit(struct audit_log *audit)
{
	for (size_t i = 0; i < audit->file_count; i++)
		free(audit->files[i]);
	buffer_deinit(&audit->reason);
	buffer_deinit(&audit->incident);
	buffer_deinit(&audit->operator_name);
}

static void put_optional(struct json_state *state, json_t *entry, const char *key, const char *text)
{
	json_put_text(state, entry, key, text && *text ? text : NULL);
}

static json_t *make_entry(const struct audit_log *audit, const struct audit_event *event)
{
	char time[CLOCK_TEXT_BYTES], key[AGE_KEY_TEXT_BYTES];
	struct json_state state = {0};
	json_auto_t *entry = json_object();
	json_put_number(&state, entry, "format", LOG_FORMAT);
	json_put_text(&state, entry, "time", clock_format_utc(clock_unix_ns(), time));
	json_put_text(&state, entry, "action", event->action);
	json_put_text(&state, entry, "command", audit->config.command);
	put_optional(&state, entry, "what", event->what);
	json_put_number(&state, entry, "uid", getuid());
	put_optional(&state, entry, "user", audit->user);
	put_optional(&state, entry, "operator", buffer_text(&audit->operator_name));
	put_optional(&state, entry, "reason", buffer_text(&audit->reason));
	put_optional(&state, entry, "incident", buffer_text(&audit->incident));
	json_put_text(&state, entry, "policy", audit->config.policy->name);
	put_optional(&state, entry, "id", event->label ? event->label->id : NULL);
	put_optional(&state, entry, "sha256", event->sha256);
	if (event->label && *event->label->id)
		json_put_text(&state, entry, "expires",
			      clock_format_utc(event->label->expires_unix_ns, time));
	if (event->pid)
		json_put_number(&state, entry, "pid", event->pid);
	if (event->rule)
		json_put_text(&state, entry, "rule", event->rule);
	json_t *keys =
		event->recipients ? json_put(&state, entry, "recipients", json_array()) : NULL;
	for (size_t i = 0; keys && i < event->recipients->recipient_count; i++)
		json_put_text(&state, keys, NULL,
			      age_recipient_format(&event->recipients->recipients[i], key));
	return state.no_memory ? NULL : json_incref(entry);
}

static int write_user_file(const json_t *entry, bool must_sync, struct buffer *line,
			   struct error *err)
{
	char path[PATH_MAX];
	if (!paths_audit_log(path))
		return error_set(err, ERROR_SYSTEM, NULL, "HOME is not set");
	return make_parent_directories(path, err) < 0
		       ? -1
		       : audit_write_file(path, entry, must_sync, line, err);
}

/*
 * Tries every destination. Standard error and syslog get the line of the first file, so their
 * copies can be used to verify its hash chain.
 */
static int write_everywhere(struct audit_log *audit, const json_t *entry, struct error *err)
{
	bool must_sync = audit->config.policy->require_audit;
	AUTO_BUFFER struct buffer line = {0}, other = {0};
	int result = 0;
	for (size_t i = 0; i < audit->file_count; i++)
		result |= audit_write_file(audit->files[i], entry, must_sync,
					   line.length ? &other : &line, err);
	if (audit->to_user_file)
		result |= write_user_file(entry, must_sync, line.length ? &other : &line, err);
	if (!line.length)
		audit_append_line(entry, &audit->link, &line);
	if (buffer_check(&line, err) < 0)
		return -1;
	if (audit->to_stderr)
		result |= sink_write(audit->config.stderr_sink, line.data, line.length, err);
	if (audit->to_syslog)
		result |= audit_write_syslog(&line, err);
	return result;
}

int audit_log_add(struct audit_log *audit, const struct audit_event *event, struct error *err)
{
	struct error cause;
	json_auto_t *entry = make_entry(audit, event);
	if ((entry ? write_everywhere(audit, entry, &cause) : error_no_memory(&cause)) == 0) {
		audit->is_in_action = true;
		return 0;
	}
	if (audit->config.policy->require_audit) {
		*err = (struct error){0};
		return policy_refuse(audit->config.policy, "require.audit", NEXT_UNWRITABLE, err,
				     "requires an audit log, which cannot be written: %s",
				     cause.message);
	}
	if (!audit->has_warned)
		diagnostics_warn(audit->config.diag, NEXT_UNWRITABLE,
				 "this action is not in the audit log: %s", cause.message);
	audit->has_warned = true;
	return 0;
}

void audit_log_set_artifact(struct audit_log *audit, const struct retention_label *label,
			    const char *sha256)
{
	audit->label = *label;
	snprintf(audit->sha256, sizeof audit->sha256, "%s", sha256);
}

void audit_log_begin_action(struct audit_log *audit)
{
	audit->is_in_action = true;
}

void audit_log_end_action(struct audit_log *audit)
{
	audit->is_in_action = false;
}

void audit_log_add_failure(struct audit_log *audit, const struct error *err)
{
	bool is_refusal = err->code == ERROR_REFUSED;
	if (!audit->config.policy || (!is_refusal && !audit->is_in_action))
		return;
	const struct audit_event event = {is_refusal ? "refusal" : "failure",
					  .label = &audit->label, .sha256 = audit->sha256,
					  .rule = is_refusal ? err->rule : NULL};
	audit_log_add(audit, &event, &(struct error){0});
	audit->is_in_action = false;
}

bool audit_log_find_file(const struct audit_log *audit, char path[PATH_MAX])
{
	return audit->file_count ? snprintf(path, PATH_MAX, "%s", audit->files[0]) < PATH_MAX
				 : paths_audit_log(path);
}
