/* What a JVM was started with: its options and its main class. Never its program's arguments. */
#ifndef JDIAG_TARGET_COMMAND_LINE_H
#define JDIAG_TARGET_COMMAND_LINE_H

#include "core/buffer.h"
#include "core/tristate.h"

struct command_line {
	struct buffer options; /* each followed by a NUL */
	struct buffer main;    /* class, module/class, jar or source file */
	bool is_launcher;      /* the program is called java */
	bool has_option_files; /* some options are in files, so the list is incomplete */
};

/* Parses the contents of /proc/PID/cmdline. */
void command_line_parse(struct command_line *line, const struct buffer *bytes);
void command_line_deinit(struct command_line *line);

/* The option after `previous`, the first after NULL, and NULL after the last. */
const char *command_line_next(const struct command_line *line, const char *previous);

/* The last -XX:+NAME or -XX:-NAME in a list of options separated by spaces or NULs. */
enum tristate command_line_flag(const char *text, size_t length, const char *name);

#endif
