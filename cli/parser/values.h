/* The value of one option: reading it, checking it against its row, and storing it. */
#ifndef JDIAG_CLI_PARSER_VALUES_H
#define JDIAG_CLI_PARSER_VALUES_H

#include "cli/parser/option_table.h"

/* `text` is NULL for an option that was given no value. */
int value_store(struct options *options, const struct option_row *row, const char *text,
		struct error *err);

/* The row's line of help, with its choices and its default. */
void value_append_help(struct buffer *out, const struct option_row *row);

#endif
