/* jdiag audit: shows the audit log, or checks its chain. */
#include <inttypes.h>

#include "artifact/input_file.h"
#include "cli/commands.h"
#include "core/format.h"
#include "core/json.h"
#include "core/text.h"

#define MAX_FAULTS_SHOWN 20
#define EXPECT_MIN_DIGITS 16

static const struct {
	const char *name;
	const char *meaning;
} faults[] = {
	[AUDIT_DAMAGED] = {"damaged", "is not an audit log entry, or is cut off"},
	[AUDIT_EDITED] = {"edited", "was edited: it does not match its hash"},
	[AUDIT_UNLINKED] = {"unlinked", "does not follow the line before it: a line was removed, "
					"inserted or rewritten there"},
};

struct audit_state {
	const struct options *options;
	struct console *console;
	struct buffer out;
	uint64_t lines;
	uint64_t shown;
	uint64_t faults;
	bool has_expected;
	char last[DIGEST_TEXT_BYTES];
	struct json_state json;
	json_t *first_faults;
};

static void audit_state_deinit(struct audit_state *state)
{
	buffer_deinit(&state->out);
	json_decref(state->first_faults);
}

static void append_field(const json_t *entry, const char *prefix, const char *key,
			 struct buffer *out)
{
	const char *text = json_string_value(json_object_get(entry, key));
	if (!text)
		return;
	buffer_append_text(out, prefix);
	text_append_printable(out, text);
}

static void pad(struct buffer *out, size_t start, size_t column)
{
	size_t used = out->length - start;
	buffer_printf(out, "%*s", used + 2 < column ? (int)(column - used) : 2, "");
}

static void append_text(const json_t *entry, struct buffer *out)
{
	size_t start = out->length;
	append_field(entry, "", "time", out);
	append_field(entry, "  ", "action", out);
	pad(out, start, 34);
	append_field(entry, "", "id", out);
	pad(out, start, 44);
	if (json_is_string(json_object_get(entry, "user")))
		append_field(entry, "", "user", out);
	else
		buffer_printf(out, "uid %lld", json_integer_value(json_object_get(entry, "uid")));
	append_field(entry, " for ", "operator", out);
	pad(out, start, 54);
	append_field(entry, "", "command", out);
	if (json_object_get(entry, "pid"))
		buffer_printf(out, " %lld", json_integer_value(json_object_get(entry, "pid")));
	append_field(entry, ": ", "what", out);
	append_field(entry, ": ", "rule", out);
	append_field(entry, "; incident ", "incident", out);
	append_field(entry, "; reason: ", "reason", out);
	buffer_append_byte(out, '\n');
}

static void report_fault(struct audit_state *state, const struct audit_line *line)
{
	if (state->faults++ >= MAX_FAULTS_SHOWN)
		return;
	json_t *row = json_put(&state->json, state->first_faults, NULL, json_object());
	json_put_number(&state->json, row, "line", (int64_t)line->number);
	json_put_text(&state->json, row, "fault", faults[line->fault].name);
	if (!state->options->verify)
		diagnostics_warn(&state->console->diag, NULL, "line %" PRIu64 " %s", line->number,
				 faults[line->fault].meaning);
	else if (state->options->format != FORMAT_JSON)
		buffer_printf(&state->out, "Line %" PRIu64 " %s.\n", line->number,
			      faults[line->fault].meaning);
}

static int visit(const struct audit_line *line, void *context, struct error *err)
{
	struct audit_state *state = context;
	const struct options *options = state->options;
	state->lines++;
	if (line->fault)
		report_fault(state, line);
	memcpy(state->last, line->hash, strlen(line->hash) + 1);
	state->has_expected |= options->expect && text_starts_with(line->hash, options->expect);
	if (options->verify || !line->entry)
		return 0;
	if (options->format == FORMAT_JSON) {
		buffer_append_text(&state->out, state->shown++ ? ",\n" : "[\n");
		json_append(&state->out, line->entry, JSON_COMPACT);
	} else {
		append_text(line->entry, &state->out);
	}
	return sink_drain_when_full(&state->console->out, &state->out, err);
}

static int finish_verification(struct audit_state *state, struct error *err)
{
	bool lacks_expected = state->options->expect && !state->has_expected,
	     is_intact = !state->faults && !lacks_expected;
	if (state->options->format == FORMAT_JSON) {
		json_auto_t *root = json_object();
		json_put(&state->json, root, "intact", json_boolean(is_intact));
		json_put_number(&state->json, root, "lines", (int64_t)state->lines);
		json_put_text(&state->json, root, "last_hash", *state->last ? state->last : NULL);
		json_put(&state->json, root, "faults", json_incref(state->first_faults));
		json_append(&state->out, root, JSON_INDENT(2));
		buffer_append_byte(&state->out, '\n');
	} else if (is_intact) {
		buffer_printf(&state->out, "Intact: %s.%s%s\n",
			      format_plural(state->lines, "line").text,
			      state->lines ? " The last line has the hash " : "", state->last);
	}
	if (state->json.no_memory)
		return error_no_memory(err);
	if (console_print(state->console, &state->out, err) < 0 && is_intact)
		return -1;
	state->console->reader_gone = false; /* a closed pipe must not hide a failure */
	const char *next = "compare it with a copy that was kept elsewhere";
	if (state->faults)
		return error_set(
			err, ERROR_MALFORMED, next, "the audit log was altered, at %s of %s",
			format_count(state->faults).text, format_plural(state->lines, "line").text);
	return lacks_expected ? error_set(err, ERROR_MALFORMED, next,
					  "no line has the expected hash: the log was truncated or "
					  "rewritten")
			      : STATUS_DONE;
}

/* Leaves *fd at -1 if the default log does not exist yet. */
static int open_log(const struct invocation *invocation, int *fd, struct error *err)
{
	const struct text_list *operands = &invocation->options->operands;
	char default_path[PATH_MAX];
	if (!operands->count && !audit_log_find_file(&invocation->audit, default_path))
		return error_set(err, ERROR_USAGE, "name the log file",
				 "there is no audit log: HOME is not set");
	const char *path = operands->count ? operands->words[0] : default_path;
	*fd = input_open_fd(path);
	if (*fd < 0 && errno == ENOENT && !operands->count)
		diagnostics_notice(&invocation->console->diag,
				   "jdiag: there is no audit log yet at %s", path);
	else if (*fd < 0)
		return error_from_errno(err, "check the file's name and its permissions",
					"%s: cannot open", input_name(path));
	return 0;
}

int audit_run(struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	if (options->expect && (!options->verify || strlen(options->expect) < EXPECT_MIN_DIGITS))
		return error_set(err, ERROR_USAGE, "give the hash that an earlier --verify printed",
				 "--expect needs --verify, and at least %d digits",
				 EXPECT_MIN_DIGITS);
	AUTO_FD int fd = -1;
	if (open_log(invocation, &fd, err) < 0)
		return -1;
	__attribute__((cleanup(audit_state_deinit))) struct audit_state state = {
		options, invocation->console, .first_faults = json_array()};
	struct fd_source source = source_of(NULL, 0, fd);
	if (audit_read(&source.source, visit, &state, err) < 0)
		return options->operands.count
			       ? error_prefix(err, "%s", input_name(options->operands.words[0]))
			       : -1;
	if (options->verify)
		return finish_verification(&state, err);
	if (options->format == FORMAT_JSON)
		buffer_append_text(&state.out, state.shown ? "\n]\n" : "[]\n");
	if (console_print(invocation->console, &state.out, err) < 0)
		return -1;
	return state.faults ? STATUS_PARTIAL : STATUS_DONE;
}
