/* jdiag keygen: makes an identity, or a key for pseudonyms. */
#include <sys/stat.h>

#include "artifact/output.h"
#include "cli/commands.h"
#include "cli/result_output.h"
#include "core/secret.h"
#include "retention/keys.h"

static int create_at(const char *path, struct console *console, struct age_recipient *recipient,
		     struct error *err)
{
	struct stat status;
	if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		return error_set(err, ERROR_USAGE, "give -o the name of a new file",
				 "%s is a directory", path);
	if (keys_create(path, recipient, err) < 0) {
		if (err->code == ERROR_BUSY)
			error_set_next(err, "choose another name: if you replace a key, you cannot "
					    "open the artifacts that are encrypted to it");
		return -1;
	}
	if (!output_is_stdout(path))
		diagnostics_notice(&console->diag, "Created the identity file %s", path);
	return 0;
}

static int create_for_pseudonyms(const char *path, struct console *console, struct error *err)
{
	if (!path)
		return error_set(err, ERROR_USAGE, "add -o FILE", "--pseudonyms needs a file");
	AUTO_RESULT_OUTPUT struct result_output result = {0};
	AUTO_BUFFER struct buffer text = secret_buffer();
	if (result_output_prepare(&result, "-o", path, console, err) < 0 ||
	    pseudonym_key_generate_text(&text, err) < 0 ||
	    result_output_write(&result, &text, err) < 0)
		return -1;
	diagnostics_notice(&console->diag, "Created a pseudonym key. Keep it secret: anyone who "
					   "has it can test guesses of the redacted values.");
	return STATUS_DONE;
}

int keygen_run(struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	struct console *console = invocation->console;
	if (options->pseudonyms)
		return create_for_pseudonyms(options->output, console, err);
	struct age_recipient recipient;
	if ((options->output
		     ? create_at(options->output, console, &recipient, err)
		     : keys_ensure_default(&invocation->keys, &console->diag, &recipient, err)) < 0)
		return -1;

	char key[AGE_KEY_TEXT_BYTES];
	age_recipient_format(&recipient, key);
	if (options->output && output_is_stdout(options->output)) {
		diagnostics_notice(&console->diag, "Public key: %s", key);
		return STATUS_DONE;
	}
	AUTO_BUFFER struct buffer line = {0};
	buffer_printf(&line, "%s\n", key);
	return console_print(console, &line, err);
}
