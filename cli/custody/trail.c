#include "cli/custody/trail.h"

#include <fcntl.h>
#include <stdio.h>

#include "artifact/members/json.h"
#include "cli/commands.h"
#include "cli/places.h"
#include "core/text.h"
#include "redact/gate.h"

#define LOG_FORMAT 1
#define USERS_MAX_BYTES ((size_t)16 << 20)
#define NEXT_ELSEWHERE                                                                             \
	"make it writable; or send it elsewhere with --audit stderr, or the policy's audit.to"

static int add_destination(struct trail *trail, struct span name, struct error *err)
{
	trail->to_own_file |= span_equals(name, "file");
	trail->to_stderr |= span_equals(name, "stderr");
	trail->to_syslog |= span_equals(name, "syslog");
	if (span_equals(name, "file") || span_equals(name, "stderr") || span_equals(name, "syslog"))
		return 0;
	if (!span_find(name, '/'))
		return error_set(err, ERROR_USAGE,
				 "choose file, stderr, syslog, or a path such as ./audit.jsonl",
				 "the audit log cannot go to '%.*s'", (int)span_length(name),
				 name.at);
	for (size_t i = 0; i < trail->file_count; i++)
		if (span_equals(name, trail->files[i]))
			return 0;
	if (trail->file_count == TRAIL_MAX_FILES)
		return error_set(err, ERROR_LIMIT, "name fewer",
				 "the audit log can go to %d files at most", TRAIL_MAX_FILES);
	trail->files[trail->file_count] = strndup(name.at, span_length(name));
	return trail->files[trail->file_count++] ? 0 : error_no_memory(err);
}

/* The site's come first. Nothing can take one of those away, not even the usual one. */
static int find_destinations(struct trail *trail, struct error *err)
{
	const struct policy *site = policy_site(trail->policy);
	const struct policy *layers[] = {site, site == trail->policy ? NULL : trail->policy};
	trail->to_own_file = site && !site->audit_destinations.count;
	const struct policy_item *item;
	for (size_t k = 0; k < COUNT_OF(layers); k++)
		for (uint32_t i = 0;
		     layers[k] && (item = table_row(&layers[k]->audit_destinations, i)); i++)
			if (add_destination(trail, span_of(item->text), err) < 0)
				return -1;

	const struct text_list *typed = &trail->options->audit;
	for (size_t i = 0; i < typed->count; i++)
		if (add_destination(trail, span_of(typed->words[i]), err) < 0)
			return -1;
	const char *variable = typed->count ? NULL : places_variable("JDIAG_AUDIT");
	for (struct span rest = span_of(variable ? variable : ""); !span_is_empty(rest);)
		if (add_destination(trail, span_trimmed(span_take_until(&rest, ',')), err) < 0)
			return error_prefix(err, "JDIAG_AUDIT");
	trail->to_own_file |= !trail->file_count && !trail->to_stderr && !trail->to_syslog;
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
static int pass_text(const struct trail *trail, const char *text, struct buffer *out,
		     struct error *err)
{
	const struct policy *site = policy_site(trail->policy);
	struct policy judge = site ? *site : *trail->policy; /* borrows all that it has */
	judge.key = trail->policy->key;
	return text ? gate_pass_text(&judge, STRING_OPERATOR, text, out, err) : 0;
}

int trail_init(struct trail *trail, const struct options *options, const struct policy *policy,
	       struct console *console, struct error *err)
{
	*trail = (struct trail){.options = options, .policy = policy, .console = console};
	const char *claim = places_variable("JDIAG_OPERATOR");
	if (find_destinations(trail, err) < 0 ||
	    pass_text(trail, options->reason, &trail->reason, err) < 0 ||
	    pass_text(trail, options->incident, &trail->incident, err) < 0 ||
	    pass_text(trail, claim ? claim : places_variable("SUDO_USER"), &trail->claimant, err) <
		    0)
		return -1;
	find_user(trail->user, sizeof trail->user);
	return 0;
}

void trail_deinit(struct trail *trail)
{
	for (size_t i = 0; i < trail->file_count; i++)
		free(trail->files[i]);
	buffer_deinit(&trail->reason);
	buffer_deinit(&trail->incident);
	buffer_deinit(&trail->claimant);
}

static void put_any(struct json_state *state, json_t *entry, const char *key, const char *text)
{
	json_put_text(state, entry, key, text && *text ? text : NULL);
}

static json_t *make_entry(const struct trail *trail, const struct deed *deed)
{
	char time[CLOCK_TEXT_BYTES], key[AGE_KEY_TEXT_BYTES];
	struct json_state state = {0};
	json_auto_t *entry = json_object();
	json_put_number(&state, entry, "format", LOG_FORMAT);
	json_put_text(&state, entry, "time", clock_format_utc(clock_unix_ns(), time));
	json_put_text(&state, entry, "action", deed->action);
	json_put_text(&state, entry, "command", trail->options->command->name);
	put_any(&state, entry, "what", deed->what);
	json_put_number(&state, entry, "uid", getuid());
	put_any(&state, entry, "user", trail->user);
	put_any(&state, entry, "operator", buffer_text(&trail->claimant));
	put_any(&state, entry, "reason", buffer_text(&trail->reason));
	put_any(&state, entry, "incident", buffer_text(&trail->incident));
	json_put_text(&state, entry, "policy", trail->policy->name);
	put_any(&state, entry, "id", deed->label ? deed->label->id : NULL);
	put_any(&state, entry, "sha256", deed->sha256);
	if (deed->label && *deed->label->id)
		json_put_text(&state, entry, "expires",
			      clock_format_utc(deed->label->expires_unix_ns, time));
	if (deed->pid)
		json_put_number(&state, entry, "pid", deed->pid);
	if (deed->rule)
		json_put_text(&state, entry, "rule", deed->rule);
	json_t *keys =
		deed->recipients ? json_put(&state, entry, "recipients", json_array()) : NULL;
	for (size_t i = 0; keys && i < deed->recipients->recipient_count; i++)
		json_put_text(&state, keys, NULL,
			      age_recipient_format(&deed->recipients->recipients[i], key));
	return state.no_memory ? NULL : json_incref(entry);
}

static int write_own_file(const json_t *entry, bool syncs, struct buffer *line, struct error *err)
{
	char path[PATH_MAX];
	if (!places_audit_log(path))
		return error_set(err, ERROR_SYSTEM, NULL, "HOME is not set");
	return places_make_parents(path, err) < 0 ? -1
						  : audit_write_file(path, entry, syncs, line, err);
}

/* Tries them all. The streams get the line of the first file, and so vouch for its chain. */
static int write_everywhere(struct trail *trail, const json_t *entry, struct error *err)
{
	bool syncs = trail->policy->require_audit;
	AUTO_BUFFER struct buffer line = {0}, other = {0};
	int result = 0;
	for (size_t i = 0; i < trail->file_count; i++)
		result |= audit_write_file(trail->files[i], entry, syncs,
					   line.length ? &other : &line, err);
	if (trail->to_own_file)
		result |= write_own_file(entry, syncs, line.length ? &other : &line, err);
	if (!line.length)
		audit_append_line(entry, &trail->link, &line);
	if (buffer_check(&line, err) < 0)
		return -1;
	if (trail->to_stderr)
		result |= console_record(trail->console, &line, err);
	if (trail->to_syslog)
		result |= audit_write_syslog(&line, err);
	return result;
}

int trail_add(struct trail *trail, const struct deed *deed, struct error *err)
{
	struct error cause;
	json_auto_t *entry = make_entry(trail, deed);
	if ((entry ? write_everywhere(trail, entry, &cause) : error_no_memory(&cause)) == 0) {
		trail->has_begun = true;
		return 0;
	}
	if (trail->policy->require_audit) {
		*err = (struct error){0};
		return policy_refuse(trail->policy, "require.audit", NEXT_ELSEWHERE, err,
				     "allows nothing that the audit log cannot record: %s",
				     cause.message);
	}
	if (!trail->has_warned)
		diagnostics_warn(&trail->console->diag, NEXT_ELSEWHERE,
				 "this is not in the audit log: %s", cause.message);
	trail->has_warned = true;
	return 0;
}

void trail_turn_to(struct trail *trail, const struct label *label, const char *sha256)
{
	trail->label = *label;
	snprintf(trail->sha256, sizeof trail->sha256, "%s", sha256);
}

void trail_begin(struct trail *trail)
{
	trail->has_begun = true;
}

void trail_settle(struct trail *trail)
{
	trail->has_begun = false;
}

void trail_conclude(struct trail *trail, const struct error *err)
{
	bool is_refusal = err->code == ERROR_REFUSED;
	if (!trail->options || (!is_refusal && !trail->has_begun))
		return;
	const struct deed deed = {is_refusal ? "refusal" : "failure", .label = &trail->label,
				  .sha256 = trail->sha256, .rule = is_refusal ? err->rule : NULL};
	trail_add(trail, &deed, &(struct error){0});
	trail->has_begun = false;
}

bool trail_find_file(const struct trail *trail, char path[PATH_MAX])
{
	return trail->file_count ? snprintf(path, PATH_MAX, "%s", trail->files[0]) < PATH_MAX
				 : places_audit_log(path);
}
