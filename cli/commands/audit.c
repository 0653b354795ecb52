/* jdiag audit: shows the audit log, or checks its chain. */
#include <inttypes.h>

#include "artifact/input_file.h"
#include "cli/commands.h"
#include "core/format.h"
#include "core/json.h"
#include "core/text.h"

#define MAX_FAULTS_TOLD 20
#define EXPECT_MIN_DIGITS 16

static const struct {
	const char *name;
	const char *meaning;
} faults[] = {
	[AUDIT_DAMAGED] = {"damaged", "is no line of an audit log, or is cut off"},
	[AUDIT_EDITED] = {"edited", "was edited: it does not match its hash"},
	[AUDIT_UNLINKED] = {"unlinked", "does not follow the line before it: something was taken "
					"out, put in or rewritten there"},
};

struct job {
	const struct options *options;
	struct console *console;
	struct buffer out;
	uint64_t lines;
	uint64_t shown;
	uint64_t faults;
	bool has_expected;
	char last[DIGEST_TEXT_BYTES];
	struct json_state state;
	json_t *told; /* the first faults */
};

static void job_deinit(struct job *job)
{
	buffer_deinit(&job->out);
	json_decref(job->told);
}

static void append_field(const json_t *entry, const char *lead, const char *key, struct buffer *out)
{
	const char *text = json_string_value(json_object_get(entry, key));
	if (!text)
		return;
	buffer_append_text(out, lead);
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

static void note_fault(struct job *job, const struct audit_line *line)
{
	if (job->faults++ >= MAX_FAULTS_TOLD)
		return;
	json_t *row = json_put(&job->state, job->told, NULL, json_object());
	json_put_number(&job->state, row, "line", (int64_t)line->number);
	json_put_text(&job->state, row, "fault", faults[line->fault].name);
	if (!job->options->verify)
		diagnostics_warn(&job->console->diag, NULL, "line %" PRIu64 " %s", line->number,
				 faults[line->fault].meaning);
	else if (job->options->format != FORMAT_JSON)
		buffer_printf(&job->out, "Line %" PRIu64 " %s.\n", line->number,
			      faults[line->fault].meaning);
}

static int visit(const struct audit_line *line, void *context, struct error *err)
{
	struct job *job = context;
	const struct options *options = job->options;
	job->lines++;
	if (line->fault)
		note_fault(job, line);
	memcpy(job->last, line->hash, strlen(line->hash) + 1);
	job->has_expected |= options->expect && text_starts_with(line->hash, options->expect);
	if (options->verify || !line->entry)
		return 0;
	if (options->format == FORMAT_JSON) {
		buffer_append_text(&job->out, job->shown++ ? ",\n" : "[\n");
		json_append(&job->out, line->entry, JSON_COMPACT);
	} else {
		append_text(line->entry, &job->out);
	}
	return sink_drain_when_full(&job->console->out, &job->out, err);
}

static int conclude_check(struct job *job, struct error *err)
{
	bool lacks = job->options->expect && !job->has_expected, is_sound = !job->faults && !lacks;
	if (job->options->format == FORMAT_JSON) {
		json_auto_t *root = json_object();
		json_put(&job->state, root, "intact", json_boolean(is_sound));
		json_put_number(&job->state, root, "lines", (int64_t)job->lines);
		json_put_text(&job->state, root, "last_hash", *job->last ? job->last : NULL);
		json_put(&job->state, root, "faults", json_incref(job->told));
		json_append(&job->out, root, JSON_INDENT(2));
		buffer_append_byte(&job->out, '\n');
	} else if (is_sound) {
		buffer_printf(&job->out, "Intact: %s.%s%s\n",
			      format_plural(job->lines, "line").text,
			      job->lines ? " The last has the hash " : "", job->last);
	}
	if (job->state.no_memory)
		return error_no_memory(err);
	if (console_print(job->console, &job->out, err) < 0 && is_sound)
		return -1;
	job->console->reader_gone = false; /* a reader that leaves early must not make it pass */
	const char *next = "compare it with a copy that was kept elsewhere";
	if (job->faults)
		return error_set(
			err, ERROR_MALFORMED, next, "the audit log was altered, at %s of %s",
			format_count(job->faults).text, format_plural(job->lines, "line").text);
	return lacks ? error_set(
			       err, ERROR_MALFORMED, next,
			       "no line has the expected hash: the log was cut short or rewritten")
		     : STATUS_DONE;
}

/* Leaves *fd at -1 if jdiag has yet to write its first line here. */
static int open_log(const struct invocation *invocation, int *fd, struct error *err)
{
	const struct text_list *operands = &invocation->options->operands;
	char own[PATH_MAX];
	if (!operands->count && !audit_log_find_file(&invocation->audit, own))
		return error_set(err, ERROR_USAGE, "name its file",
				 "there is no audit log: HOME is not set");
	const char *path = operands->count ? operands->words[0] : own;
	*fd = input_open_fd(path);
	if (*fd < 0 && errno == ENOENT && !operands->count)
		diagnostics_notice(&invocation->console->diag,
				   "jdiag: there is no audit log yet at %s", path);
	else if (*fd < 0)
		return error_from_errno(err, "check the file's name and your right to read it",
					"%s: cannot open", input_name(path));
	return 0;
}

int audit_run(struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	if (options->expect && (!options->verify || strlen(options->expect) < EXPECT_MIN_DIGITS))
		return error_set(err, ERROR_USAGE, "give the hash that an earlier --verify printed",
				 "--expect goes with --verify, and needs %d digits at least",
				 EXPECT_MIN_DIGITS);
	AUTO_FD int fd = -1;
	if (open_log(invocation, &fd, err) < 0)
		return -1;
	__attribute__((cleanup(job_deinit))) struct job job = {options, invocation->console,
							       .told = json_array()};
	struct fd_source source = source_of(NULL, 0, fd);
	if (audit_read(&source.source, visit, &job, err) < 0)
		return options->operands.count
			       ? error_prefix(err, "%s", input_name(options->operands.words[0]))
			       : -1;
	if (options->verify)
		return conclude_check(&job, err);
	if (options->format == FORMAT_JSON)
		buffer_append_text(&job.out, job.shown ? "\n]\n" : "[]\n");
	if (console_print(invocation->console, &job.out, err) < 0)
		return -1;
	return job.faults ? STATUS_PARTIAL : STATUS_DONE;
}
