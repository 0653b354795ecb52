#include "cli/save.h"

#include <string.h>

#include "cli/confirm.h"
#include "cli/signals.h"
#include "core/text.h"
#include "report/text/text.h"

#define SHELL_SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%="

bool save_has_options(const struct options *options)
{
	return options->recipients.count || options->recipient_files.count || options->retain_ns ||
	       options->plaintext || options->armor || options->checkpoints;
}

static void warn_of_misleading_name(const struct options *options, enum save_content content,
				    struct console *console)
{
	static const char *const extensions[] = {".txt",  ".log", ".json",
						 ".html", ".jfr", ".hprof"};
	const char *next = "use jdiag report or jdiag extract to get its content";
	if (content == SAVE_HEAP_DUMP)
		next = options->plaintext ? "it is a gzipped heap dump: name it .hprof.gz"
					  : "use jdiag extract to get the heap dump";
	for (size_t i = 0; options->output && i < COUNT_OF(extensions); i++)
		if (text_ends_with(options->output, extensions[i]))
			diagnostics_warn(&console->diag, next,
					 "-o writes %s artifact, not a %s file",
					 options->plaintext ? "an" : "an encrypted", extensions[i]);
}

static int add_own_key(struct seal *seal, struct invocation *invocation, bool may_decline,
		       struct error *err)
{
	if (!invocation->keys.is_home_ephemeral) {
		struct age_recipient recipient;
		if (keys_ensure_default(&invocation->keys, &invocation->console->diag, &recipient,
					err) < 0)
			return -1;
		return age_keyring_add_recipient(&seal->recipients, &recipient, err);
	}
	if (seal->recipients.recipient_count) /* the policy has named some */
		return 0;
	if (confirm_recipients(invocation->console, may_decline, &seal->recipients, err) < 0)
		return -1;
	if (!seal->recipients.recipient_count)
		seal_deinit(seal);
	return 0;
}

int save_prepare(struct seal *seal, struct invocation *invocation, enum save_content content,
		 struct error *err)
{
	const struct options *options = invocation->options;
	if (options->plaintext && (options->recipients.count || options->recipient_files.count))
		return error_set(err, ERROR_USAGE, "leave out one of them",
				 "--plaintext cannot be used with a recipient");
	const struct seal_config config = {
		.policy = &invocation->policy,
		.audit = &invocation->audit,
		.diag = &invocation->console->diag,
		.keys = &invocation->keys,
		.output = options->output,
		.checkpoint_directory = options->checkpoints,
		.retain_ns = options->retain_ns,
		.is_plaintext = options->plaintext,
		.is_armored = options->armor,
		.reason = options->reason,
		.incident = options->incident,
		.labels = options->labels,
	};
	if (seal_prepare(seal, &config, err) < 0)
		return -1;
	if (isatty(seal->output.sink.fd) && !options->armor)
		return error_set(err, ERROR_USAGE,
				 "redirect it to a file or a pipe, or add --armor; with kubectl or "
				 "docker, leave out -t",
				 "an artifact is binary, and %s is a terminal", seal->output.path);
	if (seal->output.kind != OUTPUT_DIRECTORY)
		warn_of_misleading_name(options, content, invocation->console);

	/* This is last, so that a command that fails for another reason creates no key. */
	bool may_decline = content == SAVE_OPTIONAL_CAPTURE && !options->checkpoints;
	return seal->lacks_own_key ? add_own_key(seal, invocation, may_decline, err) : 0;
}

struct compression {
	struct seal *seal;
	const struct capture *capture;
};

static void compress_capture(void *context)
{
	const struct compression *compression = context;
	if (seal_is_prepared(compression->seal))
		seal_compress(compression->seal, compression->capture);
}

int save_capture(struct seal *seal, const struct invocation *invocation,
		 const struct capture *capture, const struct buffer *recording,
		 const struct roles *roles, struct attachments *attachments, struct error *err)
{
	*attachments =
		(struct attachments){roles, .wants_page = true, .is_urgent = signals_exit_is_urgent,
				     .diag = &invocation->console->diag};
	const struct retention_label label =
		seal_is_prepared(seal)
			? seal_label(seal, capture)
			: retention_label_for(capture_model(capture), invocation->policy.data_class,
					      invocation_retention_ns(invocation));
	struct compression compression = {seal, capture};
	attachments->meanwhile = (struct isolation_meanwhile){compress_capture, &compression};
	attachments_make(attachments, capture, label.expires_unix_ns);
	attachments->meanwhile = (struct isolation_meanwhile){0};
	int result = seal_is_prepared(seal)
			     ? seal_write_capture(seal, capture, &attachments->summary,
						  &attachments->page, recording, err)
			     : 0;
	signals_release();
	return result;
}

/* Quotes the file name so that it can be pasted into a shell. */
static void append_quoted(struct buffer *out, const char *file)
{
	AUTO_BUFFER struct buffer printable = {0};
	text_append_printable(&printable, file);
	const char *quote = file[strspn(file, SHELL_SAFE)] ? "'" : "";
	buffer_printf(out, "%s%s", *file == '-' ? "./" : "", quote);
	for (const char *at = buffer_text(&printable); *at; at++) {
		if (*at == '\'')
			buffer_append_text(out, "'\\'");
		buffer_append_byte(out, (uint8_t)*at);
	}
	buffer_append_text(out, quote);
}

void save_append_command(const struct seal *seal, const char *prefix, struct buffer *out)
{
	buffer_printf(out, "%s ", prefix);
	append_quoted(out, seal_file(seal));
	const struct text_list *identities = &seal->config.keys->identity_files;
	for (size_t i = 0; i < identities->count; i++) {
		buffer_append_text(out, " -i ");
		append_quoted(out, identities->words[i]);
	}
}

struct json_artifact save_json_artifact(const struct seal *seal)
{
	return (struct json_artifact){seal_file(seal), seal->size, seal->sha256,
				      seal->label.expires_unix_ns};
}

void save_append_summary(const struct seal *seal, const struct capture *capture, struct buffer *out)
{
	seal_append_wrote(seal, out);
	report_append_redaction(capture_redaction(capture), out);
	buffer_printf(out, "SHA-256 %s\n", seal->sha256);
}

void save_append_summary_and_hint(const struct seal *seal, const struct capture *capture,
				  struct buffer *out)
{
	save_append_summary(seal, capture, out);
	if (!seal_file(seal))
		return;
	save_append_command(seal, "View it: jdiag report", out);
	buffer_append_text(out, capture_model(capture)->samples.count
					? " --format html -o report.html\n"
					: "\n");
}

int save_print_result(int status, struct console *console, struct buffer *result)
{
	struct error err;
	if (console_print(console, result, &err) == 0 || console->reader_gone)
		return status;
	diagnostics_warn(&console->diag,
			 "the artifact is complete, so you do not need to capture again", "%s",
			 err.message);
	return STATUS_PARTIAL;
}

int save_print_after_failure(const struct seal *seal, struct buffer *result,
			     struct console *console, const struct error *cause)
{
	if (cause->code == ERROR_REFUSED)
		return -1;
	if (seal_uses_stdout(seal))
		console_print_stderr(console, result);
	else
		console_print(console, result, &(struct error){0});
	console->reader_gone = false; /* so that main() still prints the error */
	return -1;
}
