#include "formats/threaddump/banner.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "core/clock.h"
#include "formats/threaddump/lines.h"

#define DATE_BYTES (sizeof "YYYY-MM-DD" - 1)
#define STAMP_BYTES (sizeof "YYYY-MM-DD hh:mm:ss" - 1)
#define TIME_BYTES (sizeof "hh:mm:ss" - 1)
#define CTIME_MAX_WORDS 6
#define DESCRIPTION_MAX_BYTES 512

static bool parse_utc(const char *text, int64_t *seconds)
{
	int64_t unix_ns;
	if (!clock_parse_utc(text, &unix_ns))
		return false;
	*seconds = unix_ns / NS_PER_SECOND;
	return true;
}

static bool parse_start(struct span text, char separator, int64_t *seconds)
{
	char utc[] = "YYYY-MM-DDThh:mm:ssZ";
	if (span_length(text) < STAMP_BYTES || text.at[DATE_BYTES] != separator ||
	    !isdigit((unsigned char)*text.at))
		return false;
	memcpy(utc, text.at, STAMP_BYTES);
	utc[DATE_BYTES] = 'T';
	return parse_utc(utc, seconds);
}

bool banner_parse_stamp(struct span line, int64_t *seconds)
{
	return span_length(line) == STAMP_BYTES && parse_start(line, ' ', seconds);
}

bool banner_parse_instant(struct span text, int64_t *seconds)
{
	if (!span_take_last(&text, "Z") || span_length(text) < STAMP_BYTES)
		return false;
	struct span fraction = {text.at + STAMP_BYTES, text.end};
	uint64_t digits;
	if (span_take(&fraction, "."))
		span_take_number(&fraction, 10, &digits);
	return span_is_empty(fraction) && parse_start(text, 'T', seconds);
}

/* In English, or as a number with the word for "month" after it, as East Asian locales have it. */
static uint64_t month_of(struct span word)
{
	static const char *const names[] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
					    "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
	uint64_t month = 0;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (span_equals(word, names[i]))
			return i + 1;
	span_take_number(&word, 10, &month);
	return month;
}

/* "Thu Jan 14 09:30:00 2027", with or without a zone before the year. */
static bool parse_ctime(struct span text, int64_t *seconds)
{
	struct span words[CTIME_MAX_WORDS];
	size_t count = 0;
	for (; count < CTIME_MAX_WORDS && !span_is_empty(text = span_trimmed(text)); count++)
		words[count] = span_take_until(&text, ' ');
	uint64_t day, year;
	if (!span_is_empty(text) || count < CTIME_MAX_WORDS - 1 ||
	    !span_take_number(&words[2], 10, &day) || span_length(words[3]) != TIME_BYTES ||
	    !span_take_number(&words[count - 1], 10, &year))
		return false;
	char utc[96];
	snprintf(utc, sizeof utc, "%" PRIu64 "-%02" PRIu64 "-%02" PRIu64 "T%.8sZ", year,
		 month_of(words[1]), day, words[3].at);
	return parse_utc(utc, seconds);
}

bool banner_parse_announcement(struct span line, int64_t *seconds)
{
	/* A dump that is the body of a log record has its stamp after the record's prefix. */
	if (span_length(line) >= STAMP_BYTES &&
	    banner_parse_stamp((struct span){line.end - STAMP_BYTES, line.end}, seconds))
		return true;
	/* WebLogic: THREAD DUMP from JVM taken at '...' */
	const char *quote = span_take_last(&line, "'") ? span_find_last(line, '\'') : NULL;
	return parse_ctime((struct span){quote ? quote + 1 : line.at, line.end}, seconds);
}

bool banner_find(struct span line, struct span *description, int64_t *seconds)
{
	const char *start = span_search(line, TEXT_BANNER);
	if (!start)
		return false;
	struct span text = {start + strlen(TEXT_BANNER), line.end};
	const char *end = span_search(text, "):");
	/* From JDK 26 there is no colon. */
	bool is_bare = span_search(text, " VM (") && text.end[-1] == ')';
	if (end)
		text.end = end + 1;
	else if (!is_bare && (start != line.at || !span_take_last(&text, ":")))
		return false;
	text = span_trimmed(text);
	if (span_length(text) > DESCRIPTION_MAX_BYTES || span_find(text, '"'))
		return false;
	if (span_take(&text, "[")) /* HP-UX */
		parse_ctime(span_take_until(&text, ']'), seconds);
	*description = text;
	return true;
}

bool banner_begins_dump(struct span line)
{
	struct span description;
	int64_t seconds;
	return span_equals(line, TEXT_ADDRESSES) || banner_parse_instant(line, &seconds) ||
	       banner_find(line, &description, &seconds);
}

/* From JDK 6u4 to 8 the banner has HotSpot's own version: "25.202-b08" is 8u202. */
static bool append_version_of_hotspot(struct span word, struct buffer *out)
{
	uint64_t major, minor, build;
	if (!span_take_number(&word, 10, &major) || !span_take(&word, ".") ||
	    !span_take_number(&word, 10, &minor) || !span_take(&word, "-b") ||
	    !span_take_number(&word, 10, &build))
		return false;
	if (major == 25 && minor && build) /* build 0 is a local build, with no update number */
		buffer_printf(out, "1.8.0_%02" PRIu64, minor);
	else if (major == 25)
		buffer_append_text(out, "1.8.0");
	else if (major == 21 || major == 22 || major == 24) /* 23 is in both 6 and 7 */
		buffer_append_text(out, "1.7.0");
	else if (major >= 10 && major <= 20)
		buffer_append_text(out, "1.6.0");
	return true;
}

void banner_append_java_version(struct span description, struct buffer *out)
{
	while (!span_is_empty(description)) {
		struct span word = span_take_until(&description, ' ');
		span_take(&word, "(");
		if (span_is_empty(word) || !isdigit((unsigned char)*word.at) ||
		    span_take_last(&word, "-Bit"))
			continue;
		if (append_version_of_hotspot(word, out))
			return;
		const char *end = word.at;
		while (end < word.end && span_find(span_of("0123456789._"), *end))
			end++;
		buffer_append(out, word.at, (size_t)(end - word.at));
		return;
	}
}
