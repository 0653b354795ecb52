/*
 * Splits a log by source, without knowing any log format. The text before a thread header is a
 * source's prefix if the thread's next line has a prefix with the same pattern. Each line is then
 * assigned to a source by its prefix, so that the dumps of two JVMs that write at the same time are
 * not mixed.
 */
#include "formats/log/log.h"
#include "formats/log/prefix_pattern.h"
#include "formats/threaddump/lines.h"

#define PREFIX_MAX_BYTES 1024
#define PREFIX_MAX_TOKENS 128
#define LOOSE_MIN_TOKENS 3
#define MAX_LINES_BETWEEN 64 /* of other sources, between a header and its next line */

struct source {
	uint64_t hash; /* of its prefix's pattern; the key */
	size_t gap;    /* the blanks that end the prefix */
	struct buffer text;
};

struct splitter {
	struct table *sources;
	uint32_t max_tokens;
	bool loose;
};

static struct span without_gap(struct span text, size_t gap)
{
	while (gap-- && (span_take(&text, " ") || span_take(&text, "\t")))
		continue;
	return text;
}

/* rsyslog writes a tab as #011, and some loggers as \t. */
static bool take_escaped_tab(struct span *text)
{
	return span_take(text, "#011") || span_take(text, "\\t");
}

/* So that the work on a line does not grow with its length. */
static struct prefix_pattern begin_within_limit(struct span line, bool loose)
{
	if (span_length(line) > PREFIX_MAX_BYTES)
		line.end = line.at + PREFIX_MAX_BYTES;
	return prefix_pattern_begin(line, loose);
}

static bool is_confirmed(const struct prefix_pattern *prefix, struct span following)
{
	/* only the first line of this log record has a prefix */
	if (line_is_of_an_entry(peek_line(following)))
		return false;
	for (int i = 0; i < MAX_LINES_BETWEEN && !span_is_empty(following); i++) {
		struct span line = span_take_line(&following);
		struct prefix_pattern pattern = begin_within_limit(line, prefix->loose);
		while (pattern.tokens < prefix->tokens && prefix_pattern_step(&pattern))
			continue;
		struct span text = without_gap((struct span){pattern.rest.at, line.end}, SIZE_MAX);
		take_escaped_tab(&text);
		if (pattern.hash == prefix->hash && line_is_of_an_entry(span_trimmed(text)))
			return true;
	}
	return false;
}

/* Whether the text is the prefix of a source, known or new. */
static bool learn_prefix(struct splitter *splitter, struct span text, struct span following)
{
	struct prefix_pattern pattern = prefix_pattern_begin(text, splitter->loose);
	while (pattern.tokens <= PREFIX_MAX_TOKENS && prefix_pattern_step(&pattern))
		continue;
	if (table_find(splitter->sources, &pattern.hash) != TABLE_NONE)
		return true;
	if (pattern.tokens > PREFIX_MAX_TOKENS ||
	    (pattern.loose && pattern.tokens < LOOSE_MIN_TOKENS) ||
	    !is_confirmed(&pattern, following))
		return false;
	table_intern(splitter->sources,
		     &(struct source){.hash = pattern.hash, .gap = span_length(pattern.rest)});
	if (pattern.tokens > splitter->max_tokens)
		splitter->max_tokens = pattern.tokens;
	return true;
}

/* A prefix may have quotes of its own, so each is tried as the start of the name. */
static void learn_from_line(struct splitter *splitter, struct span line, struct span following)
{
	struct header header;
	if (!header_find(line, following, &header))
		return;
	const char *quote = span_find(line, '"');
	for (int i = 0; i <= HEADER_MAX_QUOTES_BEFORE && quote && quote < header.quote; i++) {
		uint64_t java_id;
		const char *start = header.dialect == DIALECT_PLAIN
					    ? header_find_plain_id(line, quote, &java_id)
					    : quote;
		if (start && (start == line.at || start - line.at >= PREFIX_MAX_BYTES ||
			      learn_prefix(splitter, (struct span){line.at, start}, following)))
			return;
		quote = span_find((struct span){quote + 1, line.end}, '"');
	}
}

static void learn(struct splitter *splitter, struct span text)
{
	while (!span_is_empty(text) && !splitter->sources->overflow) {
		struct span line = span_take_line(&text);
		learn_from_line(splitter, line, text);
	}
}

/* The source with the longest prefix that the line has, which is taken off; or NULL. */
static struct source *take_prefix(const struct splitter *splitter, struct span *line)
{
	struct source *found = NULL;
	struct prefix_pattern pattern = begin_within_limit(*line, splitter->loose);
	while (pattern.tokens < splitter->max_tokens && prefix_pattern_step(&pattern)) {
		struct source *source =
			table_row(splitter->sources, table_find(splitter->sources, &pattern.hash));
		if (source) {
			found = source;
			line->at = pattern.rest.at;
		}
	}
	if (found)
		*line = without_gap(*line, found->gap);
	return found;
}

int log_sources_init(struct log_sources *sources, struct span text, struct error *err)
{
	*sources = (struct log_sources){
		.sources = table_of(sizeof(struct source), sizeof(uint64_t), LOG_MAX_SOURCES),
		.whole = text,
	};
	struct splitter splitter = {.sources = &sources->sources};
	learn(&splitter, text);
	if (!sources->sources.count) { /* each line may have a different id */
		splitter.loose = true;
		learn(&splitter, text);
	}
	if (sources->sources.overflow)
		return error_set(
			err, ERROR_LIMIT, "select the lines of one JVM with grep",
			"the log has thread dumps with more line prefixes than the limit of %d",
			LOG_MAX_SOURCES);

	while (sources->sources.count && !span_is_empty(text)) {
		struct span line = span_take_until(&text, '\n');
		struct source *source = take_prefix(&splitter, &line);
		struct buffer *out = source ? &source->text : &sources->others;
		if (source && take_escaped_tab(&line))
			buffer_append_byte(out, '\t');
		buffer_append(out, line.at, span_length(line));
		buffer_append_byte(out, '\n');
		if (buffer_check(out, err) < 0)
			return -1;
	}
	return 0;
}

void log_sources_deinit(struct log_sources *sources)
{
	struct source *source;
	for (uint32_t i = 0; (source = table_row(&sources->sources, i)); i++)
		buffer_deinit(&source->text);
	table_deinit(&sources->sources);
	buffer_deinit(&sources->others);
}

uint32_t log_source_count(const struct log_sources *sources)
{
	return sources->sources.count + 1;
}

struct span log_source_text(const struct log_sources *sources, uint32_t index)
{
	const struct source *source = table_row(&sources->sources, index - 1);
	if (source)
		return log_span(&source->text);
	return sources->sources.count ? log_span(&sources->others) : sources->whole;
}
