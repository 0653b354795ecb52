/* jdiag hold: keeps artifacts after their expiry date, or releases them. */
#include "cli/commands.h"
#include "core/text.h"
#include "retention/set_hold.h"

static void print_result(const struct invocation *invocation, const char *path,
			 const struct artifact_info *before)
{
	char date[CLOCK_TEXT_BYTES];
	clock_format_utc(before->label.expires_unix_ns, date);
	if (invocation->options->release)
		diagnostics_notice(&invocation->console->diag, "%s %s; it %s on %s", path,
				   before->hold.state == HOLD_NONE ? "was not held" : "is released",
				   before->is_expired ? "expired" : "expires", date);
	else if (before->hold.state == HOLD_PLACED)
		diagnostics_notice(&invocation->console->diag, "%s is held already, since %s: %s",
				   path, before->hold.since, before->hold.reason);
	else
		diagnostics_notice(&invocation->console->diag,
				   "%s is held until it is released. Keep its " HOLD_SUFFIX
				   " file beside it.",
				   path);
}

int hold_run(struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	if (!options->release && text_is_blank(options->reason))
		return error_set(err, ERROR_USAGE, "add --reason TEXT; or --release, to end a hold",
				 "a hold needs a reason");
	size_t failures = 0;
	for (size_t i = 0; i < options->operands.count; i++) {
		const char *path = options->operands.words[i];
		audit_log_end_action(&invocation->audit);
		struct artifact_info before = {0};
		if (artifact_set_hold(&invocation->audit, path, !options->release, &before, err) ==
		    0) {
			print_result(invocation, path, &before);
			continue;
		}
		if (err->code == ERROR_REFUSED)
			return -1;
		error_prefix(err, "%s", path);
		console_error(invocation->console, err);
		audit_log_add_failure(&invocation->audit, err);
		failures++;
	}
	if (failures == options->operands.count)
		return STATUS_FAILED;
	return failures ? STATUS_PARTIAL : STATUS_DONE;
}
