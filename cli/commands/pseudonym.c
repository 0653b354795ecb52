/* jdiag pseudonym: prints the pseudonyms of known values, with the persistent key. */
#include "cli/commands.h"
#include "core/encoding.h"
#include "core/format.h"
#include "core/secret.h"

#define INPUT_MAX_BYTES ((size_t)64 << 20)

static void append_line(const struct policy *policy, struct span value, struct buffer *out)
{
	pseudonym_append(policy->key, value, out);
	buffer_append_byte(out, '\n');
}

/* Reads one value from each line of standard input. Returns their number, or -1. */
static ssize_t append_of_input(const struct policy *policy, struct buffer *out, struct error *err)
{
	AUTO_BUFFER struct buffer bytes = secret_buffer(), text = secret_buffer();
	if (buffer_read_all(&bytes, STDIN_FILENO, INPUT_MAX_BYTES, err) < 0)
		return error_prefix(err, "standard input");
	encoding_append_utf8(&text, bytes.data, bytes.length);
	ssize_t count = 0;
	for (struct span rest = span_over(buffer_text(&text), text.length); !span_is_empty(rest);
	     count++)
		append_line(policy, span_take_line(&rest), out);
	return buffer_check(&text, err) < 0 ? -1 : count;
}

int pseudonym_run(struct invocation *invocation, struct error *err)
{
	if (!invocation->has_persistent_key)
		return error_set(
			err, ERROR_KEY,
			"name the site's key in the policy's redaction.pseudonym_key, or in "
			"JDIAG_PSEUDONYM_KEY",
			"there is no pseudonym key; without one, each capture has a random "
			"key that is thrown away");
	const struct text_list *values = &invocation->options->operands;
	AUTO_BUFFER struct buffer out = {0};
	for (size_t i = 0; i < values->count; i++)
		append_line(&invocation->policy, span_of(values->words[i]), &out);
	ssize_t count = values->count ? (ssize_t)values->count
				      : append_of_input(&invocation->policy, &out, err);
	if (count < 0)
		return -1;
	const struct formatted what = format_plural((uint64_t)count, "value");
	if (audit_log_add(&invocation->audit, &(struct audit_event){"lookup", .what = what.text},
			  err) < 0)
		return -1;
	return console_print(invocation->console, &out, err);
}
