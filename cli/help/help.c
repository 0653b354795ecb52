/* jdiag help, --help and --version, written from the tables of commands and options. */
#include <string.h>

#include "cli/commands.h"
#include "cli/help/manual.h"
#include "cli/parser/values.h"
#include "report/text/paragraph.h"

#define OPTION_COLUMNS 30

static void append_option(struct buffer *out, const struct option_row *row)
{
	size_t start = out->length;
	if (row->letter)
		buffer_printf(out, "  -%c, --%s", row->letter, row->name);
	else
		buffer_printf(out, "      --%s", row->name);
	if (row->value_name)
		buffer_printf(out, " %s", row->value_name);
	buffer_printf(out, "%*s", OPTION_COLUMNS - (int)(out->length - start), "");
	AUTO_BUFFER struct buffer help = {0};
	value_append_help(&help, row);
	struct paragraph line = {out, start, OPTION_COLUMNS, false};
	paragraph_add_words(&line, buffer_text(&help));
	paragraph_end(&line);
	buffer_propagate_failure(out, &help);
}

static void append_options(struct buffer *out, const struct command *command)
{
	const char *section = "";
	const struct option_row *row;
	for (size_t i = 0; (row = option_at(i)); i++) {
		if (!option_applies(row, command))
			continue;
		if (strcmp(section, row->section) != 0)
			buffer_printf(out, "\n%s:\n", row->section);
		section = row->section;
		append_option(out, row);
	}
}

static void append_examples(struct buffer *out, const struct example *examples)
{
	size_t width = 0;
	for (const struct example *example = examples; example->line; example++)
		if (strlen(example->line) > width)
			width = strlen(example->line);
	buffer_append_text(out, "\nExamples:\n");
	for (const struct example *example = examples; example->line; example++)
		buffer_printf(out, "  jdiag %-*s   %s\n", (int)width, example->line,
			      example->purpose);
}

static void append_command(struct buffer *out, const struct command *command)
{
	buffer_printf(out, "jdiag %s: %s\n\nUsage: jdiag %s %s\n\n%s", command->name,
		      command->summary, command->name, command->usage, command->description);
	append_options(out, command);
	append_examples(out, command->examples);
}

static void append_overview(struct buffer *out)
{
	buffer_append_text(out, "jdiag: " HELP_TAGLINE
				"\n\nUsage: jdiag COMMAND [OPTIONS]\n\nCommands:\n");
	for (enum command_id id = 0; id < COMMAND_COUNT; id++)
		buffer_printf(out, "  %-12s%s\n", command_at(id)->name, command_at(id)->summary);
	append_options(out, NULL);

	const struct example first_examples[] = {
		command_at(COMMAND_ATTACH)->examples[0],
		command_at(COMMAND_THREADDUMP)->examples[0],
		command_at(COMMAND_REPORT)->examples[0],
		{0},
	};
	append_examples(out, first_examples);
	buffer_append_text(out, "\nTimes are written 500ms, 120s, 2m, 1h30m or 7d.\n"
				"Exit status: 0 done, 1 failed, 2 wrong usage, 3 partial, "
				"4 refused by policy or retention,\n5 --fail-on was met.\n");
}

int help_print(const struct command *command, struct console *console, struct error *err)
{
	AUTO_BUFFER struct buffer out = {0};
	if (command)
		append_command(&out, command);
	else
		append_overview(&out);
	return console_print(console, &out, err);
}

int help_print_version(struct console *console, struct error *err)
{
	AUTO_BUFFER struct buffer out = {0};
	buffer_append_text(&out, "jdiag " JDIAG_VERSION "\n");
	return console_print(console, &out, err);
}

int help_run(struct invocation *invocation, struct error *err)
{
	const struct options *options = invocation->options;
	struct console *console = invocation->console;
	const struct command *command = NULL;
	if (options->operands.count && command_find(options->operands.words[0], &command, err) < 0)
		return -1;
	if (!options->man)
		return help_print(command, console, err);
	AUTO_BUFFER struct buffer out = {0};
	manual_append(command, &out);
	return console_print(console, &out, err);
}
