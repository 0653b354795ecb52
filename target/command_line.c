#include "target/command_line.h"

#include <string.h>

#include "core/text.h"

/* The launcher's options whose value is the next argument. */
static const char *const with_value[] = {
	"-cp",
	"-classpath",
	"--class-path",
	"-p",
	"--module-path",
	"--add-modules",
	"--limit-modules",
	"--upgrade-module-path",
	"--add-opens",
	"--add-exports",
	"--add-reads",
	"--patch-module",
	"--source",
	"--enable-native-access",
};
static const char *const before_main[] = {"-jar", "-m", "--module"};

static bool is_one_of(const char *text, const char *const *list, size_t count)
{
	while (count && strcmp(text, list[count - 1]) != 0)
		count--;
	return count > 0;
}

static const char *next_in(const struct buffer *strings, const char *previous)
{
	const char *start = buffer_text(strings);
	const char *next = previous ? previous + strlen(previous) + 1 : start;
	return next < start + strings->length ? next : NULL;
}

/* Returns the next argument to parse, or NULL after the last of the JVM's own. */
static const char *take_argument(struct command_line *line, const struct buffer *bytes,
				 const char *argument)
{
	const char *next = next_in(bytes, argument);
	if (argument[0] == '@' || text_starts_with(argument, "-XX:Flags=") ||
	    text_starts_with(argument, "-XX:VMOptionsFile="))
		line->has_option_files = true;

	/* After an argument file, which may name the main class, a word may be the program's. */
	if (argument[0] == '@')
		return NULL;
	if (is_one_of(argument, before_main, COUNT_OF(before_main))) {
		buffer_append_text(&line->main, next ? next : "");
		return NULL;
	}
	if (argument[0] != '-' || text_starts_with(argument, "--module=")) {
		buffer_append_text(&line->main,
				   argument[0] == '-' ? strchr(argument, '=') + 1 : argument);
		return NULL;
	}

	buffer_append_text(&line->options, argument);
	if (next && is_one_of(argument, with_value, COUNT_OF(with_value))) {
		buffer_printf(&line->options, "=%s", next);
		next = next_in(bytes, next);
	}
	buffer_append_byte(&line->options, 0);
	return next;
}

void command_line_parse(struct command_line *line, const struct buffer *bytes)
{
	command_line_deinit(line);
	const char *program = buffer_text(bytes), *slash = strrchr(program, '/');
	line->is_launcher = strcmp(slash ? slash + 1 : program, "java") == 0;
	if (!line->is_launcher)
		return;
	for (const char *argument = next_in(bytes, program); argument;)
		argument = take_argument(line, bytes, argument);
}

void command_line_deinit(struct command_line *line)
{
	buffer_deinit(&line->options);
	buffer_deinit(&line->main);
	*line = (struct command_line){0};
}

const char *command_line_next(const struct command_line *line, const char *previous)
{
	return next_in(&line->options, previous);
}

enum tristate command_line_flag(const char *text, size_t length, const char *name)
{
	enum tristate last = TRISTATE_UNKNOWN;
	size_t name_length = strlen(name);
	const char *end = text + length;
	for (const char *at = text; (at = memmem(at, (size_t)(end - at), name, name_length));) {
		int sign = at > text ? at[-1] : 0;
		at += name_length;
		if ((sign == '+' || sign == '-') && (at == end || strchr(" \t\n\"'", *at)))
			last = sign == '+' ? TRISTATE_YES : TRISTATE_NO;
	}
	return last;
}
