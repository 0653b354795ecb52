/* jdiag inspect: shows the retention label and the hold of artifacts. */
#include "retention/inspect.h"
#include "cli/commands.h"
#include "core/text.h"

static int inspect_file(const char *path, struct artifact_info *info, struct error *err)
{
	AUTO_INPUT_FILE struct input_file file = {0};
	if (input_file_open_artifact(&file, path, err) < 0)
		return -1;
	if (artifact_inspect(&file, info, err) < 0)
		return error_prefix(err, "%s", input_name(path));
	if (strcmp(path, "-") != 0)
		hold_find(path, &info->label, &info->hold);
	return 0;
}

static void append_hold(const struct hold *hold, struct buffer *out)
{
	if (hold->state == HOLD_INVALID)
		buffer_append_text(out, "  held     no: " HOLD_INVALID_TEXT "\n");
	if (hold->state != HOLD_PLACED)
		return;
	const char *const parts[] = {"  held     since ", hold->since, " by ", hold->by, ": ",
				     hold->reason};
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		text_append_printable(out, parts[i]);
	buffer_append_byte(out, '\n');
}

static void append_text(const char *path, const struct artifact_info *info, struct buffer *out)
{
	char time[CLOCK_TEXT_BYTES];
	buffer_append_text(out, out->length ? "\n" : "");
	text_append_printable(out, input_name(path));
	buffer_printf(out, "%s\n", info->is_encrypted ? "" : " (NOT encrypted)");
	buffer_printf(out, "  id       %s\n", info->label.id);
	buffer_printf(out, "  created  %s\n", clock_format_utc(info->label.created_unix_ns, time));
	buffer_printf(out, "  expires  %s%s\n", clock_format_utc(info->label.expires_unix_ns, time),
		      info->is_expired ? " (expired)" : "");
	append_hold(&info->hold, out);
	buffer_printf(out, "  class    %s\n", info->label.class);
	buffer_printf(out, "  SHA-256  %s\n", info->sha256);
}

int inspect_run(struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	struct console *console = invocation->console;
	AUTO_BUFFER struct buffer out = {0};
	struct json_state state = {0};
	json_auto_t *list = json_array();
	size_t failures = 0;
	for (size_t i = 0; i < options->operands.count; i++) {
		const char *path = options->operands.words[i];
		struct artifact_info info = {0};
		if (inspect_file(path, &info, err) < 0) {
			console_error(console, err);
			failures++;
			continue;
		}
		if (info.header_error.code)
			diagnostics_warn(&console->diag, info.header_error.next, "%s: %s",
					 input_name(path), info.header_error.message);
		if (options->format == FORMAT_JSON)
			artifact_info_put_json(&state, list, path, &info);
		else
			append_text(path, &info, &out);
	}
	if (failures == options->operands.count)
		return STATUS_FAILED;

	if (options->format == FORMAT_JSON && json_write_document(&state, list, &out, err) < 0)
		return -1;
	if (console_print(console, &out, err) < 0)
		return -1;
	return failures ? STATUS_PARTIAL : STATUS_DONE;
}
