/* Finds where each thread dump begins and ends in a log. */
#include "formats/threaddump/search.h"

#include "formats/import_limits.h"
#include "formats/threaddump/banner.h"
#include "formats/threaddump/parser.h"

/* How many lines of a log may come after a dump's time stamp, and between its closing parts. */
#define MAX_LINES_AFTER_STAMP 16
#define MAX_LINES_IN_TRAILER 64

/* Properties of the current dump. */
struct dump_features {
	bool has_banner;
	bool from_hotspot; /* and not from Java code or from jdiag, which print no closing line */
	bool has_states;
	enum dialect dialect; /* of its last header */
};

struct search {
	struct parser parser;
	struct search_stats *stats;
	bool any_thread;
	struct dump_features features;
	struct table addresses; /* of the threads of a dump that has no banner */

	uint64_t skipped_lines; /* consecutive other lines; inside the dump, if it continues */
	struct span last_skipped;
	const char *last_line; /* where the last line that was read begins, even a blank one */
	int64_t stamp_seconds; /* for the next dump, or 0 */
	uint32_t lines_after_stamp;
};

/* Whether the text ends with a part of one of the dump's lines. */
static bool ends_in_partial_line(const struct search *search)
{
	static const char *const starts[] = {"at ", "- ", "\"", "#", "java.", "Locked ", TEXT_JNI};
	if (search->skipped_lines != 1 || search->last_skipped.at != search->last_line ||
	    !span_is_empty(search->parser.rest))
		return false;
	for (size_t i = 0; i < COUNT_OF(starts); i++) {
		size_t length = span_length(search->last_skipped), whole = strlen(starts[i]);
		if (memcmp(search->last_skipped.at, starts[i], length < whole ? length : whole) ==
		    0)
			return true;
	}
	return false;
}

static void check_completeness(struct search *search)
{
	struct parser *parser = &search->parser;
	const struct thread_names *names = &parser->names;
	struct dump *dump = parser->dump;
	/* JDK 5 prints neither states nor the closing line. */
	bool expects_end = search->features.from_hotspot && search->features.has_states;
	bool has_end = dump->flags & DUMP_HAS_JNI_REFS;
	if (parser->in_report ||
	    (!has_end && (names->addresses.count || ends_in_partial_line(search) ||
			  entry_is_unfinished(&parser->entries, expects_end))))
		dump->flags |= DUMP_CUT_OFF;

	bool has_start = search->features.has_banner || names->addresses.count;
	if (!(dump->flags & DUMP_CUT_OFF))
		search->stats->excerpts += names->lacks_threads || names->unseen_count ||
					   (expects_end && !(has_start && has_end));
}

static void finish_dump(struct search *search)
{
	struct parser *parser = &search->parser;
	if (parser->dump == &parser->pending)
		search->stats->dumps_without_threads +=
			!(parser->pending.flags & DUMP_HAS_JNI_REFS) &&
			search->skipped_lines <= 1 && span_is_empty(parser->rest);
	else if (parser->dump)
		check_completeness(search);
	parser_finish_dump(parser);
	table_deinit(&search->addresses);
	search->stats->other_lines += search->skipped_lines;
	search->skipped_lines = 0;
}

/* `seconds` is 0 unless the dump's first lines have a time of their own. */
static void begin_dump(struct search *search, bool has_banner, struct span description,
		       int64_t seconds)
{
	if (!seconds && search->lines_after_stamp <= MAX_LINES_AFTER_STAMP)
		seconds = search->stamp_seconds;
	if (!seconds && search->skipped_lines)
		banner_parse_announcement(search->last_skipped, &seconds);
	finish_dump(search);
	parser_begin_dump(&search->parser, description, seconds);
	search->features = (struct dump_features){.has_banner = has_banner};
	search->stamp_seconds = 0;
}

/* Thread.dump_to_file begins with the process id, the time and the version, one to a line. */
static bool read_plain_banner(struct search *search, struct span line)
{
	struct span after = search->parser.rest;
	int64_t seconds;
	if (!banner_parse_instant(line, &seconds))
		return false;
	struct span version = span_take_line(&after), ahead = after;
	while (!span_is_empty(ahead) && span_is_empty(peek_line(ahead)))
		span_take_line(&ahead);
	if (span_find(version, ' ') || !span_starts_with(peek_line(ahead), "#"))
		return false;
	begin_dump(search, true, version, seconds);
	search->parser.rest = after;
	search->parser.names.plain = true;
	return true;
}

static bool read_beginning(struct search *search, struct span line)
{
	struct span description = {0};
	int64_t seconds = 0;
	bool has_banner = banner_find(line, &description, &seconds);
	if (!has_banner && !span_equals(line, TEXT_ADDRESSES))
		return read_plain_banner(search, line);
	begin_dump(search, has_banner, description, seconds);
	return true;
}

static bool expects_threads(const struct parser *parser)
{
	return parser->dump && parser->section != SECTION_TRAILER;
}

/* With no banners between them, dumps are told apart by a thread that is repeated. */
static bool begins_dump(const struct search *search, struct span line, const struct header *header)
{
	const struct parser *parser = &search->parser;
	bool is_plain = header->dialect == DIALECT_PLAIN;
	if (expects_threads(parser) && is_plain == parser->names.plain)
		return table_find(&search->addresses, &header->thread.address) != TABLE_NONE;
	if (header->dialect == DIALECT_HOTSPOT && *line.at == '"')
		return true;
	return search->any_thread && !expects_threads(parser) &&
	       (!is_plain || line_is_of_an_entry(peek_line(parser->rest)));
}

static bool is_within_entry(const struct parser *parser)
{
	const struct entry *entry = &parser->entries.entry;
	return parser->names.spaced && entry->thread &&
	       (!entry->after_blank || span_equals(peek_line(parser->rest), TEXT_SYNCHRONIZERS));
}

/* `header` is NULL if the line has no whole one. */
static bool opens_thread(const struct search *search, struct span line, const char *quote,
			 const struct header *header)
{
	const struct parser *parser = &search->parser;
	uint64_t java_id;
	bool leads = line.at ==
		     (parser->names.plain ? header_find_plain_id(line, quote, &java_id) : quote);
	if (!header || header->is_bare) /* inside an entry, such a line is a log line */
		return leads && !is_within_entry(parser);
	if ((header->dialect == DIALECT_PLAIN) != parser->names.plain)
		return false;
	return leads || !parser->dump->thread_count || header->dialect == search->features.dialect;
}

static void record_thread(struct search *search)
{
	const struct parser *parser = &search->parser;
	const struct entry *entry = &parser->entries.entry;
	if (!entry->thread)
		return;
	struct dump_features *features = &search->features;
	features->dialect = entry->dialect;
	if (!features->has_banner && entry->thread->address)
		table_intern(&search->addresses, &entry->thread->address);
	if (!features->from_hotspot && model_thread(parser->model, entry->thread->thread)->tid)
		features->from_hotspot =
			!features->has_banner ||
			strstr(model_text(parser->model, parser->dump->vm), " mode");
}

static bool read_header(struct search *search, struct span line)
{
	struct parser *parser = &search->parser;
	const char *quote = span_find(line, '"');
	struct header header;
	bool is_whole = header_find(line, parser->rest, &header);
	if (is_whole && begins_dump(search, line, &header)) {
		begin_dump(search, false, (struct span){0}, 0);
		parser->names.plain = header.dialect == DIALECT_PLAIN;
	}
	if (!quote || !expects_threads(parser) ||
	    !opens_thread(search, line, quote, is_whole ? &header : NULL))
		return false;
	if (parser_read_header(parser, line, quote)) {
		record_thread(search);
		return true;
	}
	/* No more threads follow, and the remaining text may be part of a name. */
	entry_finish(&parser->entries);
	parser->section = SECTION_TRAILER;
	return false;
}

static void accept_line(struct search *search)
{
	struct parser *parser = &search->parser;
	const struct dump_thread *thread = parser->entries.entry.thread;
	search->features.has_states |= thread && thread->state;
	if (parser->dump)
		parser->dump->withheld_lines += (uint32_t)search->skipped_lines;
	search->skipped_lines = 0;
	search->stamp_seconds = 0;
}

static void skip_line(struct search *search, struct span line)
{
	struct parser *parser = &search->parser;
	search->skipped_lines += 1 + entry_skip_log_lines(&parser->entries, line, &parser->rest);
	search->last_skipped = line;
	search->lines_after_stamp++;
	if (parser->dump && !expects_threads(parser) &&
	    search->skipped_lines > MAX_LINES_IN_TRAILER)
		finish_dump(search);
}

static void read_line(struct search *search, struct span line)
{
	struct parser *parser = &search->parser;
	search->last_line = line.at;
	if (span_is_empty(line))
		parser->entries.entry.after_blank = true;
	else if (banner_parse_stamp(line, &search->stamp_seconds))
		search->lines_after_stamp = 0;
	else if ((parser->dump && parser_read_line(parser, line)) || read_header(search, line))
		accept_line(search);
	else if (!read_beginning(search, line))
		skip_line(search, line);
}

int search_text(struct span text, bool any_thread, struct model *model, struct search_stats *stats,
		struct error *err)
{
	AUTO_FREE struct search *search = calloc(1, sizeof *search);
	if (!search)
		return error_no_memory(err);
	search->stats = stats;
	search->any_thread = any_thread;
	search->addresses = table_of(sizeof(uint64_t), sizeof(uint64_t), DUMP_THREADS_MAX_ROWS);
	struct parser *parser = &search->parser;
	parser->model = model;
	parser->rest = text;
	parser->is_imported = true;

	const struct stack_parser *stack = &parser->entries.stack;
	while (!span_is_empty(parser->rest) && !stack->too_deep && !model_overflow(model))
		read_line(search, span_take_line(&parser->rest));
	finish_dump(search);
	return stack->too_deep ? import_error_too_deep(err) : import_check_overflow(model, err);
}
