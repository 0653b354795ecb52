#include "retention/access.h"

#include "artifact/input_file.h"
#include "cli/commands.h"
#include "cli/request.h"
#include "retention/hold.h"

static const char *const format_names[] = {
	[FORMAT_TEXT] = "text",	  [FORMAT_JSON] = "json",	[FORMAT_FOLDED] = "folded",
	[FORMAT_PPROF] = "pprof", [FORMAT_THREADS] = "threads", [FORMAT_SUMMARY] = "summary",
	[FORMAT_JFR] = "jfr",	  [FORMAT_HTML] = "html",
};

static bool is_export(const struct options *options)
{
	return options->command->id == COMMAND_EXTRACT || options->command->id == COMMAND_PUSH ||
	       options->format == FORMAT_FOLDED || options->format == FORMAT_PPROF ||
	       options->format == FORMAT_JFR;
}

static int refuse_expired(const char *path, const char *date, enum hold_state state,
			  struct error *err)
{
	const char *next =
		"if it is still needed: jdiag hold FILE --reason TEXT; else: jdiag prune";
	if (strcmp(path, "-") == 0)
		next = "a hold counts only for a file that is given by its name";
	else if (state == HOLD_INVALID)
		next = "the " HOLD_SUFFIX
		       " file beside it cannot be read, or is another artifact's";
	error_set(err, ERROR_REFUSED, next, "%s: it expired on %s, and is not held (retention)",
		  input_name(path), date);
	err->rule = "retention";
	return -1;
}

void opening_attempt(struct invocation *invocation, const char *sha256)
{
	audit_log_set_artifact(&invocation->audit, &(struct retention_label){0}, sha256);
	audit_log_begin_action(&invocation->audit);
}

int opening_permit(struct invocation *invocation, const char *path,
		   const struct retention_label *label, const char *sha256, struct error *err)
{
	const struct options *options = invocation->options;
	audit_log_set_artifact(&invocation->audit, label, sha256);
	bool reseals = options->command->id == COMMAND_REDACT;
	if ((reseals || is_export(options)) &&
	    permit_export(options, &invocation->policy, reseals, err) < 0)
		return -1;
	if (!retention_label_is_expired(label, clock_unix_ns()))
		return 0;
	struct hold hold = {.state = HOLD_NONE};
	if (strcmp(path, "-") != 0)
		hold_find(path, label, &hold);
	char date[CLOCK_TEXT_BYTES];
	clock_format_utc(label->expires_unix_ns, date);
	if (hold.state != HOLD_PLACED)
		return refuse_expired(path, date, hold.state, err);
	diagnostics_notice(&invocation->console->diag,
			   "jdiag: %s expired on %s, and opens because it is held", path, date);
	return 0;
}

int opening_record(struct invocation *invocation, const char *content, struct error *err)
{
	const struct options *options = invocation->options;
	AUTO_BUFFER struct buffer what = {0};
	buffer_printf(&what, "%s%s", content ? content : format_names[options->format],
		      options->no_redact ? " unredacted" : "");
	const struct audit_event event = {is_export(options) ? "export" : "open",
					  buffer_text(&what), .label = &invocation->audit.label,
					  .sha256 = invocation->audit.sha256};
	return audit_log_add(&invocation->audit, &event, err);
}
