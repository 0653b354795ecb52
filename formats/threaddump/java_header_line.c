/*
 * Finds thread headers in logs, and parses the forms that Java code writes:
 *   "main" - Thread t@1
 *   "main" prio=5 Id=1 BLOCKED on java.lang.Object@4755e56e owned by "other" Id=9
 *   #3 "main" virtual WAITING 2027-01-14T09:30:00.439828Z
 */
#include <ctype.h>

#include "formats/threaddump/banner.h"
#include "formats/threaddump/lines.h"

#define TEXT_OWNED_BY "owned by"

static enum thread_state state_named(struct span word)
{
	for (enum thread_state state = STATE_NEW; state <= STATE_TERMINATED; state++)
		if (span_equals(word, thread_state_name(state)))
			return state;
	return STATE_UNKNOWN;
}

/* Each tool adds words of its own, which are stepped over. */
static void read_jmx_words(struct span words, struct header *header)
{
	struct dump_thread *thread = &header->thread;
	while (!span_is_empty(words)) {
		struct span word = span_take_until(&words, ' ');
		uint64_t number;
		if (span_take(&word, "Id=") || span_take(&word, "id=") || span_take(&word, "t@")) {
			span_take_number(&word, 10, &thread->java_id);
		} else if (span_take(&word, "prio=")) {
			if (span_take_number(&word, 10, &number) && number <= UINT8_MAX)
				thread->priority = (uint8_t)number;
		} else if (span_equals(word, "daemon")) {
			thread->flags |= DUMP_THREAD_DAEMON;
		} else if (thread->state && span_equals(word, "on")) {
			header->awaited = span_take_until(&words, ' ');
			span_take(&header->awaited, "lock=");
		} else if (!thread->state) {
			span_take(&word, "state=");
			thread->state = (uint8_t)state_named(word);
		}
	}
	thread->address = thread->java_id;
}

/* The last quote may be that of an owner's name, so the quotes are tried from the first. */
static bool parse_jmx(struct span line, struct header *header)
{
	for (const char *quote = span_find(line, '"'), *next; quote; quote = next) {
		next = span_find((struct span){quote + 1, line.end}, '"');
		struct span words = span_trimmed((struct span){quote + 1, next ? next : line.end});
		if (next && !span_take_last(&words, TEXT_OWNED_BY))
			continue;
		*header = (struct header){.dialect = DIALECT_JMX, .quote = quote};
		if (next)
			header->owner = (struct span){words.end, line.end};
		read_jmx_words(words, header);
		if (header->thread.java_id &&
		    (header->thread.state || span_starts_with(words, "- Thread t@")))
			return true;
	}
	return false;
}

bool header_parse_imported(struct span line, struct header *header)
{
	/* Ordinary log lines can contain "tid=" too. */
	if (header_parse(line, header) &&
	    (header->has_nid || header->thread.java_id || header->thread.priority))
		return true;
	return parse_jmx(line, header);
}

bool header_parse_plain(struct span line, struct header *header)
{
	const char *quote = span_find_last(line, '"');
	if (!quote)
		return false;
	*header = (struct header){.dialect = DIALECT_PLAIN, .quote = quote};
	struct span words = span_trimmed((struct span){quote + 1, line.end});
	if (span_take(&words, "virtual"))
		header->thread.flags = DUMP_THREAD_VIRTUAL | DUMP_THREAD_DAEMON;
	words = span_trimmed(words);
	if (span_is_empty(words)) /* before JDK 25 */
		return true;
	header->thread.state = (uint8_t)state_named(span_take_until(&words, ' '));
	int64_t seconds;
	return header->thread.state && banner_parse_instant(span_trimmed(words), &seconds);
}

const char *header_find_plain_id(struct span line, const char *quote, uint64_t *java_id)
{
	struct span before = span_trimmed((struct span){line.at, quote});
	const char *mark = span_find_last(before, '#');
	if (!mark || before.end == quote)
		return NULL;
	struct span digits = {mark + 1, before.end};
	return span_take_number(&digits, 10, java_id) && span_is_empty(digits) ? mark : NULL;
}

bool header_parse_bare(struct span line, struct span following, struct header *header)
{
	const char *quote = span_find_last(line, '"');
	if (!span_starts_with(line, "\"") || quote == line.at)
		return false;
	struct span next = span_take_line(&following);
	if (!span_starts_with(span_is_empty(next) ? peek_line(following) : next, TEXT_STATE))
		return false;
	*header = (struct header){.dialect = DIALECT_JMX, .quote = quote, .is_bare = true};
	read_jmx_words((struct span){quote + 1, line.end}, header);
	return true;
}

static bool find_plain(struct span line, struct header *header)
{
	if (!header_parse_plain(line, header))
		return false;
	struct dump_thread *thread = &header->thread;
	const char *quote = span_find(line, '"');
	for (int i = 0; i <= HEADER_MAX_QUOTES_BEFORE && quote < header->quote; i++) {
		if (header_find_plain_id(line, quote, &thread->java_id)) {
			thread->address = thread->java_id;
			return true;
		}
		quote = span_find((struct span){quote + 1, line.end}, '"');
	}
	return false;
}

bool header_find(struct span line, struct span following, struct header *header)
{
	const char *quote = span_find(line, '"');
	return quote && (find_plain(line, header) ||
			 header_parse_imported((struct span){quote + 1, line.end}, header) ||
			 header_parse_bare(line, following, header));
}

bool line_is_of_an_entry(struct span line)
{
	if (span_starts_with(line, "at ") || span_starts_with(line, "- ") ||
	    span_starts_with(line, TEXT_STATE) || span_equals(line, TEXT_SYNCHRONIZERS))
		return true;
	/* The plain dialect of JDK 21 has frames with no "at". */
	struct span name = span_take_until(&line, '(');
	return span_take_last(&line, ")") && span_find(name, '.') && !span_find(name, ' ') &&
	       !span_find(name, ':') && !isdigit((unsigned char)*name.at);
}
