/* jdiag extract: decrypts an artifact or a heap dump into a directory. */
#include <string.h>

#include "cli/commands.h"
#include "core/format.h"
#include "retention/extract.h"

int extract_run(struct invocation *invocation, struct error *err)
{
	const char *path = invocation->options->operands.words[0];
	const char *directory = invocation->options->output;
	if (!directory || !*directory || strcmp(directory, "-") == 0)
		return error_set(err, ERROR_USAGE, "for example: jdiag extract FILE -o evidence",
				 "extract needs a directory: -o DIR");

	AUTO_INPUT_FILE struct input_file file = {0};
	if (input_file_open_artifact(&file, path, err) < 0)
		return -1;
	const struct access_config access = invocation_access_config(invocation);
	int count = extract_to_directory(&access, path, &file, directory, err);
	if (count < 0)
		return -1;

	char expires[CLOCK_TEXT_BYTES];
	diagnostics_notice(access.diag, "Extracted %s to %s. %s not encrypted; delete %s by %s.",
			   format_plural((unsigned)count, "file").text, directory,
			   count == 1 ? "It is" : "They are", count == 1 ? "it" : "them",
			   clock_format_utc(invocation->audit.label.expires_unix_ns, expires));
	return STATUS_DONE;
}
