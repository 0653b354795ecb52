/* The input is a command line, split at its spaces. It parses, or is refused with a next step. */
#include <string.h>

#include "cli/commands.h"
#include "watch/triggers.h"

#define MAX_WORDS 64

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *line = strndup((const char *)data, size);
	char *argv[MAX_WORDS] = {"jdiag"};
	int argc = 1;
	for (char *rest = line; rest && argc < MAX_WORDS;)
		argv[argc++] = strsep(&rest, " \n");

	AUTO_OPTIONS struct options options = {0};
	struct error err = {0};
	bool is_correct = options_parse(&options, argc, argv, &err) == 0
				  ? options.command || options.help || options.version
				  : err.code == ERROR_USAGE && *err.message && *err.next;
	struct triggers triggers;
	struct triggers_config config = {.conditions = options.triggers,
					 .use_defaults = !options.period_ns,
					 .cooldown_ns = options.cooldown_ns,
					 .max_per_hour = (size_t)options.max_per_hour};
	if (is_correct && !err.code && triggers_init(&triggers, &config, &err) < 0)
		is_correct = err.code == ERROR_USAGE && *err.next;
	if (!is_correct)
		abort();
	return 0;
}
