#include "cli/confirm.h"

#include <stdio.h>
#include <strings.h>

#include "core/format.h"
#include "core/span.h"
#include "core/text.h"
#include "retention/keys.h"

#define ANSWER_MAX_BYTES 4096 /* the longest line of a terminal */
#define ANSWER_TRIES 3

static bool answers_yes(void)
{
	char line[64] = "";
	fputs("Continue? [y/N] ", stderr);
	struct span answer = span_of(fgets(line, sizeof line, stdin) ? line : "");
	answer = span_take_line(&answer);
	return !span_is_empty(answer) && span_length(answer) <= strlen("yes") &&
	       strncasecmp(answer.at, "yes", span_length(answer)) == 0;
}

int confirm_pause(const struct heap_request *request, const struct heap_estimate *estimate,
		  int64_t budget_ns, bool is_confirmed, struct console *console, struct error *err)
{
	AUTO_BUFFER struct buffer text = {0};
	buffer_printf(&text,
		      "a %s pauses JVM %d for about %s (%s of heap in use), and causes %s garbage "
		      "collection",
		      request->is_histogram ? "histogram" : "heap dump", request->pid,
		      format_time((double)estimate->pause_ns).text,
		      format_bytes((double)estimate->used_bytes).text,
		      estimate->collects ? "a full" : "no");
	if (estimate->collection_bug)
		buffer_printf(&text, "; the garbage collection is skipped, because %s",
			      estimate->collection_bug);
	if (estimate->max_pause_ns)
		buffer_printf(&text, "; it is aborted after %s",
			      format_time((double)estimate->max_pause_ns).text);
	if (request->scratch)
		buffer_printf(
			&text,
			"; it cannot be cancelled, and writes an unredacted temporary file to %s",
			request->scratch);

	if (is_confirmed || (request->is_histogram && estimate->pause_ns <= budget_ns)) {
		diagnostics_notice(&console->diag, "jdiag: %s", buffer_text(&text));
		return 0;
	}
	if (!isatty(STDIN_FILENO))
		return error_set(
			err, ERROR_USAGE,
			"jdiag cannot ask you without a terminal; to accept the pause, add --yes",
			"%s", buffer_text(&text));
	diagnostics_warn(&console->diag, "a liveness probe may fail during the pause", "%s",
			 buffer_text(&text));
	return answers_yes() ? 0
			     : error_set(err, ERROR_INTERRUPTED, NULL,
					 "cancelled; the JVM was not paused");
}

static int refuse_without_key(struct error *err)
{
	return error_set(err, ERROR_USAGE, KEYS_NEXT_RECIPIENT "; kubectl jdiag does that for you",
			 "there is no public key to encrypt to, and a key that is made in this "
			 "container would be lost with it");
}

int confirm_recipients(struct console *console, bool may_decline, struct age_keyring *recipients,
		       struct error *err)
{
	if (!isatty(STDIN_FILENO))
		return refuse_without_key(err);
	diagnostics_warn(&console->diag, "'jdiag keygen' on your own machine prints a public key",
			 "a key that is made in this container would be lost with it");
	for (int tries = 0; tries < ANSWER_TRIES; tries++) {
		fprintf(stderr, "Public key (age1... or ssh-ed25519)%s: ",
			may_decline ? ", or Enter for a verdict with no artifact" : "");
		char line[ANSWER_MAX_BYTES + 1];
		ssize_t length = read(STDIN_FILENO, line, ANSWER_MAX_BYTES);
		if (length <= 0)
			break;
		line[length] = 0;
		if (text_is_blank(line))
			return may_decline ? 0 : refuse_without_key(err);
		int result = age_keyring_parse_recipients(recipients, line, (size_t)length, err);
		explicit_bzero(line, sizeof line); /* it may have been a secret key */
		if (result == 0)
			return 0;
		recipients->recipient_count = 0;
		console_error(console, err);
	}
	return refuse_without_key(err);
}
