/*
 * The two basic rules: keep text, or replace it with a pseudonym. Both also replace any bytes that
 * the policy's patterns remove.
 */
#include "redact/rules/rules.h"

static bool is_removed(const struct redactor *redactor, const char *at)
{
	return redactor->removed && at >= redactor->text.at && at < redactor->text.end &&
	       redactor->removed[at - redactor->text.at];
}

/* The whole run of removed bytes around `at` becomes one pseudonym, even if a rule splits it. */
static void replace_removed_run(struct redactor *redactor, const char *at)
{
	if (at < redactor->replaced_until)
		return;
	struct span run = {at, at};
	while (run.at > redactor->text.at && is_removed(redactor, run.at - 1))
		run.at--;
	while (is_removed(redactor, run.end))
		run.end++;
	pseudonym_append(redactor->key, run, &redactor->out);
	redactor->replaced_until = run.end;
}

void rule_keep(struct redactor *redactor, struct span text)
{
	if (!redactor->removed) {
		buffer_append(&redactor->out, text.at, span_length(text));
		return;
	}
	for (const char *at = text.at; at < text.end; at++) {
		if (is_removed(redactor, at))
			replace_removed_run(redactor, at);
		else
			buffer_append_byte(&redactor->out, (uint8_t)*at);
	}
}

void rule_pseudonym(struct redactor *redactor, struct span text)
{
	if (!redactor->removed || span_is_empty(text)) {
		pseudonym_append(redactor->key, text, &redactor->out);
		return;
	}
	const char *at = text.at;
	while (at < text.end && is_removed(redactor, at))
		at++;
	if (at == text.end || text.at < redactor->replaced_until)
		replace_removed_run(redactor, text.at);
	else
		pseudonym_append(redactor->key, text, &redactor->out);
	if (is_removed(redactor, text.end - 1))
		for (redactor->replaced_until = text.end;
		     is_removed(redactor, redactor->replaced_until);)
			redactor->replaced_until++;
}

bool keep_prefix(struct redactor *redactor, struct span *text, const char *prefix)
{
	const char *start = text->at;
	bool found = span_take(text, prefix);
	rule_keep(redactor, (struct span){start, text->at});
	return found;
}
