/* Parses the command line into struct options. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "cli/parser/hints.h"
#include "cli/parser/values.h"
#include "core/text.h"
#include "policy/pseudonym.h"

#define SECRET_MIN_CHARACTERS 24

/* A number without a unit after a profile option such as --cpu: either seconds or the PID. */
struct bare_number {
	const struct option_row *row;
	const char *text;
};

struct parser {
	struct options *options;
	char **next;
	char **end;
	struct bare_number bare[PROFILE_COUNT];
	size_t bare_count;
};

static bool is_digits(const char *word)
{
	return *word && !word[strspn(word, "0123456789")];
}

static int take_profile_time(struct parser *parser, const struct option_row *row, struct error *err)
{
	const char *word = parser->next < parser->end ? *parser->next : "";
	if (!isdigit((unsigned char)*word))
		return value_store(parser->options, row, NULL, err);
	parser->next++;
	if (!is_digits(word) || parser->bare_count == COUNT_OF(parser->bare))
		return value_store(parser->options, row, word, err);
	parser->bare[parser->bare_count++] = (struct bare_number){row, word};
	return value_store(parser->options, row, NULL, err);
}

/* Bare numbers are seconds if the PID was given elsewhere. If not, a single one is the PID. */
static int resolve_bare_numbers(struct parser *parser, struct error *err)
{
	struct options *options = parser->options;
	const struct bare_number *bare = parser->bare;
	if (!options->operands.count && parser->bare_count == 1)
		return text_list_append(&options->operands, bare[0].text, err);
	if (!options->operands.count && parser->bare_count > 1)
		return error_set(err, ERROR_USAGE, "give each time a unit, like 30s",
				 "either of %.20s and %.20s could be the PID", bare[0].text,
				 bare[1].text);
	for (size_t i = 0; i < parser->bare_count; i++)
		if (value_store(options, bare[i].row, bare[i].text, err) < 0)
			return -1;
	return 0;
}

/* "-output" is a long option with a missing dash, and not "-o utput". */
static bool lacks_a_dash(const char *word)
{
	const struct option_row *row;
	for (size_t i = 0; (row = option_at(i)); i++)
		if (strcspn(word + 1, "=") == strlen(row->name) &&
		    text_starts_with(word + 1, row->name))
			return true;
	return false;
}

static int add_hint(const struct parser *parser, const char *typed, struct error *err)
{
	const char *hint = typed ? hint_for(parser->options->command, typed) : NULL;
	return hint ? error_set_next(err, "%s", hint) : -1;
}

/* Takes "--name", "--name=value", "--name value", "-x", "-xvalue" or "-x value". */
static int take_option(struct parser *parser, const char *word, struct error *err)
{
	size_t length = word[1] == '-' || lacks_a_dash(word) ? strcspn(word, "=") : 2;
	const char *value = word[length] ? word + length + (word[length] == '=') : NULL;
	AUTO_FREE char *spelling = strndup(word, length);
	if (!spelling)
		return error_no_memory(err);
	const struct option_row *row;
	if (option_find(spelling, parser->options->command, &row, err) < 0)
		return add_hint(parser, spelling, err);
	if (text_list_append(&parser->options->given, row->name, err) < 0)
		return -1;

	if (!value && row->type == OPTION_PROFILE)
		return take_profile_time(parser, row, err);
	if (!value && row->value_name && parser->next < parser->end &&
	    !text_starts_with(*parser->next, "--"))
		value = *parser->next++;
	if (value_store(parser->options, row, value, err) == 0)
		return 0;
	return strcmp(row->name, "format") == 0 ? add_hint(parser, value, err) : -1;
}

/* All defaults, until the command is known. Then its own, which may differ from another's. */
static int store_defaults(struct options *options, struct error *err)
{
	const struct option_row *row;
	for (size_t i = 0; (row = option_at(i)); i++)
		if (row->initial && (!options->command || option_applies(row, options->command)) &&
		    value_store(options, row, row->initial, err) < 0)
			return -1;
	return 0;
}

static int take_operand(struct options *options, const char *word, struct error *err)
{
	if (!options->command)
		return command_find(word, &options->command, err) < 0
			       ? -1
			       : store_defaults(options, err);
	return text_list_append(&options->operands, word, err);
}

static int take_arguments(struct parser *parser, struct error *err)
{
	bool options_ended = false;
	while (parser->next < parser->end) {
		const char *word = *parser->next++;
		int result = 0;
		if (options_ended || word[0] != '-' || !word[1])
			result = take_operand(parser->options, word, err);
		else if (strcmp(word, "--") == 0)
			options_ended = true;
		else
			result = take_option(parser, word, err);
		if (result < 0)
			return -1;
	}
	return resolve_bare_numbers(parser, err);
}

static int check_operands(const struct options *options, struct error *err)
{
	const struct command *command = options->command;
	const struct text_list *operands = &options->operands;
	if (command->min_operands > 1 && operands->count != command->min_operands)
		return error_set(err, ERROR_USAGE, NULL, "%s takes %s, but got %zu", command->name,
				 command->operand, operands->count);
	if (operands->count < command->min_operands)
		return error_set(err, ERROR_USAGE, NULL, "%s needs a %s", command->name,
				 command->operand);
	if (operands->count <= command->max_operands)
		return 0;
	const char *extra = operands->words[command->max_operands];
	if (!command->max_operands)
		return error_set(err, ERROR_USAGE, NULL, "%s takes only options, not '%.100s'",
				 command->name, extra);
	return error_set(err, ERROR_USAGE,
			 options->reason ? "put a reason of several words in quotes" : NULL,
			 "%s takes one %s, but got '%.100s' and '%.100s'", command->name,
			 command->operand, operands->words[0], extra);
}

static int check_combination(const struct options *options, struct error *err)
{
	if (options->help || options->version)
		return 0;
	if (!options->command)
		return error_set(err, ERROR_USAGE, NULL, "no command was given");
	if (options->redact && options->no_redact)
		return error_set(err, ERROR_USAGE, "give one of them",
				 "--redact and --no-redact contradict each other");
	if (options->attach && options->outside)
		return error_set(err, ERROR_USAGE, "give one of them",
				 "--attach and --outside contradict each other");
	if (options->plaintext && options->armor)
		return error_set(err, ERROR_USAGE, "give one of them",
				 "--armor is for an encrypted artifact, so it cannot be used with "
				 "--plaintext");
	if (options->from_ns >= options->to_ns)
		return error_set(err, ERROR_USAGE, "both count from the start of the capture",
				 "--to must be later than --from");
	return check_operands(options, err);
}

/* The prefix of a key, without the key, may be part of a file's name. */
static bool contains_secret(const char *word)
{
	static const char *const prefixes[] = {"AGE-SECRET-KEY-1", "AGE-SECRET-KEY-PQ-1",
					       PSEUDONYM_KEY_MARK};
	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		const char *at = strcasestr(word, prefixes[i]);
		size_t length = 0;
		for (at = at ? at + strlen(prefixes[i]) : ""; isalnum((unsigned char)*at); at++)
			length++;
		if (length >= SECRET_MIN_CHARACTERS)
			return true;
	}
	return strstr(word, "PRIVATE KEY-----");
}

/* Runs first, before a message can quote the key or the audit log can record it. */
static int refuse_secrets(char **words, char **end, struct error *err)
{
	for (; words < end; words++)
		if (contains_secret(*words))
			return error_set(err, ERROR_USAGE,
					 "keep it in a file, and give that file's name; others can "
					 "see a command line, so consider replacing the key",
					 "a secret key was given as an argument");
	return 0;
}

int options_parse(struct options *options, int argc, char **argv, struct error *err)
{
	struct parser parser = {.options = options, .next = argv + 1, .end = argv + argc};
	*options = (struct options){
		.policy = getenv("JDIAG_POLICY"), .profile = PROFILE_COUNT, .to_ns = INT64_MAX};
	if (store_defaults(options, err) == 0 &&
	    refuse_secrets(parser.next, parser.end, err) == 0 &&
	    take_arguments(&parser, err) == 0 && check_combination(options, err) == 0)
		return 0;
	if (*err->next)
		return -1;
	if (!options->command)
		return error_set_next(err, "see jdiag --help");
	return error_set_next(err, "see jdiag %s --help", options->command->name);
}

void options_deinit(struct options *options)
{
	text_list_deinit(&options->operands);
	text_list_deinit(&options->identities);
	text_list_deinit(&options->recipients);
	text_list_deinit(&options->recipient_files);
	text_list_deinit(&options->labels);
	text_list_deinit(&options->knowledge);
	text_list_deinit(&options->audit);
	text_list_deinit(&options->triggers);
	text_list_deinit(&options->selectors);
	for (size_t i = 0; i < COUNT_OF(options->side_selectors); i++)
		text_list_deinit(&options->side_selectors[i]);
	text_list_deinit(&options->given);
}

bool options_have(const struct options *options, const char *name)
{
	for (size_t i = 0; i < options->given.count; i++)
		if (strcmp(options->given.words[i], name) == 0)
			return true;
	return false;
}
