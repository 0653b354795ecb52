/* Every option: its names, its value, the commands that take it, and its line of help. */
#ifndef JDIAG_CLI_PARSER_OPTION_TABLE_H
#define JDIAG_CLI_PARSER_OPTION_TABLE_H

#include "cli/commands.h"

/* Each comment gives the type of the field in struct options. */
enum option_type {
	OPTION_FLAG,	 /* bool */
	OPTION_TEXT,	 /* const char * */
	OPTION_LIST,	 /* struct text_list */
	OPTION_PAIRS,	 /* struct text_list of KEY=VALUE */
	OPTION_NUMBER,	 /* int64_t */
	OPTION_SIZE,	 /* int64_t, in bytes */
	OPTION_TIME,	 /* int64_t, in nanoseconds */
	OPTION_PROFILE,	 /* struct profile_option; the time may be left out */
	OPTION_CHOICE,	 /* int */
	OPTION_SHORTCUT, /* int; takes no value, and stands for its only choice */
};

struct choice {
	const char *name; /* NULL ends a list */
	int value;
};

struct option_row {
	const char *name; /* without the dashes */
	char letter;
	const char *value_name;
	const char *help;
	const char *section; /* its heading in the help */
	unsigned commands;   /* a bit for each enum command_id */

	enum option_type type;
	size_t offset; /* of its field in struct options */
	int64_t min;
	int64_t max;
	const struct choice *choices;
	const char *initial; /* the default, as a user would type it */
};

/*
 * In the order of the help; NULL after the last. Different commands may have rows with the same
 * name.
 */
const struct option_row *option_at(size_t index);

/* Without a command, only the options that every command takes apply. */
bool option_applies(const struct option_row *row, const struct command *command);

/* Finds "--name" or "-x". Any other is ERROR_USAGE, with a suggestion. */
int option_find(const char *spelling, const struct command *command, const struct option_row **row,
		struct error *err);

#endif
