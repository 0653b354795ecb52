#include "formats/threaddump/parser.h"

#include "formats/threaddump/deadlock_report.h"
#include "formats/threaddump/threaddump.h"

void parser_finish_dump(struct parser *parser)
{
	entry_finish(&parser->entries);
	lock_holders_apply(&parser->entries.holders, parser->model, parser->dump);
	entry_reader_deinit(&parser->entries);
	thread_names_deinit(&parser->names);
	table_deinit(&parser->thread_index);
	parser->dump = NULL;
}

void parser_release_text(struct parser *parser)
{
	memset(parser->entries.stack.cache, 0, sizeof parser->entries.stack.cache);
	table_deinit(&parser->names.multiline);
	parser->names.checked_until = NULL;
}

static void add_pending_dump(struct parser *parser)
{
	struct dump *dump = parser->dump = model_add_dump(parser->model, parser->time_ns);
	if (!dump)
		return;
	dump->vm = parser->pending.vm;
	dump->local_seconds = parser->pending.local_seconds;
	dump->withheld_lines = parser->pending.withheld_lines;
}

void parser_begin_dump(struct parser *parser, struct span description, int64_t local_seconds)
{
	parser_finish_dump(parser);
	entry_reader_init(&parser->entries, parser->model);
	thread_names_init(&parser->names);
	parser->names.is_imported = parser->is_imported;
	parser->names.check = parser->check;
	struct span ahead = parser->rest;
	if (span_starts_with(peek_line(ahead), TEXT_JDK_VERSION))
		span_take_line(&ahead);
	parser->names.spaced = span_is_empty(peek_line(ahead));
	parser->section = SECTION_PREAMBLE;
	parser->in_report = false;

	parser->pending = (struct dump){
		.vm = model_intern_span(parser->model, STRING_VERSION, span_trimmed(description)),
		.local_seconds = local_seconds,
	};
	parser->dump = &parser->pending;
	if (!parser->is_imported)
		add_pending_dump(parser);
}

static uint32_t count_full_lines(struct span text)
{
	uint32_t count = 0;
	while (span_find(text, '\n'))
		count += !span_is_empty(span_take_line(&text));
	return count;
}

bool parser_read_header(struct parser *parser, struct span line, const char *quote)
{
	struct thread_names *names = &parser->names;
	struct span name, after = {quote + 1, parser->rest.end};
	struct header header;
	if (parser->dump == &parser->pending)
		thread_names_detect_spacing(names, (struct span){line.at, after.end});
	if (!thread_names_take_header(names, &after, &name, &header))
		return false;
	if (names->plain && header_find_plain_id(line, quote, &header.thread.java_id))
		header.thread.address = header.thread.java_id;

	entry_finish(&parser->entries);
	parser->rest = after;
	parser->section = SECTION_THREADS;
	if (parser->dump == &parser->pending)
		add_pending_dump(parser);
	if (!parser->dump)
		return true;
	parser->dump->flags |= header.format_flags;
	parser->dump->withheld_lines +=
		header.incomplete + count_full_lines((struct span){quote, name.at});
	entry_begin(&parser->entries, parser->dump, thread_names_intern(names, parser->model, name),
		    &header, &parser->rest);
	return true;
}

static bool take_count(struct span *line, const char *label, uint32_t *count)
{
	uint64_t number;
	if (!span_take(line, label) || !span_take_number(line, 10, &number) || number > UINT32_MAX)
		return false;
	*count = (uint32_t)number;
	return true;
}

static bool read_trailer_line(struct parser *parser, struct span line)
{
	struct dump *dump = parser->dump;
	uint32_t count;
	if (span_equals(line, TEXT_DEADLOCK)) {
		entry_finish(&parser->entries);
		deadlock_report_parse(parser->model, dump, &parser->names, &parser->thread_index,
				      &parser->rest);
		parser->in_report = true;
	} else if (take_count(&line, TEXT_JNI "refs: ", &dump->jni_refs) ||
		   take_count(&line, TEXT_JNI "references: ", &dump->jni_refs)) {
		dump->flags |= DUMP_HAS_JNI_REFS;
		if (take_count(&line, ", weak refs: ", &dump->jni_weak_refs))
			dump->flags |= DUMP_HAS_WEAK_REFS;
	} else if (take_count(&line, TEXT_WITHHELD, &count)) {
		dump->withheld_lines += count;
	} else if (span_equals(line, TEXT_CUT_OFF)) {
		dump->flags |= DUMP_CUT_OFF;
	} else if (parser->in_report && take_count(&line, "Found ", &count) &&
		   span_take(&line, " deadlock")) {
		parser->in_report = false;
	} else {
		return false;
	}
	entry_finish(&parser->entries);
	parser->section = SECTION_TRAILER;
	return true;
}

static bool read_preamble_line(struct parser *parser, struct span line)
{
	if (span_starts_with(line, TEXT_JDK_VERSION) || span_equals(line, TEXT_SHARED_STACKS))
		return true;
	if (!span_equals(line, TEXT_ESCAPES))
		return thread_names_read_addresses(&parser->names, line);
	parser->names.escaped = true;
	return true;
}

bool parser_read_line(struct parser *parser, struct span line)
{
	if (span_length(line) > THREADDUMP_MAX_LINE_BYTES)
		return false;
	return entry_read_line(&parser->entries, line, &parser->rest) ||
	       (parser->section == SECTION_PREAMBLE && read_preamble_line(parser, line)) ||
	       read_trailer_line(parser, line);
}
