/*
 * Terminal output: results on standard output, and everything else on standard error.
 * Control characters in a message are escaped, so a message may quote a file name or an argument.
 * A failure to write a message is ignored: a capture must continue if its terminal is closed.
 */
#ifndef JDIAG_CLI_CONSOLE_H
#define JDIAG_CLI_CONSOLE_H

#include "core/diagnostics.h"
#include "core/sink.h"

struct console {
	struct sink out;	 /* standard output */
	struct sink err;	 /* standard error, even with --quiet; it reports failures */
	struct diagnostics diag; /* warnings, and notices unless --quiet */
	bool reader_gone;	 /* a write to `out` failed because the pipe was closed */
	bool quiet;		 /* no notices and no progress */
	bool interactive;	 /* standard error is a terminal that can redraw a line */
	bool colour;		 /* `interactive`, and NO_COLOR is not set */
	bool progress_shown;	 /* the cursor is at the end of the progress line */
};

void console_init(struct console *console);

/* Checks the buffer, writes it to standard output and empties it. */
int console_print(struct console *console, struct buffer *result, struct error *err);

/* ERROR_USAGE if standard output is a terminal. `what` is like "an artifact". */
int console_refuse_binary(const char *what, struct error *err);

/* "jdiag: MESSAGE", then the next step on a line of its own. */
void console_error(struct console *console, const struct error *err);

/* Writes lines that are already printable to standard error, unless --quiet. */
void console_print_stderr(struct console *console, const struct buffer *lines);

/* Redraws the progress line, on a terminal only. Any other output removes the line first. */
PRINTF_LIKE(2) void console_progress(struct console *console, const char *format, ...);
void console_end_progress(struct console *console);

#endif
