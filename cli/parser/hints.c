#include "cli/parser/hints.h"

#include <string.h>

#define REDACTS "leave it out: the output is redacted unless you give --no-redact"
#define OPENS "to open an artifact, give its secret key with -i"

static const struct {
	enum command_id command;
	const char *typed;
	const char *hint;
} hints[] = {
	{COMMAND_ATTACH, "--heap",
	 "jdiag memory shows who keeps the heap, and jdiag heapdump writes it to a file"},
	{COMMAND_ATTACH, "--memory", "use jdiag memory, or add --walk twice"},
	{COMMAND_MEMORY, "--redact", REDACTS},
	{COMMAND_MEMORY, "html", "choose text or json; --html FILE also writes an HTML report"},
	{COMMAND_ATTACH, "--redact", REDACTS},
	{COMMAND_ATTACH, "html", "choose text or json; --html FILE also writes an HTML report"},
	{COMMAND_REPORT, "--html", "for an HTML report, use --format html -o FILE"},
	{COMMAND_REPORT, "--redact", REDACTS},
	{COMMAND_REPORT, "-R", OPENS},
	{COMMAND_REPORT, "-r", OPENS},
	{COMMAND_THREADDUMP, "--summary", "use --format summary"},
	{COMMAND_WATCH, "--redact", "leave it out: a watch always redacts"},
	{COMMAND_WATCH, "-o", "a watch writes many artifacts: name their directory with --dir"},
};

const char *hint_for(const struct command *command, const char *typed)
{
	for (size_t i = 0; command && i < COUNT_OF(hints); i++)
		if (hints[i].command == command->id && strcmp(hints[i].typed, typed) == 0)
			return hints[i].hint;
	return NULL;
}
