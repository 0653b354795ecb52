/* jdiag completion: scripts for shells, written from the tables of commands and options. */
#include "cli/parser/option_table.h"
#include "core/text.h"

/* The completions for an operand or for an option's value. */
struct candidates {
	struct buffer words; /* each is followed by a space */
	bool files;
	bool directories;
	bool pids;
};

#define AUTO_CANDIDATES __attribute__((cleanup(candidates_deinit)))

static void candidates_deinit(struct candidates *candidates)
{
	buffer_deinit(&candidates->words);
}

static struct candidates candidates_by_name(const char *name)
{
	struct candidates candidates = {.files = strstr(name, "FILE") || strstr(name, "files"),
					.directories = strcmp(name, "DIR") == 0,
					.pids = strcmp(name, "PID") == 0};
	if (text_starts_with(name, "NAME") && candidates.files)
		for (size_t i = 0; policy_builtin_name(i); i++)
			buffer_printf(&candidates.words, "%s ", policy_builtin_name(i));
	if (strcmp(name, "WHERE") == 0)
		buffer_append_text(&candidates.words, "file stderr syslog ");
	if (strcmp(name, "SHELL") == 0)
		buffer_append_text(&candidates.words, "bash zsh fish ");
	for (enum command_id id = 0; strcmp(name, "COMMAND") == 0 && id < COMMAND_COUNT; id++)
		buffer_printf(&candidates.words, "%s ", command_at(id)->name);
	return candidates;
}

static struct candidates candidates_for_operand(const struct command *command)
{
	return candidates_by_name(command->operand ? command->operand : "");
}

static bool needs_value(const struct option_row *row)
{
	return row->value_name && row->type != OPTION_PROFILE;
}

static struct candidates candidates_for_value(const struct option_row *row)
{
	struct candidates candidates = candidates_by_name(row->value_name);
	for (const struct choice *choice = row->choices; choice && choice->name; choice++)
		buffer_printf(&candidates.words, "%s ", choice->name);
	return candidates;
}

/* Returns the command's next option, or NULL. */
static const struct option_row *next_option(const struct command *command, size_t *index)
{
	const struct option_row *row;
	while ((row = option_at((*index)++)) && !option_applies(row, command))
		;
	return row;
}

/* Within single quotes. A backslash goes before each of `special`. */
static void append_quoted(struct buffer *out, const char *text, const char *special)
{
	for (; *text; text++) {
		if (*text == '\'')
			buffer_append_text(out, "'\\'");
		else if (strchr(special, *text))
			buffer_append_byte(out, '\\');
		buffer_append_byte(out, (uint8_t)*text);
	}
}

#define LIST_PIDS "jdiag ps -q 2>/dev/null | awk 'NR > 1 { print $1 }'"

static void append_bash_candidates(struct buffer *out, const struct candidates *candidates)
{
	buffer_printf(out, "words='%s'%s%s ;;\n", buffer_text(&candidates->words),
		      candidates->pids ? "$(" LIST_PIDS ")" : "",
		      candidates->files		? " also=default"
		      : candidates->directories ? " also=dirnames"
						: "");
}

static void append_bash(struct buffer *out)
{
	AUTO_CANDIDATES struct candidates commands = candidates_by_name("COMMAND");
	buffer_printf(
		out,
		"_jdiag() {\n"
		"    local word=${COMP_WORDS[COMP_CWORD]} last=${COMP_WORDS[COMP_CWORD - 1]}\n"
		"    local words also\n"
		"    [[ $last != = ]] || last=${COMP_WORDS[COMP_CWORD - 2]}\n"
		"    [[ $word != = ]] || word=\n"
		"    case $COMP_CWORD,${COMP_WORDS[1]},$last,$word in\n"
		"    1,*) words='%s--help --version' ;;\n",
		buffer_text(&commands.words));
	for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
		const struct command *command = command_at(id);
		const struct option_row *row;
		for (size_t i = 0; (row = next_option(command, &i));) {
			if (!needs_value(row))
				continue;
			AUTO_CANDIDATES struct candidates candidates = candidates_for_value(row);
			buffer_printf(out, "    *,%s,--%s,*", command->name, row->name);
			if (row->letter)
				buffer_printf(out, " | *,%s,-%c,*", command->name, row->letter);
			buffer_append_text(out, ") ");
			append_bash_candidates(out, &candidates);
		}
		buffer_printf(out, "    *,%s,*,-*) words='", command->name);
		for (size_t i = 0; (row = next_option(command, &i));)
			buffer_printf(out, "--%s ", row->name);
		buffer_printf(out, "' ;;\n    *,%s,*) ", command->name);
		AUTO_CANDIDATES struct candidates candidates = candidates_for_operand(command);
		append_bash_candidates(out, &candidates);
	}
	buffer_append_text(out, "    esac\n"
				"    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
				"    [[ -z $also ]] || compopt -o \"$also\" 2>/dev/null\n"
				"}\n"
				"complete -F _jdiag jdiag\n");
}

static void append_zsh_candidates(struct buffer *out, const struct candidates *candidates)
{
	const char *words = buffer_text(&candidates->words);
	if (candidates->files && *words)
		buffer_printf(out, "{compadd %s; _files}", words);
	else if (candidates->files || candidates->directories)
		buffer_append_text(out, candidates->files ? "_files" : "_files -/");
	else if (candidates->pids)
		buffer_append_text(out, "_jdiag_pids");
	else
		buffer_printf(out, *words ? "(%s)" : " %s", words);
}

static void append_zsh_option(struct buffer *out, const struct option_row *row)
{
	const char *repeats = row->type == OPTION_LIST || row->type == OPTION_PAIRS ? "\\*" : "";
	const char *equals = needs_value(row) ? "=" : "";
	if (row->letter)
		buffer_printf(out, " \\\n        %s{-%c,--%s%s}'[", repeats, row->letter, row->name,
			      equals);
	else
		buffer_printf(out, " \\\n        %s'--%s%s[", repeats, row->name, equals);
	append_quoted(out, row->help, "[]");
	buffer_append_byte(out, ']');
	if (needs_value(row)) {
		AUTO_CANDIDATES struct candidates candidates = candidates_for_value(row);
		buffer_printf(out, ":%s:", row->value_name);
		append_zsh_candidates(out, &candidates);
	}
	buffer_append_byte(out, '\'');
}

static void append_zsh(struct buffer *out)
{
	buffer_append_text(out,
			   "#compdef jdiag\n\n_jdiag_pids() {\n    compadd $(" LIST_PIDS ")\n}\n\n"
			   "local -a subcommands=(\n");
	for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
		buffer_printf(out, "    '%s:", command_at(id)->name);
		append_quoted(out, command_at(id)->summary, "");
		buffer_append_text(out, "'\n");
	}
	buffer_append_text(out,
			   ")\nif (( CURRENT == 2 )); then\n    _describe command subcommands\n"
			   "    return\nfi\nshift words\n(( CURRENT-- ))\ncase $words[1] in\n");
	for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
		const struct command *command = command_at(id);
		buffer_printf(out, "%s)\n    _arguments -S", command->name);
		const struct option_row *row;
		for (size_t i = 0; (row = next_option(command, &i));)
			append_zsh_option(out, row);
		if (command->operand) {
			AUTO_CANDIDATES struct candidates candidates =
				candidates_for_operand(command);
			buffer_printf(out, " \\\n        '*:%s:", command->operand);
			append_zsh_candidates(out, &candidates);
			buffer_append_byte(out, '\'');
		}
		buffer_append_text(out, " ;;\n");
	}
	buffer_append_text(out, "esac\n");
}

static void append_fish_candidates(struct buffer *out, const struct candidates *candidates)
{
	if (candidates->files)
		buffer_append_text(out, " -F");
	if (candidates->directories)
		buffer_append_text(out, " -a '(__fish_complete_directories)'");
	else if (candidates->pids)
		buffer_append_text(out, " -a '(__jdiag_pids)'");
	else if (candidates->words.length)
		buffer_printf(out, " -a '%s'", buffer_text(&candidates->words));
}

static void append_fish(struct buffer *out)
{
	buffer_append_text(out, "function __jdiag_pids\n    " LIST_PIDS "\nend\n"
				"function __jdiag_is\n    set -l words (commandline -opc)\n"
				"    test \"$words[2]\" = \"$argv\"\nend\ncomplete -c jdiag -f\n");
	for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
		const struct command *command = command_at(id);
		buffer_printf(out, "complete -c jdiag -n __jdiag_is -a %s -d '", command->name);
		append_quoted(out, command->summary, "");
		buffer_printf(out, "'\ncomplete -c jdiag -n '__jdiag_is %s'", command->name);
		AUTO_CANDIDATES struct candidates operand = candidates_for_operand(command);
		append_fish_candidates(out, &operand);
		const struct option_row *row;
		for (size_t i = 0; (row = next_option(command, &i));) {
			buffer_printf(out, "\ncomplete -c jdiag -n '__jdiag_is %s' -l %s",
				      command->name, row->name);
			if (row->letter)
				buffer_printf(out, " -s %c", row->letter);
			if (needs_value(row)) {
				AUTO_CANDIDATES struct candidates candidates =
					candidates_for_value(row);
				buffer_append_text(out, candidates.files ? " -r" : " -x");
				append_fish_candidates(out, &candidates);
			}
			buffer_append_text(out, " -d '");
			append_quoted(out, row->help, "");
			buffer_append_byte(out, '\'');
		}
		buffer_append_byte(out, '\n');
	}
}

int completion_run(struct invocation *invocation, struct error *err)
{
	static const struct {
		const char *name;
		void (*append)(struct buffer *out);
	} shells[] = {{"bash", append_bash}, {"zsh", append_zsh}, {"fish", append_fish}};
	const char *name = invocation->options->operands.words[0];
	for (size_t i = 0; i < COUNT_OF(shells); i++) {
		if (strcmp(shells[i].name, name) != 0)
			continue;
		AUTO_BUFFER struct buffer out = {0};
		shells[i].append(&out);
		return console_print(invocation->console, &out, err);
	}
	return error_set(err, ERROR_USAGE, "choose bash, zsh or fish",
			 "there is no completion for '%.60s'", name);
}
