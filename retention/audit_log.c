#include "retention/audit_log.h"

#include <fcntl.h>
#include <stdio.h>

#include "cli/commands.h"
#include "core/environment.h"
#include "core/json.h"
#include "core/make_parents.h"
#include "core/text.h"
#include "redact/gate.h"
#include "retention/paths.h"

#define LOG_FORMAT 1
#define USERS_MAX_BYTES ((size_t)16 << 20)
#define NEXT_ELSEWHERE                                                                             \
	"make it writable; or send it elsewhere with --audit stderr, or the policy's audit.to"

static int add_destination(struct audit_log *audit, struct span name, struct error *err)
{
	audit->to_own_file |= span_equals(name, "file");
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
		return error_set(err, ERROR_LIMIT, "name fewer",
				 "the audit log can go to %d files at most", AUDIT_LOG_MAX_FILES);
	audit->files[audit->file_count] = strndup(name.at, span_length(name));
	return audit->files[audit->file_count++] ? 0 : error_no_memory(err);
}

/* The site's come first. Nothing can take one of those away, not even the usual one. */
static int find_destinations(struct audit_log *audit, struct error *err)
{
	const struct policy *site = policy_site(audit->policy);
	const struct policy *layers[] = {site, site == audit->policy ? NULL : audit->policy};
	audit->to_own_file = site && !site->audit_destinations.count;
	const struct policy_item *item;
	for (size_t k = 0; k < COUNT_OF(layers); k++)
		for (uint32_t i = 0;
		     layers[k] && (item = table_row(&layers[k]->audit_destinations, i)); i++)
			if (add_destination(audit, span_of(item->text), err) < 0)
				return -1;

	const struct text_list *typed = &audit->options->audit;
	for (size_t i = 0; i < typed->count; i++)
		if (add_destination(audit, span_of(typed->words[i]), err) < 0)
			return -1;
	const char *variable = typed->count ? NULL : environment_get("JDIAG_AUDIT");
	for (struct span rest = span_of(variable ? variable : ""); !span_is_empty(rest);)
		if (add_destination(audit, span_trimmed(span_take_until(&rest, ',')), err) < 0)
			return error_prefix(err, "JDIAG_AUDIT");
	audit->to_own_file |= !audit->file_count && !audit->to_stderr && !audit->to_syslog;
	return 0;
}

/* A static program has no getpwuid() that works. */
static void find_user(char *name, size_t size)
{
	AUTO_FD int fd = open("/etc/passwd", O_RDONLY | O_CLOEXEC);
	AUTO_BUFFER struct buffer users = {0};
	if (fd >= 0)
		buffer_read_all(&users, fd, USERS_MAX_BYTES, &(struct error){0});
	for (struct span rest = span_over(buffer_text(&users), users.length);
	     !*name && !span_is_empty(rest);) {
		struct span line = span_take_until(&rest, '\n'),
			    login = span_take_until(&line, ':');
		uint64_t uid;
		span_take_until(&line, ':');
		if (span_take_number(&line, 10, &uid) && uid == getuid())
			snprintf(name, size, "%.*s", (int)span_length(login), login.at);
	}
}

/* A chosen policy must not blank what the site wants on the record. */
static int pass_text(const struct audit_log *audit, const char *text, struct buffer *out,
		     struct error *err)
{
	const struct policy *site = policy_site(audit->policy);
	struct policy judge = site ? *site : *audit->policy; /* borrows all that it has */
	judge.key = audit->policy->key;
	return text ? gate_redact_text(&judge, STRING_OPERATOR, text, out, err) : 0;
}

int audit_log_init(struct audit_log *audit, const struct options *options,
		   const struct policy *policy, struct console *console, struct error *err)
{
	*audit = (struct audit_log){.options = options, .policy = policy, .console = console};
	const char *claim = environment_get("JDIAG_OPERATOR");
	if (find_destinations(audit, err) < 0 ||
	    pass_text(audit, options->reason, &audit->reason, err) < 0 ||
	    pass_text(audit, options->incident, &audit->incident, err) < 0 ||
	    pass_text(audit, claim ? claim : environment_get("SUDO_USER"), &audit->claimant, err) <
		    0)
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
	buffer_deinit(&audit->claimant);
}

static void put_any(struct json_state *state, json_t *entry, const char *key, const char *text)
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
	json_put_text(&state, entry, "command", audit->options->command->name);
	put_any(&state, entry, "what", event->what);
	json_put_number(&state, entry, "uid", getuid());
	put_any(&state, entry, "user", audit->user);
	put_any(&state, entry, "operator", buffer_text(&audit->claimant));
	put_any(&state, entry, "reason", buffer_text(&audit->reason));
	put_any(&state, entry, "incident", buffer_text(&audit->incident));
	json_put_text(&state, entry, "policy", audit->policy->name);
	put_any(&state, entry, "id", event->label ? event->label->id : NULL);
	put_any(&state, entry, "sha256", event->sha256);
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

static int write_own_file(const json_t *entry, bool syncs, struct buffer *line, struct error *err)
{
	char path[PATH_MAX];
	if (!paths_audit_log(path))
		return error_set(err, ERROR_SYSTEM, NULL, "HOME is not set");
	return make_parent_directories(path, err) < 0
		       ? -1
		       : audit_write_file(path, entry, syncs, line, err);
}

/* Tries them all. The streams get the line of the first file, and so vouch for its chain. */
static int write_everywhere(struct audit_log *audit, const json_t *entry, struct error *err)
{
	bool syncs = audit->policy->require_audit;
	AUTO_BUFFER struct buffer line = {0}, other = {0};
	int result = 0;
	for (size_t i = 0; i < audit->file_count; i++)
		result |= audit_write_file(audit->files[i], entry, syncs,
					   line.length ? &other : &line, err);
	if (audit->to_own_file)
		result |= write_own_file(entry, syncs, line.length ? &other : &line, err);
	if (!line.length)
		audit_append_line(entry, &audit->link, &line);
	if (buffer_check(&line, err) < 0)
		return -1;
	if (audit->to_stderr)
		result |= console_record(audit->console, &line, err);
	if (audit->to_syslog)
		result |= audit_write_syslog(&line, err);
	return result;
}

int audit_log_add(struct audit_log *audit, const struct audit_event *event, struct error *err)
{
	struct error cause;
	json_auto_t *entry = make_entry(audit, event);
	if ((entry ? write_everywhere(audit, entry, &cause) : error_no_memory(&cause)) == 0) {
		audit->has_begun = true;
		return 0;
	}
	if (audit->policy->require_audit) {
		*err = (struct error){0};
		return policy_refuse(audit->policy, "require.audit", NEXT_ELSEWHERE, err,
				     "allows nothing that the audit log cannot record: %s",
				     cause.message);
	}
	if (!audit->has_warned)
		diagnostics_warn(&audit->console->diag, NEXT_ELSEWHERE,
				 "this is not in the audit log: %s", cause.message);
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
	audit->has_begun = true;
}

void audit_log_end_action(struct audit_log *audit)
{
	audit->has_begun = false;
}

void audit_log_add_failure(struct audit_log *audit, const struct error *err)
{
	bool is_refusal = err->code == ERROR_REFUSED;
	if (!audit->options || (!is_refusal && !audit->has_begun))
		return;
	const struct audit_event event = {is_refusal ? "refusal" : "failure",
					  .label = &audit->label, .sha256 = audit->sha256,
					  .rule = is_refusal ? err->rule : NULL};
	audit_log_add(audit, &event, &(struct error){0});
	audit->has_begun = false;
}

bool audit_log_find_file(const struct audit_log *audit, char path[PATH_MAX])
{
	return audit->file_count ? snprintf(path, PATH_MAX, "%s", audit->files[0]) < PATH_MAX
				 : paths_audit_log(path);
}
