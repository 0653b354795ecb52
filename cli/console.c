#include "cli/console.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "core/environment.h"
#include "core/text.h"

#define DEFAULT_COLUMNS 80

#define ERASE_LINE "\r\033[K"
#define RED "\033[1;31m"
#define YELLOW "\033[1;33m"
#define PLAIN "\033[0m"

static void write_stderr(const void *bytes, size_t count)
{
	struct fd_sink to = sink_to_fd(STDERR_FILENO, "standard error");
	struct error ignored;
	sink_write(&to.sink, bytes, count, &ignored);
}

static int write_stdout(struct sink *sink, const void *bytes, size_t count, struct error *err)
{
	struct console *console = (struct console *)sink;
	console_end_progress(console);
	struct fd_sink to = sink_to_fd(STDOUT_FILENO, "to standard output");
	if (sink_write(&to.sink, bytes, count, err) == 0)
		return 0;
	console->reader_gone = errno == EPIPE;
	return -1;
}

static int write_checked_stderr(struct sink *sink, const void *bytes, size_t count,
				struct error *err)
{
	console_end_progress((struct console *)((char *)sink - offsetof(struct console, err)));
	struct fd_sink to = sink_to_fd(STDERR_FILENO, "to standard error");
	return sink_write(&to.sink, bytes, count, err);
}

int console_print(struct console *console, struct buffer *result, struct error *err)
{
	return sink_drain(&console->out, result, err);
}

int console_refuse_binary(const char *what, struct error *err)
{
	if (!isatty(STDOUT_FILENO))
		return 0;
	return error_set(err, ERROR_USAGE, "use -o FILE, or redirect standard output",
			 "%s is binary, and standard output is a terminal", what);
}

/* Indents all lines but the first, so that none of them looks like a new message. */
static void append_indented(struct buffer *out, const char *text)
{
	char copy[DIAGNOSTIC_MAX_BYTES], *rest = copy;
	snprintf(copy, sizeof copy, "%s", text);
	while (rest) {
		text_append_printable(out, strsep(&rest, "\n"));
		buffer_append_text(out, rest ? "\n  " : "\n");
	}
}

static void print_message(struct console *console, const char *colour, const char *prefix,
			  const char *message, const char *next)
{
	AUTO_BUFFER struct buffer out = {0};
	if (*prefix && console->colour)
		buffer_printf(&out, "%s%s" PLAIN, colour, prefix);
	else
		buffer_append_text(&out, prefix);
	append_indented(&out, message);
	if (next && *next) {
		buffer_append_text(&out, "  ");
		append_indented(&out, next);
	}
	console_end_progress(console);
	write_stderr(out.data, out.length);
}

static void emit_diagnostic(void *context, enum diagnostic_level level, const char *message,
			    const char *next)
{
	struct console *console = context;
	if (level == DIAGNOSTIC_WARNING)
		print_message(console, YELLOW, "jdiag: warning: ", message, next);
	else if (!console->quiet)
		print_message(console, "", "", message, NULL);
}

void console_init(struct console *console)
{
	const char *terminal = environment_get("TERM");
	bool interactive = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
	*console = (struct console){
		.diag = {emit_diagnostic, console},
		.out.write = write_stdout,
		.err.write = write_checked_stderr,
		.interactive = interactive,
		.colour = interactive && !environment_get("NO_COLOR"),
	};
}

void console_error(struct console *console, const struct error *err)
{
	print_message(console, RED, "jdiag: ", err->message, err->next);
}

void console_print_stderr(struct console *console, const struct buffer *lines)
{
	if (console->quiet)
		return;
	console_end_progress(console);
	write_stderr(lines->data, lines->length);
}

static int terminal_columns(void)
{
	struct winsize size;
	bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col;
	return known ? size.ws_col : DEFAULT_COLUMNS;
}

/* A job in the background would draw over the shell's prompt, or be stopped for writing. */
static bool in_background(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	return foreground > 0 && foreground != getpgrp();
}

void console_progress(struct console *console, const char *format, ...)
{
	if (console->quiet || !console->interactive || in_background())
		return;
	char line[DIAGNOSTIC_MAX_BYTES];
	va_list args;
	va_start(args, format);
	vsnprintf(line, sizeof line, format, args);
	va_end(args);

	/* A line that wrapped could not be erased. */
	AUTO_BUFFER struct buffer out = {0};
	buffer_printf(&out, ERASE_LINE "%.*s", terminal_columns() - 1, line);
	write_stderr(out.data, out.length);
	console->progress_shown = true;
}

void console_end_progress(struct console *console)
{
	if (console->progress_shown)
		write_stderr(ERASE_LINE, strlen(ERASE_LINE));
	console->progress_shown = false;
}
