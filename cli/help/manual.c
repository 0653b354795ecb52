#include "cli/help/manual.h"

#include <ctype.h>

#include "cli/parser/values.h"

static const char *const variables[][2] = {
	{"JDIAG_POLICY", "The policy, as for --policy."},
	{"JDIAG_RECIPIENT", "Public keys to encrypt to, separated by commas."},
	{"JDIAG_IDENTITY", "The file of a private key, or the key itself."},
	{"JDIAG_PSEUDONYM_KEY", "The file of a persistent key for pseudonyms, or the key itself."},
	{"JDIAG_AUDIT", "Where the audit log goes, as for --audit."},
	{"JDIAG_OPERATOR", "The person who is using the account, for the audit log."},
	{"NO_COLOR", "No colour in messages."},
	{0},
};

static const char *const files[][2] = {
	{POLICY_SITE_FILE, "The site policy, which always applies."},
	{"$XDG_CONFIG_HOME/jdiag/identity.txt", "The user's private key."},
	{"$XDG_STATE_HOME/jdiag/audit.jsonl", "The user's audit log."},
	{0},
};

static const char *const statuses[][2] = {
	{"0", "Done, whatever was found."},
	{"1", "Failed."},
	{"2", "Wrong usage."},
	{"3", "There is evidence, but something that was asked for is missing."},
	{"4", "Refused by policy or retention."},
	{"5", "--fail-on was met."},
	{0},
};

static void append_escaped(struct buffer *out, const char *text)
{
	for (const char *at = text; *at; at++) {
		if (*at == '.' && (at == text || at[-1] == '\n'))
			buffer_append_text(out, "\\&");
		if (*at == '-')
			buffer_append_text(out, "\\-");
		else if (*at == '\'')
			buffer_append_text(out, "\\(aq");
		else if (*at == '~')
			buffer_append_text(out, "\\(ti");
		else
			buffer_append_byte(out, (uint8_t)*at);
	}
}

/* A term in bold, and its meaning. */
static void append_entry(struct buffer *out, const char *prefix, const char *term,
			 const char *meaning)
{
	buffer_printf(out, ".TP\n\\fB%s", prefix);
	append_escaped(out, term);
	buffer_append_text(out, "\\fR\n");
	append_escaped(out, meaning);
	buffer_append_byte(out, '\n');
}

static void append_section(struct buffer *out, const char *title, const char *const entries[][2])
{
	buffer_printf(out, ".SH %s\n", title);
	for (; (*entries)[0]; entries++)
		append_entry(out, "", (*entries)[0], (*entries)[1]);
}

static void append_options(struct buffer *out, const struct command *command)
{
	buffer_append_text(out, ".SH OPTIONS\n");
	const char *section = "";
	const struct option_row *row;
	for (size_t i = 0; (row = option_at(i)); i++) {
		if (!option_applies(row, command))
			continue;
		if (strcmp(section, row->section) != 0) {
			buffer_append_text(out, ".SS ");
			append_escaped(out, section = row->section);
			buffer_append_byte(out, '\n');
		}
		AUTO_BUFFER struct buffer term = {0}, meaning = {0};
		if (row->letter)
			buffer_printf(&term, "-%c, ", row->letter);
		buffer_printf(&term, "--%s%s%s", row->name, row->value_name ? " " : "",
			      row->value_name ? row->value_name : "");
		value_append_help(&meaning, row);
		append_entry(out, "", buffer_text(&term), buffer_text(&meaning));
		buffer_propagate_failure(out, &term);
		buffer_propagate_failure(out, &meaning);
	}
}

static void append_command(const struct command *command, struct buffer *out)
{
	buffer_append_text(out, ".TH JDIAG-");
	for (const char *at = command->name; *at; at++)
		buffer_append_byte(out, (uint8_t)toupper((unsigned char)*at));
	buffer_printf(out, " 1 \"\" \"jdiag " JDIAG_VERSION "\"\n.SH NAME\njdiag\\-%s \\- ",
		      command->name);
	append_escaped(out, command->summary);
	buffer_printf(out, "\n.SH SYNOPSIS\n.B jdiag %s\n", command->name);
	append_escaped(out, command->usage);
	buffer_append_text(out, "\n.SH DESCRIPTION\n");
	append_escaped(out, command->description);
	append_options(out, command);
	buffer_append_text(out, ".SH EXAMPLES\n");
	for (const struct example *example = command->examples; example->line; example++)
		append_entry(out, "jdiag ", example->line, example->purpose);
	buffer_append_text(out, ".SH SEE ALSO\n.BR jdiag (1)\n");
}

static void append_overview(struct buffer *out)
{
	buffer_append_text(out,
			   ".TH JDIAG 1 \"\" \"jdiag " JDIAG_VERSION "\"\n.SH NAME\n"
			   "jdiag \\- " HELP_TAGLINE "\n.SH SYNOPSIS\n.B jdiag\nCOMMAND [OPTIONS]\n"
			   ".SH COMMANDS\n");
	for (enum command_id id = 0; id < COMMAND_COUNT; id++)
		append_entry(out, "", command_at(id)->name, command_at(id)->summary);
	append_options(out, NULL);
	append_section(out, "ENVIRONMENT", variables);
	append_section(out, "FILES", files);
	append_section(out, "EXIT STATUS", statuses);
	buffer_append_text(out, ".SH SEE ALSO\n");
	for (enum command_id id = 0; id < COMMAND_COUNT; id++)
		buffer_printf(out, ".BR jdiag\\-%s (1)%s\n", command_at(id)->name,
			      id + 1 < COMMAND_COUNT ? "," : "");
}

void manual_append(const struct command *command, struct buffer *out)
{
	if (command)
		append_command(command, out);
	else
		append_overview(out);
}
