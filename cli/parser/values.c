#include "cli/parser/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/size.h"
#include "core/spelling.h"

/* A number too large for 63 bits becomes the largest, so that its error names the limit. */
static bool parse_number(const char *text, int64_t *number)
{
	char *end;
	*number = strtoll(text, &end, 10);
	return isdigit((unsigned char)*text) && !*end;
}

static char *format_number(int64_t number, char text[CLOCK_TEXT_BYTES])
{
	snprintf(text, CLOCK_TEXT_BYTES, "%" PRId64, number);
	return text;
}

struct quantity {
	bool (*parse)(const char *text, int64_t *amount);
	char *(*format)(int64_t amount, char text[CLOCK_TEXT_BYTES]);
	const char *noun;
	const char *next_step;
};

static const struct quantity numbers = {parse_number, format_number, "a whole number", NULL};
static const struct quantity sizes = {size_parse, size_format, "a size",
				      "write it like 4096, 512k or 2m"};
static const struct quantity times = {clock_parse_duration, clock_format_duration, "a time",
				      "write it like 500ms, 120s, 2m, 1h30m or 7d"};

static int store_quantity(int64_t *field, const struct option_row *row,
			  const struct quantity *quantity, const char *text, struct error *err)
{
	if (!quantity->parse(text, field))
		return error_set(err, ERROR_USAGE, quantity->next_step,
				 "--%s needs %s, not '%.60s'", row->name, quantity->noun, text);
	if (*field >= row->min && *field <= row->max)
		return 0;

	char min[CLOCK_TEXT_BYTES], max[CLOCK_TEXT_BYTES];
	error_set(err, ERROR_USAGE, NULL, "--%s %.60s is out of range", row->name, text);
	return error_set_next(err, "give %s from %s to %s", quantity->noun,
			      quantity->format(row->min, min), quantity->format(row->max, max));
}

/* Whether a value that an option such as --cpu refused would be valid for --cpu-interval. */
static bool is_interval(const struct option_row *profile, const struct command *command,
			const char *text)
{
	char spelling[32];
	snprintf(spelling, sizeof spelling, "--%s-interval", profile->name);
	const struct option_row *row;
	struct error ignored;
	if (option_find(spelling, command, &row, &ignored) < 0)
		return false;
	int64_t amount;
	if (row->type == OPTION_SIZE)
		return size_parse(text, &amount);
	return clock_parse_duration(text, &amount) && amount > 0 && amount < profile->min;
}

static int store_profile(struct profile_option *profile, const struct option_row *row,
			 const struct command *command, const char *text, struct error *err)
{
	profile->named = true;
	if (!text || store_quantity(&profile->duration_ns, row, &times, text, err) == 0)
		return 0;
	if (!is_interval(row, command, text))
		return -1;
	error_set(err, ERROR_USAGE, NULL,
		  "--%s takes how long to sample for, and %.60s looks like an interval", row->name,
		  text);
	return error_set_next(err, "to set the interval, use --%s --%s-interval %.60s", row->name,
			      row->name, text);
}

static void value_append_choices(struct buffer *out, const struct option_row *row)
{
	for (const struct choice *choice = row->choices; choice->name; choice++) {
		if (choice != row->choices)
			buffer_append_text(out, choice[1].name ? ", " : " or ");
		buffer_append_text(out, choice->name);
	}
}

void value_append_help(struct buffer *out, const struct option_row *row)
{
	buffer_append_text(out, row->help);
	if (row->type == OPTION_CHOICE) {
		buffer_append_text(out, ": ");
		value_append_choices(out, row);
	}
	if (row->initial)
		buffer_printf(out, " (default %s)", row->initial);
}

static int store_choice(int *field, const struct option_row *row, const char *text,
			struct error *err)
{
	struct suggestion suggestion = {.typed = text};
	for (const struct choice *choice = row->choices; choice->name; choice++) {
		if (strcmp(choice->name, text) == 0) {
			*field = choice->value;
			return 0;
		}
		spelling_consider(&suggestion, choice->name);
	}

	error_set(err, ERROR_USAGE, NULL, "there is no --%s %.60s", row->name, text);
	if (suggestion.best)
		return error_set_next(err, "did you mean %s?", suggestion.best);
	AUTO_BUFFER struct buffer choices = {0};
	value_append_choices(&choices, row);
	return error_set_next(err, "choose %s", buffer_text(&choices));
}

static int store_pair(struct text_list *list, const struct option_row *row, const char *text,
		      struct error *err)
{
	if (*text == '=' || !strchr(text, '='))
		return error_set(err, ERROR_USAGE, "write it like team=payments",
				 "--%s needs KEY=VALUE, not '%.60s'", row->name, text);
	return text_list_append(list, text, err);
}

static int store_switch(void *field, const struct option_row *row, const char *text,
			struct error *err)
{
	if (text)
		return error_set(err, ERROR_USAGE, NULL, "--%s takes no value", row->name);
	if (row->type == OPTION_FLAG)
		*(bool *)field = true;
	else
		*(int *)field = row->choices[0].value;
	return 0;
}

int value_store(struct options *options, const struct option_row *row, const char *text,
		struct error *err)
{
	void *field = (char *)options + row->offset;
	if (row->type == OPTION_FLAG || row->type == OPTION_SHORTCUT)
		return store_switch(field, row, text, err);
	if (row->type == OPTION_PROFILE)
		return store_profile(field, row, options->command, text, err);
	if (!text || !*text)
		return error_set(err, ERROR_USAGE, NULL, "--%s needs a value: %s", row->name,
				 row->value_name);

	switch (row->type) {
	case OPTION_LIST:
		return text_list_append(field, text, err);
	case OPTION_PAIRS:
		return store_pair(field, row, text, err);
	case OPTION_NUMBER:
		return store_quantity(field, row, &numbers, text, err);
	case OPTION_SIZE:
		return store_quantity(field, row, &sizes, text, err);
	case OPTION_TIME:
		return store_quantity(field, row, &times, text, err);
	case OPTION_CHOICE:
		return store_choice(field, row, text, err);
	default:
		*(const char **)field = text;
		return 0;
	}
}
